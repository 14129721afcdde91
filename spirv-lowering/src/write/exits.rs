//! The workaround for [`crate::Workarounds::forgets_loop_values`].
//!
//! A loop that values leave starts with an exit that is never taken, which gives them other values. Each then needs a
//! real phi after the loop, and the driver updates those lane by lane. A driver may make values of a private array's
//! elements too, so the exit also stores, at an unknown index, to each one that the loop writes. That keeps it an array.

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
    Array(Region),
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
        for &value in &data.insts {
            if let Op::Store(Access { space: Space::Region(region), .. }) = func.op(value)
                && !func.regions[region].is_local
                && let Some(header) = loops.around(block).next()
            {
                leaving[header].insert(Carrier::Array(region));
            }
        }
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
        let count = self.group_count(0);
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
                Carrier::Array(region) => {
                    let ty = self.func.regions[region].element;
                    let (element, other) = (self.m.scalar(ty), self.m.constant(ty, 0));
                    let (array, class) = self.array_variable(region, ty);
                    let pointer_type = self.m.pointer(class, element);
                    // The driver knows `count` here, but not this.
                    let index = self.group_count(1);
                    let pointer = self.m.value(Spv::AccessChain, pointer_type, &[array, index]);
                    self.m.statement(Spv::Store, &[pointer, other]);
                    continue;
                }
            };
            if let Some(variable) = variable {
                let (ty, lanes) = (self.func.ty(value), self.func.op(value).lanes());
                let zeros = vec![self.m.constant(ty, 0); lanes as usize];
                let other = self.m.gather(ty, &zeros);
                self.m.statement(Spv::Store, &[variable, other]);
            }
        }
        self.m.statement(Spv::Branch, &[merge]);
        self.m.statement(Spv::Label, &[onward]);
    }

    fn group_count(&mut self, dimension: u32) -> Id {
        let (word, groups) = (self.m.scalar(Ty::I32), self.builtin(BuiltIn::NumWorkgroups, true));
        let (pointer_type, index) = (self.m.pointer(StorageClass::Input, word), self.m.word(dimension));
        let pointer = self.m.value(Spv::AccessChain, pointer_type, &[groups, index]);
        self.m.value(Spv::Load, word, &[pointer])
    }
}
