//! Computes the offset of a global access from its buffer's start in 32 bits, and joins it to the address once.
//!
//! ```text
//! p = offset.4 buffer, i            bytes: i32 = i * 4 + j * 4 + 8
//! q = offset.4 p, j           =>    x = load (pack (buffer.low + bytes), buffer.high)
//! x = load (q + 8)
//! ```
//!
//! Most GPUs take three or four instructions for each 64-bit step. [`AddressForm`] says how each likes the last one.
//!
//! It is right because a valid access lies within its buffer. If all of that has one high word, the true offset is the
//! one that 32-bit arithmetic gives, however the terms wrap on the way. Other uses of the pointers keep all 64 bits.

use cranelift_entity::SecondaryMap;

use crate::context::Launch;
use crate::error::Result;
use crate::ir::*;
use crate::{AddressForm, ArgFacts, Param};

/// The most by which an access scales its index.
const LARGEST_UNIT: i64 = 16;

/// A pointer of the copy, as `start + count * unit`.
#[derive(Clone, Copy)]
struct Split {
    start: Value,
    count: Value,
    /// In bytes, a power of two.
    unit: i64,
}

pub fn run(func: &Function, launch: &Launch) -> Result<Function> {
    let form = launch.target.features.address_form;
    let mut splits: SecondaryMap<Value, Option<Split>> = SecondaryMap::new();
    rewrite(func, |b, value, args| {
        let op = func.op(value);
        let Some(&pointer) = func.args(value).first() else { return Ok(None) };
        if let Op::Offset(stride) = op {
            let unit = if form == AddressForm::ScaledIndex { LARGEST_UNIT } else { 1 };
            let at_start =
                is_start_of_buffer(func, pointer, launch).then(|| Split { start: args[0], count: b.word(0), unit });
            splits[value] = splits[pointer].or(at_start).map(|split| split.advanced(b, args[1], stride));
            return Ok(None);
        }
        let is_global = op.access().is_some_and(|access| access.space == Space::Global);
        // An address that all work-items share is computed once anyway.
        let split = splits[pointer].filter(|split| is_global && b.constant(split.count).is_none());
        Ok(split.map(|split| {
            let address = split.address(b, form);
            b.ins(op, func.ty(value), &[&[address], &args[1..]].concat())
        }))
    })
}

/// Whether `pointer` is a buffer argument, all of whose bytes have the same high word.
fn is_start_of_buffer(func: &Function, pointer: Value, launch: &Launch) -> bool {
    let (Op::Pack, &[low, high]) = (func.op(pointer), func.args(pointer)) else { return false };
    let Op::Input(Input::Word(param @ Param::Arg(arg), 0)) = func.op(low) else { return false };
    func.op(high) == Op::Input(Input::Word(param, 4))
        && matches!(launch.variant.args[arg as usize], ArgFacts::Buffer { one_high_word: true, .. })
}

impl Split {
    fn advanced(self, b: &mut Builder, index: Value, stride: i64) -> Self {
        let (index, stride) = match b.constant(index) {
            Some(constant) => (b.word(1), b.ty(index).signed(constant).wrapping_mul(stride)),
            None => (b.sext(index, Ty::I32), stride),
        };
        let unit = 1 << (stride | self.unit).trailing_zeros();
        let so_far = b.binary_imm(IntOp::Mul, self.count, (self.unit / unit) as u64);
        let step = b.binary_imm(IntOp::Mul, index, (stride / unit) as u64);
        Split { start: self.start, count: b.binary(IntOp::Add, so_far, step), unit }
    }

    fn address(self, b: &mut Builder, form: AddressForm) -> Value {
        if self.unit > 1 {
            // The count is below 2^31, so it is the same as a signed index.
            return b.offset(self.start, self.count, self.unit);
        }
        if form == AddressForm::LowWord {
            let [low, high] = [0, 4].map(|byte| b.part(self.start, byte, Ty::I32));
            let low = b.binary(IntOp::Add, low, self.count);
            return b.pack(low, high);
        }
        let bytes = b.zext(self.count, Ty::POINTER);
        b.binary(IntOp::Add, self.start, bytes)
    }
}
