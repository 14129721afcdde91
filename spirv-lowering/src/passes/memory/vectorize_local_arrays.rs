//! Makes a local array of words one of vectors, if it is only ever written four aligned words at a time.
//!
//! ```text
//! store.region0 4 * i, x      store.region0 4 * i + 1, y  ...    =>    store.region0.x4 i, x, y, z, w
//! v = load.region0 4 * j + 1                                     =>    v = lane.1 (load.region0.x4 j)
//! ```
//!
//! Not every driver merges such accesses itself. All of them narrow a load whose lanes are not all used.

use cranelift_entity::EntitySet;
use rustc_hash::FxHashMap;

use crate::error::Result;
use crate::ir::*;
use crate::passes::optimize::value_numbering;

const LANES: usize = 4;

pub fn run(func: Function) -> Result<Function> {
    let is_suited =
        |array: &Array| array.is_local && array.element.bytes() == 4 && array.length.is_multiple_of(LANES as u64);
    let mut chosen = EntitySet::new();
    chosen.extend(func.regions.iter().filter(|(_, array)| is_suited(array)).map(|(region, _)| region));
    // The last store of each whole vector, and all of that vector's stores.
    let mut vectors = FxHashMap::default();
    for &block in &Cfg::new(&func).order {
        let touches_memory = |&value: &Value| func.op(value).has_effect() || region_of(&func, value).is_some();
        let accesses: Vec<_> = func.blocks[block].insts.iter().copied().filter(touches_memory).collect();
        let mut rest = &accesses[..];
        while let Some(&first) = rest.first() {
            if let Some(stores) = rest.first_chunk::<LANES>().filter(|stores| fill_a_vector(&func, stores)) {
                vectors.insert(stores[LANES - 1], *stores);
                rest = &rest[LANES..];
                continue;
            }
            let is_lane_load = matches!(func.op(first), Op::Load(_)) && place_of(&func, first).is_some();
            if let Some(region) = region_of(&func, first).filter(|_| !is_lane_load) {
                chosen.remove(region);
            }
            rest = &rest[1..];
        }
    }
    if chosen.is_empty() {
        return Ok(func);
    }
    let mut stored = FxHashMap::default();
    let vectorized = rewrite(&func, |b, value, args| {
        let is_chosen = region_of(&func, value).is_some_and(|region| chosen.contains(region));
        let (true, Some(place), Some(access)) = (is_chosen, place_of(&func, value), func.op(value).access()) else {
            return Ok(None);
        };
        let access = Access { lanes: LANES as u8, ..access.aligned(16) };
        let start = b.binary_imm(IntOp::Sub, args[0], place.offset % LANES as u64);
        let index = b.binary_imm(IntOp::LShr, start, LANES.ilog2().into());
        if let Op::Load(_) = func.op(value) {
            let vector = b.ins(Op::Load(access), func.ty(value), &[index]);
            return Ok(Some(b.lane(vector, place.offset as usize % LANES, func.ty(value))));
        }
        stored.insert(value, args[1]);
        Ok(Some(match vectors.get(&value) {
            Some(stores) => {
                let operands: Vec<_> = [index].into_iter().chain(stores.map(|store| stored[&store])).collect();
                b.ins(Op::Store(access), Ty::Void, &operands)
            }
            None => b.int(Ty::Void, 0),
        }))
    })?;
    // The loads of a vector's lanes are now the same.
    value_numbering::run(vectorized)
}

/// An element, as a multiple of four that is known at run time, and a constant.
#[derive(Clone, Copy, PartialEq)]
struct Place {
    region: Region,
    start: Option<Value>,
    offset: u64,
}

fn region_of(func: &Function, value: Value) -> Option<Region> {
    let Space::Region(region) = func.op(value).access()?.space else { return None };
    Some(region)
}

/// `None` unless `value` is a plain access to a known lane.
fn place_of(func: &Function, value: Value) -> Option<Place> {
    let (Op::Load(access) | Op::Store(access)) = func.op(value) else { return None };
    let index = func.args(value)[0];
    let (start, offset) = match (func.op(index), func.args(index)) {
        (Op::Const(offset), _) => (None, offset),
        (Op::Int(IntOp::Add, _), &[start, term]) if func.constant(term).is_some() => {
            (Some(start), func.constant(term)?)
        }
        _ => (Some(index), 0),
    };
    let is_aligned = start.is_none_or(|start| func.values[start].known.align() >= LANES as u64);
    (is_aligned && !access.volatile).then_some(Place { region: region_of(func, value)?, start, offset })
}

fn fill_a_vector(func: &Function, stores: &[Value; LANES]) -> bool {
    let Some(first) = place_of(func, stores[0]).filter(|first| first.offset.is_multiple_of(LANES as u64)) else {
        return false;
    };
    stores.iter().zip(first.offset..).all(|(&store, offset)| {
        matches!(func.op(store), Op::Store(_)) && place_of(func, store) == Some(Place { offset, ..first })
    })
}
