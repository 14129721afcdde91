//! Legalises 8- and 16-bit integers on devices that lack them: they are carried zero-extended in 32 bits.
//!
//! ```text
//! z: i8 = add x, y    =>    t: i32 = add x, y
//!                           z: i32 = and t, 0xff
//! ```

use crate::Target;
use crate::error::Result;
use crate::ir::*;

pub fn run(func: Function, target: &Target) -> Result<Function> {
    if target.features.int8 && target.features.int16 {
        return Ok(func);
    }
    let is_missing = |ty: Ty| ty == Ty::I8 && !target.features.int8 || ty == Ty::I16 && !target.features.int16;
    rewrite(&func, |b, value, args| {
        let Inst { op, ty, args: old_args, .. } = &func.values[value];
        let types: smallvec::SmallVec<[Ty; 4]> = old_args.iter().map(|&arg| func.ty(arg)).collect();
        if !is_missing(*ty) && !types.iter().any(|&ty| is_missing(ty)) {
            return Ok(None);
        }
        let args: Values = args.iter().zip(&types).map(|(&arg, &ty)| extend(b, arg, ty, is_signed(*op))).collect();
        let result = compute(b, *op, *ty, &types, &args);
        Ok(Some(match *ty {
            ty if is_missing(ty) => b.binary_imm(IntOp::And, result, ty.mask()),
            ty if ty.is_int() => b.zext(result, ty),
            _ => result,
        }))
    })
}

fn is_signed(op: Op) -> bool {
    matches!(
        op,
        Op::Int(IntOp::SDiv | IntOp::SRem | IntOp::AShr, _)
            | Op::IntCompare(IntCompare::SLt | IntCompare::SLe)
            | Op::Cast(Cast::SExt | Cast::SToF)
            | Op::Math(Math::SMin | Math::SMax)
            | Op::Offset(_)
    )
}

/// A value that had the type `ty`, in at least 32 bits.
fn extend(b: &mut Builder, value: Value, ty: Ty, signed: bool) -> Value {
    if !matches!(ty, Ty::I8 | Ty::I16) {
        return value;
    }
    let word = b.zext(value, Ty::I32);
    if !signed {
        return word;
    }
    let raised = b.binary_imm(IntOp::Shl, word, 32 - ty.bits());
    b.binary_imm(IntOp::AShr, raised, 32 - ty.bits())
}

/// The operation on extended operands. Bits of the result above `ty` may be anything.
fn compute(b: &mut Builder, op: Op, ty: Ty, types: &[Ty], args: &[Value]) -> Value {
    let wide = if matches!(ty, Ty::I8 | Ty::I16) { Ty::I32 } else { ty };
    match op {
        Op::Cast(cast @ (Cast::Trunc | Cast::ZExt | Cast::SExt)) => b.resize(args[0], wide, cast),
        Op::Int(op, _) => b.binary(op, args[0], args[1]),
        Op::Pack => {
            let high = b.binary_imm(IntOp::Shl, args[1], types[0].bits());
            b.binary(IntOp::Or, args[0], high)
        }
        Op::Part(byte) => {
            let moved = b.binary_imm(IntOp::LShr, args[0], 8 * u64::from(byte));
            b.zext(moved, Ty::I32)
        }
        Op::Load(access) => b.ins(Op::Load(Access { stored_as: Some(ty), ..access }), wide, args),
        Op::Store(access) => b.ins(Op::Store(Access { stored_as: Some(types[1]), ..access }), wide, args),
        Op::Const(bits) => b.int(wide, bits),
        _ => b.ins(op, wide, args),
    }
}
