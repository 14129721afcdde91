//! Makes a kernel check itself, for `clvk check`. [`crate::checks`] describes the buffer that it reports to.
//!
//! ```text
//! at line 7                  if 4 * i is inside buffer0 { x = load buffer0[i] }
//! x = load buffer0[i]   =>   else { count it in the record for line 7;  x = 0 }
//! ```
//!
//! | File | Job |
//! |---|---|
//! | `places.rs` | follows each pointer's object, and its offset in that |
//! | `objects.rs` | finds an object's bounds, by its name or by an address |
//! | `traps.rs` | writes the records, and finds their source lines |
//! | `shadow.rs` | keeps the shadow memory, which shows races and reads of what nothing has written |
//! | `cells.rs` | reads and updates the cells of that, and tells which accesses race |
//! | `barriers.rs` | counts the work-items at each barrier |
//! | `buffer.rs` | reaches the words of the check buffer |
//! | `taints.rs` | follows unwritten values to their uses |
//! | `uses.rs` | tells the loads that are used from those that are only copied |

mod barriers;
mod buffer;
mod cells;
mod objects;
mod places;
mod shadow;
mod taints;
mod traps;
mod uses;

use cranelift_entity::{EntitySet, SecondaryMap};

use self::objects::{Bounds, Objects};
use self::places::Places;
use self::shadow::Shadow;
use self::taints::Taints;
use self::traps::Traps;
use self::uses::Uses;
use crate::checks::{Fault, Plan};
use crate::context::Launch;
use crate::error::Result;
use crate::ir::*;
use crate::{Shader, Target};

/// Whether a checked kernel's loops are unrolled as an unchecked one's are, `#pragma unroll` included. A software device
/// compiles copies of the shadow's code too slowly.
pub fn unrolls_loops(Target { checks, features, .. }: &Target) -> bool {
    !(features.is_software && (checks.races || checks.unwritten))
}

pub fn run(func: Function, launch: &Launch, shader: &mut Shader) -> Result<Function> {
    let mut b = Builder::edit(simplify(&func)?);
    if !unrolls_loops(launch.target) {
        let asked = b.func.blocks.values_mut().filter(|block| block.unroll == Unroll::Yes);
        asked.for_each(|block| block.unroll = Unroll::Unspecified);
    }
    let cfg = Cfg::new(&b);
    let Uses { any: used, at_once, later } = Uses::new(&b, &cfg);
    let places = Places::follow(&mut b, &cfg);
    let taints = Taints::new(&mut b, &cfg, if launch.target.checks.unwritten { later } else { EntitySet::new() });
    let entry = b.reopen(Function::ENTRY);
    let shadow = Shadow::new(&mut b, &cfg, &entry, &places, at_once, launch);
    let objects = Objects::new(&mut b, &places, &shadow, launch);
    let traps = Traps::new(&mut b, launch);
    let prologue = std::mem::replace(&mut b.func.blocks[Function::ENTRY].insts, entry);
    let mut checker = Checker { b, used, places, objects, shadow, taints, traps };

    let dominators = Dominators::new(&cfg);
    // A builtin has no marks, so its instructions belong to the nearest mark that dominates them.
    let mut marks: SecondaryMap<Block, Option<Value>> = SecondaryMap::new();
    for &block in &cfg.order {
        checker.traps.mark = dominators.parent(block).and_then(|above| marks[above]);
        checker.check_block(block);
        checker.b.check()?;
        marks[block] = checker.traps.mark;
    }
    let Checker { mut b, objects, shadow, traps, .. } = checker;
    b.func.blocks[Function::ENTRY].insts.splice(..0, prologue);
    let (group_words, granule) = (shadow.group_words, shadow.global_granule());
    shader.checks =
        Some(Plan { objects: objects.subjects, looks_up: objects.looks_up, traps: traps.list, group_words, granule });
    let checked = b.finish()?;
    // The marks have served their purpose.
    simplify(&rewrite(&checked, |b, value, _| Ok(matches!(checked.op(value), Op::At(_)).then(|| b.word(0))))?)
}

struct Checker<'a> {
    b: Builder,
    used: EntitySet<Value>,
    places: Places,
    objects: Objects,
    shadow: Shadow,
    taints: Taints,
    traps: Traps<'a>,
}

impl Checker<'_> {
    fn check_block(&mut self, block: Block) {
        let insts = self.b.reopen(block);
        let terminator = std::mem::take(&mut self.b.func.blocks[block].terminator);
        let mut rest = &insts[..];
        while let Some(&value) = rest.first() {
            let mut taken = 1;
            match self.b.op(value) {
                Op::Load(_) | Op::Store(_) | Op::Atomic(..) => {
                    taken = self.length_of_run(rest);
                    self.check_run(&rest[..taken]);
                }
                Op::Expect(Expectation::Divisor) => self.check_condition(value, Fault::DivisionByZero),
                Op::Expect(Expectation::Texel) => self.check_condition(value, Fault::OutsideImage),
                Op::Expect(Expectation::Element) => self.check_condition(value, Fault::OutsideMember),
                Op::Expect(Expectation::Loaded) => {}
                Op::Barrier => self.shadow.barrier(&mut self.b, &mut self.traps, value),
                op => {
                    self.traps.mark = if let Op::At(_) = op { Some(value) } else { self.traps.mark };
                    self.keep(value);
                }
            }
            rest = &rest[taken..];
        }
        self.taints.terminate(&mut self.b, terminator);
    }

    fn keep(&mut self, value: Value) {
        self.taints.visit(&mut self.b, value);
        self.b.keep(value);
    }

    fn check_condition(&mut self, expectation: Value, fault: Fault) {
        let holds = self.b.args(expectation)[0];
        let fails = self.b.not(holds);
        self.b.when(fails, |b| self.traps.spring(b, fault, None));
    }

    /// The reader splits a vector or a struct into scalars. This is how many instructions it takes to reach the last
    /// access that belongs with the first.
    fn length_of_run(&self, insts: &[Value]) -> usize {
        let key = |value: Value| {
            let op = self.b.op(value);
            let is_plain = matches!(op, Op::Load(_) | Op::Store(_));
            is_plain.then(|| (matches!(op, Op::Load(_)), self.b.base_and_offset(self.b.args(value)[0]).0))
        };
        let (first, mut length, mut pure) = (key(insts[0]), 1, Values::new());
        for (index, &value) in insts.iter().enumerate().skip(1) {
            if first.is_some() && key(value) == first {
                length = index + 1;
            } else if self.b.op(value).is_pure() && pure.len() < MAX_BETWEEN {
                pure.push(value);
                continue;
            } else {
                break;
            }
            pure.clear();
        }
        length
    }

    /// Does the accesses among `insts` if all of them are right, and otherwise none.
    fn check_run(&mut self, insts: &[Value]) {
        let (accesses, others): (Vec<Value>, Vec<Value>) =
            insts.iter().partition(|&&value| self.b.op(value).access().is_some());
        // What lies between loads may use them, and what lies between stores may feed them.
        let are_loads = matches!(self.b.op(accesses[0]), Op::Load(_));
        let (before, after) = if are_loads { (&[][..], &others[..]) } else { (&others[..], &[][..]) };
        before.iter().for_each(|&value| self.keep(value));
        for &access in &accesses {
            self.taints.visit(&mut self.b, access);
            if let (Op::Store(_), &[_, stored]) = (self.b.op(access), self.b.args(access))
                && let Some(is_written) = self.taints.is_written(&mut self.b, stored)
            {
                self.shadow.note_loaded(stored, is_written);
            }
        }
        // To read one component is not to read the whole vector. A load with no use at all has its bounds checked.
        let is_live = |value: &Value| self.used.contains(*value) || self.b.op(*value).has_effect();
        let live: Vec<Value> = accesses.iter().copied().filter(is_live).collect();
        self.guard(self.b.args(accesses[0])[0], if live.is_empty() { &accesses } else { &live }, !live.is_empty());
        after.iter().for_each(|&value| self.keep(value));
    }

    /// `pointer` has the same base as the accesses. Their own may not have been computed yet.
    fn guard(&mut self, pointer: Value, accesses: &[Value], is_shadowed: bool) {
        let Self { b, places, objects, shadow, taints, traps, .. } = self;
        let (base, pointer_offset) = b.base_and_offset(pointer);
        let offset_of = |b: &Builder, value: Value| b.base_and_offset(b.args(value)[0]).1;
        let lowest = accesses.iter().copied().min_by_key(|&value| offset_of(b, value)).unwrap_or(accesses[0]);
        let (op, start) = (b.op(lowest), offset_of(b, lowest));
        let access = op.access().expect("a run is made of accesses");
        let end_of =
            |&value: &Value| offset_of(b, value).abs_diff(start).saturating_add(b.accessed_type(value).bytes());
        let bytes = accesses.iter().map(end_of).max().unwrap_or(0);
        let place = places.of(pointer).moved(b, start.wrapping_sub(pointer_offset));
        let address = b.offset_imm(base, start);
        let bounds: Bounds = objects.bounds(b, place, address, access.space);
        let writes = op.writes_memory();
        let is_right = bounds.admit(b, bytes, access.align.into(), writes);

        let (right, wrong, merge) = (b.new_block(), b.new_block(), b.new_block());
        b.branch(is_right, right, wrong);
        b.block = right;
        // For each access that has a result: that, and whether it had been written.
        let mut results = Vec::new();
        for &value in accesses {
            let (offset, mut args) = (offset_of(b, value), Values::from_slice(b.args(value)));
            args[0] = b.offset_imm(base, offset);
            let (op, ty) = (b.op(value), b.ty(value));
            let was_written = if is_shadowed {
                shadow.access(b, traps, value, &bounds, offset.abs_diff(start))
            } else {
                b.bool(true)
            };
            let result = b.ins(op, ty, &args);
            results.extend((ty != Ty::Void).then_some([result, was_written]).into_iter().flatten());
        }
        b.jump(merge, &results);

        b.block = wrong;
        if b.constant(is_right) != Some(1) {
            let fault = Fault::Access { bytes: bytes.min(u32::MAX.into()) as u32, align: access.align.into(), writes };
            traps.spring(b, fault, Some((bounds.entry, bounds.offset)));
        }
        let skipped = |&result: &Value| b.int(b.ty(result), u64::from(b.ty(result) == Ty::Bool));
        let defaults: Vec<Value> = results.iter().map(skipped).collect();
        b.jump(merge, &defaults);

        b.block = merge;
        for &value in accesses {
            if b.ty(value) != Ty::Void {
                let [result, was_written] = [b.ty(value), Ty::Bool].map(|ty| b.func.add_param(merge, ty));
                if taints.follows(value) {
                    let (none, record) = (b.word(0), traps.record(b, Fault::Unwritten));
                    let distance = offset_of(b, value).abs_diff(start);
                    let offset = b.binary_imm(IntOp::Add, bounds.offset, distance);
                    taints.note_load(value, [b.select(was_written, none, record), bounds.entry, offset]);
                }
                b.func.alias(value, result);
                b.keep(value);
                shadow.note_loaded(value, was_written);
            }
        }
    }
}

/// The most pure instructions that may lie between two accesses of one run.
const MAX_BETWEEN: usize = 16;
