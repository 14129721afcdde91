//! Legalises 64-bit atomic operations on local memory, on devices that have them only for buffers. Each takes one lock
//! that the whole work-group shares.
//!
//! ```text
//!                                do {
//!                                    got = compare_exchange lock, 0 -> 1
//! old = atomic.add p, x    =>        if got { old = load p;  store p, old + x;  exchange lock, 0 }
//!                                } while !got
//! ```
//!
//! The work is done inside the loop. After it, the lane that holds the lock would wait there for the other lanes of its
//! sub-group, which wait for the lock.

use spirv::{MemorySemantics, Scope};

use crate::Shader;
use crate::error::Result;
use crate::ir::*;
use crate::passes::memory::cell::updated;

const ORDERS_LOCAL_MEMORY: u32 = MemorySemantics::WORKGROUP_MEMORY.union(MemorySemantics::ACQUIRE_RELEASE).bits();

pub fn run(func: Function, shader: &mut Shader) -> Result<Function> {
    let needs_lock = |op: Op| match op {
        Op::Atomic(_, Access { space: Space::Region(region), .. }) => {
            func.regions[region].is_local && func.regions[region].element == Ty::I64
        }
        _ => false,
    };
    if !func.insts(&Cfg::new(&func)).any(|value| needs_lock(func.op(value))) {
        return Ok(func);
    }
    let mut b = Builder::new();
    b.func.regions = func.regions.clone();
    let array = Array { is_local: true, ..Array::internal(Ty::I32, 1) };
    shader.local_bytes += array.bytes();
    let lock = Access::new(Space::Region(b.func.regions.push(array)), 4);

    release(&mut b, lock);
    let (scope, semantics) = (b.word(Scope::Workgroup as u32), b.word(ORDERS_LOCAL_MEMORY));
    b.ins(Op::Barrier, Ty::Void, &[scope, scope, semantics]);
    copy_body(&mut b, &func, &[], &mut |b, value, args| {
        Ok(match func.op(value) {
            op @ Op::Atomic(atomic, access) if needs_lock(op) => Some(under_lock(b, lock, atomic, access, args)),
            _ => None,
        })
    })?;
    b.terminate(Terminator::Return(Vec::new()));
    b.finish()
}

/// Every operation on the lock acquires and releases, so the result is as strongly ordered as any atomic can ask for.
fn on_lock(b: &mut Builder, lock: Access, atomic: Atomic, operands: &[u32]) -> Value {
    let ordering = [0, Scope::Workgroup as u32, ORDERS_LOCAL_MEMORY];
    let args: Values = ordering.iter().chain(operands).map(|&word| b.word(word)).collect();
    b.ins(Op::Atomic(atomic, lock), Ty::I32, &args)
}

fn release(b: &mut Builder, lock: Access) {
    on_lock(b, lock, Atomic::Exchange, &[0]);
}

/// `args` are those of [`Op::Atomic`]. Returns what the memory held before.
fn under_lock(b: &mut Builder, lock: Access, atomic: Atomic, access: Access, args: &[Value]) -> Value {
    let (retry, done) = (b.new_block(), b.new_block());
    b.jump(retry, &[]);
    b.block = retry;
    b.func.blocks[retry].unroll = Unroll::No;
    let holder = on_lock(b, lock, Atomic::CompareExchange, &[1, 0]);
    let has_lock = b.compare_imm(IntCompare::Eq, holder, 0);
    let old = b.choose(has_lock, Ty::I64, |b, has_lock| {
        if !has_lock {
            return b.int(Ty::I64, 0);
        }
        let access = Access { volatile: false, ..access };
        let old = b.ins(Op::Load(access), Ty::I64, &args[..1]);
        let new = updated(b, atomic, old, &args[3..]);
        b.ins(Op::Store(access), Ty::Void, &[args[0], new]);
        release(b, lock);
        old
    });
    b.branch(has_lock, done, retry);
    b.block = done;
    old
}
