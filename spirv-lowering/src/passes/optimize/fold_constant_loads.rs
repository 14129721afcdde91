//! Folds loads from known places in the program's constant data.
//!
//! ```text
//! constant int table[] = {5, 7};
//! x = load table[1]                 =>    x = 7
//! ```

use crate::context::Launch;
use crate::error::Result;
use crate::ir::*;

pub fn run(func: &Function, launch: &Launch) -> Result<Function> {
    rewrite(func, |b, value, args| {
        let (Op::Load(Access { volatile: false, .. }), ty) = (func.op(value), func.ty(value)) else { return Ok(None) };
        Ok(constant_data(b, launch, args[0], ty).map(|bits| b.int(ty, bits)))
    })
}

fn constant_data(func: &Function, launch: &Launch, pointer: Value, ty: Ty) -> Option<u64> {
    let (base, offset) = func.base_and_offset(pointer);
    let Op::Address(Object::Data(variable), _) = func.op(base) else { return None };
    let variable = launch.variables[variable];
    let offset = u64::try_from(offset)
        .ok()
        .filter(|offset| variable.is_constant && offset + ty.bytes() <= variable.layout.size)?;
    let (start, size) = ((variable.offset + offset) as usize, ty.bytes() as usize);
    let relocations = &launch.data.relocations;
    if relocations.get(relocations.partition_point(|&at| at + 8 <= start)).is_some_and(|&at| at < start + size) {
        return None;
    }
    let mut bytes = [0; 8];
    bytes[..size].copy_from_slice(&launch.data.bytes[start..start + size]);
    Some(u64::from_le_bytes(bytes))
}
