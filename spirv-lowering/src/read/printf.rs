//! `printf` appends a record to the launch's report buffer, in the layout that [`crate::report`] describes. The host
//! does the formatting.

use super::function::Reader;
use super::module::Instruction;
use crate::error::Result;
use crate::ir::*;
use crate::report::HEADER_BYTES;

const USED_OFFSET: u64 = 4;
const CAPACITY_OFFSET: u64 = 8;

impl Reader<'_, '_> {
    pub fn printf(&mut self, inst: Instruction) -> Result<Value> {
        let mut words = vec![self.scalar(inst, 0)?];
        for &id in inst.rest(1) {
            let arg = self.value(id)?;
            let ty = arg.ty.lane()?;
            words.push(self.b.int(Ty::I64, arg.ty.scalars | ty.bytes() << 8 | u64::from(ty.is_float()) << 16));
            for lane in arg.lanes {
                let bits = if ty == Ty::Bool { self.b.bool_to_int(lane, Ty::I64) } else { self.b.bits_of(lane) };
                words.push(self.b.zext(bits, Ty::I64));
            }
        }
        let b = &mut self.b;
        let size = 8 * (words.len() as u64 + 1);
        let (report, access) = (b.address(Object::Report, 8), Access::new(Space::Global, 8));
        let capacity = b.load(access, report, CAPACITY_OFFSET, Ty::I32);
        let (used, zero, failed) = (b.offset_imm(report, USED_OFFSET as i64), b.word(0), b.word(u32::MAX));
        // Once the buffer is full the counter stays put, so that it cannot wrap round.
        let before = b.relaxed_atomic(Atomic::Add, access.at(USED_OFFSET), used, zero);
        let has_room = b.compare(IntCompare::ULt, before, capacity);
        let (reserved, wanted) = (b.word(size as u32), b.int(Ty::I64, size));
        let reserved = b.select(has_room, reserved, zero);
        let start = b.relaxed_atomic(Atomic::Add, access.at(USED_OFFSET), used, reserved);
        let end = b.binary_imm(IntOp::Add, start, size);
        let fits = b.compare(IntCompare::ULe, end, capacity);
        let record = b.offset(report, start, 1);
        b.when(fits, |b| {
            for (index, &word) in (1..).zip(&words) {
                b.store(access, record, HEADER_BYTES + 8 * index, word);
            }
        });
        let size_end = b.binary_imm(IntOp::Add, start, 8);
        let size_fits = b.compare(IntCompare::ULe, size_end, capacity);
        b.when(size_fits, |b| {
            let end_of_list = b.int(Ty::I64, 0);
            let size = b.select(fits, wanted, end_of_list);
            b.store(access, record, HEADER_BYTES, size);
        });
        Ok(b.select(fits, zero, failed))
    }
}
