//! Writes sub-group operations and clock reads.

use spirv::{Capability, Op as Spv, Scope};

use super::Writer;
use super::module::Id;
use crate::error::{Error, Result};
use crate::ir::*;

impl Writer<'_> {
    pub fn subgroup(&mut self, op: SubgroupOp, inst: &Inst) -> Result<Id> {
        let mut operands = vec![self.m.word(Scope::Subgroup as u32)];
        let (opcode, capability, values) = match op {
            SubgroupOp::Ballot => (Spv::GroupNonUniformBallot, Capability::GroupNonUniformBallot, &inst.args[..]),
            SubgroupOp::Shuffle => (Spv::GroupNonUniformShuffle, Capability::GroupNonUniformShuffle, &inst.args[..]),
            SubgroupOp::Combine => {
                let [opcode, mode] = [0, 1].map(|index| self.func.constant(inst.args[index]).map(|bits| bits as u32));
                let (Some(opcode), Some(mode)) = (opcode.and_then(Spv::from_u32), mode) else {
                    return Err(Error::Invalid("a sub-group's arithmetic is chosen at run time".into()));
                };
                operands.push(mode);
                (opcode, Capability::GroupNonUniformArithmetic, &inst.args[2..])
            }
        };
        self.need(self.launch.target.features.subgroup_size != 0, capability, None, "sub-groups")?;
        operands.extend(self.ids_of(values));
        let result_type = self.m.vector(inst.ty, inst.op.lanes());
        Ok(self.m.value(opcode, result_type, &operands))
    }

    pub fn clock(&mut self, scope: Scope) -> Id {
        self.m.require(Capability::ShaderClockKHR, Some("SPV_KHR_shader_clock"));
        let (result_type, scope) = (self.m.vector(Ty::I32, 2), self.m.word(scope as u32));
        self.m.value(Spv::ReadClockKHR, result_type, &[scope])
    }
}
