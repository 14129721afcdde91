//! Frees a small private array for promotion, when few of its accesses have an index that is not constant.
//!
//! ```text
//! a[i] = x    =>    a[0] = i == 0 ? x : a[0]
//!                   a[1] = i == 1 ? x : a[1]
//! ```
//!
//! Branches that only move the array's elements about are [predicated](super::predicate) first. An unrolled insertion
//! sort then becomes a network of selects.

use cranelift_entity::{EntitySet, SecondaryMap};

use super::predicate::{self, Cases};
use crate::analysis::{Loops, SMALL_ARRAY_ELEMENTS};
use crate::error::Result;
use crate::ir::*;

/// An array needs this many accesses at constant places for each element, and one for each two selects that it costs.
const ACCESSES_PER_ELEMENT: u64 = 4;
const SELECTS_PER_ACCESS: u64 = 2;
/// How often a loop is taken to go round.
const ROUNDS: u64 = 8;

/// A pointer into a variable: `offset`, plus an index times a stride.
#[derive(Clone, Copy)]
struct Pointer {
    slot: Slot,
    start: Value,
    offset: i64,
    index: Option<ScaledIndex>,
}

impl Pointer {
    fn of(func: &Function, pointer: Value) -> Option<Self> {
        let (start, offset, index) = func.start_offset_and_index(pointer);
        let Op::Address(Object::Slot(slot), _) = func.op(start) else { return None };
        Some(Pointer { slot, start, offset, index })
    }
}

/// A variable's accesses, each counted by how often it is likely to run.
#[derive(Clone, Copy, Default)]
struct Tally {
    element_bytes: u64,
    constant: u64,
    indexed: u64,
    is_irregular: bool,
}

/// Also says whether any array was freed.
pub fn run(func: Function) -> Result<(Function, bool)> {
    if func.slots.is_empty() {
        return Ok((func, false));
    }
    let cfg = Cfg::new(&func);
    let chosen = choose(&func, &cfg)?;
    if chosen.is_empty() {
        return Ok((func, false));
    }
    let pointer_of = |func: &Function, value: Value| {
        func.op(value).access()?;
        Pointer::of(func, func.args(value)[0]).filter(|pointer| chosen.contains(pointer.slot))
    };
    let mut b = Builder::edit(func);
    let is_fixed = |func: &Function, value| pointer_of(func, value).is_some_and(|pointer| pointer.index.is_none());
    let cases = predicate::branches(&mut b, &cfg, is_fixed);
    for &block in &cfg.order {
        for value in b.reopen(block) {
            match pointer_of(&b, value).and_then(|pointer| Some((pointer, pointer.index?.0))) {
                Some((pointer, index)) => expand(&mut b, value, pointer, index, &cases),
                None => b.keep(value),
            }
        }
    }
    Ok((b.finish()?, true))
}

/// The type that a load or a store moves.
fn moved_type(func: &Function, access: Value) -> Ty {
    func.args(access).get(1).map_or(func.ty(access), |&stored| func.ty(stored))
}

fn choose(func: &Function, cfg: &Cfg) -> Result<EntitySet<Slot>> {
    let loops = Loops::new(cfg)?;
    let mut tallies: SecondaryMap<Slot, Tally> = SecondaryMap::new();
    for &block in &cfg.order {
        let (data, weight) = (&func.blocks[block], ROUNDS.pow(loops.around(block).take(8).count() as u32));
        for &value in &data.insts {
            for (position, &arg) in func.args(value).iter().enumerate() {
                let Some(Pointer { slot, offset, index, .. }) = Pointer::of(func, arg) else { continue };
                let tally = &mut tallies[slot];
                match (func.op(value), position) {
                    (Op::Offset(_), 0) if Pointer::of(func, value).is_some() => {}
                    (Op::Load(_) | Op::Store(_), 0) => {
                        let bytes = moved_type(func, value).bytes();
                        let fits = match index {
                            Some((_, stride)) => stride == bytes as i64,
                            None => u64::try_from(offset).is_ok_and(|offset| offset + bytes <= func.slots[slot].size),
                        };
                        let is_uniform = [0, bytes].contains(&std::mem::replace(&mut tally.element_bytes, bytes));
                        tally.is_irregular |= !(fits && is_uniform && offset % bytes as i64 == 0);
                        *(if index.is_some() { &mut tally.indexed } else { &mut tally.constant }) += weight;
                    }
                    _ => tally.is_irregular = true,
                }
            }
        }
        for pointer in data.terminator.uses().filter_map(|used| Pointer::of(func, used)) {
            tallies[pointer.slot].is_irregular = true;
        }
    }
    let mut chosen = EntitySet::new();
    for (slot, tally) in tallies.iter().filter(|(_, tally)| tally.indexed > 0 && !tally.is_irregular) {
        let elements = func.slots[slot].size / tally.element_bytes;
        if (1..=SMALL_ARRAY_ELEMENTS).contains(&elements)
            && tally.constant >= ACCESSES_PER_ELEMENT * elements
            && tally.constant * SELECTS_PER_ACCESS >= tally.indexed * elements
        {
            chosen.insert(slot);
        }
    }
    Ok(chosen)
}

/// Replaces an indexed access by one for each element that it may reach.
fn expand(b: &mut Builder, access: Value, pointer: Pointer, index: Value, cases: &Cases) {
    let (op, ty, index_ty) = (b.op(access), moved_type(b, access), b.ty(index));
    let bytes = ty.bytes() as i64;
    let at_element = op.access().expect("it is a load or a store").aligned(1);
    let mut loaded = None;
    for element in 0..b.slots[pointer.slot].size as i64 / bytes {
        let wanted = element.wrapping_sub(pointer.offset / bytes);
        if index_ty.signed(wanted as u64 & index_ty.mask()) != wanted {
            continue;
        }
        let wanted = b.int(index_ty, wanted as u64);
        let is_here = match cases.get(&index) {
            Some(cases) => {
                let never = b.bool(false);
                let matching = cases.iter().filter(|&&(_, constant)| constant == wanted);
                matching.fold(never, |any, &(condition, _)| b.binary(IntOp::Or, any, condition))
            }
            None => b.compare(IntCompare::Eq, index, wanted),
        };
        let old = b.load(at_element, pointer.start, (element * bytes) as u64, ty);
        if let Some(&stored) = b.args(access).get(1) {
            let new = b.select(is_here, stored, old);
            b.store(at_element, pointer.start, (element * bytes) as u64, new);
        } else {
            loaded = Some(loaded.map_or(old, |other| b.select(is_here, old, other)));
        }
    }
    if let Op::Load(_) = op {
        let loaded = loaded.unwrap_or_else(|| b.int(ty, 0));
        b.func.alias(access, loaded);
        b.keep(access);
    }
}
