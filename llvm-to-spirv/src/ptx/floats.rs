//! PTX's floating-point arithmetic, where it rounds to nearest or is approximate.

use spirv::{Op, OpenclStd100Op as Cl};

use super::Machine;
use super::parse::Instruction;
use crate::builder::Value;
use crate::types::Type;

impl Machine<'_> {
    pub(super) fn float_operation(&mut self, instruction: &Instruction) -> Option<Value> {
        let &[format] = &instruction.formats()[..] else { return None };
        let is_approximate = instruction.has("approx");
        if !instruction.has_only(&["rn", "ftz", "approx"]) || (is_approximate && format.ty != Type::F32) {
            return None;
        }
        let unary = |machine: &mut Self, op| {
            machine.sources(instruction, [format]).map(|a| machine.b.standard(op, format.ty, &a))
        };
        let binary = |machine: &mut Self, op| {
            machine.sources(instruction, [format; 2]).map(|both| machine.b.standard(op, format.ty, &both))
        };
        match (instruction.opcode(), is_approximate) {
            // Programs write these to keep a product and a sum apart, and they are: only `mad` is ever contracted.
            (name @ ("add" | "sub" | "mul"), false) => {
                let op = [("add", Op::FAdd), ("sub", Op::FSub)]
                    .iter()
                    .find(|row| row.0 == name)
                    .map_or(Op::FMul, |row| row.1);
                self.sources(instruction, [format; 2]).map(|both| self.b.op(op, format.ty, &both))
            }
            ("fma" | "mad", false) => {
                self.sources(instruction, [format; 3]).map(|all| self.b.standard(Cl::fma, format.ty, &all))
            }
            ("neg", false) => self.sources(instruction, [format]).map(|a| self.b.op(Op::FNegate, format.ty, &a)),
            ("abs", false) => unary(self, Cl::fabs),
            ("min", false) => binary(self, Cl::fmin),
            ("max", false) => binary(self, Cl::fmax),
            ("div", true) => binary(self, Cl::native_divide),
            ("rcp", true) => unary(self, Cl::native_recip),
            ("sqrt", true) => unary(self, Cl::native_sqrt),
            ("rsqrt", true) => unary(self, Cl::native_rsqrt),
            ("ex2", true) => unary(self, Cl::native_exp2),
            ("lg2", true) => unary(self, Cl::native_log2),
            ("sin", true) => unary(self, Cl::native_sin),
            ("cos", true) => unary(self, Cl::native_cos),
            ("tanh", true) => unary(self, Cl::tanh),
            _ => None,
        }
    }
}
