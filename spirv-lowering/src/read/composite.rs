//! Building vectors, structs and arrays, and taking them apart. All of it only rearranges scalars.

use std::ops::Range;

use smallvec::smallvec;
use spirv::Op as Spv;

use super::function::{Expression, Reader, Typed};
use super::module::invalid;
use crate::error::Result;
use crate::ir::*;

/// The scalars of the member that `path` leads to.
fn span(composite: &Typed, path: &[u32]) -> Result<Range<usize>> {
    let (mut ty, mut start) = (composite.ty.clone(), 0);
    for &index in path {
        let member = ty.member(index.into())?;
        (ty, start) = (member.ty, start + member.first_scalar);
    }
    Ok(start as usize..(start + ty.scalars) as usize)
}

impl Reader<'_, '_> {
    pub fn composite(&mut self, e: Expression) -> Result<Option<Values>> {
        let inst = e.inst;
        Ok(Some(match inst.op {
            Spv::Undef => self.zeros(e.ty)?,
            Spv::CopyObject | Spv::CopyLogical | Spv::ExpectKHR => self.lanes(inst, 0)?,
            Spv::CompositeConstruct | Spv::SampledImage => self.all_lanes(inst.operands)?,
            Spv::CompositeExtract => {
                let composite = self.operand(inst, 0)?;
                match (span(&composite, inst.rest(1)), self.past_last_dimension(&composite.lanes)) {
                    (Err(_), Some(value)) => smallvec![value],
                    (span, _) => Values::from_slice(&composite.lanes[span?]),
                }
            }
            Spv::CompositeInsert => {
                let (part, mut composite) = (self.lanes(inst, 0)?, self.operand(inst, 1)?);
                let span = span(&composite, inst.rest(2))?;
                if span.len() != part.len() {
                    return invalid("an inserted value does not fit its place");
                }
                composite.lanes[span].copy_from_slice(&part);
                composite.lanes
            }
            Spv::VectorShuffle => {
                let lanes = self.all_lanes(&[inst.word(0)?, inst.word(1)?])?;
                let undefined = self.b.int(e.ty.lane()?, 0);
                inst.rest(2).iter().map(|&index| lanes.get(index as usize).copied().unwrap_or(undefined)).collect()
            }
            Spv::VectorExtractDynamic => {
                let (lanes, index) = (self.lanes(inst, 0)?, self.scalar(inst, 1)?);
                let outside = self.past_last_dimension(&lanes);
                smallvec![self.pick(&lanes, index, outside)?]
            }
            Spv::VectorInsertDynamic => {
                let (mut lanes, value, index) = (self.lanes(inst, 0)?, self.scalar(inst, 1)?, self.scalar(inst, 2)?);
                for (position, lane) in lanes.iter_mut().enumerate() {
                    let here = self.b.compare_imm(IntCompare::Eq, index, position as u64);
                    *lane = self.b.select(here, value, *lane);
                }
                lanes
            }
            _ => return Ok(None),
        }))
    }

    /// If `lanes` are a work-item function's, what OpenCL says that it gives for any further dimension.
    fn past_last_dimension(&mut self, lanes: &[Value]) -> Option<Value> {
        let Op::Input(Input::Query(query, 0)) = self.b.op(*lanes.first()?) else { return None };
        let is_size =
            matches!(query, Query::GlobalSize | Query::LocalSize | Query::EnqueuedLocalSize | Query::GroupCount);
        Some(self.b.int(self.b.func.ty(lanes[0]), is_size.into()))
    }

    /// `lanes[index]`, or `outside` for an index past them, where that is defined.
    pub fn pick(&mut self, lanes: &[Value], index: Value, outside: Option<Value>) -> Result<Value> {
        let Some(mut picked) = outside.or(lanes.first().copied()) else { return invalid("a vector is needed") };
        for (position, &lane) in lanes.iter().enumerate() {
            let here = self.b.compare_imm(IntCompare::Eq, index, position as u64);
            picked = self.b.select(here, lane, picked);
        }
        Ok(picked)
    }
}
