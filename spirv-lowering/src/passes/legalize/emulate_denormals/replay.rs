//! The slow path: computes a run of double arithmetic again, with the library's `__clvk_with_denormals`.
//!
//! That function is about a hundred instructions, and a copy for each step would take the driver far too long to
//! compile. So there is one copy, in a loop that interprets the steps, with a private array as its registers:
//!
//! ```text
//! r[2] = a;  r[3] = b;  r[4] = -0.0;  r[5] = 1.0;  r[6] = c
//! for step in 0..2:
//!     (i, j, k) = [(2, 3, 4), (0, 5, 6)][step]
//!     r[step] = with_denormals(r[i] * r[j] + r[k])
//! ```

use rustc_hash::FxHashMap;

use super::bounds::Operation;
use crate::error::Result;
use crate::ir::*;

/// A step's code is a word: three register numbers of this width, and above them its [`Kind`].
const REGISTER_BITS: u64 = 9;

/// Each step brings a register for its result, and at most three for its inputs.
pub const MAX_STEPS: usize = (1 << REGISTER_BITS) / 4;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Fma,
    Div,
    Sqrt,
    Neg,
    Abs,
}

struct Step {
    kind: Kind,
    operands: [Value; 3],
}

impl Step {
    fn new(b: &mut Builder, value: Value, operation: Operation) -> Self {
        let [one, minus_one, minus_zero] = [1.0f64, -1.0, -0.0].map(|number| b.int(Ty::F64, number.to_bits()));
        let args = b.args(value);
        let (kind, operands) = match operation {
            Operation::Add => (Kind::Fma, [args[0], one, args[1]]),
            Operation::Sub => (Kind::Fma, [args[1], minus_one, args[0]]),
            Operation::Mul => (Kind::Fma, [args[0], args[1], minus_zero]),
            Operation::Fma => (Kind::Fma, [args[0], args[1], args[2]]),
            Operation::Div => (Kind::Div, [args[0], args[1], args[1]]),
            Operation::Sqrt => (Kind::Sqrt, [args[0]; 3]),
            Operation::Neg => (Kind::Neg, [args[0]; 3]),
            Operation::Abs => (Kind::Abs, [args[0]; 3]),
        };
        Step { kind, operands }
    }
}

pub struct Replayer<'a> {
    with_denormals: &'a Function,
    /// The registers, which all of a kernel's slow paths share.
    registers: Option<Region>,
}

impl<'a> Replayer<'a> {
    pub fn new(with_denormals: &'a Function) -> Self {
        Replayer { with_denormals, registers: None }
    }

    /// Returns the result of each instruction. Definitions must come before their uses.
    pub fn replay(&mut self, b: &mut Builder, insts: &[(Value, Operation)]) -> Result<Vec<Value>> {
        let steps: Vec<Step> = insts.iter().map(|&(value, operation)| Step::new(b, value, operation)).collect();
        if let [step] = &steps[..] {
            return Ok(vec![self.execute(b, step.operands, |b, kind| b.bool(kind == step.kind))?]);
        }

        let mut contents: Vec<Value> = insts.iter().map(|&(value, _)| value).collect();
        let mut numbers: FxHashMap<Value, u64> = contents.iter().copied().zip(0..).collect();
        let encode = |step: &Step| {
            step.operands.iter().rev().fold(step.kind as u64, |code, &operand| {
                let number = numbers.entry(operand).or_insert_with(|| {
                    contents.push(operand);
                    contents.len() as u64 - 1
                });
                code << REGISTER_BITS | *number
            })
        };
        let codes: Vec<u64> = steps.iter().map(encode).collect();
        let access = self.registers(&mut b.func, contents.len());
        for (number, &input) in (0..).zip(&contents).skip(steps.len()) {
            let number = b.word(number);
            b.ins(Op::Store(access), Ty::Void, &[number, input]);
        }

        let (body, done, first) = (b.new_block(), b.new_block(), b.word(0));
        b.jump(body, &[first]);
        b.block = body;
        b.func.blocks[body].unroll = Unroll::No;
        let index = b.func.add_param(body, Ty::I32);
        let code = look_up(b, &codes, index);
        let operands = [0, 1, 2].map(|position| {
            let shifted = b.binary_imm(IntOp::LShr, code, position * REGISTER_BITS);
            let number = b.binary_imm(IntOp::And, shifted, (1 << REGISTER_BITS) - 1);
            b.ins(Op::Load(access), Ty::F64, &[number])
        });
        let own_kind = b.binary_imm(IntOp::LShr, code, 3 * REGISTER_BITS);
        let result = self.execute(b, operands, |b, kind| match steps.iter().any(|step| step.kind == kind) {
            true => b.compare_imm(IntCompare::Eq, own_kind, kind as u64),
            false => b.bool(false),
        })?;
        b.ins(Op::Store(access), Ty::Void, &[index, result]);
        let next = b.binary_imm(IntOp::Add, index, 1);
        let goes_on = b.compare_imm(IntCompare::ULt, next, steps.len() as u64);
        b.terminate(Terminator::Branch(goes_on, [Edge { to: body, args: vec![next] }, Edge::to(done)]));

        b.block = done;
        let load = |number| {
            let number = b.word(number);
            b.ins(Op::Load(access), Ty::F64, &[number])
        };
        Ok((0..steps.len() as u32).map(load).collect())
    }

    /// Makes room for `count` registers.
    fn registers(&mut self, func: &mut Function, count: usize) -> Access {
        let region = *self.registers.get_or_insert_with(|| func.regions.push(Array::internal(Ty::F64, 0)));
        func.regions[region].length = func.regions[region].length.max(count as u64);
        Access::new(Space::Region(region), 8)
    }

    /// One step. `is` gives the condition that the step is of a kind.
    fn execute(
        &self,
        b: &mut Builder,
        operands: [Value; 3],
        is: impl Fn(&mut Builder, Kind) -> Value,
    ) -> Result<Value> {
        let args = [&operands[..], &[is(b, Kind::Div), is(b, Kind::Sqrt)]].concat();
        let mut result = copy_body(b, self.with_denormals, &args, &mut |_, _, _| Ok(None))?[0];
        for (kind, math) in [(Kind::Neg, Math::Neg), (Kind::Abs, Math::Abs)] {
            let (applies, changed) = (is(b, kind), b.math(math, &operands[..1]));
            result = b.select(applies, changed, result);
        }
        Ok(result)
    }
}

/// `words[index]`, from constants that hold two words each.
fn look_up(b: &mut Builder, words: &[u64], index: Value) -> Value {
    let (pair_index, mut found) = (b.binary_imm(IntOp::LShr, index, 1), b.int(Ty::I64, 0));
    for (position, pair) in (0..).zip(words.chunks(2)) {
        let both = b.int(Ty::I64, pair.iter().rev().fold(0, |both, word| both << 32 | word));
        let is_here = b.compare_imm(IntCompare::Eq, pair_index, position);
        found = b.select(is_here, both, found);
    }
    let is_odd = b.binary_imm(IntOp::And, index, 1);
    let shift = b.binary_imm(IntOp::Shl, is_odd, 5);
    let shift = b.zext(shift, Ty::I64);
    let word = b.binary(IntOp::LShr, found, shift);
    b.zext(word, Ty::I32)
}
