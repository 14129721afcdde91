//! Sub-group and work-group instructions. The algorithms are in the library's `groups.cl`; this fits every type to
//! them.

use smallvec::smallvec;
use spirv::{GroupOperation, Op as Spv, Scope};

use super::function::{Expression, Reader};
use super::module::{Instruction, invalid, unsupported};
use crate::error::Result;
use crate::ir::*;

/// `SCRATCH_SLOTS` in the library, of the widest type.
const SCRATCH: Layout = Layout { size: 64 * 8, align: 8 };

/// The Vulkan instruction that combines values as `op` does.
fn combiner(op: Spv) -> Option<Spv> {
    Some(match op {
        Spv::GroupIAdd => Spv::GroupNonUniformIAdd,
        Spv::GroupFAdd => Spv::GroupNonUniformFAdd,
        Spv::GroupSMin => Spv::GroupNonUniformSMin,
        Spv::GroupUMin => Spv::GroupNonUniformUMin,
        Spv::GroupFMin => Spv::GroupNonUniformFMin,
        Spv::GroupSMax => Spv::GroupNonUniformSMax,
        Spv::GroupUMax => Spv::GroupNonUniformUMax,
        Spv::GroupFMax => Spv::GroupNonUniformFMax,
        Spv::GroupIMulKHR => Spv::GroupNonUniformIMul,
        Spv::GroupFMulKHR => Spv::GroupNonUniformFMul,
        Spv::GroupNonUniformLogicalAnd | Spv::GroupBitwiseAndKHR | Spv::GroupLogicalAndKHR => {
            Spv::GroupNonUniformBitwiseAnd
        }
        Spv::GroupNonUniformLogicalOr | Spv::GroupBitwiseOrKHR | Spv::GroupLogicalOrKHR => {
            Spv::GroupNonUniformBitwiseOr
        }
        Spv::GroupNonUniformLogicalXor | Spv::GroupBitwiseXorKHR | Spv::GroupLogicalXorKHR => {
            Spv::GroupNonUniformBitwiseXor
        }
        _ if (Spv::GroupNonUniformIAdd as u32..=Spv::GroupNonUniformBitwiseXor as u32).contains(&(op as u32)) => op,
        _ => return None,
    })
}

fn takes_floats(combiner: Spv) -> bool {
    use Spv::{GroupNonUniformFAdd, GroupNonUniformFMax, GroupNonUniformFMin, GroupNonUniformFMul};
    matches!(combiner, GroupNonUniformFAdd | GroupNonUniformFMul | GroupNonUniformFMin | GroupNonUniformFMax)
}

impl Reader<'_, '_> {
    pub fn subgroup_size(&mut self) -> Value {
        self.b.input(Input::Query(Query::SubgroupMaxSize, 0), Ty::I32)
    }

    /// Whether the scope that is `inst`'s first operand is the work-group. The only other is the sub-group.
    fn spans_work_group(&mut self, inst: Instruction) -> Result<bool> {
        let scope = self.scalar(inst, 0)?;
        match self.b.constant(scope).and_then(|scope| Scope::from_u32(scope as u32)) {
            Some(Scope::Workgroup) => Ok(true),
            Some(Scope::Subgroup) => Ok(false),
            _ => invalid(format!("the scope of Op{:?} is not a constant work-group or sub-group", inst.op)),
        }
    }

    /// The local memory that all work-group functions share.
    fn scratch(&mut self) -> Value {
        let data = VariableData { layout: SCRATCH, offset: 0, is_constant: false };
        let variable = *self.linker.debug_info.group_scratch.get_or_insert_with(|| self.linker.variables.push(data));
        self.b.address(Object::Local(variable), SCRATCH.align)
    }

    pub fn word_operand(&mut self, inst: Instruction, index: usize) -> Result<Value> {
        let value = self.scalar(inst, index)?;
        Ok(self.b.zext(value, Ty::I32))
    }

    pub fn own_lane(&mut self) -> Value {
        self.b.input(Input::Query(Query::SubgroupLocalId, 0), Ty::I32)
    }

    pub fn group(&mut self, e: Expression) -> Result<Option<Values>> {
        let inst = e.inst;
        if let Some(combiner) = combiner(inst.op) {
            let mode = GroupOperation::from_u32(inst.word(1)?).filter(|&mode| mode as u32 <= 3);
            let Some(mode) = mode else { return unsupported(format!("group operation {}", inst.word(1)?)) };
            let is_clustered = mode == GroupOperation::ClusteredReduce;
            let cluster = if is_clustered { self.word_operand(inst, 3)? } else { self.b.word(0) };
            let shared = match self.spans_work_group(inst)? {
                true if is_clustered => return invalid("a work-group has no clusters"),
                true => ("work_group_arithmetic", self.scratch()),
                false => ("sub_group_arithmetic", cluster),
            };
            let values = self.lanes(inst, 2)?.into_iter();
            return values.map(|value| self.combine(value, combiner, mode, shared)).collect::<Result<_>>().map(Some);
        }
        let own = |this: &mut Self, op, index| {
            let (lane, operand) = (this.own_lane(), this.word_operand(inst, index)?);
            Ok(this.b.binary(op, lane, operand))
        };
        let source = match inst.op {
            Spv::GroupBroadcast if self.spans_work_group(inst)? => return self.broadcast_to_work_group(inst).map(Some),
            Spv::GroupBroadcast | Spv::GroupNonUniformBroadcast | Spv::GroupNonUniformShuffle => {
                self.word_operand(inst, 2)?
            }
            Spv::GroupNonUniformBroadcastFirst => self.call_scalar("__clvk_first_active_lane", &[])?,
            Spv::GroupNonUniformShuffleXor => own(self, IntOp::Xor, 2)?,
            Spv::GroupNonUniformShuffleUp => own(self, IntOp::Sub, 2)?,
            Spv::GroupNonUniformShuffleDown => own(self, IntOp::Add, 2)?,
            Spv::GroupNonUniformRotateKHR if inst.operands.len() < 4 => own(self, IntOp::Add, 2)?,
            Spv::GroupNonUniformRotateKHR => {
                let (lane, moved, cluster) = (self.own_lane(), own(self, IntOp::Add, 2)?, self.word_operand(inst, 3)?);
                let within = self.b.binary_imm(IntOp::Sub, cluster, 1);
                self.builtin("bitselect", &[lane, moved, within])?
            }
            _ => return self.vote(e),
        };
        let values = self.lanes(inst, 1)?;
        self.shuffle(&values, source).map(Some)
    }

    /// Widens `value` to 32 bits, calls the library's function with its last argument, and narrows the result.
    fn combine(&mut self, value: Value, op: Spv, mode: GroupOperation, (name, last): (&str, Value)) -> Result<Value> {
        let ty = self.b.ty(value);
        if ty.is_float() != takes_floats(op) {
            return invalid(format!("Op{op:?} cannot take {}", ty.name()));
        }
        let is_signed = matches!(op, Spv::GroupNonUniformSMin | Spv::GroupNonUniformSMax);
        let wide = match ty {
            Ty::Bool => self.b.bool_to_int(value, Ty::I32),
            Ty::I8 | Ty::I16 => self.b.resize(value, Ty::I32, if is_signed { Cast::SExt } else { Cast::ZExt }),
            Ty::F16 => self.b.ins(Op::Cast(Cast::FloatResize), Ty::F32, &[value]),
            _ => value,
        };
        let args = [wide, self.b.word(op as u32), self.b.word(mode as u32), last];
        let result = self.builtin(name, &args)?;
        Ok(match ty {
            Ty::Bool => self.b.compare_imm(IntCompare::Ne, result, 0),
            Ty::I8 | Ty::I16 if !is_signed => self.b.zext(result, ty),
            Ty::F16 | Ty::I8 | Ty::I16 => {
                // Saturation turns the wide type's identity, with which an exclusive scan starts, into the narrow
                // one's.
                let name = if is_signed { format!("s{}_s32", ty.bits()) } else { "f16_f32".into() };
                let args = [result, self.b.word(0), self.b.word(1)];
                self.call_scalar(&format!("__clvk_convert_{name}"), &args)?
            }
            _ => result,
        })
    }

    /// Moves each value to another work-item as one or two 32-bit words.
    fn by_words(
        &mut self,
        values: &[Value],
        mut send: impl FnMut(&mut Self, Value) -> Result<Value>,
    ) -> Result<Values> {
        let moved = |&value: &Value| {
            let ty = self.b.ty(value);
            let bits = if ty == Ty::Bool { self.b.bool_to_int(value, Ty::I32) } else { self.b.bits_of(value) };
            let low = self.b.zext(bits, Ty::I32);
            let low = send(self, low)?;
            Ok(match ty {
                Ty::Bool => self.b.compare_imm(IntCompare::Ne, low, 0),
                Ty::I64 | Ty::F64 => {
                    let high = self.b.part(bits, 4, Ty::I32);
                    let high = send(self, high)?;
                    self.b.join(&[low, high], ty)
                }
                _ => self.b.part(low, 0, ty),
            })
        };
        values.iter().map(moved).collect()
    }

    pub fn shuffle(&mut self, values: &[Value], source: Value) -> Result<Values> {
        self.by_words(values, |this, word| this.builtin("shuffle", &[word, source]))
    }

    fn broadcast_to_work_group(&mut self, inst: Instruction) -> Result<Values> {
        let mut place: Values = self.lanes(inst, 2)?.into_iter().map(|id| self.b.zext(id, Ty::I32)).collect();
        let dimensions = self.b.word(place.len() as u32);
        place.resize(3, dimensions);
        place.extend([dimensions, self.scratch()]);
        let values = self.lanes(inst, 1)?;
        self.by_words(&values, |this, word| {
            this.call_scalar("__clvk_work_group_broadcast", &[&[word], &place[..]].concat())
        })
    }

    /// Whether `predicate` holds for any work-item in `inst`'s scope.
    fn any(&mut self, inst: Instruction, predicate: Value) -> Result<Value> {
        if self.spans_work_group(inst)? {
            let shared = ("work_group_arithmetic", self.scratch());
            return self.combine(predicate, Spv::GroupNonUniformBitwiseOr, GroupOperation::Reduce, shared);
        }
        self.call_scalar("__clvk_sub_group_any", &[predicate])
    }

    fn vote(&mut self, e: Expression) -> Result<Option<Values>> {
        let inst = e.inst;
        let mut against = match inst.op {
            Spv::GroupAny | Spv::GroupNonUniformAny => {
                let predicate = self.scalar(inst, 1)?;
                return Ok(Some(smallvec![self.any(inst, predicate)?]));
            }
            Spv::GroupAll | Spv::GroupNonUniformAll => {
                let predicate = self.scalar(inst, 1)?;
                self.b.not(predicate)
            }
            Spv::GroupNonUniformAllEqual => self.b.bool(false),
            _ => return self.ballot(inst),
        };
        if inst.op == Spv::GroupNonUniformAllEqual {
            let (values, first) = (self.lanes(inst, 1)?, self.call_scalar("__clvk_first_active_lane", &[])?);
            for (first, own) in self.shuffle(&values, first)?.into_iter().zip(values) {
                let differs = match self.b.ty(own) {
                    Ty::Bool => self.b.binary(IntOp::Xor, first, own),
                    ty if ty.is_float() => self.b.ins(Op::FloatCompare(FloatCompare::Ne), Ty::Bool, &[first, own]),
                    _ => self.b.compare(IntCompare::Ne, first, own),
                };
                against = self.b.binary(IntOp::Or, against, differs);
            }
        }
        let any_against = self.any(inst, against)?;
        Ok(Some(smallvec![self.b.not(any_against)]))
    }

    fn ballot(&mut self, inst: Instruction) -> Result<Option<Values>> {
        let (name, operand, extra) = match inst.op {
            Spv::GroupNonUniformElect => {
                let (first, own) = (self.call_scalar("__clvk_first_active_lane", &[])?, self.own_lane());
                return Ok(Some(smallvec![self.b.compare(IntCompare::Eq, first, own)]));
            }
            Spv::GroupNonUniformBallot => ("__clvk_ballot", 1, None),
            Spv::GroupNonUniformInverseBallot => ("__clvk_ballot_bit", 1, Some(self.own_lane())),
            Spv::GroupNonUniformBallotBitExtract => ("__clvk_ballot_bit", 1, Some(self.word_operand(inst, 2)?)),
            Spv::GroupNonUniformBallotBitCount => ("__clvk_ballot_count", 2, Some(self.b.word(inst.word(1)?))),
            Spv::GroupNonUniformBallotFindLSB => ("__clvk_ballot_lowest", 1, None),
            Spv::GroupNonUniformBallotFindMSB => ("__clvk_ballot_highest", 1, None),
            _ => return Ok(None),
        };
        let mut args = self.lanes(inst, operand)?;
        args.extend(extra);
        self.call_library(name, &args).map(Some)
    }
}
