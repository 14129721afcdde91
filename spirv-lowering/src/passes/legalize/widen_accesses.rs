//! Legalises loads and stores of bytes and shorts in global memory, on devices that cannot make them. Each goes to the
//! word around it.
//!
//! ```text
//! x: i8 = load p           x = trunc (load word) >> shift
//! store p, y         =>    atomic_and word, ~(0xff << shift);  atomic_or word, y << shift
//! ```
//!
//! A store is atomic because the word's other bytes may belong to other work-items.

use crate::Target;
use crate::error::Result;
use crate::ir::*;
use crate::passes::memory::cell::Cell;

pub fn run(func: Function, target: &Target) -> Result<Function> {
    let (bytes, shorts) = (target.features.storage8, target.features.storage16);
    if bytes && shorts {
        return Ok(func);
    }
    let is_missing = |ty: Ty| ty.bytes() == 1 && !bytes || ty.bytes() == 2 && !shorts;
    rewrite(&func, |b, value, args| {
        Ok(match func.op(value) {
            Op::Load(access) if access.space == Space::Global && is_missing(func.ty(value)) => {
                Some(Cell::around(b, access, args[0]).load(b, func.ty(value)))
            }
            Op::Store(access) if access.space == Space::Global && is_missing(b.ty(args[1])) => {
                Some(Cell::around(b, access, args[0]).store(b, args[1]))
            }
            _ => None,
        })
    })
}
