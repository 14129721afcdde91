//! Work-group and sub-group functions, with those of the `cl_khr_subgroup_*` extensions.

use spirv::{Capability, GroupOperation, Op, Scope};

use super::{Base, Overload};
use crate::builder::{Builder, Value};
use crate::llvm::Comparison;
use crate::types::Type;

pub fn require_non_uniform(builder: &mut Builder, capability: Capability) {
    builder.require_version(3);
    builder.require(Capability::GroupNonUniform);
    builder.require(capability);
}

pub fn translate(builder: &mut Builder, call: Overload) -> Option<Value> {
    let (scope, name) = match call.name.split_once("_group_")? {
        ("work", name) => (Scope::Workgroup, name),
        ("sub", name) => (Scope::Subgroup, name),
        // Intel's shuffles and blocks have instructions of their own.
        ("intel_sub", name) if !name.starts_with("shuffle") => (Scope::Subgroup, name),
        _ => return None,
    };
    if call.parameters.iter().any(|parameter| parameter.is_pointer || !parameter.is_number()) {
        return None;
    }
    let is_sub_group = scope == Scope::Subgroup;
    let group = Group { scope: builder.word(scope as u32), call };
    group.uniform(builder, name).or_else(|| is_sub_group.then(|| group.non_uniform(builder, name))?)
}

/// Splits a name such as `scan_inclusive_add` into the kind of operation and the operator.
fn split_operation(name: &str) -> Option<(GroupOperation, &str)> {
    let kinds = [
        ("reduce_", GroupOperation::Reduce),
        ("scan_inclusive_", GroupOperation::InclusiveScan),
        ("scan_exclusive_", GroupOperation::ExclusiveScan),
        ("clustered_reduce_", GroupOperation::ClusteredReduce),
    ];
    kinds.into_iter().find_map(|(prefix, operation)| Some((operation, name.strip_prefix(prefix)?)))
}

/// OpenCL C passes a predicate as an `int`.
fn is_true(builder: &mut Builder, predicate: Value) -> Value {
    builder.compare_with(Comparison::Ne, predicate, 0)
}

struct Group<'a> {
    scope: Value,
    call: Overload<'a>,
}

impl Group<'_> {
    /// The instruction on the scope and `operands`. If it gives a boolean, that becomes an `int`.
    fn op(&self, builder: &mut Builder, op: Op, ty: Type, operands: &[u32]) -> Value {
        let result = builder.op_with_literals(op, ty, &[&[self.scope.id], operands].concat());
        if ty == Type::BOOL { builder.resize(result, Type::I32, false) } else { result }
    }

    /// One of three instructions, by the type of the first argument.
    fn by_base(&self, float: Op, signed: Op, unsigned: Op) -> Op {
        match self.call.parameters[0].base {
            Base::Float => float,
            Base::Signed => signed,
            _ => unsigned,
        }
    }

    /// The functions that every work-item of the group must call.
    fn uniform(&self, builder: &mut Builder, name: &str) -> Option<Value> {
        let result = match (name, self.call.arguments) {
            ("all" | "any", &[predicate]) => {
                let predicate = is_true(builder, predicate);
                self.op(builder, if name == "all" { Op::GroupAll } else { Op::GroupAny }, Type::BOOL, &[predicate.id])
            }
            ("broadcast", [value, place @ ..]) if (1..=3).contains(&place.len()) => {
                let place = builder.vector(place);
                self.op(builder, Op::GroupBroadcast, value.ty, &[value.id, place.id])
            }
            (_, &[value]) => {
                let (operation, operator) = split_operation(name)?;
                let op = match operator {
                    "add" => self.by_base(Op::GroupFAdd, Op::GroupIAdd, Op::GroupIAdd),
                    "min" => self.by_base(Op::GroupFMin, Op::GroupSMin, Op::GroupUMin),
                    "max" => self.by_base(Op::GroupFMax, Op::GroupSMax, Op::GroupUMax),
                    _ => return self.uniform_arithmetic(builder, operation, operator, value),
                };
                self.op(builder, op, value.ty, &[operation as u32, value.id])
            }
            _ => return None,
        };
        builder.require(Capability::Groups);
        Some(result)
    }

    /// The operators of `cl_khr_work_group_uniform_arithmetic`.
    fn uniform_arithmetic(
        &self,
        builder: &mut Builder,
        operation: GroupOperation,
        operator: &str,
        value: Value,
    ) -> Option<Value> {
        let op = match operator {
            "mul" => self.by_base(Op::GroupFMulKHR, Op::GroupIMulKHR, Op::GroupIMulKHR),
            "and" => Op::GroupBitwiseAndKHR,
            "or" => Op::GroupBitwiseOrKHR,
            "xor" => Op::GroupBitwiseXorKHR,
            "logical_and" => Op::GroupLogicalAndKHR,
            "logical_or" => Op::GroupLogicalOrKHR,
            "logical_xor" => Op::GroupLogicalXorKHR,
            _ => return None,
        };
        let value = if operator.starts_with("logical_") { is_true(builder, value) } else { value };
        builder.require_extension("SPV_KHR_uniform_group_instructions", Capability::GroupUniformArithmeticKHR);
        Some(self.op(builder, op, value.ty, &[operation as u32, value.id]))
    }

    fn non_uniform(&self, builder: &mut Builder, name: &str) -> Option<Value> {
        use Capability::{GroupNonUniformBallot as Ballot, GroupNonUniformVote as Vote};
        let ty = self.call.result;
        let count_bits = |operation: GroupOperation, ballot: Value| {
            (Op::GroupNonUniformBallotBitCount, Ballot, ty, vec![operation as u32, ballot.id])
        };
        let (op, capability, ty, operands) = match (name, self.call.arguments) {
            ("elect", []) => (Op::GroupNonUniformElect, Capability::GroupNonUniform, Type::BOOL, vec![]),
            ("non_uniform_all", &[x]) => (Op::GroupNonUniformAll, Vote, Type::BOOL, vec![is_true(builder, x).id]),
            ("non_uniform_any", &[x]) => (Op::GroupNonUniformAny, Vote, Type::BOOL, vec![is_true(builder, x).id]),
            ("non_uniform_all_equal", [x]) => (Op::GroupNonUniformAllEqual, Vote, Type::BOOL, vec![x.id]),
            ("non_uniform_broadcast", [x, lane]) => (Op::GroupNonUniformBroadcast, Ballot, ty, vec![x.id, lane.id]),
            ("broadcast_first", [x]) => (Op::GroupNonUniformBroadcastFirst, Ballot, ty, vec![x.id]),
            ("ballot", &[x]) => (Op::GroupNonUniformBallot, Ballot, ty, vec![is_true(builder, x).id]),
            ("inverse_ballot", [x]) => (Op::GroupNonUniformInverseBallot, Ballot, Type::BOOL, vec![x.id]),
            ("ballot_bit_extract", [x, lane]) => {
                (Op::GroupNonUniformBallotBitExtract, Ballot, Type::BOOL, vec![x.id, lane.id])
            }
            ("ballot_bit_count", &[x]) => count_bits(GroupOperation::Reduce, x),
            ("ballot_inclusive_scan", &[x]) => count_bits(GroupOperation::InclusiveScan, x),
            ("ballot_exclusive_scan", &[x]) => count_bits(GroupOperation::ExclusiveScan, x),
            ("ballot_find_lsb", [x]) => (Op::GroupNonUniformBallotFindLSB, Ballot, ty, vec![x.id]),
            ("ballot_find_msb", [x]) => (Op::GroupNonUniformBallotFindMSB, Ballot, ty, vec![x.id]),
            ("shuffle" | "shuffle_xor", [x, lane]) => {
                let op = if name == "shuffle" { Op::GroupNonUniformShuffle } else { Op::GroupNonUniformShuffleXor };
                (op, Capability::GroupNonUniformShuffle, ty, vec![x.id, lane.id])
            }
            ("shuffle_up" | "shuffle_down", [x, delta]) => {
                let op =
                    if name == "shuffle_up" { Op::GroupNonUniformShuffleUp } else { Op::GroupNonUniformShuffleDown };
                (op, Capability::GroupNonUniformShuffleRelative, ty, vec![x.id, delta.id])
            }
            ("rotate", all @ [_, _]) | ("clustered_rotate", all @ [_, _, _]) => {
                let capability = Capability::GroupNonUniformRotateKHR;
                builder.require_extension("SPV_KHR_subgroup_rotate", capability);
                (Op::GroupNonUniformRotateKHR, capability, ty, all.iter().map(|value| value.id).collect())
            }
            _ => return self.non_uniform_arithmetic(builder, name),
        };
        require_non_uniform(builder, capability);
        Some(self.op(builder, op, ty, &operands))
    }

    fn non_uniform_arithmetic(&self, builder: &mut Builder, name: &str) -> Option<Value> {
        let (name, capability, value, cluster) = match (name.strip_prefix("non_uniform_"), self.call.arguments) {
            (Some(name), &[value]) => (name, Capability::GroupNonUniformArithmetic, value, None),
            (None, &[value, size]) if name.starts_with("clustered_") => {
                (name, Capability::GroupNonUniformClustered, value, Some(size.id))
            }
            _ => return None,
        };
        let (operation, operator) = split_operation(name)?;
        let op = match operator {
            "add" => self.by_base(Op::GroupNonUniformFAdd, Op::GroupNonUniformIAdd, Op::GroupNonUniformIAdd),
            "mul" => self.by_base(Op::GroupNonUniformFMul, Op::GroupNonUniformIMul, Op::GroupNonUniformIMul),
            "min" => self.by_base(Op::GroupNonUniformFMin, Op::GroupNonUniformSMin, Op::GroupNonUniformUMin),
            "max" => self.by_base(Op::GroupNonUniformFMax, Op::GroupNonUniformSMax, Op::GroupNonUniformUMax),
            "and" => Op::GroupNonUniformBitwiseAnd,
            "or" => Op::GroupNonUniformBitwiseOr,
            "xor" => Op::GroupNonUniformBitwiseXor,
            "logical_and" => Op::GroupNonUniformLogicalAnd,
            "logical_or" => Op::GroupNonUniformLogicalOr,
            "logical_xor" => Op::GroupNonUniformLogicalXor,
            _ => return None,
        };
        let value = if operator.starts_with("logical_") { is_true(builder, value) } else { value };
        require_non_uniform(builder, capability);
        Some(self.op(builder, op, value.ty, &[&[operation as u32, value.id], cluster.as_slice()].concat()))
    }
}
