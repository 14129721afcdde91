//! For a driver that ends loops silently once a shader has used up a budget of iterations: reports when that happened.
//!
//! ```text
//! kernel    =>    kernel
//!                 go twice round a test loop; if it ended early, store LOOP_CUT_SHORT in the report
//! ```
//!
//! All loops of the shader share one budget, and once that is spent each ends after one round. So a last loop that is
//! meant to go round twice tells whether any was cut short.

use crate::error::Result;
use crate::ir::*;
use crate::{BufferSource, Param, report};

pub fn run(func: Function) -> Result<Function> {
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
