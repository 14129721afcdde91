//! Which values feed which, for the analyses that follow values round loops.

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use crate::ir::*;

pub struct Flow {
    pub users: SecondaryMap<Value, SmallVec<[Value; 2]>>,
    /// For each block parameter, its arguments, and for each restore, what it may give.
    pub incoming: SecondaryMap<Value, SmallVec<[Value; 2]>>,
    /// The instructions and parameters, mostly before their users.
    pub values: Vec<Value>,
}

impl Flow {
    pub fn new(func: &Function, cfg: &Cfg) -> Self {
        let mut flow = Flow { users: SecondaryMap::new(), incoming: SecondaryMap::new(), values: Vec::new() };
        for &block in &cfg.order {
            let data = &func.blocks[block];
            flow.values.extend(data.params.iter().chain(&data.insts));
            for &value in &data.insts {
                func.args(value).iter().for_each(|&arg| flow.users[arg].push(value));
            }
            for edge in data.terminator.edges() {
                for (&arg, &param) in edge.args.iter().zip(&func.blocks[edge.to].params) {
                    flow.users[arg].push(param);
                    flow.incoming[param].push(arg);
                }
            }
        }
        for (from, to) in func.saved_and_restored(cfg) {
            flow.users[from].push(to);
            flow.incoming[to].push(from);
        }
        flow
    }

    /// Calls `update` on every value, and again on the users of each for which it returns true.
    pub fn settle(&self, mut update: impl FnMut(Value) -> bool) {
        let mut work: Vec<Value> = self.values.iter().rev().copied().collect();
        let mut is_listed = SecondaryMap::with_default(true);
        while let Some(value) = work.pop() {
            is_listed[value] = false;
            if update(value) {
                work.extend(self.users[value].iter().filter(|&&user| !std::mem::replace(&mut is_listed[user], true)));
            }
        }
    }
}
