//! Value numbering: an instruction that a dominating one has already computed becomes a copy of it.
//!
//! ```text
//! x = add a, b           x = add a, b
//! y = add b, a     =>    z = mul x, x
//! z = mul x, y
//! ```

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use crate::error::Result;
use crate::ir::*;

pub fn run(func: Function) -> Result<Function> {
    simplify(&alias_duplicates(func))
}

/// Turns each duplicate into an [`Op::Copy`], which the next rewrite removes.
pub fn alias_duplicates(mut func: Function) -> Function {
    let cfg = Cfg::new(&func);
    let dominators = Dominators::new(&cfg);
    // Two reads of memory agree if they have the same epoch. Any effect, and any merge, starts a new one.
    let mut epochs = 1u32..;
    let mut epoch_after: SecondaryMap<Block, u32> = SecondaryMap::new();
    let mut seen: FxHashMap<(Op, Ty, Values, u32), (Value, Block)> = FxHashMap::default();
    seen.reserve(func.values.len());
    for &block in &dominators.preorder {
        let mut fresh = || epochs.next().unwrap_or(0);
        let mut epoch = match cfg.preds[block][..] {
            [(from, _)] => epoch_after[from],
            _ => fresh(),
        };
        for index in 0..func.blocks[block].insts.len() {
            let value = func.blocks[block].insts[index];
            let original = |&arg: &Value| if func.op(arg) == Op::Copy { func.args(arg)[0] } else { arg };
            let mut args: Values = func.args(value).iter().map(original).collect();
            func.values[value].args.copy_from_slice(&args);
            let op = func.op(value);
            let state = match op {
                _ if op.has_effect() => {
                    epoch = fresh();
                    continue;
                }
                Op::Load(access) if access.invariant => 0,
                Op::Load(_) | Op::Image(_) => epoch,
                _ if op.is_pure() => 0,
                _ => continue,
            };
            if matches!(
                op,
                Op::Int(IntOp::Add | IntOp::Mul | IntOp::And | IntOp::Or | IntOp::Xor, _)
                    | Op::Float(FloatOp::Add | FloatOp::Mul, _)
            ) {
                args.sort_unstable();
            }
            let earlier = seen.entry((op, func.ty(value), args, state)).or_insert((value, block));
            if earlier.0 != value && dominators.dominates(earlier.1, block) {
                func.alias(value, earlier.0);
            } else {
                *earlier = (value, block);
            }
        }
        epoch_after[block] = epoch;
    }
    func
}
