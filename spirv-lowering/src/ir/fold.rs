//! Algebraic simplification, applied to each instruction as it is built.
//!
//! The canonical forms that passes rely on: a constant is the right operand, and a pointer's constant offset is its
//! outermost `Offset`, with a stride of 1.

use smallvec::SmallVec;

use super::*;

/// A simpler value equal to the well-typed instruction, if there is one.
pub fn fold(b: &mut Builder, op: Op, ty: Ty, args: &[Value]) -> Option<Value> {
    if !op.is_pure() || op == Op::Tuple {
        return None;
    }
    let from = b.ty(args[0]);
    let constants: Option<SmallVec<[u64; 4]>> = args.iter().map(|&arg| b.constant(arg)).collect();
    if let Some(bits) = constants.and_then(|constants| evaluate(op, ty, from, &constants)) {
        return Some(b.int(ty, bits));
    }
    if let Some(value) = through_choice_of_constants(b, op, ty, args) {
        return Some(value);
    }
    match (op, args) {
        (Op::Copy, &[value]) => Some(value),
        (Op::Lane(lane), &[tuple]) if b.op(tuple) == Op::Tuple => b.args(tuple).get(lane as usize).copied(),
        (Op::Int(op, wrap), &[left, right]) => int(b, op, wrap, ty, left, right),
        (Op::IntCompare(compare), &[left, right]) => int_compare(b, compare, left, right),
        (Op::Select, &[condition, if_true, if_false]) => select(b, ty, condition, if_true, if_false),
        (Op::Cast(kind), &[value]) => cast(b, kind, ty, value),
        (Op::Pack, &[low, high]) => pack(b, ty, low, high),
        (Op::Part(byte), &[value]) => part(b, byte.into(), ty, value),
        (Op::Offset(stride), &[pointer, index]) => offset(b, stride, pointer, index),
        // lavapipe leaves a division by a constant zero undefined. A product with infinity is the same for every value.
        (Op::Float(FloatOp::Div, contraction), &[left, right]) if b.constant(right) == Some(0) => {
            let one = evaluate(Op::Cast(Cast::UToF), ty, Ty::I32, &[1])?;
            let infinity = b.int(ty, evaluate(op, ty, ty, &[one, 0])?);
            Some(b.ins(Op::Float(FloatOp::Mul, contraction), ty, &[left, infinity]))
        }
        (Op::Float(FloatOp::Mul, _), &[left, right]) => {
            let one = evaluate(Op::Cast(Cast::UToF), ty, Ty::I32, &[1]);
            [(left, right), (right, left)]
                .into_iter()
                .find(|&(_, factor)| b.constant(factor) == one)
                .map(|(value, _)| value)
        }
        (Op::Math(Math::Neg), &[value]) => operand_of(b, value, Op::Math(Math::Neg)),
        _ => None,
    }
}

fn operand_of(func: &Function, value: Value, op: Op) -> Option<Value> {
    (func.op(value) == op).then(|| func.args(value)[0])
}

/// Matches `x op constant`.
fn with_constant(func: &Function, value: Value, op: IntOp) -> Option<(Value, u64, Wrap)> {
    match (func.op(value), func.args(value)) {
        (Op::Int(found, wrap), &[left, right]) if found == op => Some((left, func.constant(right)?, wrap)),
        _ => None,
    }
}

/// Matches `condition ? constant : constant`.
fn choice_of_constants(func: &Function, value: Value) -> Option<(Value, u64, u64)> {
    match (func.op(value), func.args(value)) {
        (Op::Select, &[condition, a, b]) => Some((condition, func.constant(a)?, func.constant(b)?)),
        _ => None,
    }
}

/// C turns every truth value into an integer and back. Applying the operation to both outcomes undoes that.
fn through_choice_of_constants(b: &mut Builder, op: Op, ty: Ty, args: &[Value]) -> Option<Value> {
    let (condition, if_true, if_false) = choice_of_constants(b, args[0])?;
    let mut operands: SmallVec<[u64; 4]> = SmallVec::from_slice(&[if_true]);
    for &arg in &args[1..] {
        operands.push(b.constant(arg)?);
    }
    let from = b.ty(args[0]);
    let if_true = evaluate(op, ty, from, &operands)?;
    operands[0] = if_false;
    let if_false = evaluate(op, ty, from, &operands)?;
    let (if_true, if_false) = (b.int(ty, if_true), b.int(ty, if_false));
    Some(b.select(condition, if_true, if_false))
}

fn int(b: &mut Builder, op: IntOp, wrap: Wrap, ty: Ty, left: Value, right: Value) -> Option<Value> {
    use IntOp::*;
    if matches!(op, Add | Mul | And | Or | Xor) && b.constant(left).is_some() {
        return Some(b.ins(Op::Int(op, wrap), ty, &[right, left]));
    }
    if let Some(value) = b.constant(right).and_then(|constant| int_with_constant(b, op, wrap, ty, left, constant)) {
        return Some(value);
    }
    let non_negative = |value: Value| b.values[value].known.is_non_negative(ty);
    match op {
        And | Or if left == right => return Some(left),
        Sub | Xor if left == right => return Some(b.int(ty, 0)),
        SDiv if non_negative(left) && non_negative(right) => return Some(b.binary(UDiv, left, right)),
        SRem if non_negative(left) && non_negative(right) => return Some(b.binary(URem, left, right)),
        AShr if non_negative(left) => return Some(b.binary(LShr, left, right)),
        And | Or | Xor => {
            if let (Some((p, truth, 0)), Some((q, same, 0))) =
                (choice_of_constants(b, left), choice_of_constants(b, right))
                && truth == same
            {
                let (both, truth, zero) = (b.binary(op, p, q), b.int(ty, truth), b.int(ty, 0));
                return Some(b.select(both, truth, zero));
            }
        }
        _ => {}
    }
    narrow_arithmetic(b, op, ty, left, right)
}

fn int_with_constant(b: &mut Builder, op: IntOp, wrap: Wrap, ty: Ty, left: Value, constant: u64) -> Option<Value> {
    use IntOp::*;
    let known = b.values[left].known;
    match (op, constant) {
        (Add | Sub | Or | Xor | Shl | LShr | AShr, 0) | (Mul | UDiv | SDiv, 1) => return Some(left),
        (Mul | And | UDiv | SDiv | URem | SRem, 0) | (URem | SRem, 1) => return Some(b.int(ty, 0)),
        (And, _) if known.possible_bits() & !constant == 0 => return Some(left),
        (Or, _) if constant == ty.mask() => return Some(b.int(ty, constant)),
        (URem, _) if known.max < constant => return Some(left),
        (UDiv, _) if known.max < constant => return Some(b.int(ty, 0)),
        (UDiv, _) if constant.is_power_of_two() => return Some(b.binary_imm(LShr, left, constant.ilog2().into())),
        (URem, _) if constant.is_power_of_two() => return Some(b.binary_imm(And, left, constant - 1)),
        (Sub, _) if constant != ty.sign_bit() => {
            let negated = b.int(ty, constant.wrapping_neg());
            return Some(b.ins(Op::Int(Add, wrap), ty, &[left, negated]));
        }
        (Mul, _) if wrap == Wrap::Wraps => {
            // With the constant term outermost, neighbouring array indices differ by a constant.
            if let Some((inner, term, _)) = with_constant(b, left, Add) {
                let product = b.binary_imm(Mul, inner, constant);
                return Some(b.binary_imm(Add, product, term.wrapping_mul(constant)));
            }
        }
        (Xor, 1) if ty == Ty::Bool => {
            if let (Op::IntCompare(compare), &[x, y]) = (b.op(left), b.args(left)) {
                use IntCompare::*;
                let opposite = match compare {
                    Eq => Ne,
                    Ne => Eq,
                    ULt => ULe,
                    ULe => ULt,
                    SLt => SLe,
                    SLe => SLt,
                };
                return Some(if matches!(compare, Eq | Ne) {
                    b.compare(opposite, x, y)
                } else {
                    b.compare(opposite, y, x)
                });
            }
        }
        _ => {}
    }
    let (inner, first, inner_wrap) = with_constant(b, left, op).filter(|_| matches!(op, Add | Mul | And | Or | Xor))?;
    let merged = evaluate(Op::Int(op, wrap), ty, ty, &[first, constant])? & ty.mask();
    let exact = op == Add && ty.signed(first).checked_add(ty.signed(constant)) == Some(ty.signed(merged));
    let wrap = if exact && inner_wrap == wrap { wrap } else { Wrap::Wraps };
    let merged = b.int(ty, merged);
    Some(b.ins(Op::Int(op, wrap), ty, &[inner, merged]))
}

/// A 64-bit value that is a constant or an extension, and that `extension` of its low word gives back.
fn fits_word(func: &Function, value: Value, extension: Cast) -> bool {
    let max = func.values[value].known.max;
    match (func.op(value), extension) {
        (Op::Const(bits), Cast::SExt) => i32::try_from(bits as i64).is_ok(),
        (Op::Cast(Cast::SExt), Cast::SExt) => true,
        (Op::Const(_) | Op::Cast(Cast::ZExt), Cast::ZExt) => max <= u32::MAX.into(),
        (Op::Cast(Cast::ZExt), Cast::SExt) => max <= i32::MAX as u64,
        _ => false,
    }
}

/// `size_t` arithmetic on work-item ids is done in 32 bits where their range allows it.
fn narrow_arithmetic(b: &mut Builder, op: IntOp, ty: Ty, left: Value, right: Value) -> Option<Value> {
    use IntOp::*;
    if ty != Ty::I64 || !fits_word(b, left, Cast::ZExt) || !fits_word(b, right, Cast::ZExt) {
        return None;
    }
    let fits = Known::of(b, Op::Int(op, Wrap::Wraps), ty, &[left, right]).max <= u32::MAX.into();
    let valid = match op {
        Add | Mul | And | Or | Xor | UDiv | URem => true,
        Shl | LShr => b.values[right].known.max < 32,
        _ => false,
    };
    (fits && valid).then(|| {
        let (left, right) = (b.zext(left, Ty::I32), b.zext(right, Ty::I32));
        let narrow = b.binary(op, left, right);
        b.zext(narrow, ty)
    })
}

/// The private or local object that `pointer` is a short chain of offsets from.
fn tagged_object(func: &Function, pointer: Value) -> Option<Object> {
    func.object_of(pointer).filter(|object| object.space().tag().is_some())
}

fn int_compare(b: &mut Builder, compare: IntCompare, left: Value, right: Value) -> Option<Value> {
    use IntCompare::*;
    let ty = b.ty(left);
    if left == right {
        return Some(b.bool(matches!(compare, Eq | ULe | SLe)));
    }
    if matches!(compare, Eq | Ne) && b.constant(left).is_some() {
        return Some(b.compare(compare, right, left));
    }
    let (left_known, right_known) = (b.values[left].known, b.values[right].known);
    let unsigned = matches!(compare, ULt | ULe) || left_known.is_non_negative(ty) && right_known.is_non_negative(ty);
    let decided = match (compare, b.constant(left), b.constant(right)) {
        (Eq | Ne, _, Some(0)) if tagged_object(b, left).is_some() => Some(compare == Ne),
        (Eq | Ne, _, Some(constant)) if constant > left_known.max => Some(compare == Ne),
        (ULt | SLt, _, Some(limit)) if unsigned && (left_known.max < limit || limit == 0) => Some(limit != 0),
        (ULe | SLe, _, Some(limit)) if unsigned && left_known.max <= limit => Some(true),
        (ULt | SLt, Some(floor), _) if unsigned && right_known.max <= floor => Some(false),
        (ULe | SLe, Some(floor), _) if unsigned && (right_known.max < floor || floor == 0) => Some(floor == 0),
        _ => None,
    };
    if let Some(decided) = decided {
        return Some(b.bool(decided));
    }
    // `a && b` as a value is a choice between a constant and such a choice.
    if let (Op::Select, &[condition, if_true, if_false], Some(_)) = (b.op(left), b.args(left), b.constant(right))
        && [if_true, if_false].iter().all(|&arm| b.constant(arm).is_some() || choice_of_constants(b, arm).is_some())
    {
        let (if_true, if_false) = (b.compare(compare, if_true, right), b.compare(compare, if_false, right));
        return Some(b.select(condition, if_true, if_false));
    }
    if ty != Ty::I64 {
        return None;
    }
    let both = |extension| fits_word(b, left, extension) && fits_word(b, right, extension);
    let narrow = match compare {
        _ if both(Cast::SExt) => compare,
        _ if !both(Cast::ZExt) => return None,
        SLt => ULt,
        SLe => ULe,
        _ => compare,
    };
    let (left, right) = (b.zext(left, Ty::I32), b.zext(right, Ty::I32));
    Some(b.compare(narrow, left, right))
}

fn select(b: &mut Builder, ty: Ty, condition: Value, if_true: Value, if_false: Value) -> Option<Value> {
    if let Some(constant) = b.constant(condition) {
        return Some(if constant != 0 { if_true } else { if_false });
    }
    if if_true == if_false {
        return Some(if_true);
    }
    if ty != Ty::Bool {
        return None;
    }
    match (b.constant(if_true), b.constant(if_false)) {
        (Some(1), _) => Some(b.binary(IntOp::Or, condition, if_false)),
        (_, Some(0)) => Some(b.binary(IntOp::And, condition, if_true)),
        (Some(_), _) | (_, Some(_)) => {
            let opposite = b.not(condition);
            Some(b.select(opposite, if_false, if_true))
        }
        _ => None,
    }
}

/// Whether the low word of a 64-bit value can be computed without any 64-bit arithmetic.
fn truncates_cheaply(func: &Function, value: Value, depth: u32) -> bool {
    use IntOp::*;
    match (func.op(value), func.args(value)) {
        (Op::Const(_) | Op::Cast(Cast::ZExt | Cast::SExt) | Op::Pack, _) => true,
        (Op::Int(op, _), &[left, right]) if depth > 0 => {
            let modular =
                matches!(op, Add | Sub | Mul | And | Or | Xor) || op == Shl && func.values[right].known.max < 32;
            modular && truncates_cheaply(func, left, depth - 1) && truncates_cheaply(func, right, depth - 1)
        }
        _ => false,
    }
}

fn cast(b: &mut Builder, kind: Cast, ty: Ty, value: Value) -> Option<Value> {
    let from = b.ty(value);
    let inner = b.args(value).first().copied();
    match (kind, b.op(value)) {
        (Cast::Bits, Op::Cast(Cast::Bits)) => Some(b.bitcast(inner?, ty)),
        (Cast::Trunc, Op::Cast(first @ (Cast::ZExt | Cast::SExt | Cast::Trunc))) => Some(b.resize(inner?, ty, first)),
        (Cast::Trunc, Op::Pack) => Some(b.zext(inner?, ty)),
        (Cast::Trunc, Op::Part(byte)) => Some(b.part(inner?, byte.into(), ty)),
        (Cast::Trunc, Op::Int(op, _)) if (from, ty) == (Ty::I64, Ty::I32) && truncates_cheaply(b, value, 4) => {
            let right = b.args(value)[1];
            let (left, right) = (b.zext(inner?, ty), b.zext(right, ty));
            Some(b.binary(op, left, right))
        }
        (Cast::ZExt | Cast::SExt, Op::Cast(Cast::ZExt)) => Some(b.zext(inner?, ty)),
        (Cast::SExt, Op::Cast(Cast::SExt)) => Some(b.sext(inner?, ty)),
        (Cast::SExt, _) if b.values[value].known.is_non_negative(from) => Some(b.zext(value, ty)),
        (Cast::ZExt, Op::Cast(Cast::Trunc)) if b.values[inner?].known.max <= from.mask() => Some(b.zext(inner?, ty)),
        (Cast::UToF | Cast::SToF, Op::Cast(Cast::ZExt)) if b.ty(inner?) == Ty::I32 => {
            Some(b.ins(Op::Cast(Cast::UToF), ty, &[inner?]))
        }
        (Cast::SToF, Op::Cast(Cast::SExt)) if b.ty(inner?) == Ty::I32 => Some(b.ins(Op::Cast(kind), ty, &[inner?])),
        _ => None,
    }
}

/// The wider value and the byte of it that `value` was cut from.
fn origin(func: &Function, value: Value) -> Option<(Value, u64)> {
    match func.op(value) {
        Op::Cast(Cast::Trunc) => Some((func.args(value)[0], 0)),
        Op::Part(byte) => Some((func.args(value)[0], byte.into())),
        _ => None,
    }
}

fn pack(b: &mut Builder, ty: Ty, low: Value, high: Value) -> Option<Value> {
    if b.constant(high) == Some(0) {
        return Some(b.zext(low, ty));
    }
    let (whole, byte) = origin(b, low)?;
    (origin(b, high)? == (whole, byte + ty.bytes() / 2)).then(|| b.part(whole, byte, ty))
}

fn part(b: &mut Builder, byte: u64, ty: Ty, value: Value) -> Option<Value> {
    if let Some((whole, start)) = origin(b, value) {
        return Some(b.part(whole, start + byte, ty));
    }
    let half = b.ty(value).bytes() / 2;
    match (b.op(value), b.args(value)) {
        (Op::Pack, &[_, high]) if byte >= half => Some(b.part(high, byte - half, ty)),
        (Op::Pack, &[low, _]) if byte + ty.bytes() <= half => Some(b.part(low, byte, ty)),
        _ if byte == 4 => tagged_object(b, value)?.space().tag().map(|tag| b.int(ty, tag)),
        _ => None,
    }
}

/// Whether sign-extending the result of this sum, product or left shift equals doing it on extended operands.
fn extends_exactly(func: &Function, value: Value) -> bool {
    let inst = &func.values[value];
    inst.ty == Ty::I64 || matches!(inst.op, Op::Int(_, Wrap::NoSigned)) || inst.known.is_non_negative(inst.ty)
}

/// Whether distributing an index over its sums and constant factors would expose a constant term.
fn hides_constant(func: &Function, index: Value, depth: u32) -> bool {
    match (func.op(index), func.args(index)) {
        (Op::Const(_), _) => true,
        (Op::Int(op, _), &[left, right]) if depth > 0 && extends_exactly(func, index) => match op {
            IntOp::Add => hides_constant(func, right, depth - 1) || hides_constant(func, left, depth - 1),
            IntOp::Mul => func.constant(right).is_some() && hides_constant(func, left, depth - 1),
            _ => false,
        },
        (Op::Cast(Cast::SExt), &[inner]) => hides_constant(func, inner, depth),
        _ => false,
    }
}

fn offset(b: &mut Builder, stride: i64, pointer: Value, index: Value) -> Option<Value> {
    let ty = b.ty(index);
    let (base, bytes) = b.base_and_offset(pointer);
    if let Some(constant) = b.constant(index) {
        let total = ty.signed(constant).wrapping_mul(stride).wrapping_add(bytes);
        return match (total, b.constant(base)) {
            (0, _) => Some(base),
            (_, Some(start)) => Some(b.int(Ty::POINTER, start.wrapping_add(total as u64))),
            _ if (stride, ty, base) == (1, Ty::I64, pointer) => None,
            _ => Some(b.offset_imm(base, total)),
        };
    }
    if stride == 0 {
        return Some(pointer);
    }
    if base != pointer {
        let moved = b.offset(base, index, stride);
        return Some(b.offset_imm(moved, bytes));
    }
    match (b.op(index), b.args(index)) {
        (Op::Cast(Cast::SExt), &[inner]) if b.ty(inner) == Ty::I32 => Some(b.offset(pointer, inner, stride)),
        (Op::Cast(Cast::ZExt), &[inner]) if ty == Ty::I64 && fits_word(b, index, Cast::SExt) => {
            let inner = b.zext(inner, Ty::I32);
            Some(b.offset(pointer, inner, stride))
        }
        (Op::Int(IntOp::Add, _), &[left, right]) if hides_constant(b, index, 4) => {
            let moved = b.offset(pointer, left, stride);
            Some(b.offset(moved, right, stride))
        }
        (Op::Int(op @ (IntOp::Mul | IntOp::Shl), _), &[left, right]) if extends_exactly(b, index) => {
            let constant = b.constant(right)?;
            let factor = if op == IntOp::Mul { ty.signed(constant) } else { (constant < 31).then(|| 1 << constant)? };
            Some(b.offset(pointer, left, stride.wrapping_mul(factor)))
        }
        _ => None,
    }
}
