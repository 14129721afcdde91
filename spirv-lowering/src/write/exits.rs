//! The workaround for [`crate::Workarounds::forgets_loop_values`].
//!
//! A loop that values leave starts with an exit that is never taken, which gives them other values. Each then needs a
//! real phi after the loop, and the driver updates those lane by lane.

use std::collections::BTreeSet;

use cranelift_entity::SecondaryMap;
use spirv::{BuiltIn, Op as Spv, StorageClass};

use super::Writer;
use super::module::Id;
use crate::analysis::Loops;
use crate::error::Result;
use crate::ir::*;

/// How a value is carried out of a loop.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Carrier {
    Spill(Value),
    Param(Value),
}

/// What leaves each loop, apart from its header's parameters, which are phis already.
pub fn leaving_loops(func: &Function) -> Result<SecondaryMap<Block, BTreeSet<Carrier>>> {
    let cfg = Cfg::new(func);
    let loops = Loops::new(&cfg)?;
    let mut homes: SecondaryMap<Value, Option<Block>> = SecondaryMap::new();
    let mut leaving: SecondaryMap<Block, BTreeSet<Carrier>> = SecondaryMap::new();
    for &block in &cfg.order {
        let data = &func.blocks[block];
        data.params.iter().chain(&data.insts).for_each(|&value| homes[value] = Some(block));
        let mut note = |used: Value, to: Block, carrier: Carrier| {
            let Some(home) = homes[used] else { return };
            for header in loops.around(home).take_while(|&header| !loops.contains(header, to)) {
                if home != header || func.op(used) != Op::Param {
                    leaving[header].insert(carrier);
                }
            }
        };
        for used in data.insts.iter().flat_map(|&value| func.args(value)).copied().chain(data.terminator.uses()) {
            note(used, block, Carrier::Spill(used));
        }
        for edge in data.terminator.edges() {
            for (&arg, &param) in edge.args.iter().zip(&func.blocks[edge.to].params) {
                note(arg, edge.to, Carrier::Param(param));
            }
        }
    }
    Ok(leaving)
}

impl Writer<'_> {
    pub(super) fn false_exit(&mut self, header: Block, merge: Id) {
        let carriers = std::mem::take(&mut self.leaving[header]);
        if carriers.is_empty() {
            return;
        }
        let (word, zero, groups) = (self.m.scalar(Ty::I32), self.m.word(0), self.builtin(BuiltIn::NumWorkgroups, true));
        let pointer_type = self.m.pointer(StorageClass::Input, word);
        let pointer = self.m.value(Spv::AccessChain, pointer_type, &[groups, zero]);
        let count = self.m.value(Spv::Load, word, &[pointer]);
        // Each loop asks about another count. Otherwise the driver would know the answer from the loop around it.
        let impossible = self.m.word(u32::MAX - merge);
        let never = self.m.scalar_value(Spv::IEqual, Ty::Bool, &[count, impossible]);
        let (exit, onward) = (self.m.id(), self.m.id());
        self.m.statement(Spv::SelectionMerge, &[onward, 0]);
        self.m.statement(Spv::BranchConditional, &[never, exit, onward]);
        self.m.statement(Spv::Label, &[exit]);
        for carrier in carriers {
            let (value, variable) = match carrier {
                Carrier::Spill(value) => (value, self.spills[value]),
                Carrier::Param(param) => (param, Some(self.param_variable(param))),
            };
            if let Some(variable) = variable {
                let other = self.m.constant(self.func.ty(value), 0);
                self.m.statement(Spv::Store, &[variable, other]);
            }
        }
        self.m.statement(Spv::Branch, &[merge]);
        self.m.statement(Spv::Label, &[onward]);
    }
}
