//! PTX's integer arithmetic, with its carry flag.

use spirv::OpenclStd100Op as Cl;

use super::parse::Instruction;
use super::{Format, Machine, U32};
use crate::builder::Value;
use crate::llvm::{Comparison, Operator};
use crate::types::Type;

impl Machine<'_> {
    pub(super) fn integer_operation(&mut self, instruction: &Instruction) -> Option<Value> {
        let formats = instruction.formats();
        let format = *formats.first().filter(|_| instruction.has_only(&["cc", "lo", "hi", "wide"]))?;
        let pick = |signed, unsigned| if format.is_signed { signed } else { unsigned };
        Some(match (instruction.opcode(), &formats[1..]) {
            ("add" | "addc" | "sub" | "subc", []) => {
                let [a, b] = self.sources(instruction, [format; 2])?;
                self.add_or_subtract(instruction, a, b)?
            }
            ("mul", []) => {
                let [a, b] = self.sources(instruction, [format; 2])?;
                self.product(instruction, format, a, b)?
            }
            ("mad" | "madc", []) => {
                let sum_format = if instruction.has("wide") { self.doubled(format)? } else { format };
                let [a, b, c] = self.sources(instruction, [format, format, sum_format])?;
                let product = self.product(instruction, format, a, b)?;
                self.add_or_subtract(instruction, product, c)?
            }
            (name @ ("min" | "max"), []) => {
                let operands = self.sources(instruction, [format; 2])?;
                let op = if name == "min" { pick(Cl::s_min, Cl::u_min) } else { pick(Cl::s_max, Cl::u_max) };
                self.b.standard(op, format.ty, &operands)
            }
            ("abs", []) => self.sources(instruction, [format]).map(|a| self.b.standard(Cl::s_abs, format.ty, &a))?,
            ("neg", []) => self.sources(instruction, [format]).map(|[a]| self.b.negate(a))?,
            ("cvt", &[source]) if self.b.types.is_int(source.ty) => {
                let [a] = self.sources(instruction, [source])?;
                let result = self.b.resize(a, format.ty, source.is_signed);
                self.extended(result, format)
            }
            ("dp4a", &[second]) => {
                let [a, b, mut sum] = self.sources(instruction, [U32; 3])?;
                for shift in [0, 8, 16, 24] {
                    let [x, y] = [(a, format), (b, second)].map(|(word, format)| {
                        let shifted = self.b.binary_with(Operator::LShr, word, shift);
                        let byte = self.b.resize(shifted, Type::I8, false);
                        self.b.resize(byte, Type::I32, format.is_signed)
                    });
                    let product = self.b.binary(Operator::Mul, x, y);
                    sum = self.b.binary(Operator::Add, sum, product);
                }
                sum
            }
            _ => return None,
        })
    }

    /// Loads and conversions may write to a wider register, which a signed result fills with its sign.
    pub(super) fn extended(&mut self, value: Value, format: Format) -> Value {
        if format.is_signed { self.b.resize(value, Type::I64, true) } else { value }
    }

    fn doubled(&mut self, format: Format) -> Option<Format> {
        let bits = Some(self.b.types.bits(format.ty) * 2).filter(|&bits| bits <= 64)?;
        Some(Format { ty: self.b.types.int(bits), ..format })
    }

    fn product(&mut self, instruction: &Instruction, format: Format, a: Value, b: Value) -> Option<Value> {
        Some(if instruction.has("hi") {
            self.b.standard(if format.is_signed { Cl::s_mul_hi } else { Cl::u_mul_hi }, format.ty, &[a, b])
        } else if instruction.has("wide") {
            let wide = self.doubled(format)?.ty;
            let [a, b] = [a, b].map(|value| self.b.resize(value, wide, format.is_signed));
            self.b.binary(Operator::Mul, a, b)
        } else {
            self.b.binary(Operator::Mul, a, b)
        })
    }

    /// An opcode that ends in `c` takes the carry or the borrow in, and the suffix `cc` gives it out.
    fn add_or_subtract(&mut self, instruction: &Instruction, a: Value, b: Value) -> Option<Value> {
        let subtracts = instruction.opcode().starts_with("sub");
        let carry_in = if instruction.opcode().ends_with('c') { Some(self.read_carry()?) } else { None };
        let carry_in = carry_in.map(|flag| self.b.resize(flag, a.ty, false));
        let (mut result, mut carry_out) = (a, self.b.zero(Type::BOOL));
        for term in [b].into_iter().chain(carry_in) {
            let next = self.b.binary(if subtracts { Operator::Sub } else { Operator::Add }, result, term);
            let has_wrapped = self.b.compare(Comparison::ULt, if subtracts { result } else { next }, term);
            (result, carry_out) = (next, self.b.binary(Operator::Or, carry_out, has_wrapped));
        }
        if instruction.has("cc") {
            self.write_carry(carry_out);
        }
        Some(result)
    }
}
