//! Writes the bitwise majority of three values, which SHA-1 and SHA-2 take in each round, as a bitwise choice.
//!
//! ```text
//! m = (x & y) | (z & (x | y))    =>    m = x ^ ((x ^ y) & (x ^ z))
//! ```
//!
//! NVIDIA's driver otherwise makes SHA-1 take 5% longer. No way to write it has fewer operations.

use crate::error::Result;
use crate::ir::*;

/// The truth tables of three inputs, and of their majority.
const X: u8 = 0xf0;
const Y: u8 = 0xcc;
const Z: u8 = 0xaa;
const MAJORITY: u8 = X & Y | X & Z | Y & Z;
/// How many operations lie between an input and the last one, in `(x & z) ^ (y & z) ^ (x & y)`.
const DEPTH: u32 = 2;

pub fn run(func: Function) -> Result<Function> {
    if !func.values.values().any(|inst| majority_inputs(&func, inst, &inst.args).is_some()) {
        return Ok(func);
    }
    rewrite(&func, |b, value, args| {
        let Some([x, y, z]) = majority_inputs(b, &func.values[value], args) else { return Ok(None) };
        let [from_y, from_z] = [y, z].map(|other| b.binary(IntOp::Xor, x, other));
        let is_outvoted = b.binary(IntOp::And, from_y, from_z);
        Ok(Some(b.binary(IntOp::Xor, x, is_outvoted)))
    })
}

/// The values of which `inst` is the majority, if it has these operands in `func`. One of them is then `x & y`.
fn majority_inputs(func: &Function, inst: &Inst, operands: &[Value]) -> Option<[Value; 3]> {
    let Op::Int(op @ (IntOp::Or | IntOp::Xor), _) = inst.op else { return None };
    (0..2).filter(|_| inst.ty != Ty::Bool).find_map(|side| {
        let (Op::Int(IntOp::And, _), &[x, y]) = (func.op(operands[side]), func.args(operands[side])) else {
            return None;
        };
        let mut inputs = Inputs { func, x, y, z: None };
        let rest = inputs.truth_table(operands[1 - side], DEPTH)?;
        (combine(op, X & Y, rest)? == MAJORITY).then_some([x, y, inputs.z?])
    })
}

struct Inputs<'a> {
    func: &'a Function,
    x: Value,
    y: Value,
    /// The first value to be found that is not made of the other two.
    z: Option<Value>,
}

impl Inputs<'_> {
    /// `None` if the value has a fourth input.
    fn truth_table(&mut self, value: Value, depth: u32) -> Option<u8> {
        match (self.func.op(value), self.func.args(value)) {
            _ if value == self.x => Some(X),
            _ if value == self.y => Some(Y),
            _ if !self.uses_x_or_y(value, depth) => (*self.z.get_or_insert(value) == value).then_some(Z),
            (Op::Int(op, _), &[left, right]) => {
                combine(op, self.truth_table(left, depth - 1)?, self.truth_table(right, depth - 1)?)
            }
            _ => None,
        }
    }

    fn uses_x_or_y(&self, value: Value, depth: u32) -> bool {
        let is_or_uses = |&arg: &Value| arg == self.x || arg == self.y || self.uses_x_or_y(arg, depth - 1);
        let is_bitwise = matches!(self.func.op(value), Op::Int(IntOp::And | IntOp::Or | IntOp::Xor, _));
        depth > 0 && is_bitwise && self.func.args(value).iter().any(is_or_uses)
    }
}

fn combine(op: IntOp, left: u8, right: u8) -> Option<u8> {
    match op {
        IntOp::And => Some(left & right),
        IntOp::Or => Some(left | right),
        IntOp::Xor => Some(left ^ right),
        _ => None,
    }
}
