//! What PTX knows of a warp, which is a sub-group.

use spirv::{BuiltIn, Capability, Op, Scope};

use super::parse::Instruction;
use super::{Machine, U32};
use crate::builder::Value;
use crate::builtins::require_non_uniform;
use crate::llvm::Comparison;
use crate::llvm::Operator::{Add, And, LShr, Or, Sub, Xor};
use crate::types::Type;

impl Machine<'_> {
    pub(super) fn special_register(&mut self, name: &str) -> Option<Value> {
        let built_in = match name {
            "%laneid" => BuiltIn::SubgroupLocalInvocationId,
            "%warpid" => BuiltIn::SubgroupId,
            "WARP_SZ" => BuiltIn::SubgroupMaxSize,
            _ => return None,
        };
        Some(self.b.built_in(built_in, Type::I32))
    }

    /// The third source has the highest lane in its low bits, and above them the bits that divide the warp into
    /// segments. A lane whose source lies outside its segment keeps its own value.
    pub(super) fn shuffle(&mut self, instruction: &Instruction) -> Option<Value> {
        let [value, operand, limits] = match instruction.has("sync") {
            true => self.sources(instruction, [U32; 4]).map(|[a, b, c, _members]| [a, b, c])?,
            false => self.sources(instruction, [U32; 3])?,
        };
        let lane = self.special_register("%laneid")?;
        let above = self.b.binary_with(LShr, limits, 8);
        let [operand, clamp, segment] = [operand, limits, above].map(|bits| self.b.binary_with(And, bits, 31));
        let (first, within) = (self.b.binary(And, lane, segment), self.b.not(segment));
        let [clamp, index] = [clamp, operand].map(|bits| self.b.binary(And, bits, within));
        let bound = self.b.binary(Or, first, clamp);
        let (source, test) = match instruction.suffixes().find(|&suffix| suffix != "sync")? {
            "up" => (self.b.binary(Sub, lane, operand), Comparison::SGe),
            "down" => (self.b.binary(Add, lane, operand), Comparison::SLe),
            "bfly" => (self.b.binary(Xor, lane, operand), Comparison::SLe),
            "idx" => (self.b.binary(Or, first, index), Comparison::SLe),
            _ => return None,
        };
        let is_inside = self.b.compare(test, source, bound);
        let (source, scope) = (self.b.select(is_inside, source, lane), self.b.word(Scope::Subgroup as u32));
        require_non_uniform(self.b, Capability::GroupNonUniformShuffle);
        Some(self.b.op(Op::GroupNonUniformShuffle, Type::I32, &[scope, value, source]))
    }
}
