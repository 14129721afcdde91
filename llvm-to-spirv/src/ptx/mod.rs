//! Translates inline PTX, NVIDIA's assembly language. Programs send it to a device that goes by NVIDIA's name.
//!
//! A statement has no branches here, so its registers are simply values, and a guard becomes a selection. The meaning
//! of each instruction is from NVIDIA's "Parallel Thread Execution ISA".

mod bits;
mod floats;
mod integers;
mod memory;
mod parse;
mod warps;

use rustc_hash::FxHashMap;
use spirv::Op;

use self::parse::{Instruction, Operand};
use crate::builder::{Builder, Value};
use crate::error::{Result, unsupported};
use crate::llvm::{Access, Comparison, Operator};
use crate::types::Type;

/// The type in an instruction's name.
#[derive(Clone, Copy)]
struct Format {
    ty: Type,
    is_signed: bool,
}

const U32: Format = Format { ty: Type::I32, is_signed: false };
const PREDICATE: Format = Format { ty: Type::BOOL, is_signed: false };

pub struct Machine<'a> {
    b: &'a mut Builder,
    /// The statement's operands are here too, as `$0` and so on.
    registers: FxHashMap<String, Value>,
    /// The variable that holds the function's carry flag, once an instruction has set it.
    carry: &'a mut Option<Value>,
    /// The condition on which the current instruction has any effect.
    guard: Option<Value>,
}

fn refusal(instruction: &str) -> String {
    let instruction: String = instruction.chars().take(60).collect();
    format!(
        "the inline assembly `{instruction}`. If the program sends it because of the vendor's name, set \
         CLVK_IDENTITY=vendor=clvk-rs"
    )
}

impl Instruction<'_> {
    /// The types in the name, in order.
    fn formats(&self) -> Vec<Format> {
        let format = |suffix: &str| {
            let ty = match suffix.split_at_checked(1)? {
                ("b" | "u" | "s", "8") => Type::I8,
                ("b" | "u" | "s", "16") => Type::I16,
                ("b" | "u" | "s", "32") => Type::I32,
                ("b" | "u" | "s", "64") => Type::I64,
                ("f", "32") => Type::F32,
                ("f", "64") => Type::F64,
                ("p", "red") => Type::BOOL,
                _ => return None,
            };
            Some(Format { ty, is_signed: suffix.starts_with('s') })
        };
        self.suffixes().filter_map(format).collect()
    }

    /// Whether every suffix is a type or one of `known`. An unknown one could change the instruction's meaning.
    fn has_only(&self, known: &[&str]) -> bool {
        self.suffixes().filter(|suffix| !known.contains(suffix)).count() == self.formats().len()
    }
}

impl<'a> Machine<'a> {
    pub fn new(builder: &'a mut Builder, operands: &[Value], carry: &'a mut Option<Value>) -> Self {
        let registers = operands.iter().enumerate().map(|(index, &value)| (format!("${index}"), value)).collect();
        Self { b: builder, registers, carry, guard: None }
    }

    pub fn run(&mut self, text: &str) -> Result<()> {
        for instruction in parse::instructions(&parse::without_comments(text))? {
            // No instruction becomes more than some dozens.
            self.b.spend(64)?;
            if self.execute(&instruction).is_none() {
                return unsupported(refusal(instruction.name));
            }
        }
        Ok(())
    }

    /// What the statement has left in one of its operands.
    pub fn result(&mut self, index: usize, ty: Type) -> Value {
        let value = self.registers[&format!("${index}")];
        self.convert(value, Format { ty, is_signed: false })
    }

    /// `None` for an instruction that is not translated.
    fn execute(&mut self, instruction: &Instruction) -> Option<()> {
        self.guard = None;
        if let Some((name, must_hold)) = instruction.guard {
            let holds = self.read(&Operand::Register(name), PREDICATE)?;
            self.guard = Some(if must_hold { holds } else { self.b.not(holds) });
        }
        let is_float = instruction.formats().first().is_some_and(|format| self.b.types.is_float(format.ty));
        let value = match instruction.opcode() {
            // Hints, and what orders one kernel after another, which the queue does anyway.
            "prefetch" | "prefetchu" | "nanosleep" | "griddepcontrol" => return Some(()),
            "mov" => return self.copy(instruction),
            "ld" | "ldu" | "st" | "atom" | "red" => return self.access(instruction),
            "bar" | "barrier" | "membar" | "fence" => return self.synchronize(instruction),
            "shfl" => self.shuffle(instruction)?,
            "setp" | "selp" | "slct" => self.choose(instruction)?,
            "and" | "or" | "xor" | "not" | "shl" | "shr" | "shf" | "lop3" | "prmt" | "bfe" | "bfi" | "szext"
            | "popc" | "clz" => self.bit_operation(instruction)?,
            _ if is_float => self.float_operation(instruction)?,
            _ => self.integer_operation(instruction)?,
        };
        self.write(instruction.operands.first()?, value)
    }

    /// A register has bits and no type, so this changes no bit, but may drop or add high ones.
    fn convert(&mut self, value: Value, format: Format) -> Value {
        let types = &self.b.types;
        if value.ty == format.ty {
            return value;
        }
        let wants_pointer = types.storage_class(format.ty).is_some();
        let bits = match types.storage_class(value.ty) {
            Some(_) if wants_pointer => return self.b.change_address_space(value, format.ty),
            Some(_) => self.b.address_of(value),
            None if types.is_float(value.ty) => self.b.bits_of(value),
            None => value,
        };
        if wants_pointer {
            return self.b.op(Op::ConvertUToPtr, format.ty, &[bits]);
        }
        let integer = self.b.types.int(self.b.types.bits(format.ty));
        let resized = self.b.resize(bits, integer, format.is_signed);
        self.b.reinterpret(resized, format.ty)
    }

    fn read(&mut self, operand: &Operand, format: Format) -> Option<Value> {
        let value = match *operand {
            Operand::Register(name) => self.registers.get(name).copied().or_else(|| self.special_register(name))?,
            Operand::Bits(bits) => {
                let width = self.b.types.bits(format.ty);
                let integer = self.b.types.int(width);
                self.b.int(integer, u128::from(bits) & ((1 << width) - 1))
            }
            Operand::Real(value) if self.b.types.is_float(format.ty) => self.b.float(format.ty, value),
            Operand::Real(_) | Operand::Address(..) | Operand::Vector(_) => return None,
        };
        Some(self.convert(value, format))
    }

    /// The operands after the first, if there are as many as formats.
    fn sources<const N: usize>(&mut self, instruction: &Instruction, formats: [Format; N]) -> Option<[Value; N]> {
        let operands = instruction.operands.get(1..).filter(|operands| operands.len() == N)?;
        let values: Option<Vec<_>> =
            operands.iter().zip(formats).map(|(operand, format)| self.read(operand, format)).collect();
        values?.try_into().ok()
    }

    fn write(&mut self, target: &Operand, mut value: Value) -> Option<()> {
        let Operand::Register(name) = *target else { return None };
        if let Some((guard, old)) = self.guard.zip(self.registers.get(name).copied()) {
            let old = self.convert(old, Format { ty: value.ty, is_signed: false });
            value = self.b.select(guard, value, old);
        }
        self.registers.insert(name.to_owned(), value);
        Some(())
    }

    /// `mov`, which also splits a register into parts and joins them, the lowest first.
    fn copy(&mut self, instruction: &Instruction) -> Option<()> {
        let (&[format], [target, source]) = (&instruction.formats()[..], &instruction.operands[..]) else {
            return None;
        };
        let whole = self.b.types.bits(format.ty);
        let mut part_of = |parts: &[Operand]| {
            let bits = whole / parts.len() as u32;
            ([2, 4].contains(&parts.len()) && bits >= 8).then(|| (bits, self.b.types.int(bits)))
        };
        match (target, source) {
            (Operand::Vector(parts), _) => {
                let ((bits, ty), value) = (part_of(parts)?, self.read(source, format)?);
                (0..).zip(parts).try_for_each(|(index, part)| {
                    let shifted = self.b.binary_with(Operator::LShr, value, u128::from(bits) * index);
                    let narrow = self.b.resize(shifted, ty, false);
                    self.write(part, narrow)
                })
            }
            (_, Operand::Vector(parts)) => {
                let ((bits, ty), mut joined) = (part_of(parts)?, self.b.zero(format.ty));
                for (index, part) in (0..).zip(parts) {
                    let narrow = self.read(part, Format { ty, is_signed: false })?;
                    let wide = self.b.resize(narrow, format.ty, false);
                    let shifted = self.b.binary_with(Operator::Shl, wide, u128::from(bits) * index);
                    joined = self.b.binary(Operator::Or, joined, shifted);
                }
                self.write(target, joined)
            }
            _ => self.read(source, format).and_then(|value| self.write(target, value)),
        }
    }

    /// `setp` compares, `selp` selects by a predicate, and `slct` by a sign.
    fn choose(&mut self, instruction: &Instruction) -> Option<Value> {
        use Comparison::*;
        match (instruction.opcode(), &instruction.formats()[..]) {
            ("selp", &[format]) => {
                let [a, b, condition] = self.sources(instruction, [format, format, PREDICATE])?;
                Some(self.b.select(condition, a, b))
            }
            ("slct", &[format, sign]) if self.b.types.is_int(sign.ty) => {
                let [a, b, sign] = self.sources(instruction, [format, format, sign])?;
                let is_negative = self.b.is_negative(sign);
                Some(self.b.select(is_negative, b, a))
            }
            ("setp", &[format]) if instruction.suffixes().count() == 2 => {
                let [a, b] = self.sources(instruction, [format; 2])?;
                let (signed, unsigned, float) = match instruction.suffixes().next()? {
                    "eq" => (Eq, Eq, Op::FOrdEqual),
                    "ne" => (Ne, Ne, Op::FOrdNotEqual),
                    "lt" | "lo" => (SLt, ULt, Op::FOrdLessThan),
                    "le" | "ls" => (SLe, ULe, Op::FOrdLessThanEqual),
                    "gt" | "hi" => (SGt, UGt, Op::FOrdGreaterThan),
                    "ge" | "hs" => (SGe, UGe, Op::FOrdGreaterThanEqual),
                    _ => return None,
                };
                Some(match self.b.types.is_float(format.ty) {
                    true => self.b.op(float, Type::BOOL, &[a, b]),
                    false => self.b.compare(if format.is_signed { signed } else { unsigned }, a, b),
                })
            }
            _ => None,
        }
    }

    /// The flag does not pass from one function to another, so reading it before this function has set it is refused.
    fn read_carry(&mut self) -> Option<Value> {
        let flag = self.b.load(Type::I32, (*self.carry)?, Access::default());
        Some(self.b.compare_with(Comparison::Ne, flag, 0))
    }

    fn write_carry(&mut self, mut flag: Value) {
        if let Some((guard, old)) = self.guard.and_then(|guard| Some((guard, self.read_carry()?))) {
            flag = self.b.select(guard, flag, old);
        }
        let variable = *self.carry.get_or_insert_with(|| self.b.local_variable(Type::I32));
        let word = self.b.resize(flag, Type::I32, false);
        self.b.store(variable, word, Access::default());
    }
}
