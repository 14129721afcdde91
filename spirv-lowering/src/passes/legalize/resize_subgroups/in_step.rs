//! Code that requires a size often counts on that many work-items running in step, and passes values among them through
//! local memory with no barrier. This puts a sub-group barrier on each side of a store that may be used so: one that is
//! volatile, or that a load of local memory can follow before the next barrier.

use cranelift_entity::EntitySet;
use spirv::Scope;

use super::local_barrier;
use crate::error::Result;
use crate::ir::*;

pub fn run(func: &Function) -> Result<Function> {
    let exposed = stores_before_loads(func);
    rewrite(func, |b, value, args| {
        Ok((func.op(value).is_volatile_local_store() || exposed.contains(value)).then(|| {
            local_barrier(b, Scope::Subgroup);
            b.ins(func.op(value), Ty::Void, args);
            local_barrier(b, Scope::Subgroup)
        }))
    })
}

/// The stores to local memory from which a path with no barrier leads to a load of it.
fn stores_before_loads(func: &Function) -> EntitySet<Value> {
    let cfg = Cfg::new(func);
    let is_load = |value: Value| matches!(func.op(value), Op::Load(Access { space: Space::Local, .. }));
    // Places to search backwards from: a block, and how many of its instructions come before.
    let mut places = Vec::new();
    for &block in &cfg.order {
        let insts = func.blocks[block].insts.iter().enumerate();
        places.extend(insts.filter(|&(_, &value)| is_load(value)).map(|(position, _)| (block, position)));
    }
    let (mut stores, mut entered) = (EntitySet::new(), EntitySet::new());
    'search: while let Some((block, count)) = places.pop() {
        for &value in func.blocks[block].insts[..count].iter().rev() {
            if func.op(value) == Op::Barrier || is_load(value) {
                continue 'search;
            }
            if let Op::Store(Access { space: Space::Local, .. }) = func.op(value) {
                stores.insert(value);
            }
        }
        let unseen = cfg.preds[block].iter().filter(|&&(from, _)| entered.insert(from));
        places.extend(unseen.map(|&(from, _)| (from, func.blocks[from].insts.len())));
    }
    stores
}
