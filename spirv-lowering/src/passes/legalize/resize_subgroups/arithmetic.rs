//! The operator and the mode of a [`SubgroupOp::Combine`].

use spirv::{GroupOperation, Op as Spv};

use crate::error::{Error, Result};
use crate::ir::*;

#[derive(Clone, Copy)]
pub struct Arithmetic {
    opcode: Spv,
    pub mode: GroupOperation,
    pub ty: Ty,
}

impl Arithmetic {
    /// What joins the parts of a ballot.
    pub const BITS: Self = Self { opcode: Spv::GroupNonUniformBitwiseOr, mode: GroupOperation::Reduce, ty: Ty::I32 };

    pub fn of(func: &Function, args: &[Value]) -> Result<Self> {
        let [opcode, mode] = [0, 1].map(|index| func.constant(args[index]).map(|bits| bits as u32));
        match (opcode.and_then(Spv::from_u32), mode.and_then(GroupOperation::from_u32)) {
            (Some(opcode), Some(mode)) => Ok(Self { opcode, mode, ty: func.ty(args[2]) }),
            _ => Err(Error::Invalid("a sub-group's arithmetic is chosen at run time".into())),
        }
    }

    /// The operator, in this mode, across Vulkan's sub-group.
    pub fn in_vulkan(self, b: &mut Builder, mode: GroupOperation, value: Value) -> Value {
        let args = [b.word(self.opcode as u32), b.word(mode as u32), value];
        b.ins(Op::Subgroup(SubgroupOp::Combine), self.ty, &args)
    }

    /// The operand that leaves the other as it is.
    pub fn identity(self, b: &mut Builder) -> Value {
        let float = |value: f32| if self.ty == Ty::F32 { value.to_bits().into() } else { f64::from(value).to_bits() };
        let bits = match self.opcode {
            Spv::GroupNonUniformIMul => 1,
            Spv::GroupNonUniformFMul => float(1.0),
            Spv::GroupNonUniformSMin => self.ty.sign_bit() - 1,
            Spv::GroupNonUniformSMax => self.ty.sign_bit(),
            Spv::GroupNonUniformUMin | Spv::GroupNonUniformBitwiseAnd => u64::MAX,
            Spv::GroupNonUniformFMin => float(f32::INFINITY),
            Spv::GroupNonUniformFMax => float(f32::NEG_INFINITY),
            _ => 0,
        };
        b.int(self.ty, bits)
    }

    /// `value` where `takes_part` holds, and elsewhere the identity.
    pub fn masked(self, b: &mut Builder, takes_part: Value, value: Value) -> Value {
        let identity = self.identity(b);
        b.select(takes_part, value, identity)
    }

    pub fn apply(self, b: &mut Builder, left: Value, right: Value) -> Value {
        let (int, float) = (|op| Op::Int(op, Wrap::Wraps), |op| Op::Float(op, Contraction::Off));
        let op = match self.opcode {
            Spv::GroupNonUniformIAdd => int(IntOp::Add),
            Spv::GroupNonUniformIMul => int(IntOp::Mul),
            Spv::GroupNonUniformFAdd => float(FloatOp::Add),
            Spv::GroupNonUniformFMul => float(FloatOp::Mul),
            Spv::GroupNonUniformSMin => Op::Math(Math::SMin),
            Spv::GroupNonUniformUMin => Op::Math(Math::UMin),
            Spv::GroupNonUniformFMin => Op::Math(Math::FMin),
            Spv::GroupNonUniformSMax => Op::Math(Math::SMax),
            Spv::GroupNonUniformUMax => Op::Math(Math::UMax),
            Spv::GroupNonUniformFMax => Op::Math(Math::FMax),
            Spv::GroupNonUniformBitwiseAnd => int(IntOp::And),
            Spv::GroupNonUniformBitwiseOr => int(IntOp::Or),
            _ => int(IntOp::Xor),
        };
        b.ins(op, self.ty, &[left, right])
    }
}
