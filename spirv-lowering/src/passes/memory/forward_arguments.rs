//! Reads a struct argument where it lies in the parameter block, in place of a copy in each work-item's private memory.
//!
//! ```text
//! store slot0, (word 0 of argument 2)
//! store slot0 + 4, (word 1 of argument 2)
//! ..                                         =>    x = load &value_arg2 + 4 * i
//! x = load slot0 + 4 * i
//! ```
//!
//! A variable qualifies if all that is ever stored in it is the argument's own bytes, each in its place. A load then
//! gives those bytes, or reads what was never written. Copies of such copies qualify too, which covers passing the
//! struct on by value.

use cranelift_entity::SecondaryMap;

use crate::analysis::{Alignments, Pointee, Provenance};
use crate::context::Launch;
use crate::error::Result;
use crate::ir::*;
use crate::{ArgKind, Param};

/// A copy of up to this many bytes costs less than moving the parameter block out of the push constants.
const CHEAP_COPY_BYTES: u64 = 64;
/// Where the parameter block puts an argument that is read in place.
pub const ALIGN: u64 = 16;

/// A place in an argument: `offset`, plus an index times a stride.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Place {
    arg: u32,
    offset: i64,
    index: Option<ScaledIndex>,
}

/// For each variable that is a copy, the argument and the offset in it of the variable's first byte.
type Copies = SecondaryMap<Slot, Option<(u32, i64)>>;

pub fn run(func: Function, launch: &Launch) -> Result<Function> {
    let size_of = |arg: u32| match launch.kernel.args[arg as usize].kind {
        ArgKind::Value { size } => u64::from(size).next_multiple_of(4),
        _ => 0,
    };
    if func.slots.is_empty() || (0..launch.kernel.args.len()).all(|arg| size_of(arg as u32) <= CHEAP_COPY_BYTES) {
        return Ok(func);
    }
    let stores = stores_by_slot(&func);
    let mut copies = Copies::new();
    // A caller's variables come before its callees', so one round finds chains of copies.
    for (slot, layout) in func.slots.iter().filter(|(_, layout)| layout.size > CHEAP_COPY_BYTES) {
        let mut sources = stores[slot].iter().map(|&store| source_of(&func, &copies, store));
        let first = sources.next().flatten();
        copies[slot] = first.filter(|_| sources.all(|source| source == first)).filter(|&(arg, offset)| {
            let fits = |offset: u64| offset + layout.size <= size_of(arg);
            u64::try_from(offset).is_ok_and(|offset| fits(offset) && offset.is_multiple_of(layout.align.min(ALIGN)))
        });
    }
    if copies.values().all(Option::is_none) {
        return Ok(func);
    }
    rewrite(&func, |b, value, _| {
        Ok(match func.op(value) {
            Op::Address(Object::Slot(slot), _) => copies[slot].map(|(arg, offset)| {
                let start = b.address(Object::ValueArg(arg), ALIGN);
                b.offset_imm(start, offset)
            }),
            Op::Store(_) => {
                split(&func, func.args(value)[0]).and_then(|(slot, ..)| copies[slot]).map(|_| b.int(Ty::Void, 0))
            }
            _ => None,
        })
    })
}

/// The stores to each variable that no pointer confuses with another, and that is only accessed with its alignment.
fn stores_by_slot(func: &Function) -> SecondaryMap<Slot, Vec<Value>> {
    let cfg = Cfg::new(func);
    let (provenance, alignments) = (Provenance::new(func, &cfg), Alignments::new(func, &cfg));
    let mut stores = vec![Some(Vec::new()); provenance.objects.len()];
    for object in 0..stores.len() {
        if provenance.class(object) != object || provenance.has_escaped(object) {
            (stores[object], stores[provenance.class(object)]) = (None, None);
        }
    }
    for value in func.insts(&cfg) {
        // Two copies of one argument would no longer differ in their addresses.
        if let (Op::IntCompare(_), &[left, right]) = (func.op(value), func.args(value))
            && let [Some(left), Some(right)] = [left, right].map(|pointer| provenance.class_of(pointer))
            && left != right
        {
            (stores[left], stores[right]) = (None, None);
        }
        let Some(access) = func.op(value).access() else { continue };
        let pointer = func.args(value)[0];
        for pointee in provenance.pointees(pointer, access.space) {
            let Pointee::Class(class) = pointee else { continue };
            match (func.op(value), &mut stores[class]) {
                (Op::Store(_), Some(list)) => list.push(value),
                (Op::Load(_), _) if alignments.of(pointer) >= func.ty(value).bytes().min(access.align.into()) => {}
                (_, list) => *list = None,
            }
        }
    }
    let mut by_slot = SecondaryMap::new();
    for (&(object, _), list) in provenance.objects.iter().zip(stores) {
        if let (Object::Slot(slot), Some(list)) = (object, list) {
            by_slot[slot] = list;
        }
    }
    by_slot
}

/// The variable that a pointer is in, its constant offset, and its index and stride.
fn split(func: &Function, pointer: Value) -> Option<(Slot, i64, Option<ScaledIndex>)> {
    let (start, offset, index) = func.start_offset_and_index(pointer);
    let Op::Address(Object::Slot(slot), _) = func.op(start) else { return None };
    Some((slot, offset, index))
}

/// The argument that a store copies from, and the offset in it that goes with the variable's first byte.
fn source_of(func: &Function, copies: &Copies, store: Value) -> Option<(u32, i64)> {
    let (_, offset, index) = split(func, func.args(store)[0])?;
    let from = place_of(func, copies, func.args(store)[1]).filter(|from| from.index == index)?;
    Some((from.arg, from.offset.checked_sub(offset)?))
}

/// Where an argument holds the bytes of `value`.
fn place_of(func: &Function, copies: &Copies, value: Value) -> Option<Place> {
    let moved = |place: Place, bytes: u64| Place { offset: place.offset.wrapping_add(bytes as i64), ..place };
    match (func.op(value), func.args(value)) {
        (Op::Input(Input::Word(Param::Arg(arg), byte)), _) => Some(Place { arg, offset: byte.into(), index: None }),
        (Op::Cast(Cast::Bits | Cast::Trunc), &[whole]) => place_of(func, copies, whole),
        (Op::Part(byte), &[whole]) => Some(moved(place_of(func, copies, whole)?, byte.into())),
        (Op::Pack, &[low, high]) => {
            let place = place_of(func, copies, low)?;
            (place_of(func, copies, high)? == moved(place, func.ty(low).bytes())).then_some(place)
        }
        (Op::Load(_), &[pointer]) => {
            let (slot, offset, index) = split(func, pointer)?;
            copies[slot].map(|(arg, start)| Place { arg, offset: start.wrapping_add(offset), index })
        }
        _ => None,
    }
}
