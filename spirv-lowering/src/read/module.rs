//! An index into the words of one module. Nothing is decoded until it is used, so that a program pays only for the
//! library functions that it calls.

use std::borrow::Cow;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirv::{Capability, Decoration, Op};

use crate::error::{Error, Result};
use crate::limits::{MAX_ID_BOUND, MAX_MODULE_BYTES};

pub type Id = u32;

const HEADER_WORDS: usize = 5;
/// More than any real id has. It bounds what decoration groups can multiply up to.
const MAX_DECORATIONS: usize = 64;

pub fn invalid<T>(message: impl Into<String>) -> Result<T> {
    Err(Error::Invalid(message.into()))
}

pub fn unsupported<T>(message: impl Into<String>) -> Result<T> {
    Err(Error::Unsupported(message.into()))
}

#[derive(Clone, Copy)]
pub struct Instruction<'a> {
    pub op: Op,
    pub operands: &'a [u32],
}

impl<'a> Instruction<'a> {
    pub fn word(self, index: usize) -> Result<u32> {
        self.operands.get(index).copied().map_or_else(|| invalid(format!("Op{:?} has too few operands", self.op)), Ok)
    }

    pub fn rest(self, start: usize) -> &'a [u32] {
        self.operands.get(start..).unwrap_or_default()
    }

    /// The instruction without its first `count` operands.
    pub fn skip(self, count: usize) -> Self {
        Instruction { op: self.op, operands: self.rest(count) }
    }

    /// The string that starts at this operand.
    pub fn string(self, start: usize) -> String {
        let bytes = self.rest(start).iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0);
        String::from_utf8_lossy(&bytes.collect::<Vec<u8>>()).into_owned()
    }

    /// The literal of up to 64 bits that starts at this operand.
    pub fn literal(self, start: usize, bytes: u64) -> Result<u64> {
        let high = if bytes > 4 { self.word(start + 1)? } else { 0 };
        Ok(u64::from(high) << 32 | u64::from(self.word(start)?))
    }
}

#[derive(Default)]
pub struct Module<'a> {
    words: Cow<'a, [u32]>,
    /// For each id defined outside functions, each function and each label: where its instruction starts.
    definitions: Vec<u32>,
    /// Where each decoration's own number is, and where its instruction ends.
    decorations: FxHashMap<Id, SmallVec<[(u32, u32); 2]>>,
    names: FxHashMap<Id, u32>,
    modes: FxHashMap<Id, Vec<u32>>,
    pub capabilities: Vec<Capability>,
    /// Each kernel's function and name.
    pub entry_points: Vec<(Id, String)>,
    /// Each exported name's id, and whether other modules may define it too.
    pub exports: FxHashMap<String, (Id, bool)>,
    pub strings: Vec<Id>,
    pub variables: Vec<Id>,
    pub specializations: Vec<Id>,
}

impl<'a> Module<'a> {
    pub fn index(words: Cow<'a, [u32]>) -> Result<Self> {
        if words.len() > MAX_MODULE_BYTES / 4 {
            return Err(Error::Limit(format!("a SPIR-V module may have {} MiB", MAX_MODULE_BYTES >> 20)));
        }
        let words = match words.first() {
            Some(magic) if magic.swap_bytes() == spirv::MAGIC_NUMBER => words.iter().map(|w| w.swap_bytes()).collect(),
            _ => words,
        };
        let &[spirv::MAGIC_NUMBER, version, _, bound, _, ..] = &words[..] else {
            return invalid("the module does not start with SPIR-V's header");
        };
        if !(0x1_0000..=0x1_0600).contains(&version) {
            return unsupported(format!("SPIR-V {}.{}; 1.0 to 1.6 are read", version >> 16, version >> 8 & 0xFF));
        }
        if bound > MAX_ID_BOUND {
            return Err(Error::Limit(format!("a SPIR-V module may have {MAX_ID_BOUND} ids")));
        }
        let mut module = Module { definitions: vec![0; bound as usize], ..Module::default() };
        module.scan(&words)?;
        module.words = words;
        Ok(module)
    }

    fn scan(&mut self, words: &[u32]) -> Result<()> {
        let (mut at, mut in_function, mut has_memory_model) = (HEADER_WORDS, false, false);
        while at < words.len() {
            let (inst, next) = decode(words, at)?;
            match inst.op {
                Op::Function if in_function => return invalid("a function starts inside another"),
                Op::Function => {
                    in_function = true;
                    self.define(inst.word(1)?, at)?;
                }
                Op::FunctionEnd => in_function = false,
                Op::Label if in_function => self.define(inst.word(0)?, at)?,
                _ if in_function => {}
                Op::MemoryModel => {
                    if inst.word(0)? != spirv::AddressingModel::Physical64 as u32
                        || inst.word(1)? != spirv::MemoryModel::OpenCL as u32
                    {
                        return invalid("the module is not for OpenCL with 64-bit addresses");
                    }
                    has_memory_model = true;
                }
                _ => self.declare(inst, at, next)?,
            }
            at = next;
        }
        if in_function || !has_memory_model {
            return invalid("the module is cut short");
        }
        let mut named = self.decorations.keys().chain(self.entry_points.iter().map(|(id, _)| id));
        if let Some(id) = named.find(|&&id| id as usize >= self.definitions.len()) {
            return invalid(format!("%{id} is past the module's bound"));
        }
        let mut defined = self.entry_points.iter().map(|(id, name)| (name, *id));
        match defined.find(|&(_, id)| self.definitions[id as usize] == 0) {
            Some((name, _)) => invalid(format!("the module is cut short: kernel `{name}` is missing")),
            None => Ok(()),
        }
    }

    fn declare(&mut self, inst: Instruction, at: usize, next: usize) -> Result<()> {
        match inst.op {
            Op::Capability => self.capabilities.extend(Capability::from_u32(inst.word(0)?)),
            Op::EntryPoint if inst.word(0)? != spirv::ExecutionModel::Kernel as u32 => {
                return invalid(format!("entry point `{}` is not a kernel", inst.string(2)));
            }
            Op::EntryPoint => self.entry_points.push((inst.word(1)?, inst.string(2))),
            Op::ExecutionMode | Op::ExecutionModeId => self.modes.entry(inst.word(0)?).or_default().push(at as u32),
            Op::Name => drop(self.names.insert(inst.word(0)?, at as u32)),
            Op::Decorate | Op::DecorateId => {
                let target = inst.word(0)?;
                let linkage = inst.operands.last().copied().and_then(spirv::LinkageType::from_u32);
                if inst.word(1)? == Decoration::LinkageAttributes as u32 && linkage != Some(spirv::LinkageType::Import)
                {
                    self.exports.insert(inst.string(2), (target, linkage != Some(spirv::LinkageType::Export)));
                }
                self.decorate(target, &[(at as u32 + 2, next as u32)])?;
            }
            Op::GroupDecorate => {
                let group = self.decorations.get(&inst.word(0)?).cloned().unwrap_or_default();
                inst.rest(1).iter().try_for_each(|&target| self.decorate(target, &group))?;
            }
            Op::String => {
                self.strings.push(inst.word(0)?);
                self.define(inst.word(0)?, at)?;
            }
            Op::ExtInstImport => self.define(inst.word(0)?, at)?,
            Op::Variable => {
                self.variables.push(inst.word(1)?);
                self.define(inst.word(1)?, at)?;
            }
            Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse => {
                self.specializations.push(inst.word(1)?);
                self.define(inst.word(1)?, at)?;
            }
            Op::TypeForwardPointer => {}
            op if op.is_type() => self.define(inst.word(0)?, at)?,
            op if op.is_constant() || op == Op::Undef => self.define(inst.word(1)?, at)?,
            _ => {}
        }
        Ok(())
    }

    fn define(&mut self, id: Id, at: usize) -> Result<()> {
        match self.definitions.get_mut(id as usize) {
            Some(slot @ 0) => *slot = at as u32,
            Some(_) => return invalid(format!("%{id} is defined twice")),
            None => return invalid(format!("%{id} is past the module's bound")),
        }
        Ok(())
    }

    fn decorate(&mut self, target: Id, decorations: &[(u32, u32)]) -> Result<()> {
        let list = self.decorations.entry(target).or_default();
        list.extend_from_slice(decorations);
        if list.len() > MAX_DECORATIONS { invalid(format!("%{target} has too many decorations")) } else { Ok(()) }
    }

    /// The instruction that defines `id` and those after it.
    pub fn from(&self, id: Id) -> Result<Cursor<'_>> {
        match self.definitions.get(id as usize) {
            Some(&at) if at != 0 => Ok(Cursor { words: &self.words, at: at as usize, line: None }),
            _ => invalid(format!("%{id} is not defined")),
        }
    }

    pub fn definition(&self, id: Id) -> Result<Instruction<'_>> {
        self.from(id)?.take()
    }

    /// The operands of each such decoration of `id`.
    pub fn decorations(&self, id: Id, decoration: Decoration) -> impl Iterator<Item = Instruction<'_>> {
        let spans = self.decorations.get(&id).into_iter().flatten();
        spans.filter(move |&&(start, _)| self.words[start as usize] == decoration as u32).map(|&(start, end)| {
            Instruction { op: Op::Decorate, operands: &self.words[start as usize + 1..end as usize] }
        })
    }

    pub fn is_decorated(&self, id: Id, decoration: Decoration) -> bool {
        self.decorations(id, decoration).next().is_some()
    }

    /// The first operand of such a decoration.
    pub fn decoration(&self, id: Id, decoration: Decoration) -> Option<u32> {
        self.decorations(id, decoration).find_map(|inst| inst.operands.first().copied())
    }

    pub fn has_attribute(&self, id: Id, attribute: spirv::FunctionParameterAttribute) -> bool {
        self.decorations(id, Decoration::FuncParamAttr).any(|inst| inst.operands == [attribute as u32])
    }

    pub fn link_name(&self, id: Id) -> Option<String> {
        self.decorations(id, Decoration::LinkageAttributes).next().map(|inst| inst.string(0))
    }

    pub fn name(&self, id: Id) -> Option<String> {
        Some(decode(&self.words, *self.names.get(&id)? as usize).ok()?.0.string(1))
    }

    /// The execution modes of a kernel, without their first operand.
    pub fn modes(&self, kernel: Id) -> impl Iterator<Item = Instruction<'_>> {
        let starts = self.modes.get(&kernel).into_iter().flatten();
        starts.filter_map(|&at| decode(&self.words, at as usize).ok()).map(|(inst, _)| inst.skip(1))
    }
}

/// The operands of an `OpLine`.
#[derive(Clone, Copy)]
pub struct Line {
    pub file: Id,
    pub line: u32,
    pub column: u32,
}

#[derive(Clone)]
pub struct Cursor<'a> {
    words: &'a [u32],
    at: usize,
    /// Where the instruction that was taken last comes from.
    pub line: Option<Line>,
}

impl<'a> Cursor<'a> {
    /// The next instruction that is not a line marker.
    pub fn take(&mut self) -> Result<Instruction<'a>> {
        loop {
            let (inst, next) = decode(self.words, self.at)?;
            self.at = next;
            match (inst.op, inst.operands) {
                (Op::Line, &[file, line, column]) => self.line = Some(Line { file, line, column }),
                (Op::Line | Op::NoLine, _) => self.line = None,
                (Op::Nop, _) => {}
                _ => return Ok(inst),
            }
        }
    }
}

fn decode(words: &[u32], at: usize) -> Result<(Instruction<'_>, usize)> {
    let first = words.get(at).copied().unwrap_or(0);
    let next = at + (first >> 16) as usize;
    match (Op::from_u32(first & 0xFFFF), words.get(at + 1..next)) {
        (Some(op), Some(operands)) => Ok((Instruction { op, operands }, next)),
        (None, Some(_)) => invalid(format!("word {at} has the unknown opcode {}", first & 0xFFFF)),
        (_, None) => invalid(format!("the instruction at word {at} is cut short")),
    }
}
