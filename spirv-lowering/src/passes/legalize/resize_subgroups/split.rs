//! Sub-groups that each lie within one of Vulkan's: as one of its equal parts, or as the whole of a small work-group.

use super::arithmetic::Arithmetic;
use crate::error::Result;
use crate::ir::*;
use crate::subgroups::Subgroups;

pub fn run(func: &Function, subgroups: Subgroups) -> Result<Function> {
    let (size, width) = (subgroups.size.min(subgroups.width), subgroups.width);
    rewrite(func, |b, value, args| {
        let Op::Subgroup(op) = func.op(value) else { return Ok(None) };
        let lane = subgroups.vulkan_lane(b);
        let first = b.binary_imm(IntOp::And, lane, u64::from(width - size));
        Ok(Some(match op {
            SubgroupOp::Shuffle => {
                let within = b.binary_imm(IntOp::And, args[1], u64::from(size - 1));
                let source = b.binary(IntOp::Add, first, within);
                b.ins(Op::Subgroup(op), Ty::I32, &[args[0], source])
            }
            SubgroupOp::Ballot => {
                let words = [0, 32, 64, 96]
                    .map(|bit| if bit < size { ballot_word(b, args[0], first, bit, width) } else { b.word(0) });
                let words = words.map(|word| b.binary_imm(IntOp::And, word, (1 << size.min(32)) - 1));
                b.tuple(&words)
            }
            // Each part takes a turn, in which the others give the identity.
            SubgroupOp::Combine => {
                let arithmetic = Arithmetic::of(b, args)?;
                let mut result = None;
                for start in (0..width.min(subgroups.items)).step_by(size as usize) {
                    let is_own = b.compare_imm(IntCompare::Eq, first, start.into());
                    let operand = arithmetic.masked(b, is_own, args[2]);
                    let combined = arithmetic.in_vulkan(b, arithmetic.mode, operand);
                    result = Some(result.map_or(combined, |earlier| b.select(is_own, combined, earlier)));
                }
                result.expect("a work-group has a work-item")
            }
        }))
    })
}

/// The bits of Vulkan's ballot from lane `first + bit` to the end of that lane's word.
pub fn ballot_word(b: &mut Builder, vote: Value, first: Value, bit: u32, width: u32) -> Value {
    let ballot = b.ins(Op::Subgroup(SubgroupOp::Ballot), Ty::I32, &[vote]);
    let start = b.binary_imm(IntOp::Add, first, bit.into());
    let mut word = b.lane(ballot, 0, Ty::I32);
    for index in 1..width.div_ceil(32) {
        let (is_earlier, later) =
            (b.compare_imm(IntCompare::ULt, start, (32 * index).into()), b.lane(ballot, index as usize, Ty::I32));
        word = b.select(is_earlier, word, later);
    }
    let shift = b.binary_imm(IntOp::And, start, 31);
    b.binary(IntOp::LShr, word, shift)
}
