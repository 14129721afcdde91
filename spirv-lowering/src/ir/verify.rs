//! Checks that a function is well typed and that definitions dominate their uses.

use cranelift_entity::SecondaryMap;

use super::*;
use crate::error::{Error, Result};

pub fn is_well_typed(func: &Function, op: Op, ty: Ty, args: &[Value]) -> bool {
    let types: smallvec::SmallVec<[Ty; 8]> = args.iter().map(|&arg| func.ty(arg)).collect();
    let all = |count: usize, wanted: Ty| types.len() == count && types.iter().all(|&ty| ty == wanted);
    let address = |access: Access| if matches!(access.space, Space::Region(_)) { Ty::I32 } else { Ty::POINTER };
    match (op, &types[..]) {
        (Op::Const(_) | Op::Address(..) | Op::Input(_) | Op::Param, [])
        | (Op::Tuple | Op::Call(_) | Op::PureCall(_), _) => true,
        (Op::Copy, _) => all(1, ty),
        (Op::Lane(lane), &[from]) => match func.op(args[0]) {
            Op::Call(_) | Op::PureCall(_) => true,
            Op::Tuple => func.args(args[0]).get(lane as usize).is_some_and(|&value| func.ty(value) == ty),
            op => lane < op.lanes() && from == ty,
        },
        (Op::Int(op, _), _) => {
            all(2, ty) && (ty.is_int() || ty == Ty::Bool && matches!(op, IntOp::And | IntOp::Or | IntOp::Xor))
        }
        (Op::Float(..), _) => all(2, ty) && ty.is_float(),
        (Op::IntCompare(_), &[a, b]) => ty == Ty::Bool && a == b && a.is_int(),
        (Op::FloatCompare(_), &[a, b]) => ty == Ty::Bool && a == b && a.is_float(),
        (Op::Select, &[Ty::Bool, a, b]) => a == ty && b == ty && ty != Ty::Void,
        (Op::Cast(cast), &[from]) => match cast {
            Cast::Trunc => from.is_int() && ty.is_int() && ty < from,
            Cast::ZExt | Cast::SExt => from.is_int() && ty.is_int() && ty > from,
            Cast::Bits => from.is_number() && ty.is_number() && from != ty && from.bytes() == ty.bytes(),
            Cast::FloatResize => from.is_float() && ty.is_float() && from != ty,
            Cast::SToF | Cast::UToF => from.is_int() && ty.is_float(),
            Cast::FToS | Cast::FToU => from.is_float() && ty.is_int(),
        },
        (Op::Pack, &[low, high]) => low == high && low.is_int() && ty.is_int() && ty.bytes() == 2 * low.bytes(),
        (Op::Part(byte), &[from]) => {
            from.is_int() && ty.is_int() && byte > 0 && u64::from(byte) + ty.bytes() <= from.bytes()
        }
        (Op::Math(math), _) => match math {
            Math::Fma | Math::Mad => all(3, ty) && ty.is_float(),
            Math::Pow | Math::FMin | Math::FMax => all(2, ty) && ty.is_float(),
            Math::SMin | Math::SMax | Math::UMin | Math::UMax => all(2, ty) && ty.is_int(),
            Math::FindMsb | Math::FindLsb | Math::PopCount | Math::BitReverse => all(1, ty) && ty == Ty::I32,
            Math::UMulHi => all(2, ty) && matches!(ty, Ty::I32 | Ty::I64),
            Math::SMulHi | Math::SDot | Math::UDot | Math::SUDot => all(2, ty) && ty == Ty::I32,
            Math::PackHalf => all(1, Ty::F32) && ty == Ty::I32,
            Math::UnpackHalf => all(1, Ty::I32) && ty == Ty::F32,
            _ => all(1, ty) && ty.is_float(),
        },
        (Op::Offset(_), &[Ty::POINTER, index]) => ty == Ty::POINTER && index.is_int(),
        (Op::Load(access), &[pointer]) => pointer == address(access) && ty.is_number(),
        (Op::Store(access), &[pointer, first, ref rest @ ..]) => {
            let lanes_agree = rest.len() + 1 == usize::from(access.lanes) && rest.iter().all(|&other| other == first);
            pointer == address(access) && ty == Ty::Void && first.is_number() && lanes_agree
        }
        (Op::Atomic(atomic, access), &[pointer, Ty::I32, Ty::I32, ref operands @ ..]) => {
            let data = operands.first().copied().unwrap_or(ty);
            let (count, result) = match atomic {
                Atomic::Load => (0, data),
                Atomic::Store => (1, Ty::Void),
                Atomic::CompareExchange => (2, data),
                _ => (1, data),
            };
            let operands_agree = operands.len() == count && operands.iter().all(|&other| other == data);
            pointer == address(access) && matches!(data, Ty::I32 | Ty::I64) && operands_agree && ty == result
        }
        (Op::Subgroup(SubgroupOp::Ballot), [Ty::Bool]) | (Op::Clock(_), []) => ty == Ty::I32,
        (Op::Subgroup(SubgroupOp::Shuffle), _) => all(2, ty) && ty == Ty::I32,
        (Op::Subgroup(SubgroupOp::Combine), &[Ty::I32, Ty::I32, value]) => value == ty && ty.is_number(),
        (Op::Save(_), &[saved]) => ty == Ty::Void && saved != Ty::Void,
        (Op::Restore(_), []) => ty != Ty::Void,
        (Op::At(_), [] | [Ty::I32]) => ty == Ty::I32,
        (Op::Expect(Expectation::Loaded), [_]) | (Op::Expect(_), [Ty::Bool]) => ty == Ty::Void,
        (Op::Barrier, _) => all(3, Ty::I32),
        (Op::Fence, _) => all(2, Ty::I32),
        (Op::Image(op), &[Ty::I64, ref rest @ ..]) => match op {
            ImageOp::Extent => rest == [Ty::I32] && ty == Ty::I32,
            ImageOp::Order | ImageOp::ChannelType | ImageOp::InBuffer | ImageOp::Levels => {
                rest.is_empty() && ty == Ty::I32
            }
            ImageOp::Read => rest == [Ty::I32; 4] && ty == Ty::I32,
            ImageOp::Sample => rest == [Ty::I32, Ty::F32, Ty::F32, Ty::F32] && ty == Ty::I32,
            ImageOp::Write => rest == [Ty::I32; 8] && ty == Ty::Void,
        },
        _ => false,
    }
}

pub fn verify(func: &Function) -> Result<()> {
    let cfg = Cfg::new(func);
    let dominators = Dominators::new(&cfg);
    let mut homes: SecondaryMap<Value, Option<Block>> = SecondaryMap::with_capacity(func.values.len());
    for &block in &cfg.order {
        let data = &func.blocks[block];
        let available = |homes: &SecondaryMap<_, Option<Block>>, value: Value| {
            if func.op(value).is_leaf() || homes[value].is_some_and(|home| dominators.dominates(home, block)) {
                return Ok(());
            }
            Err(Error::Invalid(format!("the definition of {value} does not dominate its use in {block}")))
        };
        data.params.iter().for_each(|&param| homes[param] = Some(block));
        for &value in &data.insts {
            let inst = &func.values[value];
            inst.args.iter().try_for_each(|&arg| available(&homes, arg))?;
            if !is_well_typed(func, inst.op, inst.ty, &inst.args) {
                return Err(Error::Invalid(format!("{value}, {:?}, has operands of the wrong type", inst.op)));
            }
            homes[value] = Some(block);
        }
        data.terminator.uses().try_for_each(|value| available(&homes, value))?;
        let types = |values: &'_ [Value]| values.iter().map(|&value| func.ty(value)).collect::<Vec<_>>();
        let operands_fit = match &data.terminator {
            Terminator::Jump(_) => true,
            Terminator::Branch(condition, _) => func.ty(*condition) == Ty::Bool,
            Terminator::Return(values) => types(values) == func.results,
        };
        let edge_fits =
            |edge: &Edge| edge.to != Function::ENTRY && types(&edge.args) == types(&func.blocks[edge.to].params);
        if !operands_fit || !data.terminator.edges().iter().all(edge_fits) {
            return Err(Error::Invalid(format!("{block} ends with values of the wrong type")));
        }
    }
    Ok(())
}
