//! Reaches the check buffer from a shader, by the index of a word.

use spirv::Scope;

use crate::ir::*;

pub const WORD: usize = size_of::<u32>();

fn pointer(b: &mut Builder, word: Value) -> Value {
    let start = b.address(Object::Checks, 16);
    b.offset(start, word, WORD as i64)
}

/// A field that only the host writes. It lies `byte` bytes into the structure at `word`.
pub fn field(b: &mut Builder, word: Value, byte: usize, ty: Ty) -> Value {
    let (pointer, access) = (pointer(b, word), Access { invariant: true, ..Access::new(Space::Global, 4) });
    let words: Values =
        (0..ty.bytes()).step_by(WORD).map(|at| b.load(access, pointer, byte as u64 + at, Ty::I32)).collect();
    b.join(&words, ty)
}

pub fn header_field(b: &mut Builder, byte: usize, ty: Ty) -> Value {
    let start = b.word(0);
    field(b, start, byte, ty)
}

pub fn store_field(b: &mut Builder, word: Value, byte: usize, value: Value) {
    let pointer = pointer(b, word);
    for at in (0..b.ty(value).bytes()).step_by(WORD) {
        let part = b.part(value, at, Ty::I32);
        b.store(Access::new(Space::Global, 4), pointer, byte as u64 + at, part);
    }
}

/// A relaxed atomic operation on a word. Only a load has no operand.
pub fn atomic(b: &mut Builder, atomic: Atomic, word: Value, operand: Option<Value>) -> Value {
    atomic_in(b, Scope::Device, atomic, word, operand)
}

/// The same, on a word that only the work-items of this scope use.
pub fn atomic_in(b: &mut Builder, scope: Scope, atomic: Atomic, word: Value, operand: Option<Value>) -> Value {
    let mut args = vec![pointer(b, word), b.word(scope as u32), b.word(0)];
    args.extend(operand);
    let ty = if atomic == Atomic::Store { Ty::Void } else { Ty::I32 };
    b.ins(Op::Atomic(atomic, Access::new(Space::Global, 4)), ty, &args)
}

pub fn all(b: &mut Builder, conditions: &[Value]) -> Value {
    let yes = b.bool(true);
    conditions.iter().fold(yes, |all, &condition| b.binary(IntOp::And, all, condition))
}
