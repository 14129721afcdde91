//! Variables outside functions.
//!
//! A variable with an initialiser does not keep LLVM's type. It becomes a packed struct of its [`Contents`]: arrays of
//! integers, pointers, and runs of zeros. That can express any initialiser, and tables of any length, although one
//! `OpConstantComposite` has at most 65,532 parts.

use rustc_hash::FxHashSet;
use spirv::{Decoration, LinkageType, Op, StorageClass};

use super::Translator;
use super::initializers::{Contents, Piece};
use crate::builder::Value;
use crate::error::{Result, malformed};
use crate::limits::MAX_MEMBERS;
use crate::llvm::{Linkage, Variable};
use crate::types::{Kind, Type};

const MAX_ARRAY_LENGTH: usize = 1 << 15;
/// Past this size a table is written as 16-bit numbers. There are few of those, so each element costs only one word.
const MAX_BYTES_AS_WORDS: usize = 1 << 18;

/// A variable whose initialiser is being searched for others that must be written first.
struct Pending {
    index: usize,
    contents: Contents,
    next_piece: usize,
}

impl Translator<'_> {
    /// Other modules may use these, so they are written even if this one does not.
    pub fn write_exported_variables(&mut self) -> Result<()> {
        for (index, variable) in self.module.variables.iter().enumerate() {
            let is_exported = variable.initializer.is_some() && variable.linkage != Linkage::Internal;
            if is_exported && !variable.name.starts_with("llvm.") {
                self.variable(index)?;
            }
        }
        Ok(())
    }

    /// The address of a variable, which is written on first use, after those that its initialiser points to.
    pub fn variable(&mut self, index: usize) -> Result<Value> {
        let mut path = Vec::new();
        let mut on_path = FxHashSet::default();
        let mut wanted = Some(index);
        loop {
            if let Some(address) = self.variables[index].filter(|_| path.is_empty()) {
                return Ok(address);
            }
            if let Some(next) = wanted.take().filter(|&next| self.variables[next].is_none()) {
                if on_path.insert(next) {
                    path.push(Pending { index: next, contents: self.contents(next)?, next_piece: 0 });
                } else {
                    self.variables[next] = Some(self.import_own_variable(next));
                }
            }
            let Some(pending) = path.last_mut() else { continue };
            match pending.contents.pieces.get(pending.next_piece) {
                Some((_, piece)) => {
                    pending.next_piece += 1;
                    wanted = if let Piece::Address { variable, .. } = *piece { Some(variable) } else { None };
                }
                None => {
                    self.write_variable(pending.index, &pending.contents)?;
                    path.pop();
                }
            }
        }
    }

    fn contents(&mut self, index: usize) -> Result<Contents> {
        let variable = &self.module.variables[index];
        let mut contents = Contents::default();
        if let Some(initializer) = variable.initializer {
            let outcome = self.add_contents(&mut contents, initializer, 0);
            outcome.map_err(|error| error.at(format!("in `{}`", variable.name)))?;
        }
        self.builder.spend(contents.pieces.iter().map(|(_, piece)| piece.size() as usize / 8).sum())?;
        if contents.end() > self.builder.types.size(variable.ty) {
            self.builder.type_id(variable.ty);
            return self.builder.check().and(malformed("an initialiser is larger than its variable"));
        }
        Ok(contents)
    }

    /// SPIR-V's initialisers cannot refer forward, so they cannot form a circle, as those of a linked list may. An import
    /// of the variable by name closes the circle when the program is linked.
    fn import_own_variable(&mut self, index: usize) -> Value {
        let variable = &self.module.variables[index];
        let address = self.builder.global_variable(variable.class, Type::I8, None);
        self.builder.link(address.id, &self.link_name(variable), LinkageType::Import);
        address
    }

    fn link_name(&self, variable: &Variable) -> String {
        match variable.linkage {
            Linkage::Internal => format!("{}.{:x}", variable.name, self.module.fingerprint),
            Linkage::External | Linkage::Shared => variable.name.clone(),
        }
    }

    fn write_variable(&mut self, index: usize, contents: &Contents) -> Result<()> {
        let variable = &self.module.variables[index];
        let align = variable.align.unwrap_or(self.builder.types.align(variable.ty) as u32);
        let initializer = match variable.initializer {
            Some(_) if variable.class == StorageClass::Workgroup => None,
            Some(_) if contents.pieces.is_empty() && self.builder.types.is_regular(variable.ty) => {
                Some(self.builder.zero(variable.ty))
            }
            Some(_) => Some(self.initializer(contents, self.builder.types.size(variable.ty), align)?),
            None => None,
        };
        let ty = initializer.map_or(variable.ty, |initializer| initializer.ty);
        let address = self.builder.global_variable(variable.class, ty, initializer);
        self.builder.name(address.id, &variable.name);
        self.builder.decorate(address.id, Decoration::Alignment, &[align]);
        if variable.is_constant {
            self.builder.decorate(address.id, Decoration::Constant, &[]);
        }
        let is_imported_here = self.variables[index].replace(address).is_some();
        if variable.initializer.is_none() {
            self.builder.link(address.id, &variable.name, LinkageType::Import);
        } else if is_imported_here && variable.linkage == Linkage::Internal {
            self.export(address.id, &self.link_name(variable), Linkage::Shared);
        } else {
            self.export(address.id, &variable.name, variable.linkage);
        }
        self.builder.check().map_err(|error| error.at(format!("in `{}`", variable.name)))
    }

    fn initializer(&mut self, contents: &Contents, size: u64, align: u32) -> Result<Value> {
        let mut members = Vec::new();
        let mut end = 0;
        for (offset, piece) in &contents.pieces {
            members.extend(self.zeros(offset - end));
            match *piece {
                Piece::Bytes(ref bytes) => self.add_arrays(&mut members, bytes, align)?,
                Piece::Address { variable, offset } => members.push(self.constant_address(variable, offset)?),
            }
            end = offset + piece.size();
        }
        members.extend(self.zeros(size - end));
        loop {
            if let [only] = members[..] {
                return Ok(only);
            }
            if members.len() <= MAX_MEMBERS {
                return Ok(self.packed_struct(&members));
            }
            members = members.chunks(MAX_MEMBERS).map(|chunk| self.packed_struct(chunk)).collect();
        }
    }

    fn zeros(&mut self, size: u64) -> Option<Value> {
        let ty = (size > 0).then(|| self.builder.types.bytes(size))?;
        Some(self.builder.zero(ty))
    }

    fn packed_struct(&mut self, members: &[Value]) -> Value {
        let (types, ids): (Vec<_>, Vec<_>) = members.iter().map(|member| (member.ty, member.id)).unzip();
        let ty = self.builder.types.structure(&types, true);
        // An address is a specialisation constant, and makes one of whatever holds it.
        let holds_addresses = types.iter().any(|&ty| !matches!(self.builder.types.kind(ty), Kind::Array(..)));
        self.builder.constant(if holds_addresses { Op::SpecConstantComposite } else { Op::ConstantComposite }, ty, &ids)
    }

    fn add_arrays(&mut self, members: &mut Vec<Value>, bytes: &[u8], align: u32) -> Result<()> {
        let width = if bytes.len() > MAX_BYTES_AS_WORDS { 2 } else { align.min(4) as usize };
        let (whole, rest) = bytes.split_at(bytes.len() - bytes.len() % width);
        for (bytes, width) in [(whole, width), (rest, 1)] {
            let element = self.builder.types.int(8 * width as u32);
            for array in bytes.chunks(width * MAX_ARRAY_LENGTH) {
                let number = |bytes: &[u8]| bytes.iter().rev().fold(0, |number, &byte| number << 8 | u128::from(byte));
                let ids: Vec<_> =
                    array.chunks(width).map(|bytes| self.builder.int(element, number(bytes)).id).collect();
                let ty = self.builder.types.get(Kind::Array(element, ids.len() as u64));
                members.push(self.builder.constant(Op::ConstantComposite, ty, &ids));
                self.builder.check()?;
            }
        }
        Ok(())
    }

    fn constant_address(&mut self, variable: usize, offset: u64) -> Result<Value> {
        let address = self.variable(variable)?;
        let ty = self.builder.types.pointer(self.module.variables[variable].class, Type::I8);
        let start = self.builder.constant(Op::SpecConstantOp, ty, &[Op::Bitcast as u32, address.id]);
        if offset == 0 {
            return Ok(start);
        }
        let offset = self.builder.int(Type::I64, offset.into());
        Ok(self.builder.constant(Op::SpecConstantOp, ty, &[Op::PtrAccessChain as u32, start.id, offset.id]))
    }
}
