//! Calls: to the program's functions, to imports, and to the builtin library by name.

use spirv::Op as Spv;

use super::Unit;
use super::function::{Expression, Reader};
use super::module::{Id, invalid};
use crate::error::{Error, Result};
use crate::ir::*;

impl Reader<'_, '_> {
    pub fn function_call(&mut self, e: Expression) -> Result<Values> {
        let id = e.inst.word(0)?;
        let args = self.all_lanes(e.inst.rest(1))?;
        let name = self.module.link_name(id).unwrap_or_else(|| format!("%{id}"));
        let (unit, id) = match (self.has_body(id)?, self.unit) {
            // A C99 inline function has a body, although it is marked as an import.
            (true, _) => (self.unit, id),
            (false, Unit::Library) if name.starts_with("__prim_") || name.starts_with("__fact_") => {
                return self.primitive(&name, e.ty, &args);
            }
            (false, _) => self.linker.lookup(self.unit, &name).ok_or_else(|| undefined(&name))?,
        };
        self.call(unit, id, &name, &args)
    }

    fn has_body(&self, function: Id) -> Result<bool> {
        let mut cursor = self.module.from(function)?;
        if cursor.take()?.op != Spv::Function {
            return invalid(format!("%{function} is not a function"));
        }
        loop {
            match cursor.take()?.op {
                Spv::Label => return Ok(true),
                Spv::FunctionEnd => return Ok(false),
                _ => {}
            }
        }
    }

    pub fn library_has(&self, name: &str) -> bool {
        self.linker.lookup(Unit::Library, name).is_some()
    }

    pub fn call_library(&mut self, name: &str, args: &[Value]) -> Result<Values> {
        match self.linker.lookup(Unit::Library, name) {
            Some((unit, id)) => self.call(unit, id, name, args),
            None => Err(Error::Unsupported(format!("the builtin `{}`", name.trim_start_matches("__clvk_")))),
        }
    }

    /// Calls a library function that has one result.
    pub fn call_scalar(&mut self, name: &str, args: &[Value]) -> Result<Value> {
        match self.call_library(name, args)?[..] {
            [result] => Ok(result),
            _ => invalid(format!("`{name}` does not give a scalar")),
        }
    }

    /// Calls the library's `__clvk_<name>_<type of the first argument>`.
    pub fn builtin(&mut self, name: &str, args: &[Value]) -> Result<Value> {
        self.call_scalar(&format!("__clvk_{name}_{}", self.b.ty(args[0]).name()), args)
    }

    fn call(&mut self, unit: Unit, id: Id, name: &str, args: &[Value]) -> Result<Values> {
        let function = self.linker.function(unit, id)?;
        if let (Unit::User(_), Some(location)) = (unit, self.linker.location(self.unit, self.line)) {
            self.call_locations.entry(function).or_insert(location);
        }
        let declared = &self.linker.declared[function];
        if !args.iter().map(|&arg| self.b.ty(arg)).eq(declared.params.iter().copied()) {
            return Err(Error::Link(format!("`{name}` is called with other types than it is defined with")));
        }
        let call = self.b.ins(Op::Call(function), Ty::Void, args);
        Ok(declared.results.iter().enumerate().map(|(lane, &ty)| self.b.lane(call, lane, ty)).collect())
    }
}

pub fn undefined(name: &str) -> Error {
    Error::Link(format!("`{name}` is used but never defined"))
}
