//! The storage of the values that shared bodies save: one private array of words, with constant indices.

use super::private_arrays::{PrivateArray, driver_limit};
use crate::Target;
use crate::ir::*;

/// Past the addresses that pointers have.
const START: u64 = 1 << 32;
/// A driver takes every word to be live all round the dispatch loop. So on a GPU, frames of more than this fraction of
/// its private memory would only crowd other values out of the registers.
const REGISTER_SHARE: u64 = 16;

#[derive(Clone, Copy)]
pub struct Frames {
    access: Access,
    /// The index of their first word in their region.
    first: u32,
}

impl Frames {
    /// The array that they need, if `func` saves anything.
    pub fn array(func: &Function, target: &Target) -> Option<PrivateArray> {
        let end_of = |inst: &Inst| match inst.op {
            Op::Save(channel) => Some(channel.word + Channel::words_for(func.ty(inst.args[0]))),
            Op::Restore(channel) => Some(channel.word + Channel::words_for(inst.ty)),
            _ => None,
        };
        let words = func.values.values().filter_map(end_of).max()?;
        let array = Array { start: START, ..Array::internal(Ty::I32, words.into()) };
        let needs_scratch = !target.features.is_software && array.bytes() > driver_limit(target) / REGISTER_SHARE;
        Some(PrivateArray { array, lifetime: Lifetime::default(), accessed: 0..=u32::MAX, needs_scratch })
    }

    /// From the place that their array was given.
    pub fn at((region, seen): (Region, Array)) -> Self {
        Frames { access: Access::new(Space::Region(region), 4), first: ((START - seen.start) / 4) as u32 }
    }

    pub fn save(self, b: &mut Builder, channel: Channel, value: Value) -> Value {
        let ty = b.ty(value);
        let bits = if ty == Ty::Bool { b.bool_to_int(value, Ty::I32) } else { b.bits_of(value) };
        for word in 0..Channel::words_for(ty) {
            let operands = [b.word(self.first + channel.word + word), b.part(bits, 4 * u64::from(word), Ty::I32)];
            b.ins(Op::Store(self.access), Ty::Void, &operands);
        }
        b.int(Ty::Void, 0)
    }

    pub fn restore(self, b: &mut Builder, channel: Channel, ty: Ty) -> Value {
        let load = |word: u32| {
            let index = b.word(self.first + channel.word + word);
            b.ins(Op::Load(self.access), Ty::I32, &[index])
        };
        let words: Values = (0..Channel::words_for(ty)).map(load).collect();
        match ty {
            Ty::Bool => b.compare_imm(IntCompare::Ne, words[0], 0),
            _ if ty.bytes() < 4 => b.part(words[0], 0, ty),
            _ => b.join(&words, ty),
        }
    }
}
