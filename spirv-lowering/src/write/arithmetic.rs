//! Writes the instructions that only compute.

use spirv::{Capability, Decoration, GlslStd450Op as Glsl, Op as Spv};

use super::Writer;
use super::module::Id;
use crate::error::{Error, Result};
use crate::ir::*;

impl Writer<'_> {
    pub fn arithmetic(&mut self, inst: &Inst) -> Result<Id> {
        let (ty, from) = (inst.ty, self.func.ty(inst.args[0]));
        let args = self.ids_of(&inst.args);
        if self.m.splits_longs
            && (ty == Ty::I64 || from == Ty::I64)
            && let Some(id) = self.on_split_long(inst.op, ty, from, &args)
        {
            return Ok(id);
        }
        let op = match inst.op {
            Op::Copy => return Ok(args[0]),
            Op::Lane(lane) => return Ok(self.m.scalar_value(Spv::CompositeExtract, ty, &[args[0], lane])),
            Op::Int(IntOp::Xor, _) if ty == Ty::Bool && self.func.constant(inst.args[1]) == Some(1) => {
                return Ok(self.m.scalar_value(Spv::LogicalNot, ty, &args[..1]));
            }
            // Vulkan leaves OpSRem undefined for negative operands.
            Op::Int(IntOp::SRem, _) => {
                let quotient = self.m.scalar_value(Spv::SDiv, ty, &args);
                let product = self.m.scalar_value(Spv::IMul, ty, &[quotient, args[1]]);
                return Ok(self.m.scalar_value(Spv::ISub, ty, &[args[0], product]));
            }
            Op::Int(op, _) => match self.func.constant(inst.args[1]) {
                Some(factor) if op == IntOp::Mul => return Ok(self.scale(args[0], ty, ty.signed(factor))),
                _ => int_op(op, ty),
            },
            Op::Float(op, contraction) => {
                let op = match op {
                    FloatOp::Add => Spv::FAdd,
                    FloatOp::Sub => Spv::FSub,
                    FloatOp::Mul => Spv::FMul,
                    FloatOp::Div => Spv::FDiv,
                };
                let id = self.m.scalar_value(op, ty, &args);
                if contraction == Contraction::Off {
                    self.m.decorate(id, Decoration::NoContraction, &[]);
                }
                return Ok(id);
            }
            Op::IntCompare(compare) => match compare {
                IntCompare::Eq => Spv::IEqual,
                IntCompare::Ne => Spv::INotEqual,
                IntCompare::ULt => Spv::ULessThan,
                IntCompare::ULe => Spv::ULessThanEqual,
                IntCompare::SLt => Spv::SLessThan,
                IntCompare::SLe => Spv::SLessThanEqual,
            },
            Op::FloatCompare(FloatCompare::Ne) if inst.args[0] == inst.args[1] => {
                return Ok(self.m.scalar_value(Spv::IsNan, ty, &args[..1]));
            }
            Op::FloatCompare(compare) => match compare {
                FloatCompare::Eq => Spv::FOrdEqual,
                FloatCompare::Ne => Spv::FUnordNotEqual,
                FloatCompare::Lt => Spv::FOrdLessThan,
                FloatCompare::Le => Spv::FOrdLessThanEqual,
            },
            Op::Select => Spv::Select,
            Op::Cast(cast) => match cast {
                Cast::Trunc | Cast::ZExt => Spv::UConvert,
                Cast::SExt => Spv::SConvert,
                Cast::Bits => Spv::Bitcast,
                Cast::FloatResize => Spv::FConvert,
                Cast::SToF => Spv::ConvertSToF,
                Cast::UToF => Spv::ConvertUToF,
                Cast::FToS => Spv::ConvertFToS,
                Cast::FToU => Spv::ConvertFToU,
            },
            // Not by shifts, which NVIDIA's compiler gets wrong for shorts that come from shared memory.
            Op::Pack => {
                let pair = self.m.gather(from, &args);
                return Ok(self.m.scalar_value(Spv::Bitcast, ty, &[pair]));
            }
            Op::Part(byte) => {
                let shift = self.m.word(8 * u32::from(byte));
                let moved = self.m.scalar_value(Spv::ShiftRightLogical, from, &[args[0], shift]);
                return Ok(self.m.scalar_value(Spv::UConvert, ty, &[moved]));
            }
            Op::Offset(stride) => return Ok(self.offset(args[0], args[1], self.func.ty(inst.args[1]), stride)),
            Op::Math(math) => return Ok(self.math(math, ty, &args)),
            other => return Err(Error::Invalid(format!("{other:?} was not lowered"))),
        };
        let id = self.m.scalar_value(op, ty, &args);
        // Mesa otherwise drops a narrowing that is followed by a widening.
        if op == Spv::FConvert {
            self.m.decorate(id, Decoration::NoContraction, &[]);
        }
        Ok(id)
    }

    /// The few operations on 64-bit integers that are left where those are pairs of words.
    fn on_split_long(&mut self, op: Op, ty: Ty, from: Ty, args: &[Id]) -> Option<Id> {
        Some(match op {
            Op::Pack => self.m.gather(Ty::I32, args),
            Op::Cast(Cast::ZExt) => {
                let low = if from == Ty::I32 { args[0] } else { self.m.scalar_value(Spv::UConvert, Ty::I32, args) };
                let zero = self.m.word(0);
                self.m.gather(Ty::I32, &[low, zero])
            }
            Op::Cast(Cast::Trunc) => self.part_of_pair(args[0], 0, ty),
            Op::Part(byte) => self.part_of_pair(args[0], byte.into(), ty),
            Op::Select => {
                let conditions = self.m.gather(Ty::Bool, &[args[0]; 2]);
                self.m.scalar_value(Spv::Select, ty, &[conditions, args[1], args[2]])
            }
            _ => return None,
        })
    }

    fn part_of_pair(&mut self, pair: Id, byte: u32, ty: Ty) -> Id {
        let mut word = self.m.scalar_value(Spv::CompositeExtract, Ty::I32, &[pair, byte / 4]);
        if !byte.is_multiple_of(4) {
            let shift = self.m.word(byte % 4 * 8);
            word = self.m.scalar_value(Spv::ShiftRightLogical, Ty::I32, &[word, shift]);
        }
        if (1..4).contains(&byte) {
            let (high, shift) =
                (self.m.scalar_value(Spv::CompositeExtract, Ty::I32, &[pair, 1]), self.m.word(32 - 8 * byte));
            let high = self.m.scalar_value(Spv::ShiftLeftLogical, Ty::I32, &[high, shift]);
            word = self.m.scalar_value(Spv::BitwiseOr, Ty::I32, &[word, high]);
        }
        if ty == Ty::I32 { word } else { self.m.scalar_value(Spv::UConvert, ty, &[word]) }
    }

    /// NVIDIA's compiler mistranslates some products of a small number and a negative constant, so this negates a
    /// product with a positive one.
    fn scale(&mut self, value: Id, ty: Ty, factor: i64) -> Id {
        let size = self.m.constant(ty, factor.unsigned_abs());
        let product =
            if factor.unsigned_abs() == 1 { value } else { self.m.scalar_value(Spv::IMul, ty, &[value, size]) };
        if factor < 0 { self.m.scalar_value(Spv::SNegate, ty, &[product]) } else { product }
    }

    fn offset(&mut self, pointer: Id, mut index: Id, index_ty: Ty, stride: i64) -> Id {
        if index_ty != Ty::I64 {
            index = self.m.scalar_value(Spv::SConvert, Ty::I64, &[index]);
        }
        let bytes = self.scale(index, Ty::I64, stride);
        self.m.scalar_value(Spv::IAdd, Ty::I64, &[pointer, bytes])
    }

    fn extended(&mut self, op: Glsl, result_type: Id, args: &[Id]) -> Id {
        self.m.value(Spv::ExtInst, result_type, &[&[self.glsl, op as u32], args].concat())
    }

    fn math(&mut self, math: Math, ty: Ty, args: &[Id]) -> Id {
        let result_type = self.m.scalar(ty);
        let op = match math {
            Math::Neg => return self.m.value(Spv::FNegate, result_type, args),
            Math::PopCount => return self.m.value(Spv::BitCount, result_type, args),
            Math::BitReverse => return self.m.value(Spv::BitReverse, result_type, args),
            Math::UMulHi | Math::SMulHi => {
                let pair = self.m.declare_type(Spv::TypeStruct, &[result_type, result_type]);
                let product =
                    self.m.value(if math == Math::UMulHi { Spv::UMulExtended } else { Spv::SMulExtended }, pair, args);
                return self.m.value(Spv::CompositeExtract, result_type, &[product, 1]);
            }
            Math::SDot | Math::UDot | Math::SUDot => {
                for capability in [Capability::DotProduct, Capability::DotProductInput4x8BitPacked] {
                    self.m.require(capability, Some("SPV_KHR_integer_dot_product"));
                }
                let op = match math {
                    Math::SDot => Spv::SDot,
                    Math::UDot => Spv::UDot,
                    _ => Spv::SUDot,
                };
                let format = spirv::PackedVectorFormat::PackedVectorFormat4x8Bit as u32;
                return self.m.value(op, result_type, &[args[0], args[1], format]);
            }
            Math::PackHalf => {
                let zero = self.m.constant(Ty::F32, 0);
                let pair = self.m.gather(Ty::F32, &[args[0], zero]);
                return self.extended(Glsl::PackHalf2x16, result_type, &[pair]);
            }
            Math::UnpackHalf => {
                let pair_type = self.m.vector(Ty::F32, 2);
                let pair = self.extended(Glsl::UnpackHalf2x16, pair_type, args);
                return self.m.value(Spv::CompositeExtract, result_type, &[pair, 0]);
            }
            Math::Fma if self.launch.target.features.fma.of(ty.bits()) => {
                self.m.require(Capability::FMAKHR, Some("SPV_KHR_fma"));
                let id = self.m.value(Spv::FmaKHR, result_type, args);
                self.m.decorate(id, Decoration::NoContraction, &[]);
                return id;
            }
            // Without the decoration a driver could also reorder a chain of these.
            Math::Fma | Math::Mad => {
                let id = self.extended(Glsl::Fma, result_type, args);
                self.m.decorate(id, Decoration::NoContraction, &[]);
                return id;
            }
            Math::Abs => Glsl::FAbs,
            Math::Floor => Glsl::Floor,
            Math::Ceil => Glsl::Ceil,
            Math::Trunc => Glsl::Trunc,
            Math::Rint => Glsl::RoundEven,
            Math::Sqrt => Glsl::Sqrt,
            Math::Rsqrt => Glsl::InverseSqrt,
            Math::Sin => Glsl::Sin,
            Math::Cos => Glsl::Cos,
            Math::Tan => Glsl::Tan,
            Math::Exp => Glsl::Exp,
            Math::Exp2 => Glsl::Exp2,
            Math::Log => Glsl::Log,
            Math::Log2 => Glsl::Log2,
            Math::Pow => Glsl::Pow,
            Math::FMin => Glsl::NMin,
            Math::FMax => Glsl::NMax,
            Math::SMin => Glsl::SMin,
            Math::SMax => Glsl::SMax,
            Math::UMin => Glsl::UMin,
            Math::UMax => Glsl::UMax,
            Math::FindMsb => Glsl::FindUMsb,
            Math::FindLsb => Glsl::FindILsb,
        };
        self.extended(op, result_type, args)
    }
}

fn int_op(op: IntOp, ty: Ty) -> Spv {
    match (op, ty) {
        (IntOp::And, Ty::Bool) => Spv::LogicalAnd,
        (IntOp::Or, Ty::Bool) => Spv::LogicalOr,
        (IntOp::Xor, Ty::Bool) => Spv::LogicalNotEqual,
        (IntOp::And, _) => Spv::BitwiseAnd,
        (IntOp::Or, _) => Spv::BitwiseOr,
        (IntOp::Xor, _) => Spv::BitwiseXor,
        (IntOp::Add, _) => Spv::IAdd,
        (IntOp::Sub, _) => Spv::ISub,
        (IntOp::Mul, _) => Spv::IMul,
        (IntOp::UDiv, _) => Spv::UDiv,
        (IntOp::SDiv, _) => Spv::SDiv,
        (IntOp::URem, _) => Spv::UMod,
        (IntOp::SRem, _) => Spv::SRem,
        (IntOp::Shl, _) => Spv::ShiftLeftLogical,
        (IntOp::LShr, _) => Spv::ShiftRightLogical,
        (IntOp::AShr, _) => Spv::ShiftRightArithmetic,
    }
}
