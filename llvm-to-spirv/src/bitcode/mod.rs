//! Decodes bitcode into a [`Module`].
//!
//! The numbers of blocks and records are those of LLVM's `LLVMBitCodes.h`. LLVM only ever adds to them, so records and
//! operands that are not known here are passed over wherever that cannot change the meaning of the rest.

mod attributes;
mod constants;
mod instructions;
mod metadata;
mod stream;
mod type_table;

use std::collections::VecDeque;
use std::hash::BuildHasher;
use std::rc::Rc;

use rustc_hash::{FxBuildHasher, FxHashMap};
use spirv::StorageClass;

use crate::error::{Result, malformed, too_large};
use crate::limits::MAX_BITCODE_BYTES;
use crate::llvm::{Attributes, Constant, ConstantKind, Function, KernelInfo, Linkage, Module, Variable};
use crate::types::{Kind, Type, Types};
use stream::{Entry, Fields, Record, Stream};

mod block {
    pub const MODULE: u64 = 8;
    pub const ATTRIBUTE_LISTS: u64 = 9;
    pub const ATTRIBUTE_GROUPS: u64 = 10;
    pub const CONSTANTS: u64 = 11;
    pub const FUNCTION: u64 = 12;
    pub const METADATA: u64 = 15;
    pub const ATTACHMENTS: u64 = 16;
    pub const TYPES: u64 = 17;
    pub const METADATA_KINDS: u64 = 22;
    pub const STRING_TABLE: u64 = 23;
}

mod code {
    pub const TRIPLE: u64 = 2;
    pub const VARIABLE: u64 = 7;
    pub const FUNCTION: u64 = 8;
    pub const ALIAS: u64 = 14;
    pub const INDIRECT_FUNCTION: u64 = 15;
}

const KERNEL_CALLING_CONVENTION: u64 = 76;

/// Where a name is in the string table, which comes after the module.
#[derive(Clone, Copy)]
struct NameSpan {
    start: u64,
    length: u64,
}

struct Reader<'a> {
    stream: Stream<'a>,
    module: Module<'a>,
    types: Types,
    /// The types by their numbers in the bitcode.
    type_table: Vec<Type>,
    attribute_groups: FxHashMap<u64, attributes::Group>,
    /// By their numbers in the bitcode, where 0 is the empty list.
    attribute_lists: Vec<Rc<Attributes>>,
    metadata: Vec<metadata::Node<'a>>,
    metadata_kinds: FxHashMap<u64, String>,
    variable_names: Vec<NameSpan>,
    function_names: Vec<NameSpan>,
    /// The functions whose bodies are still to come, in order.
    awaiting_bodies: VecDeque<usize>,
}

pub fn read(bytes: &[u8]) -> Result<(Module<'_>, Types)> {
    if bytes.len() > MAX_BITCODE_BYTES {
        return too_large(format!("Clang's output may have {} MiB", MAX_BITCODE_BYTES >> 20));
    }
    let mut reader = Reader {
        stream: Stream::new(bytes)?,
        module: Module { fingerprint: FxBuildHasher.hash_one(bytes), ..Module::default() },
        types: Types::new(),
        type_table: Vec::new(),
        attribute_groups: FxHashMap::default(),
        attribute_lists: vec![Rc::default()],
        metadata: Vec::new(),
        metadata_kinds: FxHashMap::default(),
        variable_names: Vec::new(),
        function_names: Vec::new(),
        awaiting_bodies: VecDeque::new(),
    };
    let mut record = Record::default();
    loop {
        match reader.stream.next(&mut record)? {
            Entry::Block(block::MODULE) => reader.read_module()?,
            Entry::Block(block::STRING_TABLE) => break,
            Entry::Block(_) => reader.stream.skip_block()?,
            Entry::Record | Entry::End => return malformed("a record is outside every block"),
        }
    }
    reader.stream.next_record(&mut record)?;
    reader.apply_names(record.blob)?;
    Ok((reader.module, reader.types))
}

impl Reader<'_> {
    fn read_module(&mut self) -> Result<()> {
        let mut record = Record::default();
        loop {
            match self.stream.next(&mut record)? {
                Entry::Block(block::TYPES) => self.read_types()?,
                Entry::Block(block::ATTRIBUTE_GROUPS) => self.read_attribute_groups()?,
                Entry::Block(block::ATTRIBUTE_LISTS) => self.read_attribute_lists()?,
                Entry::Block(block::CONSTANTS) => {
                    let constants = self.read_constants()?;
                    self.module.values.extend(constants);
                }
                Entry::Block(block::METADATA) => self.read_metadata()?,
                Entry::Block(block::METADATA_KINDS) => self.read_metadata_kinds()?,
                Entry::Block(block::FUNCTION) => match self.awaiting_bodies.pop_front() {
                    Some(function) => self.read_body(function)?,
                    None => return malformed("a body belongs to no function"),
                },
                Entry::Block(_) => self.stream.skip_block()?,
                Entry::Record => self.read_module_record(&record)?,
                Entry::End if self.awaiting_bodies.is_empty() => return Ok(()),
                Entry::End => return malformed("a function's body is missing"),
            }
        }
    }

    fn read_module_record(&mut self, record: &Record) -> Result<()> {
        let mut fields = record.fields();
        let kind = match record.code {
            code::TRIPLE => {
                let triple = fields.text(64);
                return if triple.starts_with("spir64") { Ok(()) } else { malformed(format!("it is for {triple}")) };
            }
            code::VARIABLE => self.read_variable(fields)?,
            code::FUNCTION => self.read_function(fields)?,
            code::ALIAS => {
                // The name, the type and the address space come first.
                let mut fields = Fields(fields.0.get(4..).unwrap_or_default());
                ConstantKind::Alias(fields.index()?)
            }
            code::INDIRECT_FUNCTION => ConstantKind::Unsupported("the ifunc attribute"),
            _ => return Ok(()),
        };
        let ty = self.types.pointer(StorageClass::Function, Type::I8);
        self.module.values.push(Constant { ty, kind });
        Ok(())
    }

    fn read_variable(&mut self, mut fields: Fields) -> Result<ConstantKind> {
        self.variable_names.push(NameSpan { start: fields.take()?, length: fields.take()? });
        let ty = self.ty(fields.take()?)?;
        let flags = fields.take()?;
        let class = match type_table::storage_class(flags >> 2) {
            // Clang leaves some variables of its own making without an address space.
            Some(StorageClass::Function | StorageClass::Generic) | None => StorageClass::CrossWorkgroup,
            Some(class) => class,
        };
        self.module.variables.push(Variable {
            name: String::new(),
            ty,
            class,
            is_constant: flags & 1 != 0,
            initializer: fields.index()?.checked_sub(1),
            linkage: linkage(fields.take()?),
            align: alignment(fields.take()?),
        });
        Ok(ConstantKind::Variable(self.module.variables.len() - 1))
    }

    fn read_function(&mut self, mut fields: Fields) -> Result<ConstantKind> {
        self.function_names.push(NameSpan { start: fields.take()?, length: fields.take()? });
        let (result, parameters) = self.function_type(fields.take()?)?;
        self.stream.spend(parameters.len() as u64)?;
        let is_kernel = fields.take()? == KERNEL_CALLING_CONVENTION;
        let index = self.module.functions.len();
        if fields.take()? == 0 {
            self.awaiting_bodies.push_back(index);
        }
        self.module.functions.push(Function {
            name: String::new(),
            result,
            parameters,
            linkage: linkage(fields.take()?),
            attributes: self.attribute_list(fields.take()?)?,
            is_kernel,
            kernel_info: KernelInfo::default(),
            body: None,
        });
        Ok(ConstantKind::Function(index))
    }

    fn apply_names(&mut self, table: &[u8]) -> Result<()> {
        let variables = self.module.variables.iter_mut().map(|variable| &mut variable.name).zip(&self.variable_names);
        let functions = self.module.functions.iter_mut().map(|function| &mut function.name).zip(&self.function_names);
        for (name, span) in variables.chain(functions) {
            self.stream.spend(span.length)?;
            let Some(bytes) = table.get(span.start as usize..).and_then(|rest| rest.get(..span.length as usize)) else {
                return malformed("a name is outside the string table");
            };
            *name = String::from_utf8_lossy(bytes).into_owned();
        }
        Ok(())
    }

    fn ty(&self, number: u64) -> Result<Type> {
        match self.type_table.get(number as usize) {
            Some(&ty) => Ok(ty),
            None => malformed(format!("type {number} is not defined")),
        }
    }

    /// The result and the parameters of the function type with this number.
    fn function_type(&self, number: u64) -> Result<(Type, Rc<[Type]>)> {
        match self.types.kind(self.ty(number)?) {
            Kind::Function { result, parameters } => Ok((*result, parameters.clone())),
            _ => malformed(format!("type {number} is not a function's")),
        }
    }
}

fn linkage(code: u64) -> Linkage {
    match code {
        // `internal` and `private`; and `available_externally`, which is a copy of a C99 inline function.
        3 | 9 | 12 => Linkage::Internal,
        // `common`, and the forms of `weak` and `linkonce`.
        8 | 16..=19 => Linkage::Shared,
        _ => Linkage::External,
    }
}

/// An alignment is stored as its logarithm plus one, with 0 for none.
fn alignment(code: u64) -> Option<u32> {
    code.checked_sub(1).map(|logarithm| 1 << logarithm.min(31))
}

/// A signed number is stored as its magnitude, with the sign in the lowest bit.
fn signed(operand: u64) -> i64 {
    match operand {
        1 => i64::MIN,
        _ if operand & 1 == 0 => (operand >> 1) as i64,
        _ => -((operand >> 1) as i64),
    }
}
