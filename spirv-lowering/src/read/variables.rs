//! Variables declared outside functions, and the program's data: their places and their initial bytes.

use spirv::{Decoration, Op as Spv, StorageClass};

use super::calls::undefined;
use super::function::Reader;
use super::module::{Id, invalid, unsupported};
use super::types::storage_class;
use super::{Linker, Unit, VariableData};
use crate::error::{Error, Result};
use crate::ir::*;
use crate::limits::MAX_DATA_BYTES;

/// Clang allows more, but no buffer is aligned further.
const MAX_ALIGN: u64 = 1 << 16;

impl Reader<'_, '_> {
    /// `layout` with the alignment that `id` is decorated with, if it is.
    pub fn decorated_layout(&self, id: Id, layout: Layout) -> Layout {
        let align = self.module.decoration(id, Decoration::Alignment).map(u64::from).filter(|a| a.is_power_of_two());
        Layout { size: layout.size, align: align.unwrap_or(layout.align).min(MAX_ALIGN) }
    }

    /// Writes the constant `id` at `offset` in the program's data, inside the variable that ends at `end`.
    fn initialize(&mut self, id: Id, offset: u64, end: u64) -> Result<()> {
        let inst = self.module.definition(id)?;
        let ty = self.ty(inst.word(0)?)?;
        if offset + ty.layout.size > end {
            return invalid("an initialiser is larger than its variable");
        }
        self.linker.charge(1)?;
        match inst.op {
            Spv::ConstantNull | Spv::Undef => {}
            Spv::ConstantComposite | Spv::SpecConstantComposite => {
                self.linker.nesting += 1;
                super::check_nesting(self.linker.nesting)?;
                for (index, &part) in inst.rest(2).iter().enumerate() {
                    self.initialize(part, offset + ty.member(index as u64)?.offset, end)?;
                }
                self.linker.nesting -= 1;
            }
            _ => {
                for (&(ty, at), lane) in ty.fields()?.iter().zip(self.value(id)?.lanes) {
                    let at = (offset + at) as usize;
                    let (bits, is_address) = self.resolve(lane)?;
                    let size = ty.bytes() as usize;
                    self.linker.data.bytes[at..at + size].copy_from_slice(&bits.to_le_bytes()[..size]);
                    self.linker.data.relocations.extend(is_address.then_some(at));
                }
            }
        }
        Ok(())
    }

    /// A constant's bits, and whether they are relative to the start of the data.
    fn resolve(&self, mut value: Value) -> Result<(u64, bool)> {
        let mut bits = 0u64;
        loop {
            match (self.b.op(value), self.b.args(value)) {
                (Op::Const(constant), _) => return Ok((bits.wrapping_add(constant), false)),
                (Op::Address(Object::Data(variable), _), _) => {
                    return Ok((bits.wrapping_add(self.linker.variables[variable].offset), true));
                }
                (Op::Offset(1) | Op::Int(IntOp::Add, _), &[base, added]) if self.b.constant(added).is_some() => {
                    (value, bits) = (base, bits.wrapping_add(self.b.constant(added).unwrap_or(0)));
                }
                _ => return unsupported("an initialiser that is neither a number nor an address plus a number"),
            }
        }
    }
}

impl Linker<'_> {
    /// The object that the variable `id` is, and its alignment.
    pub fn variable(&mut self, unit: Unit, id: Id) -> Result<(Object, u64)> {
        let (unit, id) = self.defining_variable(unit, id)?;
        let inst = self.module(unit).definition(id)?;
        let class = storage_class(inst.word(2)?)?;
        let variable = match self.variable_ids.get(&(unit, id)) {
            Some(&variable) => variable,
            None => {
                let mut reader = Reader::new(self, unit);
                let pointer = reader.ty(inst.word(0)?)?;
                let natural = reader.pointee(&pointer)?.layout;
                let layout = reader.decorated_layout(id, natural);
                let is_constant = class != StorageClass::CrossWorkgroup;
                let offset = if class == StorageClass::Workgroup { 0 } else { self.allocate(layout, is_constant)? };
                let variable = self.variables.push(VariableData { layout, offset, is_constant });
                self.variable_ids.insert((unit, id), variable);
                if self.target.checks.bounds {
                    let name = self.module(unit).name(id).or_else(|| self.module(unit).link_name(id));
                    self.debug_info.variables.extend(name.map(|name| (variable, name)));
                }
                if let (Ok(initializer), false) = (inst.word(3), class == StorageClass::Workgroup) {
                    self.uninitialized.push((variable, unit, initializer));
                }
                variable
            }
        };
        let object = if class == StorageClass::Workgroup { Object::Local(variable) } else { Object::Data(variable) };
        Ok((object, self.variables[variable].layout.align))
    }

    fn is_import(&self, unit: Unit, id: Id) -> bool {
        let mut linkage = self.module(unit).decorations(id, Decoration::LinkageAttributes);
        linkage.any(|inst| inst.operands.last() == Some(&(spirv::LinkageType::Import as u32)))
    }

    fn defining_variable(&self, unit: Unit, id: Id) -> Result<(Unit, Id)> {
        let found = match self.module(unit).link_name(id) {
            Some(name) if self.is_import(unit, id) => self.lookup(unit, &name).ok_or_else(|| undefined(&name))?,
            Some(name) if matches!(unit, Unit::User(_)) => self.lookup(unit, &name).unwrap_or((unit, id)),
            _ => (unit, id),
        };
        match self.module(found.0).definition(found.1)?.op {
            Spv::Variable => Ok(found),
            _ => Err(Error::Link(format!("%{id} is a variable in one module and a function in another"))),
        }
    }

    fn allocate(&mut self, layout: Layout, is_constant: bool) -> Result<u64> {
        let offset = (self.data.bytes.len() as u64).next_multiple_of(layout.align);
        let end = offset + layout.size.max(1);
        if end > MAX_DATA_BYTES {
            return Err(Error::Limit(format!("a program's variables may have {} MiB", MAX_DATA_BYTES >> 20)));
        }
        self.data.bytes.resize(end as usize, 0);
        self.data.align = self.data.align.max(layout.align);
        self.data.variable_bytes += if is_constant { 0 } else { layout.size };
        Ok(offset)
    }

    /// Program-scope variables count towards the program's size even if no kernel uses them.
    pub fn declare_program_variables(&mut self) -> Result<()> {
        for (index, module) in self.modules.iter().enumerate() {
            for &id in &module.variables {
                let is_global = module.definition(id)?.word(2)? == StorageClass::CrossWorkgroup as u32;
                if is_global && !self.is_import(Unit::User(index), id) && !module.is_decorated(id, Decoration::BuiltIn)
                {
                    self.variable(Unit::User(index), id)?;
                }
            }
        }
        Ok(())
    }

    pub fn initialize_variables(&mut self) -> Result<()> {
        while let Some((variable, unit, initializer)) = self.uninitialized.pop() {
            let VariableData { offset, layout, .. } = self.variables[variable];
            Reader::new(self, unit).initialize(initializer, offset, offset + layout.size)?;
        }
        self.data.relocations.sort_unstable();
        // Whole words, so that a byte can be read as part of one.
        self.data.bytes.resize(self.data.bytes.len().next_multiple_of(16), 0);
        Ok(())
    }
}
