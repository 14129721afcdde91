//! The cells of shadow memory. Each granule has two, for its last write and its last read. A cell says who made the
//! access and when:
//!
//! | Bits | Hold |
//! |---|---|
//! | 0 to 10 | the work-item in its group, from 1. 0 is nobody, and the largest number is several |
//! | 11 to 16 | a hash of the written value, since racing writes of one value do no harm. The top three are for atomics |
//! | 17 to 31 | the *epoch*, which counts the barriers so far. In global memory that has 6 bits, and the work-group 9 |
//!
//! Two accesses are unordered if their groups differ, or if only their work-items do. An epoch stays at its largest
//! value, where work-items are no longer compared. So the narrow fields can hide a race, but never invent one.

use spirv::Scope;

use super::buffer::{self, all};
use crate::ir::*;

const ITEM: u64 = (1 << HASH_SHIFT) - 1;
const SEVERAL: u64 = ITEM;
const HASH_SHIFT: u64 = 11;
const HASH: u64 = (1 << EPOCH_SHIFT) - (1 << HASH_SHIFT);
const EPOCH_SHIFT: u64 = 17;
const GROUP_SHIFT: u64 = 23;
/// The cell of memory that has been written in a way that cannot race.
const WRITTEN: u64 = 1 << HASH_SHIFT;
/// In place of a hash: the write was atomic; it was so, after a plain one by its group; several groups made atomic ones.
const ATOMIC: u64 = 61 << HASH_SHIFT;
const ATOMIC_AFTER_PLAIN: u64 = 62 << HASH_SHIFT;
const ATOMIC_IN_GROUPS: u64 = 63 << HASH_SHIFT;

/// The cell of the last write, and whether an access races with a write and with a read.
pub type Verdict = (Value, [Value; 2]);

/// A work-item's claim on a cell, in one address space.
#[derive(Clone, Copy)]
pub struct Stamp {
    cell: Value,
    group_mask: u64,
    is_epoch_exact: Value,
}

fn field_is(b: &mut Builder, cell: Value, mask: u64, compare: IntCompare, other: u64) -> Value {
    let field = b.binary_imm(IntOp::And, cell, mask);
    b.compare_imm(compare, field, other)
}

fn is_plain(b: &mut Builder, cell: Value) -> Value {
    field_is(b, cell, HASH, IntCompare::ULt, ATOMIC)
}

impl Stamp {
    /// Local memory has no `group`.
    pub fn new(b: &mut Builder, item: Value, epoch: Value, group: Option<Value>) -> Self {
        let epoch_bits = if group.is_some() { GROUP_SHIFT } else { 32 } - EPOCH_SHIFT;
        let last = b.word((1 << epoch_bits) - 1);
        let is_epoch_exact = b.compare(IntCompare::ULt, epoch, last);
        let epoch = b.select(is_epoch_exact, epoch, last);
        let item = b.binary_imm(IntOp::URem, item, SEVERAL - 1);
        let (item, epoch) = (b.binary_imm(IntOp::Add, item, 1), b.binary_imm(IntOp::Shl, epoch, EPOCH_SHIFT));
        let cell = b.binary(IntOp::Or, item, epoch);
        let Some(group) = group else { return Stamp { cell, group_mask: 0, is_epoch_exact } };
        let group = b.binary_imm(IntOp::Shl, group, GROUP_SHIFT);
        Stamp { cell: b.binary(IntOp::Or, cell, group), group_mask: !0 << GROUP_SHIFT, is_epoch_exact }
    }

    fn access(self, b: &mut Builder, atomic: Atomic, cell: Value, operand: Option<Value>) -> Value {
        buffer::atomic_in(b, if self.group_mask == 0 { Scope::Workgroup } else { Scope::Device }, atomic, cell, operand)
    }

    /// An access that is not judged. It only leaves a sign that the memory has been written.
    pub fn touch(self, b: &mut Builder, [writer, _]: [Value; 2], writes: bool) -> Verdict {
        let old = self.access(b, Atomic::Load, writer, None);
        if writes {
            let (is_first, mark) = (b.compare_imm(IntCompare::Eq, old, 0), b.int(Ty::I32, WRITTEN));
            b.when(is_first, |b| _ = self.access(b, Atomic::UMax, writer, Some(mark)));
        }
        (old, [b.bool(false); 2])
    }

    fn is_from_other_group(self, b: &mut Builder, old: Value) -> Value {
        let difference = b.binary(IntOp::Xor, old, self.cell);
        field_is(b, difference, self.group_mask, IntCompare::Ne, 0)
    }

    /// Whether nothing orders this access with the one that left `old`.
    fn races_with(self, b: &mut Builder, old: Value) -> Value {
        let difference = b.binary(IntOp::Xor, old, self.cell);
        let other_item = field_is(b, difference, ITEM, IntCompare::Ne, 0);
        let same_time = field_is(b, difference, !0 << EPOCH_SHIFT, IntCompare::Eq, 0);
        let in_group = all(b, &[other_item, same_time, self.is_epoch_exact]);
        let other_group = self.is_from_other_group(b, old);
        let (has_item, either) =
            (field_is(b, old, ITEM, IntCompare::Ne, 0), b.binary(IntOp::Or, in_group, other_group));
        b.binary(IntOp::And, has_item, either)
    }

    /// The same for a plain access and a write of any kind.
    fn races_with_write(self, b: &mut Builder, old: Value) -> Value {
        let (with_last, with_earlier) =
            (self.races_with(b, old), field_is(b, old, HASH, IntCompare::Eq, ATOMIC_IN_GROUPS));
        b.binary(IntOp::Or, with_last, with_earlier)
    }

    pub fn write(self, b: &mut Builder, [writer, reader]: [Value; 2], stored: Value) -> Verdict {
        let word = b.zext(stored, Ty::I32);
        let scattered = b.binary_imm(IntOp::Mul, word, 0x9E37_79B1);
        let hashes = b.int(Ty::I32, ATOMIC >> HASH_SHIFT);
        let hash = b.math(Math::UMulHi, &[scattered, hashes]);
        let hash = b.binary_imm(IntOp::Shl, hash, HASH_SHIFT);
        let cell = b.binary(IntOp::Or, self.cell, hash);
        let old = self.access(b, Atomic::Exchange, writer, Some(cell));
        let last_read = self.access(b, Atomic::Load, reader, None);
        let old_hash = b.binary_imm(IntOp::And, old, HASH);
        let (is_unordered, is_same) = (self.races_with_write(b, old), b.compare(IntCompare::Eq, old_hash, hash));
        let is_repeat = b.binary(IntOp::And, is_unordered, is_same);
        b.when(is_repeat, |b| {
            let several = b.binary_imm(IntOp::Or, cell, SEVERAL);
            self.access(b, Atomic::Store, writer, Some(several));
        });
        let (is_new, after_read) = (b.not(is_repeat), self.races_with(b, last_read));
        (old, [is_unordered, after_read].map(|races| b.binary(IntOp::And, races, is_new)))
    }

    pub fn read(self, b: &mut Builder, [writer, reader]: [Value; 2]) -> Verdict {
        let old = self.access(b, Atomic::Load, writer, None);
        self.note_reader(b, reader);
        // Where several have written one value, the reader is most likely one of them.
        let repeated = [field_is(b, old, ITEM, IntCompare::Eq, SEVERAL), is_plain(b, old)];
        let is_repeated = all(b, &repeated);
        let conditions = [self.races_with_write(b, old), b.not(is_repeated)];
        (old, [all(b, &conditions), b.bool(false)])
    }

    fn note_reader(self, b: &mut Builder, reader: Value) {
        let (last, several) = (self.access(b, Atomic::Load, reader, None), b.binary_imm(IntOp::Or, self.cell, SEVERAL));
        let changes = [self.cell, several].map(|cell| b.compare(IntCompare::Ne, last, cell));
        let changes = all(b, &changes);
        b.when(changes, |b| {
            let replaced = self.access(b, Atomic::Exchange, reader, Some(self.cell));
            let is_shared = self.races_with(b, replaced);
            b.when(is_shared, |b| _ = self.access(b, Atomic::Store, reader, Some(several)));
        });
    }

    /// A comparing exchange counts as a read, since the plain read that usually comes first does no harm.
    pub fn atomic(self, b: &mut Builder, cells @ [writer, reader]: [Value; 2], atomic: Atomic) -> Verdict {
        let old = if matches!(atomic, Atomic::Load | Atomic::CompareExchange) {
            self.note_reader(b, reader);
            self.touch(b, cells, atomic != Atomic::Load).0
        } else {
            self.note_atomic_writer(b, writer)
        };
        let with_last = [self.races_with(b, old), is_plain(b, old), field_is(b, old, ITEM, IntCompare::Ne, SEVERAL)];
        let with_earlier =
            [self.is_from_other_group(b, old), field_is(b, old, HASH, IntCompare::Eq, ATOMIC_AFTER_PLAIN)];
        let (with_last, with_earlier) = (all(b, &with_last), all(b, &with_earlier));
        (old, [b.binary(IntOp::Or, with_last, with_earlier), b.bool(false)])
    }

    /// Returns the cell as it was. A counter's soon stops changing, and is then only read.
    fn note_atomic_writer(self, b: &mut Builder, writer: Value) -> Value {
        let old = self.access(b, Atomic::Load, writer, None);
        let cell = self.after_atomic_write(b, old);
        let changes = b.compare(IntCompare::Ne, old, cell);
        b.choose(changes, b.ty(old), |b, changes| {
            if !changes {
                return old;
            }
            let replaced = self.access(b, Atomic::Exchange, writer, Some(cell));
            let (merged, was_overtaken) =
                (self.after_atomic_write(b, replaced), b.compare(IntCompare::Ne, replaced, old));
            b.when(was_overtaken, |b| _ = self.access(b, Atomic::Store, writer, Some(merged)));
            // A plain write that came in between has seen nothing of this access, so this one must see that.
            // Another atomic one must not hide a plain one that races.
            let hidden = [is_plain(b, old), self.races_with(b, old)];
            let is_hidden = all(b, &hidden);
            b.select(is_hidden, old, replaced)
        })
    }

    fn after_atomic_write(self, b: &mut Builder, old: Value) -> Value {
        let (was_plain, other_group) = (is_plain(b, old), self.is_from_other_group(b, old));
        let [first, after_plain, in_groups, several, alone] =
            [ATOMIC, ATOMIC_AFTER_PLAIN, ATOMIC_IN_GROUPS | SEVERAL, SEVERAL, 0].map(|bits| b.int(Ty::I32, bits));
        let (is_fresh, is_shared) = (field_is(b, old, ITEM, IntCompare::Eq, 0), self.races_with(b, old));
        let (kind, items) = (b.binary_imm(IntOp::And, old, HASH), b.select(is_shared, several, alone));
        let (begun, continued) = (b.select(is_fresh, first, after_plain), b.binary(IntOp::Or, kind, items));
        let fields = b.select(was_plain, begun, continued);
        let own = b.binary(IntOp::Or, self.cell, fields);
        let (was_atomic, was_in_groups) = (b.not(was_plain), b.compare(IntCompare::Eq, old, in_groups));
        let spreads = b.binary(IntOp::And, was_atomic, other_group);
        let is_in_groups = b.binary(IntOp::Or, spreads, was_in_groups);
        b.select(is_in_groups, in_groups, own)
    }
}
