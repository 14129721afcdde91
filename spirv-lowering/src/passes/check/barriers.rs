//! Checks that the whole work-group reaches each barrier, and starts a new epoch there.
//!
//! Each barrier has a counter in the work-group's shadow. A work-item adds 1 before it, and after it the counter must
//! have reached the next multiple of the group's size.

use spirv::{MemorySemantics, Scope};

use super::buffer;
use super::shadow::Shadow;
use super::traps::Traps;
use crate::checks::Fault;
use crate::ir::*;

impl Shadow {
    pub fn barrier(&mut self, b: &mut Builder, traps: &mut Traps, barrier: Value) {
        let &[scope, memory_scope, semantics] = b.args(barrier) else { unreachable!("a barrier has three operands") };
        if !self.is_kept() {
            return b.keep(barrier);
        }
        // Whatever the kernel orders here, the shadow of that is in global memory.
        let wider = b.binary_imm(IntOp::Or, semantics, MemorySemantics::CROSS_WORKGROUP_MEMORY.bits().into());
        if b.constant(scope) == Some(Scope::Subgroup as u64) || !self.finds_races {
            b.ins(Op::Barrier, Ty::Void, &[scope, memory_scope, wider]);
            return;
        }
        let (counter, one) = (b.binary_imm(IntOp::Add, self.group, self.group_words.into()), b.word(1));
        self.group_words += 1;
        let count = |b: &mut Builder, atomic, operand| {
            b.choose(
                self.has_group,
                Ty::I32,
                |b, has| if has { buffer::atomic(b, atomic, counter, operand) } else { one },
            )
        };
        let before = count(b, Atomic::Add, Some(one));
        b.ins(Op::Barrier, Ty::Void, &[scope, memory_scope, wider]);
        let after = count(b, Atomic::Load, None);

        let in_round = b.binary_imm(IntOp::URem, before, self.group_size);
        let earlier = b.binary(IntOp::Sub, before, in_round);
        let (arrived, size) = (b.binary(IntOp::Sub, after, earlier), b.int(Ty::I32, self.group_size));
        let is_short = b.compare(IntCompare::ULt, arrived, size);
        let is_divergent = b.binary(IntOp::And, is_short, self.has_group);
        b.when(is_divergent, |b| {
            let details = (b.word(0), b.zext(arrived, Ty::I64));
            traps.spring(b, Fault::DivergentBarrier, Some(details));
        });

        let flags = [MemorySemantics::CROSS_WORKGROUP_MEMORY, MemorySemantics::WORKGROUP_MEMORY];
        for (slot, flag) in self.epochs.into_iter().zip(flags) {
            let (access, fenced) =
                (Access::new(Space::Private, 4), b.binary_imm(IntOp::And, semantics, flag.bits().into()));
            let (epoch, step) = (b.load(access, slot, 0, Ty::I32), b.math(Math::UMin, &[fenced, one]));
            let next = b.binary(IntOp::Add, epoch, step);
            b.store(access, slot, 0, next);
        }
    }
}
