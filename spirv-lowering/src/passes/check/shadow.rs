//! Keeps the shadow memory, which shows races and reads of what nothing has written.

use std::mem::offset_of;

use cranelift_entity::EntitySet;
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{MemorySemantics, Scope};

use super::buffer::{self, all};
use super::cells::Stamp;
use super::objects::{Bounds, local_size};
use super::places::Places;
use super::traps::Traps;
use crate::ArgFacts;
use crate::checks::{Fault, Header};
use crate::context::Launch;
use crate::ir::*;

/// How the kernel uses global memory, or local memory.
#[derive(Clone, Copy)]
struct Usage {
    /// The bytes of its narrowest access, up to 4.
    granule: u64,
    /// Its work-items may order their accesses with atomic operations, which the cells cannot follow.
    synchronizes: bool,
}

pub struct Shadow {
    pub(super) finds_races: bool,
    finds_unwritten: bool,
    /// The driver does not limit the rounds of a shader's loops.
    has_loops_to_spare: bool,
    /// These and `epochs` are for global memory, and then for local memory.
    usage: [Usage; 2],
    /// Private variables.
    pub(super) epochs: [Value; 2],
    local_cells: FxHashMap<Object, u32>,
    /// Loads from a buffer that nothing writes.
    cannot_race: EntitySet<Value>,
    used_at_once: EntitySet<Value>,
    /// For loads and their copies, whether the memory had been written.
    was_written: FxHashMap<Value, Value>,
    item: Value,
    group_id: Value,
    /// The first word of this work-group's shadow, if it has one. Word 0 of that is not used.
    pub(super) group: Value,
    pub(super) has_group: Value,
    pub(super) group_size: u64,
    /// The size of that shadow. Barriers add to it.
    pub group_words: u32,
}

impl Shadow {
    /// Call this where the kernel starts. `entry` has the instructions that were taken from there.
    pub fn new(
        b: &mut Builder,
        cfg: &Cfg,
        entry: &[Value],
        places: &Places,
        used_at_once: EntitySet<Value>,
        launch: &Launch,
    ) -> Self {
        let insts: Vec<Value> = entry.iter().copied().chain(b.insts(cfg)).collect();
        let usage = [Space::Global, Space::Local].map(|space| usage(b, &insts, space));
        let (mut local_cells, mut group_words) = (FxHashMap::default(), 1);
        let checks = launch.target.checks;
        for &(object, _) in places.objects.iter().filter(|_| checks.races || checks.unwritten) {
            let is_internal =
                matches!(object, Object::Local(variable) if launch.debug_info.group_scratch == Some(variable));
            if let Some(size) = local_size(object, launch).filter(|_| !is_internal) {
                local_cells.insert(object, group_words);
                // A larger object than this fails when memory is laid out.
                group_words += 2 * size.min(1 << 20).div_ceil(usage[1].granule) as u32;
            }
        }
        let cannot_race = unchanging_loads(b, &insts, places, launch);

        // The members of a sub-group that has barriers of its own count as one.
        let is_subgroup_barrier =
            |&value: &Value| b.op(value) == Op::Barrier && b.constant(b.args(value)[0]) == Some(Scope::Subgroup as u64);
        let query = if insts.iter().any(is_subgroup_barrier) { Query::SubgroupId } else { Query::LocalLinearId };
        let item = b.input(Input::Query(query, 0), Ty::I32);

        let id = (0..3).rev().fold(b.int(Ty::I64, 0), |id, axis| {
            let [own, count] =
                [Query::GroupId, Query::GroupCount].map(|query| b.input(Input::Query(query, axis), Ty::I64));
            let before = b.binary(IntOp::Mul, id, count);
            b.binary(IntOp::Add, before, own)
        });
        let (group, has_group) = group_shadow(b, id);
        let epochs = [(); 2].map(|()| {
            let (slot, zero) = (b.slot(Layout { size: 4, align: 4 }), b.word(0));
            b.store(Access::new(Space::Private, 4), slot, 0, zero);
            slot
        });
        Shadow {
            finds_races: checks.races,
            finds_unwritten: checks.unwritten,
            has_loops_to_spare: !launch.target.workarounds.cuts_long_loops,
            usage,
            epochs,
            local_cells,
            cannot_race,
            used_at_once,
            was_written: FxHashMap::default(),
            item,
            group_id: b.zext(id, Ty::I32),
            group,
            has_group,
            group_size: launch.variant.local_size.iter().map(|&side| u64::from(side)).product(),
            group_words,
        }
    }

    pub(super) fn is_kept(&self) -> bool {
        self.finds_races || self.finds_unwritten
    }

    pub fn cells_of(&self, object: Object) -> u32 {
        self.local_cells.get(&object).copied().unwrap_or(0)
    }

    pub fn global_granule(&self) -> Option<u32> {
        (self.finds_races && !self.usage[0].synchronizes).then_some(self.usage[0].granule as u32)
    }

    pub fn note_loaded(&mut self, load: Value, was_written: Value) {
        self.was_written.insert(load, was_written);
    }

    /// Shadows an access that is `distance` bytes past `bounds`. Says whether its memory had been written before.
    pub fn access(
        &mut self,
        b: &mut Builder,
        traps: &mut Traps,
        value: Value,
        bounds: &Bounds,
        distance: u64,
    ) -> Value {
        let (op, yes) = (b.op(value), b.bool(true));
        let space = op.access().expect("only accesses are shadowed").space;
        if !self.is_kept() || space == Space::Private {
            return yes;
        }
        let bounds = Bounds { offset: b.binary_imm(IntOp::Add, bounds.offset, distance), ..*bounds };
        // A copy of what nothing has written leaves its destination as it was.
        let is_defined = match (op, b.args(value)) {
            (Op::Store(_), &[_, stored]) => self.was_written.get(&stored).copied().unwrap_or(yes),
            _ => yes,
        };
        let is_local = if space == Space::Generic { bounds.is_local } else { b.bool(space == Space::Local) };
        let is_global = b.not(is_local);
        let [has_bitmap, has_cells] = [bounds.bitmap, bounds.cells].map(|word| b.compare_imm(IntCompare::Ne, word, 0));

        let is_wanted = b.bool(self.global_granule().is_some() && !self.cannot_race.contains(value));
        let condition = all(b, &[is_wanted, is_global, has_cells]);
        only_if(b, condition, |b| self.update_cells(b, traps, value, &bounds, false));

        let is_wanted = b.bool(self.finds_unwritten);
        let condition = all(b, &[is_wanted, is_global, has_bitmap, is_defined]);
        let in_buffer = only_if(b, condition, |b| update_bitmap(b, value, &bounds));

        let condition = all(b, &[is_local, has_cells, self.has_group, is_defined]);
        let in_local = only_if(b, condition, |b| self.update_cells(b, traps, value, &bounds, true));

        let was_written = b.binary(IntOp::And, in_buffer, in_local);
        let is_read = match op {
            Op::Atomic(atomic, _) if !matches!(atomic, Atomic::Load | Atomic::Store | Atomic::Exchange) => true,
            _ => self.used_at_once.contains(value),
        };
        if self.finds_unwritten && is_read && b.constant(was_written).is_none() {
            let is_unwritten = b.not(was_written);
            b.when(is_unwritten, |b| traps.spring(b, Fault::Unwritten, Some((bounds.entry, bounds.offset))));
            // It has been reported, so its copies need not be.
            return yes;
        }
        was_written
    }

    fn stamp(&self, b: &mut Builder, is_local: bool) -> Stamp {
        let epoch = b.load(Access::new(Space::Private, 4), self.epochs[usize::from(is_local)], 0, Ty::I32);
        Stamp::new(b, self.item, epoch, (!is_local).then_some(self.group_id))
    }

    /// Says whether any of the access's granules had a write.
    fn update_cells(&self, b: &mut Builder, traps: &mut Traps, value: Value, bounds: &Bounds, is_local: bool) -> Value {
        let (op, Usage { granule, synchronizes }) = (b.op(value), self.usage[usize::from(is_local)]);
        let is_judged = self.finds_races
            && !synchronizes
            && !op.access().is_some_and(|access| access.volatile && !matches!(op, Op::Atomic(..)));
        let stamp = self.stamp(b, is_local);
        let granules = b.binary_imm(IntOp::LShr, bounds.offset, granule.ilog2().into());
        let granules = b.zext(granules, Ty::I32);
        let words = b.binary_imm(IntOp::Mul, granules, 2);
        let mut first = b.binary(IntOp::Add, bounds.cells, words);
        if is_local {
            first = b.binary(IntOp::Add, first, self.group);
        }
        let update = |b: &mut Builder, index: Value| {
            let distance = b.binary_imm(IntOp::Mul, index, 2);
            let writer = b.binary(IntOp::Add, first, distance);
            let cells = [writer, b.binary_imm(IntOp::Add, writer, 1)];
            let (old, [with_write, with_read]) = match op {
                _ if !is_judged => stamp.touch(b, cells, op.writes_memory()),
                Op::Store(_) => {
                    let stored = granule_of(b, b.args(value)[1], index, granule);
                    stamp.write(b, cells, stored)
                }
                Op::Atomic(atomic, _) => stamp.atomic(b, cells, atomic),
                _ => stamp.read(b, cells),
            };
            [old, with_write, with_read]
        };
        let count = b.accessed_type(value).bytes() / granule;
        let [writes, with_write, with_read] = any_of(b, count, count > 2 && self.has_loops_to_spare, update);
        let can_race = [is_judged, is_judged && matches!(op, Op::Store(_))];
        for ((races, other_writes), _) in
            [(with_write, true), (with_read, false)].into_iter().zip(can_race).filter(|pair| pair.1)
        {
            let fault = Fault::Race { writes: op.writes_memory(), other_writes };
            b.when(races, |b| traps.spring(b, fault, Some((bounds.entry, bounds.offset))));
        }
        b.compare_imm(IntCompare::Ne, writes, 0)
    }
}

/// The `or` of what `body` gives for each index below `count`. A loop keeps the shader small.
fn any_of(b: &mut Builder, count: u64, is_loop: bool, body: impl Fn(&mut Builder, Value) -> [Value; 3]) -> [Value; 3] {
    const TYPES: [Ty; 3] = [Ty::I32, Ty::Bool, Ty::Bool];
    let step = |b: &mut Builder, so_far: [Value; 3], index: Value| {
        let results = body(b, index);
        std::array::from_fn(|part| b.binary(IntOp::Or, so_far[part], results[part]))
    };
    let (zero, none) = (b.word(0), TYPES.map(|ty| b.int(ty, 0)));
    if !is_loop {
        return (0..count).fold(none, |so_far, index| {
            let index = b.int(Ty::I32, index);
            step(b, so_far, index)
        });
    }
    let (header, inside, after) = (b.new_block(), b.new_block(), b.new_block());
    b.jump(header, &[&[zero], &none[..]].concat());
    (b.block, b.func.blocks[header].unroll) = (header, Unroll::No);
    let (index, so_far) = (b.func.add_param(header, Ty::I32), TYPES.map(|ty| b.func.add_param(header, ty)));
    let more = b.compare_imm(IntCompare::ULt, index, count);
    b.branch(more, inside, after);
    b.block = inside;
    let (results, next) = (step(b, so_far, index), b.binary_imm(IntOp::Add, index, 1));
    b.jump(header, &[&[next], &results[..]].concat());
    b.block = after;
    so_far
}

fn granule_of(b: &mut Builder, value: Value, index: Value, granule: u64) -> Value {
    let (bits, shift) = (b.bits_of(value), b.binary_imm(IntOp::Mul, index, 8 * granule));
    let shift = b.zext(shift, b.ty(bits));
    let moved = b.binary(IntOp::LShr, bits, shift);
    b.zext(moved, Ty::int(granule))
}

/// The result of `body` where `condition` holds, and true elsewhere.
fn only_if(b: &mut Builder, condition: Value, mut body: impl FnMut(&mut Builder) -> Value) -> Value {
    if b.constant(condition) == Some(0) {
        return b.bool(true);
    }
    b.choose(condition, Ty::Bool, |b, holds| if holds { body(b) } else { b.bool(true) })
}

/// Says whether any of the access's bytes had been written.
fn update_bitmap(b: &mut Builder, value: Value, bounds: &Bounds) -> Value {
    let (op, bytes) = (b.op(value), b.accessed_type(value).bytes());
    // An aligned piece has all its bits in one word.
    let piece = op.access().map_or(1, |access| bytes.min(access.align.into()));
    let mut found = b.word(0);
    for start in (0..bytes).step_by(piece as usize) {
        let byte = b.binary_imm(IntOp::Add, bounds.offset, start);
        let [index, bit] =
            [b.binary_imm(IntOp::LShr, byte, 5), b.binary_imm(IntOp::And, byte, 31)].map(|part| b.zext(part, Ty::I32));
        let (word, ones) = (b.binary(IntOp::Add, bounds.bitmap, index), b.word((1 << piece) - 1));
        let (mask, bits) = (b.binary(IntOp::Shl, ones, bit), buffer::atomic(b, Atomic::Load, word, None));
        let set = b.binary(IntOp::And, bits, mask);
        if op.writes_memory() {
            let is_new = b.compare(IntCompare::Ne, set, mask);
            b.when(is_new, |b| _ = buffer::atomic(b, Atomic::Or, word, Some(mask)));
        }
        found = b.binary(IntOp::Or, found, set);
    }
    b.compare_imm(IntCompare::Ne, found, 0)
}

/// Where the shadow of the work-group `id` starts, and whether there is one.
fn group_shadow(b: &mut Builder, id: Value) -> (Value, Value) {
    let [leading, skipped] = [offset_of!(Header, leading_groups), offset_of!(Header, skipped_groups)]
        .map(|byte| buffer::header_field(b, byte, Ty::I64));
    let [start, words] = [offset_of!(Header, groups), offset_of!(Header, group_words)]
        .map(|byte| buffer::header_field(b, byte, Ty::I32));
    let (past_leading, moved_up) = (b.binary(IntOp::Sub, id, leading), b.binary(IntOp::Sub, id, skipped));
    let is_leading = b.compare(IntCompare::ULt, id, leading);
    let slot = b.select(is_leading, id, moved_up);
    let slot = b.zext(slot, Ty::I32);
    let distance = b.binary(IntOp::Mul, slot, words);
    (b.binary(IntOp::Add, start, distance), b.compare(IntCompare::ULe, skipped, past_leading))
}

fn usage(func: &Function, insts: &[Value], space: Space) -> Usage {
    let orders = MemorySemantics::ACQUIRE
        | MemorySemantics::RELEASE
        | MemorySemantics::ACQUIRE_RELEASE
        | MemorySemantics::SEQUENTIALLY_CONSISTENT;
    let has_fence = insts.iter().any(|&value| func.op(value) == Op::Fence);
    let mut usage = Usage { granule: 4, synchronizes: false };
    for &value in insts {
        let Some(access) = func.op(value).access() else { continue };
        if access.space == space || access.space == Space::Generic {
            usage.granule = usage.granule.min(func.accessed_type(value).bytes()).min(access.align.into());
        }
        // An atomic operation in local memory can order what its own work-group does in either.
        if matches!(func.op(value), Op::Atomic(..)) && (space == Space::Global || access.space != Space::Global) {
            let semantics = func.constant(func.args(value)[2]);
            usage.synchronizes |= has_fence || semantics.is_none_or(|bits| bits as u32 & orders.bits() != 0);
        }
    }
    usage
}

fn unchanging_loads(func: &Function, insts: &[Value], places: &Places, launch: &Launch) -> EntitySet<Value> {
    let in_buffers = |value: &&Value| {
        func.op(**value).access().is_some_and(|access| matches!(access.space, Space::Global | Space::Generic))
    };
    let (loads, writes): (Vec<Value>, Vec<Value>) =
        insts.iter().filter(in_buffers).partition(|&&value| matches!(func.op(value), Op::Load(_)));
    let written: FxHashSet<Option<Object>> =
        writes.iter().map(|&value| places.object_of(func.args(value)[0])).collect();
    let is_unchanging = |&load: &Value| match places.object_of(func.args(load)[0]) {
        Some(object @ Object::BufferArg(arg)) => {
            matches!(launch.variant.args[arg as usize], ArgFacts::Buffer { exclusive: true, .. })
                && !written.contains(&Some(object))
                && !written.contains(&None)
        }
        _ => written.is_empty(),
    };
    let mut found = EntitySet::new();
    found.extend(loads.into_iter().filter(is_unchanging));
    found
}
