//! Sends global accesses through the [`address_table`], in a context whose devices know shared memory by different
//! addresses. Pointers keep their values, so they can be compared, and stored for another device.
//!
//! ```text
//! x = load p    =>    slot = if p is in the table's range { its slot } else { 0 }
//!                     x = load p + table[slot]
//! ```

use crate::context::Launch;
use crate::error::Result;
use crate::ir::*;
use crate::{LookedUp, MemoryUse, Param, Shader, address_table};

pub fn run(func: Function, launch: &Launch, shader: &Shader) -> Result<Function> {
    let is_needed = match launch.variant.looked_up {
        LookedUp::None => false,
        LookedUp::Untraced => shader.other_use != MemoryUse::default(),
        LookedUp::All => true,
    };
    if !is_needed {
        return Ok(func);
    }
    rewrite(&func, |b, value, args| {
        let op = func.op(value);
        Ok(op.access().filter(|access| access.space == Space::Global).map(|_| {
            let address = device_address(b, args[0]);
            b.ins(op, func.ty(value), &[&[address], &args[1..]].concat())
        }))
    })
}

fn device_address(b: &mut Builder, pointer: Value) -> Value {
    let distance = b.binary_imm(IntOp::Sub, pointer, address_table::POINTERS.start);
    let slot = b.binary_imm(IntOp::LShr, distance, address_table::SLOT_BYTES.ilog2().into());
    let is_listed = b.compare_imm(IntCompare::ULt, slot, address_table::SLOTS);
    let (unused, table) = (b.int(Ty::I64, 0), b.param(Param::AddressTable, 0, Ty::POINTER));
    let slot = b.select(is_listed, slot, unused);
    let entry = b.offset(table, slot, 8);
    let difference = b.load(Access { invariant: true, ..Access::new(Space::Global, 8) }, entry, 0, Ty::I64);
    b.binary(IntOp::Add, pointer, difference)
}
