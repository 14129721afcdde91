//! Finds the pointers into private and local memory that byte arithmetic may have misaligned.
//!
//! ```text
//! *(uint *)(bytes + at)        may be misaligned
//! *(uint *)(bytes + 4 * i)     is aligned, and so is `at` if it starts at 0 and grows by 4
//! ```
//!
//! The language leaves a misaligned access undefined. But processors allow it, so programs do it, and here it would
//! land on the array element below. The analysis is optimistic: a value is as aligned as can be until something that
//! flows into it says otherwise.

use cranelift_entity::SecondaryMap;

use super::Flow;
use crate::ir::*;

/// The base-2 logarithm of the widest scalar. Every object is laid out at a multiple of that.
const ALIGNED: u8 = 3;

pub struct Alignments {
    /// For each value made from a private or local address, how many of its low bits are surely zero.
    pointers: SecondaryMap<Value, Option<u8>>,
}

impl Alignments {
    pub fn new(func: &Function, cfg: &Cfg) -> Self {
        let is_object = |inst: &Inst| matches!(inst.op, Op::Address(object, _) if object.space() != Space::Global);
        if !func.values.values().any(is_object) {
            return Alignments { pointers: SecondaryMap::new() };
        }
        let flow = Flow::new(func, cfg);
        let mut pointers = SecondaryMap::new();
        for (value, _) in func.values.iter().filter(|(_, inst)| is_object(inst)) {
            pointers[value] = Some(ALIGNED);
        }
        follow_pointers(func, &flow, &low_zeros(func, &flow, ALIGNED, |_| false), &mut pointers);
        Alignments { pointers }
    }

    /// The alignment in bytes that `pointer` surely has if it leads to private or local memory, up to 8.
    pub fn of(&self, pointer: Value) -> u64 {
        1 << self.pointers[pointer].unwrap_or(ALIGNED)
    }
}

/// How many low bits of each integer are zero, up to `most`, which the leaves that `is_aligned` picks have. Unlike
/// [`Known`], this sees through loops.
pub fn low_zeros(func: &Function, flow: &Flow, most: u8, is_aligned: impl Fn(Op) -> bool) -> SecondaryMap<Value, u8> {
    let mut zeros = SecondaryMap::with_default(most);
    for (value, inst) in func.values.iter().filter(|(_, inst)| inst.op.is_leaf() && !is_aligned(inst.op)) {
        zeros[value] = inst.known.zeros.min(most);
    }
    flow.settle(|value| {
        let inst = &func.values[value];
        let arg = |index: usize| zeros[inst.args[index]];
        let found = match inst.op {
            Op::Param | Op::Restore(_) => flow.incoming[value].iter().map(|&arg| zeros[arg]).min().unwrap_or(0),
            Op::Copy | Op::Cast(Cast::Trunc | Cast::ZExt | Cast::SExt) | Op::Pack => arg(0),
            Op::Select => arg(1).min(arg(2)),
            Op::Int(IntOp::Add | IntOp::Sub | IntOp::Or | IntOp::Xor, _) => arg(0).min(arg(1)),
            Op::Int(IntOp::And, _) => arg(0).max(arg(1)),
            Op::Int(IntOp::Mul, _) => arg(0) + arg(1),
            Op::Int(IntOp::Shl, _) => {
                arg(0) + func.constant(inst.args[1]).map_or(0, |count| (count % inst.ty.bits()) as u8)
            }
            Op::Offset(stride) => arg(0).min(arg(1) + stride.trailing_zeros() as u8),
            _ => 0,
        };
        let found = found.max(inst.known.zeros).min(most);
        std::mem::replace(&mut zeros[value], found) != found
    });
    zeros
}

fn follow_pointers(
    func: &Function,
    flow: &Flow,
    zeros: &SecondaryMap<Value, u8>,
    pointers: &mut SecondaryMap<Value, Option<u8>>,
) {
    // A loaded pointer may be any of those that were stored. Each round that lowers this calls for another.
    let mut in_memory: Option<u8> = None;
    loop {
        let assumed = in_memory;
        flow.settle(|value| {
            let inst = &func.values[value];
            let least = |values: &[Value]| values.iter().filter_map(|&value| pointers[value]).min();
            let either = |index: usize| pointers[inst.args[index]].unwrap_or(zeros[inst.args[index]]);
            let found = match inst.op {
                Op::Store(_) => {
                    in_memory = in_memory.into_iter().chain(least(&inst.args[1..])).min();
                    None
                }
                _ if inst.ty != Ty::POINTER => None,
                Op::Load(_) => assumed,
                Op::Param | Op::Restore(_) => least(&flow.incoming[value]),
                Op::Copy | Op::Select => least(&inst.args),
                Op::Offset(stride) => {
                    pointers[inst.args[0]].map(|base| base.min(zeros[inst.args[1]] + stride.trailing_zeros() as u8))
                }
                Op::Int(IntOp::Add | IntOp::Sub | IntOp::Or | IntOp::Xor, _) => {
                    least(&inst.args).map(|_| either(0).min(either(1)))
                }
                Op::Int(IntOp::And, _) => least(&inst.args).map(|_| either(0).max(either(1))),
                _ => None,
            };
            let lowered = pointers[value].into_iter().chain(found).min();
            std::mem::replace(&mut pointers[value], lowered) != lowered
        });
        if in_memory == assumed {
            return;
        }
    }
}
