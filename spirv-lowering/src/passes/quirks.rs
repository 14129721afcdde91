//! Workarounds for driver faults that [`crate::Target`] names.

use cranelift_entity::{EntitySet, PrimaryMap};
use spirv::BuiltIn;

use super::{Array, Launch};
use crate::error::Result;
use crate::ir::*;
use crate::{BufferSource, Param, Shader, report};

pub fn run(
    mut func: Function,
    arrays: &PrimaryMap<Region, Array>,
    launch: &Launch,
    shader: &Shader,
) -> Result<Function> {
    let target = launch.target;
    if target.speculates_uniform_loads {
        func = hide_uniform_addresses(&func)?;
    }
    if target.folds_float_zero {
        func = hide_float_zeros(&func)?;
    }
    if target.drops_shift_masks {
        func = hide_shift_counts(&func)?;
    }
    if target.misreads_private_indices {
        func = hide_private_indices(&func, arrays)?;
    }
    if target.cuts_long_loops {
        let [x, y, z] = launch.variant.local_size;
        // With sub-groups the work-group is written as one row.
        func = mask_padding(detect_cut_loops(func)?, if shader.uses_subgroups { x * y * z } else { x })?;
    }
    Ok(func)
}

/// The driver reads a uniform address once for all lanes, even under a branch that no lane takes, where the address may
/// be null or past the end. Adding `lane & zero` makes it go lane by lane.
///
/// No address can be left out for depending on the lane already: under `if (id == 0)` the driver puts 0 for `id`. For
/// the same reason the kernel's own view of the lane is hidden, so that no test of it bears on this one.
fn hide_uniform_addresses(func: &Function) -> Result<Function> {
    let mut unconditional = EntitySet::new();
    unconditional.extend(func.blocks[Function::ENTRY].insts.iter().copied());
    rewrite(func, |b, value, args| {
        let (op, ty) = (func.op(value), func.ty(value));
        match op {
            Op::Input(lane @ Input::Builtin(BuiltIn::SubgroupLocalInvocationId, ..)) => {
                let lane = b.input(lane, ty);
                Ok(Some(hidden(b, lane)))
            }
            Op::Load(access) | Op::Atomic(Atomic::Load, access)
                if access.space == Space::Global && !unconditional.contains(value) =>
            {
                let lane = b.input(Input::Builtin(BuiltIn::SubgroupLocalInvocationId, 0, i32::MAX as u32), Ty::I32);
                let zero = b.param(Param::Zero, 0, Ty::I32);
                let nothing = b.binary(IntOp::And, lane, zero);
                let pointer = b.offset(args[0], nothing, 1);
                Ok(Some(b.ins(op, ty, &[&[pointer], &args[1..]].concat())))
            }
            _ => Ok(None),
        }
    })
}

/// The driver takes `x * 0.0` for 0 and `x + 0.0` for `x`, unless the zero comes at run time.
fn hide_float_zeros(func: &Function) -> Result<Function> {
    rewrite(func, |b, value, args| {
        let (op @ Op::Float(..), ty) = (func.op(value), func.ty(value)) else { return Ok(None) };
        // `x - x` and `x / x` are folded in the same spirit.
        let cancels = matches!(op, Op::Float(FloatOp::Sub | FloatOp::Div, ..)) && args[0] == args[1];
        let hide = |(index, &arg): (usize, &Value)| {
            if b.constant(arg) == Some(0) || cancels && index == 1 { hidden(b, arg) } else { arg }
        };
        let args: Values = args.iter().enumerate().map(hide).collect();
        Ok(Some(b.ins(op, ty, &args)))
    })
}

/// The driver merges `x << (n & 31)` into an instruction that wraps its count, and folds that one as if it did not.
fn hide_shift_counts(func: &Function) -> Result<Function> {
    rewrite(func, |b, value, args| {
        let op @ Op::Int(IntOp::Shl | IntOp::LShr | IntOp::AShr, _) = func.op(value) else { return Ok(None) };
        Ok(b.constant(args[1]).is_none().then(|| {
            let count = hidden(b, args[1]);
            b.ins(op, func.ty(value), &[args[0], count])
        }))
    })
}

/// The driver can crash or go wrong on computed indices into private arrays. Those made of constants and loop
/// counters alone stay visible, so that unrolling can still put their arrays in registers.
fn hide_private_indices(func: &Function, arrays: &PrimaryMap<Region, Array>) -> Result<Function> {
    let from_data = made_from_data(func, &Cfg::new(func));
    rewrite(func, |b, value, args| {
        let op = func.op(value);
        let Some(Access { space: Space::Region(region), .. }) = op.access() else { return Ok(None) };
        Ok((!arrays[region].is_local && from_data.contains(func.args(value)[0])).then(|| {
            let index = hidden(b, args[0]);
            b.ins(op, func.ty(value), &[&[index], &args[1..]].concat())
        }))
    })
}

/// Values that depend on memory, on the arguments or on the work-item. A loop's variables count by how they start.
fn made_from_data(func: &Function, cfg: &Cfg) -> EntitySet<Value> {
    let mut found = EntitySet::new();
    found.extend(func.values.iter().filter(|(_, inst)| matches!(inst.op, Op::Input(_))).map(|(value, _)| value));
    for &block in &cfg.order {
        for &value in &func.blocks[block].insts {
            if func.op(value).access().is_some() || func.args(value).iter().any(|&arg| found.contains(arg)) {
                found.insert(value);
            }
        }
        for edge in func.blocks[block].terminator.edges().iter().filter(|edge| !cfg.is_backward(block, edge.to)) {
            for (&param, &arg) in func.blocks[edge.to].params.iter().zip(&edge.args) {
                if found.contains(arg) {
                    found.insert(param);
                }
            }
        }
    }
    found
}

/// `value`, in a form that the driver's optimiser cannot see through.
fn hidden(b: &mut Builder, value: Value) -> Value {
    let (ty, zero) = (b.ty(value), b.param(Param::Zero, 0, Ty::I32));
    let (zero, bits) = (b.zext(zero, ty.as_int()), b.bitcast(value, ty.as_int()));
    let bits = b.binary(IntOp::Xor, bits, zero);
    b.bitcast(bits, ty)
}

/// All loops of the shader share one budget, and once that is spent each ends after one round. So a last loop that is
/// meant to go round twice tells whether any was cut short.
fn detect_cut_loops(func: Function) -> Result<Function> {
    let cfg = Cfg::new(&func);
    let exit = cfg.order.iter().copied().find(|&block| matches!(func.blocks[block].terminator, Terminator::Return(_)));
    let Some(exit) = exit.filter(|_| cfg.order.iter().any(|&block| cfg.is_header(block))) else { return Ok(func) };
    let mut b = Builder::edit(func);
    let (header, after) = (b.new_block(), b.new_block());
    b.block = exit;
    let zero = b.param(Param::Zero, 0, Ty::I32);
    let (start, mask) = (b.binary_imm(IntOp::Add, zero, 1), b.binary_imm(IntOp::Add, zero, 12));
    b.jump(header, &[start]);

    // 1, 3, 9: a recurrence that no optimiser solves, with an exit test that says nothing of the value checked after it.
    b.block = header;
    b.func.blocks[header].unroll = Unroll::No;
    let before = b.func.add_param(header, Ty::I32);
    let state = b.binary_imm(IntOp::Mul, before, 3);
    let high_bits = b.binary(IntOp::And, state, mask);
    let again = b.compare_imm(IntCompare::Eq, high_bits, 0);
    b.terminate(Terminator::Branch(again, [Edge { to: header, args: vec![state] }, Edge::to(after)]));

    b.block = after;
    let was_cut = b.compare_imm(IntCompare::Ne, state, 9);
    b.when(was_cut, |b| {
        let (status, code) = (b.param(Param::Report, 0, Ty::POINTER), b.word(report::LOOP_CUT_SHORT));
        b.store(Access { buffer: Some(BufferSource::Report), ..Access::new(Space::Global, 4) }, status, 0, code);
    });
    b.finish()
}

/// The lanes that pad a row to the driver's vector width load zeros, yet keep a loop going, and so can spend the whole
/// budget. Under a branch they do not count.
fn mask_padding(func: Function, row: u32) -> Result<Function> {
    const WIDEST_VECTOR: u32 = 8;
    let cfg = Cfg::new(&func);
    if row.is_multiple_of(WIDEST_VECTOR) || !cfg.order.iter().any(|&block| cfg.is_header(block)) {
        return Ok(func);
    }
    // In a row of one the driver takes the local id for 0.
    let id = if row == 1 { BuiltIn::SubgroupLocalInvocationId } else { BuiltIn::LocalInvocationId };
    let is_real = |b: &mut Builder| {
        let (lane, zero) = (b.input(Input::Builtin(id, 0, u32::MAX), Ty::I32), b.param(Param::Zero, 0, Ty::I32));
        let end = b.binary_imm(IntOp::Add, zero, row.into());
        b.compare(IntCompare::ULt, lane, end)
    };
    rewrite_under(&func, is_real, |_, _, _| Ok(None))
}
