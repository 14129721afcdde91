//! Arithmetic, comparisons and conversions, one lane at a time.

use smallvec::smallvec;
use spirv::{Decoration, FPRoundingMode, Op as Spv};

use super::Unit;
use super::function::{Expression, Reader};
use super::module::invalid;
use crate::error::Result;
use crate::ir::*;

/// What to do with one lane of each operand.
#[derive(Clone, Copy)]
enum Lanewise {
    Int(IntOp),
    Float(FloatOp),
    /// The comparison, and whether its operands are swapped.
    IntCompare(IntCompare, bool),
    /// The comparison, whether its operands are swapped, and whether its result is inverted.
    FloatCompare(FloatCompare, bool, bool),
    /// The library function, and how many operands it has.
    Builtin(&'static str, usize),
    /// Spelled out in [`Reader::special`], with this many operands.
    Special(usize),
}

fn lanewise(op: Spv) -> Option<Lanewise> {
    use Lanewise::{Builtin, Float, Int, Special};
    let (int, float) = (Lanewise::IntCompare, Lanewise::FloatCompare);
    Some(match op {
        Spv::IAdd => Int(IntOp::Add),
        Spv::ISub => Int(IntOp::Sub),
        Spv::IMul => Int(IntOp::Mul),
        Spv::UDiv => Int(IntOp::UDiv),
        Spv::SDiv => Int(IntOp::SDiv),
        Spv::UMod => Int(IntOp::URem),
        Spv::SRem => Int(IntOp::SRem),
        Spv::BitwiseAnd | Spv::LogicalAnd => Int(IntOp::And),
        Spv::BitwiseOr | Spv::LogicalOr => Int(IntOp::Or),
        Spv::BitwiseXor | Spv::LogicalNotEqual => Int(IntOp::Xor),
        Spv::ShiftLeftLogical => Int(IntOp::Shl),
        Spv::ShiftRightLogical => Int(IntOp::LShr),
        Spv::ShiftRightArithmetic => Int(IntOp::AShr),
        Spv::FAdd => Float(FloatOp::Add),
        Spv::FSub => Float(FloatOp::Sub),
        Spv::FMul | Spv::VectorTimesScalar => Float(FloatOp::Mul),
        Spv::FDiv => Float(FloatOp::Div),
        Spv::IEqual | Spv::PtrEqual => int(IntCompare::Eq, false),
        Spv::INotEqual | Spv::PtrNotEqual => int(IntCompare::Ne, false),
        Spv::ULessThan => int(IntCompare::ULt, false),
        Spv::ULessThanEqual => int(IntCompare::ULe, false),
        Spv::UGreaterThan => int(IntCompare::ULt, true),
        Spv::UGreaterThanEqual => int(IntCompare::ULe, true),
        Spv::SLessThan => int(IntCompare::SLt, false),
        Spv::SLessThanEqual => int(IntCompare::SLe, false),
        Spv::SGreaterThan => int(IntCompare::SLt, true),
        Spv::SGreaterThanEqual => int(IntCompare::SLe, true),
        Spv::FOrdEqual => float(FloatCompare::Eq, false, false),
        Spv::FUnordNotEqual => float(FloatCompare::Ne, false, false),
        Spv::FOrdLessThan => float(FloatCompare::Lt, false, false),
        Spv::FOrdLessThanEqual => float(FloatCompare::Le, false, false),
        Spv::FOrdGreaterThan => float(FloatCompare::Lt, true, false),
        Spv::FOrdGreaterThanEqual => float(FloatCompare::Le, true, false),
        Spv::FUnordGreaterThanEqual => float(FloatCompare::Lt, false, true),
        Spv::FUnordGreaterThan => float(FloatCompare::Le, false, true),
        Spv::FUnordLessThanEqual => float(FloatCompare::Lt, true, true),
        Spv::FUnordLessThan => float(FloatCompare::Le, true, true),
        Spv::FRem => Builtin("fmod", 2),
        Spv::BitCount => Builtin("popcount", 1),
        Spv::SNegate | Spv::FNegate | Spv::Not | Spv::LogicalNot => Special(1),
        Spv::IsNan | Spv::IsInf | Spv::IsFinite | Spv::IsNormal | Spv::SignBitSet => Special(1),
        Spv::SMod | Spv::FMod | Spv::LogicalEqual | Spv::Ordered | Spv::Unordered => Special(2),
        Spv::FOrdNotEqual | Spv::LessOrGreater | Spv::FUnordEqual => Special(2),
        Spv::Select => Special(3),
        _ => return None,
    })
}

impl Reader<'_, '_> {
    pub fn arithmetic(&mut self, e: Expression) -> Result<Option<Values>> {
        let Some(kind) = lanewise(e.inst.op) else { return self.across_lanes(e) };
        let count = match kind {
            Lanewise::Builtin(_, count) | Lanewise::Special(count) => count,
            _ => 2,
        };
        let wrap = if self.module.is_decorated(e.id, Decoration::NoSignedWrap) { Wrap::NoSigned } else { Wrap::Wraps };
        let may_contract = self.linker.options.relaxed_math && matches!(self.unit, Unit::User(_));
        let contraction = if may_contract { Contraction::Allowed } else { Contraction::Off };
        let lanes = self.each_lane(e, count, |this, args| {
            let ty = this.b.ty(args[0]);
            let ordered = |swap: bool| if swap { [args[1], args[0]] } else { [args[0], args[1]] };
            Ok(match kind {
                Lanewise::Int(op) => {
                    // A shift count may have any width.
                    let right = this.b.zext(args[1], ty);
                    this.expect_divisor(op, right);
                    this.b.ins(Op::Int(op, wrap), ty, &[args[0], right])
                }
                Lanewise::Float(FloatOp::Div) if this.unit != Unit::Library => this.builtin("div", args)?,
                Lanewise::Float(op) => this.b.ins(Op::Float(op, contraction), ty, args),
                Lanewise::IntCompare(compare, swap) => this.b.ins(Op::IntCompare(compare), Ty::Bool, &ordered(swap)),
                Lanewise::FloatCompare(compare, swap, invert) => {
                    let result = this.b.ins(Op::FloatCompare(compare), Ty::Bool, &ordered(swap));
                    this.b.binary_imm(IntOp::Xor, result, invert.into())
                }
                Lanewise::Builtin(name, _) => {
                    let result = this.builtin(name, args)?;
                    this.b.zext(result, e.ty.lane()?)
                }
                Lanewise::Special(_) => this.special(e.inst.op, ty, args)?,
            })
        });
        lanes.map(Some)
    }

    fn special(&mut self, op: Spv, ty: Ty, args: &[Value]) -> Result<Value> {
        let float = |b: &mut Builder, compare, x, y| b.ins(Op::FloatCompare(compare), Ty::Bool, &[x, y]);
        let (x, y) = (args[0], args[args.len() - 1]);
        let zero = self.b.int(ty, 0);
        if op == Spv::FMod {
            // As fmod, but with the sign of the divisor.
            let remainder = self.builtin("fmod", args)?;
            let differ = self.signs_differ(remainder, y);
            let non_zero = float(&mut self.b, FloatCompare::Ne, remainder, zero);
            let adjust = self.b.binary(IntOp::And, differ, non_zero);
            let adjusted = self.b.ins(Op::Float(FloatOp::Add, Contraction::Off), ty, &[remainder, y]);
            return Ok(self.b.select(adjust, adjusted, remainder));
        }
        if op == Spv::SMod {
            let remainder = self.b.binary(IntOp::SRem, x, y);
            let (differ, non_zero) = (self.signs_differ(remainder, y), self.b.compare(IntCompare::Ne, remainder, zero));
            let (adjust, adjusted) =
                (self.b.binary(IntOp::And, differ, non_zero), self.b.binary(IntOp::Add, remainder, y));
            return Ok(self.b.select(adjust, adjusted, remainder));
        }
        let b = &mut self.b;
        Ok(match op {
            Spv::SNegate => b.binary(IntOp::Sub, zero, x),
            Spv::FNegate => b.math(Math::Neg, args),
            Spv::Not | Spv::LogicalNot => b.not(x),
            Spv::Select => b.select(x, args[1], y),
            Spv::LogicalEqual => {
                let differ = b.binary(IntOp::Xor, x, y);
                b.not(differ)
            }
            Spv::IsNan => float(b, FloatCompare::Ne, x, x),
            Spv::Ordered | Spv::Unordered => {
                let (first, second) = (float(b, FloatCompare::Ne, x, x), float(b, FloatCompare::Ne, y, y));
                let unordered = b.binary(IntOp::Or, first, second);
                b.binary_imm(IntOp::Xor, unordered, (op == Spv::Ordered).into())
            }
            Spv::FOrdNotEqual | Spv::LessOrGreater | Spv::FUnordEqual => {
                let (less, greater) = (float(b, FloatCompare::Lt, x, y), float(b, FloatCompare::Lt, y, x));
                let either = b.binary(IntOp::Or, less, greater);
                b.binary_imm(IntOp::Xor, either, (op == Spv::FUnordEqual).into())
            }
            Spv::SignBitSet => {
                let bits = b.bits_of(x);
                b.compare_imm(IntCompare::SLt, bits, 0)
            }
            _ => {
                let (smallest, infinity) = match ty {
                    Ty::F16 => (1 << 10, 0x7C00),
                    Ty::F32 => (1 << 23, 0x7F80_0000),
                    _ => (1 << 52, 0x7FF0 << 48),
                };
                let (size, smallest, infinity) = (b.math(Math::Abs, args), b.int(ty, smallest), b.int(ty, infinity));
                let finite = float(b, FloatCompare::Lt, size, infinity);
                match op {
                    Spv::IsInf => float(b, FloatCompare::Eq, size, infinity),
                    Spv::IsFinite => finite,
                    _ => {
                        let large = float(b, FloatCompare::Le, smallest, size);
                        b.binary(IntOp::And, finite, large)
                    }
                }
            }
        })
    }

    fn signs_differ(&mut self, x: Value, y: Value) -> Value {
        let (x, y) = (self.b.bits_of(x), self.b.bits_of(y));
        let differing = self.b.binary(IntOp::Xor, x, y);
        self.b.compare_imm(IntCompare::SLt, differing, 0)
    }

    /// Operations whose result has another shape than their operands.
    fn across_lanes(&mut self, e: Expression) -> Result<Option<Values>> {
        let op = e.inst.op;
        match op {
            Spv::Any | Spv::All => {
                let join = if op == Spv::Any { IntOp::Or } else { IntOp::And };
                let lanes = self.lanes(e.inst, 0)?;
                Ok(Some(lanes.into_iter().reduce(|all, lane| self.b.binary(join, all, lane)).into_iter().collect()))
            }
            Spv::Dot => {
                let (first, args) = (self.operand(e.inst, 0)?.ty, self.all_lanes(e.inst.operands)?);
                match args[..] {
                    [_, _] => {
                        Ok(Some(smallvec![self.b.ins(Op::Float(FloatOp::Mul, Contraction::Off), first.lane()?, &args)]))
                    }
                    _ => self
                        .call_library(&format!("__clvk_dot_{}x{}", first.lane()?.name(), first.scalars), &args)
                        .map(Some),
                }
            }
            Spv::IAddCarry | Spv::ISubBorrow | Spv::UMulExtended | Spv::SMulExtended => {
                let (mut low, mut high) = (Values::new(), Values::new());
                for (x, y) in self.lanes(e.inst, 0)?.into_iter().zip(self.lanes(e.inst, 1)?) {
                    let (result, overflow) = match op {
                        Spv::IAddCarry => {
                            let sum = self.b.binary(IntOp::Add, x, y);
                            (sum, self.b.compare(IntCompare::ULt, sum, x))
                        }
                        Spv::ISubBorrow => (self.b.binary(IntOp::Sub, x, y), self.b.compare(IntCompare::ULt, x, y)),
                        Spv::UMulExtended => (self.b.binary(IntOp::Mul, x, y), self.builtin("u_mul_hi", &[x, y])?),
                        _ => (self.b.binary(IntOp::Mul, x, y), self.builtin("s_mul_hi", &[x, y])?),
                    };
                    let ty = self.b.ty(x);
                    low.push(result);
                    high.push(if self.b.ty(overflow) == Ty::Bool {
                        self.b.bool_to_int(overflow, ty)
                    } else {
                        overflow
                    });
                }
                low.extend(high);
                Ok(Some(low))
            }
            _ => Ok(None),
        }
    }

    pub fn conversion(&mut self, e: Expression) -> Result<Option<Values>> {
        // The letters that the library's names give the source and the result, and the plain instruction.
        let (from, to, cast) = match e.inst.op {
            Spv::UConvert | Spv::ConvertPtrToU | Spv::ConvertUToPtr => ('u', 'u', Cast::ZExt),
            Spv::SConvert => ('s', 's', Cast::SExt),
            Spv::SatConvertSToU => ('s', 'u', Cast::SExt),
            Spv::SatConvertUToS => ('u', 's', Cast::ZExt),
            Spv::FConvert => ('f', 'f', Cast::FloatResize),
            Spv::ConvertSToF => ('s', 'f', Cast::SToF),
            Spv::ConvertUToF => ('u', 'f', Cast::UToF),
            Spv::ConvertFToS => ('f', 's', Cast::FToS),
            Spv::ConvertFToU => ('f', 'u', Cast::FToU),
            Spv::Bitcast => return self.bitcast(e).map(Some),
            _ => return Ok(None),
        };
        let ty = e.ty.lane()?;
        let between_integers = from != 'f' && to != 'f';
        let saturate =
            between_integers && from != to || self.module.is_decorated(e.id, Decoration::SaturatedConversion);
        let rounding = self.module.decoration(e.id, Decoration::FPRoundingMode);
        let default = if to == 'f' { FPRoundingMode::RTE } else { FPRoundingMode::RTZ };
        let lanes = self.each_lane(e, 1, |this, args| {
            if between_integers && !saturate {
                return Ok(this.b.resize(args[0], ty, cast));
            }
            if cast == Cast::FloatResize && this.b.ty(args[0]) == ty {
                return Ok(args[0]);
            }
            if this.unit == Unit::Library && !saturate && rounding.is_none() {
                return Ok(this.b.ins(Op::Cast(cast), ty, args));
            }
            let name = format!("__clvk_convert_{to}{}_{from}{}", ty.bits(), this.b.ty(args[0]).bits());
            let (rounding, saturate) = (this.b.word(rounding.unwrap_or(default as u32)), this.b.word(saturate.into()));
            this.call_scalar(&name, &[args[0], rounding, saturate])
        });
        lanes.map(Some)
    }

    fn bitcast(&mut self, e: Expression) -> Result<Values> {
        let source = self.operand(e.inst, 0)?;
        let (from, to) = (source.ty.lane()?, e.ty.lane()?);
        if from.bits() * source.ty.scalars != to.bits() * e.ty.scalars || from.is_number() != to.is_number() {
            return invalid("a bitcast changes the number of bits");
        }
        if from.bytes() <= to.bytes() {
            let group = (to.bytes() / from.bytes()) as usize;
            return Ok(source.lanes.chunks(group).map(|parts| self.b.join(parts, to)).collect());
        }
        let mut lanes = Values::new();
        for lane in source.lanes {
            lanes.extend((0..from.bytes() / to.bytes()).map(|index| self.b.part(lane, index * to.bytes(), to)));
        }
        Ok(lanes)
    }
}
