//! For a driver that merges four shorts into a long with an instruction that it then cannot compile, and never finishes.
//!
//! ```text
//! x: i64 = pack (pack a, b), (pack c, d)    =>    x = pack (pack a, b), (xor (pack c, d), a run-time zero)
//! ```

use super::opaque::opaque;
use crate::error::Result;
use crate::ir::*;

pub fn run(func: &Function) -> Result<Function> {
    rewrite(func, |b, value, args| {
        let joins_shorts = |half: &Value| b.op(*half) == Op::Pack;
        if (func.op(value), func.ty(value)) != (Op::Pack, Ty::I64) || !args.iter().all(joins_shorts) {
            return Ok(None);
        }
        let high = opaque(b, args[1]);
        Ok(Some(b.pack(args[0], high)))
    })
}
