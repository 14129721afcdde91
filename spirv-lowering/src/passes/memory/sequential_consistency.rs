//! Keeps the order that a sequentially consistent fence promises, which is stronger than any of Vulkan's.
//!
//! ```text
//! store relaxed x, 1                exchange seq_cst x, 1
//! fence seq_cst               =>    fence seq_cst
//! r = load relaxed y                r = or seq_cst y, 0
//! ```
//!
//! Beyond acquiring and releasing, such a fence only orders atomic operations. So in a kernel that has one, they all
//! become sequentially consistent: each reads and writes, and each acquires and releases.

use spirv::MemorySemantics;

use crate::error::Result;
use crate::ir::*;

const SEQUENTIAL: u32 = MemorySemantics::SEQUENTIALLY_CONSISTENT.bits();

pub fn run(func: Function) -> Result<Function> {
    let is_sequential_fence = |value: Value| {
        func.op(value) == Op::Fence
            && func.constant(func.args(value)[1]).is_none_or(|semantics| semantics & u64::from(SEQUENTIAL) != 0)
    };
    if !func.insts(&Cfg::new(&func)).any(is_sequential_fence) {
        return Ok(func);
    }
    rewrite(&func, |b, value, args| {
        let Op::Atomic(atomic, access) = func.op(value) else { return Ok(None) };
        let mut args = Values::from_slice(args);
        args[2] = b.word(SEQUENTIAL);
        let (atomic, ty) = match atomic {
            Atomic::Store => (Atomic::Exchange, b.ty(args[3])),
            Atomic::Load => {
                args.push(b.int(func.ty(value), 0));
                (Atomic::Or, func.ty(value))
            }
            other => (other, func.ty(value)),
        };
        Ok(Some(b.ins(Op::Atomic(atomic, access), ty, &args)))
    })
}
