//! Sends values through private variables, for passes that change what dominates what. Promotion restores SSA after.

use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;

use crate::ir::*;

/// Demotes each use of a value for which `crosses(defining block, using block)` holds.
pub fn to_variables(b: &mut Builder, cfg: &Cfg, crosses: impl Fn(Block, Block) -> bool) {
    let mut homes: SecondaryMap<Value, Option<Block>> = SecondaryMap::new();
    let mut crossing = EntitySet::new();
    for &block in &cfg.order {
        let data = &b.blocks[block];
        data.params.iter().chain(&data.insts).for_each(|&value| homes[value] = Some(block));
        let uses = data.insts.iter().flat_map(|&value| b.args(value)).copied().chain(data.terminator.uses());
        crossing.extend(uses.filter(|&used| homes[used].is_some_and(|home| crosses(home, block))));
    }
    let access = Access::new(Space::Private, 8);
    let addresses: FxHashMap<Value, Value> =
        crossing.iter().map(|value| (value, b.slot(Layout { size: 8, align: 8 }))).collect();
    for &block in &cfg.order {
        let reload = |b: &mut Builder, used: Value| match addresses.get(&used) {
            Some(&address) if homes[used].is_some_and(|home| crosses(home, block)) => {
                b.load(access, address, 0, b.ty(used))
            }
            _ => used,
        };
        let save =
            |b: &mut Builder, value: Value| addresses.get(&value).map(|&address| b.store(access, address, 0, value));
        let insts = b.reopen(block);
        for param in b.blocks[block].params.clone() {
            save(b, param);
        }
        for value in insts {
            let args = b.values[value].args.clone();
            b.func.values[value].args = args.into_iter().map(|arg| reload(b, arg)).collect();
            b.keep(value);
            save(b, value);
        }
        let mut terminator = b.blocks[block].terminator.clone();
        terminator.replace_uses(|used| reload(b, used));
        b.terminate(terminator);
    }
}
