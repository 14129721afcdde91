//! Coalesces neighbouring loads and stores of global memory into aligned ones of up to 16 bytes.
//!
//! ```text
//! x = load p[0]           v = load.x2 p[0]
//! y = load p[1]     =>    x = lane.0 v;  y = lane.1 v
//! ```
//!
//! The reader splits every vector, so this is what restores `float4` accesses. It also catches struct copies, `vloadn`
//! and runs such as `p[4*i]`, `p[4*i+1]`.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::Target;
use crate::error::Result;
use crate::ir::*;

/// Bounds the search for an overlap among stores.
const MAX_STORES: usize = 64;

#[derive(Clone, Copy)]
struct Member {
    value: Value,
    /// Its place in the block.
    position: usize,
    offset: i64,
    ty: Ty,
    access: Access,
}

impl Member {
    fn overlaps(&self, other: &Member) -> bool {
        self.offset < other.offset + other.ty.bytes() as i64 && other.offset < self.offset + self.ty.bytes() as i64
    }
}

struct Chunk {
    base: Value,
    offset: i64,
    size: u64,
    members: Vec<Member>,
}

pub fn run(func: Function, target: &Target) -> Result<Function> {
    let cfg = Cfg::new(&func);
    let mut b = Builder::edit(func);
    let sizes: &[u64] = if target.features.storage16 && target.features.int16 { &[16, 8, 4, 2] } else { &[16, 8, 4] };
    for &block in &cfg.order {
        // A merged load takes the place of its first member, and a merged store that of its last.
        let mut chunks: FxHashMap<Value, Chunk> = FxHashMap::default();
        let mut dropped = FxHashSet::default();
        for (base, members) in groups(&b, block) {
            let is_load = matches!(b.op(members[0].value), Op::Load(_));
            for chunk in cut_into_chunks(base, members, sizes, is_load) {
                let members = chunk.members.iter();
                dropped.extend(members.clone().filter(|_| !is_load).map(|member| member.value));
                let anchor =
                    if is_load { members.min_by_key(|m| m.position) } else { members.max_by_key(|m| m.position) };
                chunks.extend(anchor.map(|member| member.value).map(|anchor| (anchor, chunk)));
            }
        }
        if chunks.is_empty() {
            continue;
        }
        for value in b.reopen(block) {
            if let Some(chunk) = chunks.get(&value) {
                emit(&mut b, chunk, target);
            }
            if !dropped.contains(&value) {
                b.keep(value);
            }
        }
    }
    b.finish()
}

/// Sets of loads, or of stores, from one base, that nothing between them conflicts with.
fn groups(func: &Function, block: Block) -> Vec<(Value, Vec<Member>)> {
    let mut groups: Vec<(Value, Vec<Member>)> = Vec::new();
    let (mut invariant_loads, mut loads) = (FxHashMap::default(), FxHashMap::default());
    let mut stores: Option<usize> = None;
    for (position, &value) in func.blocks[block].insts.iter().enumerate() {
        let Inst { op, ty, args, .. } = &func.values[value];
        let member = |access: Access, ty: Ty| {
            let (base, offset) = func.base_and_offset(args[0]);
            // The clamp keeps sums of offsets from overflowing.
            if offset.unsigned_abs() < 1 << 48 {
                (base, Member { value, position, offset, ty, access })
            } else {
                (args[0], Member { value, position, offset: 0, ty, access })
            }
        };
        let mut new_group = |base: Value| {
            groups.push((base, Vec::new()));
            groups.len() - 1
        };
        match *op {
            _ if op.access().is_some_and(|access| access.space != Space::Global) && !matches!(op, Op::Atomic(..)) => {}
            Op::Load(access) if !access.volatile => {
                let (base, member) = member(access, *ty);
                let open = if access.invariant { &mut invariant_loads } else { &mut loads };
                let group = *open.entry(base).or_insert_with(|| new_group(base));
                groups[group].1.push(member);
                stores = stores.filter(|_| access.invariant);
            }
            Op::Store(access) if !access.volatile => {
                let (base, member) = member(access, func.ty(args[1]));
                let fits = |(open_base, members): &(Value, Vec<Member>)| {
                    *open_base == base
                        && members.len() < MAX_STORES
                        && !members.iter().any(|other| other.overlaps(&member))
                };
                let group = stores.filter(|&group| fits(&groups[group])).unwrap_or_else(|| {
                    groups.push((base, Vec::new()));
                    groups.len() - 1
                });
                groups[group].1.push(member);
                (loads, stores) = (FxHashMap::default(), Some(group));
            }
            _ if op.has_effect() || matches!(op, Op::Image(_)) => (loads, stores) = (FxHashMap::default(), None),
            _ => {}
        }
    }
    groups.retain(|(_, members)| members.len() > 1);
    groups
}

fn cut_into_chunks(base: Value, mut members: Vec<Member>, sizes: &[u64], is_load: bool) -> Vec<Chunk> {
    // The best-aligned access tells where the boundaries are.
    let Some(anchor) = members.iter().copied().max_by_key(|member| member.access.align) else { return Vec::new() };
    members.sort_by_key(|member| member.offset);
    let mut chunks = Vec::new();
    for &size in sizes.iter().filter(|&&size| size <= anchor.access.align.into()) {
        let start = |member: &Member| member.offset - (member.offset - anchor.offset).rem_euclid(size as i64);
        let mut left = Vec::new();
        for run in members.chunk_by(|a, b| start(a) == start(b)) {
            let offset = start(&run[0]);
            let bytes = |member: &Member| ((1u32 << member.ty.bytes()) - 1) << (member.offset - offset);
            let covered = run.iter().fold(0, |covered, member| covered | bytes(member));
            // A load may fetch a few unused bytes: they share an aligned chunk, and so a page, with used ones.
            let needed = if is_load { (3 * size).div_ceil(4) } else { size };
            let is_wider = run.iter().all(|member| member.ty.bytes() < size);
            if is_wider && covered >> size == 0 && u64::from(covered.count_ones()) >= needed {
                chunks.push(Chunk { base, offset, size, members: run.to_vec() });
            } else {
                left.extend_from_slice(run);
            }
        }
        members = left;
    }
    chunks
}

fn emit(b: &mut Builder, chunk: &Chunk, target: &Target) {
    let first = chunk.members[0];
    let is_uniform = first.ty.bytes() >= 4 && chunk.members.iter().all(|member| member.ty == first.ty);
    let ty = if is_uniform && (first.ty != Ty::I64 || target.features.int64) {
        first.ty
    } else {
        Ty::int(chunk.size.min(4))
    };
    let lanes = chunk.size / ty.bytes();
    let access = Access { lanes: lanes as u8, ..first.access.aligned(chunk.size) };
    let pointer = b.offset_imm(chunk.base, chunk.offset);
    let place = |member: &Member| (member.offset - chunk.offset) as u64;
    if let Op::Load(_) = b.op(first.value) {
        let load = b.ins(Op::Load(access), ty, &[pointer]);
        let lane = |lane: u64| (lane * ty.bytes(), if lanes == 1 { load } else { b.lane(load, lane as usize, ty) });
        let pieces: Vec<_> = (0..lanes).map(lane).collect();
        for member in &chunk.members {
            let loaded = b.assemble(&pieces, place(member), member.ty);
            b.func.alias(member.value, loaded);
        }
    } else {
        let pieces: Vec<_> = chunk.members.iter().map(|member| (place(member), b.args(member.value)[1])).collect();
        let mut args = vec![pointer];
        args.extend((0..lanes).map(|lane| b.assemble(&pieces, lane * ty.bytes(), ty)));
        b.ins(Op::Store(access), Ty::Void, &args);
    }
}
