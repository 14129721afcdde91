//! Makes a local array one of vectors of 16 or 8 bytes, if its elements are used a whole vector at a time.
//!
//! ```text
//! store.region0 4 * i, x      store.region0 4 * i + 1, y  ...    =>    store.region0.x4 i, x, y, z, w
//! v = load.region0 4 * j + 1                                     =>    v = lane.1 (load.region0.x4 j)
//! ```
//!
//! Not every driver merges such accesses itself. All of them narrow a load whose lanes are not all used.
//!
//! Any other access keeps its index in elements, and is written as one to a component of a vector. A driver might do
//! such a store by rewriting the whole vector, and so undo a neighbour's. The target says whether it is safe.

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Target;
use crate::error::Result;
use crate::ir::*;
use crate::passes::optimize::value_numbering;

/// How an array is accessed.
#[derive(Clone, Default)]
struct Tally {
    /// The accesses that merging saves.
    saved: usize,
    /// Those that would be left to reach a component.
    single: usize,
    /// The array is one of wider vectors already.
    has_vectors: bool,
}

pub fn run(func: Function, target: &Target) -> Result<Function> {
    [16, 8].into_iter().try_fold(func, |func, bytes| vectorize(func, target, bytes))
}

fn vectorize(func: Function, target: &Target, bytes: u64) -> Result<Function> {
    let mut tallies: SecondaryMap<Region, Tally> = SecondaryMap::new();
    // For each store of a whole vector, all of that vector's stores.
    let mut vectors: FxHashMap<Value, Values> = FxHashMap::default();
    for &block in &Cfg::new(&func).order {
        let touches_memory = |&value: &Value| func.op(value).has_effect() || region_of(&func, value).is_some();
        let accesses: Vec<_> = func.blocks[block].insts.iter().copied().filter(touches_memory).collect();
        let (mut rest, mut loaded) = (&accesses[..], FxHashSet::default());
        while let Some(&first) = rest.first() {
            if let Some((place, stores)) = stores_of_a_vector(&func, rest, bytes) {
                tallies[place.region].saved += stores.len() - 1;
                vectors.extend(stores.iter().map(|&store| (store, stores.into())));
                rest = &rest[stores.len()..];
                continue;
            }
            match (func.op(first), place_of(&func, first, bytes), region_of(&func, first)) {
                (op, _, Some(region)) if op.access().is_some_and(|access| access.lanes > 1) => {
                    tallies[region].has_vectors = true;
                }
                (Op::Load(_), Some(place), _) => {
                    tallies[place.region].saved += usize::from(!loaded.insert(place.of_vector()));
                }
                (_, _, Some(region)) => tallies[region].single += 1,
                (_, _, None) => {}
            }
            rest = &rest[1..];
        }
    }
    let is_chosen = |region: Region| {
        let (array, Tally { saved, single, has_vectors }) = (func.regions[region], &tallies[region]);
        let is_suited =
            array.is_local && (4..bytes).contains(&array.element.bytes()) && array.bytes().is_multiple_of(bytes);
        // Finding a component can take an instruction or two.
        is_suited && !has_vectors && *saved > 2 * single && (*single == 0 || target.features.local_components)
    };
    if !func.regions.keys().any(is_chosen) {
        return Ok(func);
    }
    let mut stored = FxHashMap::default();
    let vectorized = rewrite(&func, |b, value, args| {
        let (Some(place), Some(access)) = (place_of(&func, value, bytes), func.op(value).access()) else {
            return Ok(None);
        };
        let is_load = matches!(func.op(value), Op::Load(_));
        if !is_chosen(place.region) || !(is_load || vectors.contains_key(&value)) {
            return Ok(None);
        }
        let access = Access { lanes: place.lanes as u8, ..access.aligned(bytes) };
        let start = b.binary_imm(IntOp::Sub, args[0], place.lane());
        let index = b.binary_imm(IntOp::LShr, start, place.lanes.ilog2().into());
        if is_load {
            let vector = b.ins(Op::Load(access), func.ty(value), &[index]);
            return Ok(Some(b.lane(vector, place.lane() as usize, func.ty(value))));
        }
        stored.insert(value, args[1]);
        if place.lane() < place.lanes - 1 {
            return Ok(Some(b.int(Ty::Void, 0)));
        }
        let operands: Vec<_> = [index].into_iter().chain(vectors[&value].iter().map(|store| stored[store])).collect();
        Ok(Some(b.ins(Op::Store(access), Ty::Void, &operands)))
    })?;
    // The loads of a vector's lanes are now the same.
    value_numbering::run(vectorized)
}

/// An element, as a multiple of `lanes` that is known at run time, and a constant.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Place {
    region: Region,
    /// The elements in a vector.
    lanes: u64,
    start: Option<Value>,
    offset: u64,
}

impl Place {
    fn lane(self) -> u64 {
        self.offset % self.lanes
    }

    fn of_vector(self) -> Self {
        Place { offset: self.offset - self.lane(), ..self }
    }
}

fn region_of(func: &Function, value: Value) -> Option<Region> {
    let Space::Region(region) = func.op(value).access()?.space else { return None };
    Some(region)
}

/// `None` unless `value` is a plain access to a known lane.
fn place_of(func: &Function, value: Value, bytes: u64) -> Option<Place> {
    let (Op::Load(access) | Op::Store(access)) = func.op(value) else { return None };
    let (region, index) = (region_of(func, value)?, func.args(value)[0]);
    let (start, offset) = match (func.op(index), func.args(index)) {
        (Op::Const(offset), _) => (None, offset),
        (Op::Int(IntOp::Add, _), &[start, term]) if func.constant(term).is_some() => {
            (Some(start), func.constant(term)?)
        }
        _ => (Some(index), 0),
    };
    let lanes = bytes / func.regions[region].element.bytes();
    let is_aligned = start.is_none_or(|start| func.values[start].known.align() >= lanes);
    (is_aligned && !access.volatile && access.lanes == 1).then_some(Place { region, lanes, start, offset })
}

/// The first of `accesses`, if they store the lanes of one vector in order.
fn stores_of_a_vector<'a>(func: &Function, accesses: &'a [Value], bytes: u64) -> Option<(Place, &'a [Value])> {
    let first = place_of(func, accesses[0], bytes).filter(|first| first.lane() == 0)?;
    let stores = accesses.get(..first.lanes as usize)?;
    let is_store_at = |(&store, offset): (&Value, u64)| {
        matches!(func.op(store), Op::Store(_)) && place_of(func, store, bytes) == Some(Place { offset, ..first })
    };
    stores.iter().zip(first.offset..).all(is_store_at).then_some((first, stores))
}
