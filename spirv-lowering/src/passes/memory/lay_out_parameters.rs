//! Lays out the parameter block, with only the entries that the kernel uses, and reads it: as push constants if it
//! fits, and else from a buffer.
//!
//! ```text
//! x = add (argument 2), (the work dimension)    =>    x = add (push constant 0), (push constant 1)
//! ```

use std::collections::{BTreeMap, BTreeSet};

use super::forward_arguments;
use crate::context::Launch;
use crate::error::Result;
use crate::ir::*;
use crate::{ArgKind, BufferSource, Param, Shader};

pub fn run(func: &Function, launch: &Launch, shader: &mut Shader) -> Result<Function> {
    let cfg = Cfg::new(func);
    let terminators = cfg.order.iter().flat_map(|&block| func.blocks[block].terminator.uses());
    let mut offsets: BTreeMap<Param, u32> = BTreeMap::new();
    let mut addressed = BTreeSet::new();
    for used in func.insts(&cfg).flat_map(|value| func.args(value)).copied().chain(terminators) {
        match func.op(used) {
            Op::Input(Input::Word(param, _)) => drop(offsets.insert(param, 0)),
            Op::Input(Input::ArgAddress(arg)) => drop(addressed.insert(Param::Arg(arg))),
            _ => {}
        }
    }
    offsets.extend(addressed.iter().map(|&param| (param, 0)));
    for (&param, offset) in &mut offsets {
        let size = size_of(param, launch);
        let natural = if size.is_multiple_of(8) { 8 } else { 4 };
        let align = if addressed.contains(&param) { forward_arguments::ALIGN as u32 } else { natural };
        *offset = shader.param_bytes.next_multiple_of(align);
        shader.param_bytes = (*offset + size).next_multiple_of(4);
        shader.params.push((*offset, param));
    }
    shader.params_in_buffer =
        !addressed.is_empty() || shader.param_bytes > launch.target.features.max_push_constant_bytes;

    let block = |b: &mut Builder| {
        let [low, high] = [0, 1].map(|word| b.input(Input::Push(word), Ty::I32));
        b.pack(low, high)
    };
    rewrite(func, |b, value, _| {
        if let Op::Input(Input::ArgAddress(arg)) = func.op(value) {
            let block = block(b);
            return Ok(Some(b.offset_imm(block, offsets[&Param::Arg(arg)].into())));
        }
        let Op::Input(Input::Word(param, byte)) = func.op(value) else { return Ok(None) };
        let offset = offsets[&param] + byte;
        if !shader.params_in_buffer {
            return Ok(Some(b.input(Input::Push(offset / 4), Ty::I32)));
        }
        let block = block(b);
        let access = Access { invariant: true, buffer: Some(BufferSource::Params), ..Access::new(Space::Global, 16) };
        Ok(Some(b.load(access, block, offset.into(), Ty::I32)))
    })
}

fn size_of(param: Param, launch: &Launch) -> u32 {
    match param {
        Param::Arg(arg) => match launch.kernel.args[arg as usize].kind {
            ArgKind::Value { size } => size,
            _ => 8,
        },
        Param::WorkDim | Param::ImageExtent(..) | Param::ImagePitch(_) | Param::ScratchGroup(_) | Param::Zero => 4,
        _ => 8,
    }
}
