//! Writes a SPIR-V module, one typed value at a time.
//!
//! Errors are sticky. An operation that cannot be expressed records the first fault and gives a meaningless value, and
//! [`Builder::check`] reports it. So callers can chain operations, and check once for each LLVM instruction.

mod atomics;
mod code;
mod conversions;
mod declarations;
mod integers;
mod memory;
mod wide;

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use spirv::{AddressingModel, Capability, Decoration, LinkageType, MemoryModel, Op};

use crate::error::{Fault, Result, too_large};
use crate::limits::{MAX_INSTRUCTION_WORDS, MAX_MODULE_WORDS, MAX_STEPS};
use crate::types::{Type, Types};
pub use atomics::semantics;

pub type Id = u32;

#[derive(Clone, Copy, Debug)]
pub struct Value {
    pub id: Id,
    pub ty: Type,
}

/// The parts of a module in their order, and then those of the function that is being written.
#[derive(Clone, Copy)]
pub enum Section {
    Preamble,
    EntryPoints,
    ExecutionModes,
    Strings,
    Names,
    Decorations,
    /// Types, constants and variables.
    Globals,
    Declarations,
    Definitions,
    Locals,
    Code,
}

const SECTION_COUNT: usize = Section::Code as usize + 1;

/// The id of the `OpenCL.std` instruction set.
const STANDARD_SET: Id = 1;

pub struct Builder {
    pub types: Types,
    sections: [Vec<u32>; SECTION_COUNT],
    next_id: Id,
    /// The module is SPIR-V 1.x, with the lowest x that allows what it uses.
    minor_version: u32,
    capabilities: BTreeSet<u32>,
    extensions: BTreeSet<&'static str>,
    declared: declarations::Declared,
    /// The `Input` variable of each built-in that has been used.
    built_ins: FxHashMap<spirv::BuiltIn, Value>,
    /// Every variable outside functions, and whether it is a built-in.
    global_variables: Vec<(Id, bool)>,
    /// The file, line and column of the code being written, and whether the current block has said so yet.
    line: Option<([u32; 3], bool)>,
    words_written: usize,
    steps: usize,
    fault: Option<Fault>,
}

impl Builder {
    pub fn new(types: Types) -> Self {
        use Capability::{Addresses, Int64, Kernel, Linkage};
        Builder {
            types,
            sections: Default::default(),
            next_id: STANDARD_SET + 1,
            minor_version: 0,
            capabilities: [Addresses, Int64, Kernel, Linkage].map(|capability| capability as u32).into(),
            extensions: BTreeSet::new(),
            declared: declarations::Declared::default(),
            built_ins: FxHashMap::default(),
            global_variables: Vec::new(),
            line: None,
            words_written: 0,
            steps: 0,
            fault: None,
        }
    }

    pub fn new_id(&mut self) -> Id {
        self.next_id += 1;
        self.next_id - 1
    }

    /// Records that the source uses `what`, which cannot be translated, and gives a stand-in for the result.
    pub fn refuse(&mut self, what: impl Into<String>, ty: Type) -> Value {
        self.fault.get_or_insert_with(|| Fault::Unsupported(what.into()));
        Value { id: 0, ty }
    }

    pub fn check(&self) -> Result<()> {
        if self.words_written > MAX_MODULE_WORDS {
            return too_large(format!("the compiled program may have {} MiB", (4 * MAX_MODULE_WORDS) >> 20));
        }
        if self.steps > MAX_STEPS {
            return too_large(format!("translating the program takes more than {MAX_STEPS} steps"));
        }
        self.fault.clone().map_or(Ok(()), |fault| Err(fault.into()))
    }

    /// Counts work that may add nothing to the module against its limit.
    pub fn spend(&mut self, steps: usize) -> Result<()> {
        self.steps += steps;
        self.check()
    }

    pub fn require(&mut self, capability: Capability) {
        self.capabilities.insert(capability as u32);
    }

    pub fn require_extension(&mut self, name: &'static str, capability: Capability) {
        self.extensions.insert(name);
        self.require(capability);
    }

    /// Asks for at least SPIR-V 1.`minor`.
    pub fn require_version(&mut self, minor: u32) {
        self.minor_version = self.minor_version.max(minor);
    }

    /// Appends an instruction whose operands are the concatenation of `operands`.
    pub fn emit(&mut self, section: Section, op: Op, operands: &[&[u32]]) {
        let length = 1 + operands.iter().map(|part| part.len()).sum::<usize>();
        self.words_written += length;
        if length > MAX_INSTRUCTION_WORDS {
            self.fault.get_or_insert_with(|| Fault::Limit(format!("an Op{op:?} would have {length} words")));
            return;
        }
        let words = &mut self.sections[section as usize];
        words.push((length as u32) << 16 | op as u32);
        for part in operands {
            words.extend_from_slice(part);
        }
    }

    pub fn decorate(&mut self, target: Id, decoration: Decoration, operands: &[u32]) {
        self.emit(Section::Decorations, Op::Decorate, &[&[target, decoration as u32], operands]);
    }

    pub fn name(&mut self, target: Id, name: &str) {
        self.emit(Section::Names, Op::Name, &[&[target], &encode_string(name)]);
    }

    pub fn string(&mut self, text: &str) -> Id {
        let id = self.new_id();
        self.emit(Section::Strings, Op::String, &[&[id], &encode_string(text)]);
        id
    }

    pub fn link(&mut self, target: Id, name: &str, linkage: LinkageType) {
        if linkage == LinkageType::LinkOnceODR {
            self.extensions.insert("SPV_KHR_linkonce_odr");
        }
        let operands = [encode_string(name), vec![linkage as u32]].concat();
        self.decorate(target, Decoration::LinkageAttributes, &operands);
    }

    /// Declares a kernel. This comes last, when the module's version and its variables are known.
    pub fn entry_point(&mut self, function: Id, name: &str) -> Result<()> {
        // The interface may name more than the kernel uses. From SPIR-V 1.4 on it covers every kind of variable.
        let interface: Vec<Id> = match self.minor_version {
            4.. => self.global_variables.iter().map(|&(id, _)| id).collect(),
            _ => self.global_variables.iter().filter(|&&(_, is_built_in)| is_built_in).map(|&(id, _)| id).collect(),
        };
        let head = [spirv::ExecutionModel::Kernel as u32, function];
        self.emit(Section::EntryPoints, Op::EntryPoint, &[&head, &encode_string(name), &interface]);
        self.spend(self.global_variables.len() / 16)
    }

    pub fn finish(mut self) -> Result<Vec<u32>> {
        for capability in std::mem::take(&mut self.capabilities) {
            self.emit(Section::Preamble, Op::Capability, &[&[capability]]);
        }
        for extension in std::mem::take(&mut self.extensions) {
            self.emit(Section::Preamble, Op::Extension, &[&encode_string(extension)]);
        }
        self.emit(Section::Preamble, Op::ExtInstImport, &[&[STANDARD_SET], &encode_string("OpenCL.std")]);
        let models = [AddressingModel::Physical64 as u32, MemoryModel::OpenCL as u32];
        self.emit(Section::Preamble, Op::MemoryModel, &[&models]);
        self.check()?;

        let mut words = vec![spirv::MAGIC_NUMBER, 1 << 16 | self.minor_version << 8, 0, self.next_id, 0];
        for section in &self.sections {
            words.extend_from_slice(section);
        }
        Ok(words)
    }
}

/// A string's bytes and at least one zero, four to a word.
fn encode_string(text: &str) -> Vec<u32> {
    let mut bytes = text.as_bytes().to_vec();
    bytes.resize((bytes.len() + 1).next_multiple_of(4), 0);
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}
