//! The storage of the values that shared bodies save: one private array of words, with constant indices.

use cranelift_entity::PrimaryMap;

use crate::ir::*;

#[derive(Clone, Copy)]
pub struct Frames(Access);

impl Frames {
    /// Adds their region, if `func` saves anything.
    pub fn place(func: &Function, regions: &mut PrimaryMap<Region, Array>) -> Option<Self> {
        let end_of = |inst: &Inst| match inst.op {
            Op::Save(channel) => Some(channel.word + Channel::words_for(func.ty(inst.args[0]))),
            Op::Restore(channel) => Some(channel.word + Channel::words_for(inst.ty)),
            _ => None,
        };
        let words = func.values.values().filter_map(end_of).max()?;
        Some(Frames(Access::new(Space::Region(regions.push(Array::internal(Ty::I32, words.into()))), 4)))
    }

    pub fn save(self, b: &mut Builder, channel: Channel, value: Value) -> Value {
        let ty = b.ty(value);
        let bits = if ty == Ty::Bool { b.bool_to_int(value, Ty::I32) } else { b.bits_of(value) };
        for word in 0..Channel::words_for(ty) {
            let operands = [b.word(channel.word + word), b.part(bits, 4 * u64::from(word), Ty::I32)];
            b.ins(Op::Store(self.0), Ty::Void, &operands);
        }
        b.int(Ty::Void, 0)
    }

    pub fn restore(self, b: &mut Builder, channel: Channel, ty: Ty) -> Value {
        let load = |word: u32| {
            let index = b.word(channel.word + word);
            b.ins(Op::Load(self.0), Ty::I32, &[index])
        };
        let words: Values = (0..Channel::words_for(ty)).map(load).collect();
        match ty {
            Ty::Bool => b.compare_imm(IntCompare::Ne, words[0], 0),
            _ if ty.bytes() < 4 => b.part(words[0], 0, ty),
            _ => b.join(&words, ty),
        }
    }
}
