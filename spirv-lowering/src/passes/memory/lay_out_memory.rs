//! Resolves address spaces and lays out memory.
//!
//! ```text
//! x = load.generic &slot0 + 4 * i            x = load.region0 i
//! store.generic &buffer0, x            =>    store.global (the address in argument 0), x
//! ```
//!
//! Afterwards no object has an address of its own, and every access is aligned and goes either to a device address or
//! to an element of an array. This is the one pass that knows how a buffer reaches the shader.

use std::collections::{BTreeMap, BTreeSet};

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;

use super::arrays::{Allocator, Usage, describe};
use super::cell::Cell;
use super::frames::Frames;
use super::private_arrays::{self, PrivateArray};
use super::straddle;
use crate::analysis::{Alignments, Loops, Pointee, Provenance, chained_indices};
use crate::context::Launch;
use crate::error::{Error, Result};
use crate::ir::*;
use crate::limits::{MAX_LOCAL_BYTES, MAX_PRIVATE_BYTES};
use crate::{ArgFacts, BufferSource, MemoryUse, Param, Shader, Target};

/// A driver may try to keep an array of up to this many elements in registers.
const REGISTER_ARRAY_ELEMENTS: u64 = 64;
/// A software driver writes each indexed access to its own private memory out lane by lane, and its time to compile
/// grows with the square of their number. Past the first count, the arrays that have more than the second are moved.
const INDEXED_IN_KERNEL: usize = 96;
const INDEXED_IN_ARRAY: usize = 4;

#[derive(Clone, Default)]
struct Class {
    objects: Vec<(Object, u64)>,
    usage: Usage,
    memory_use: MemoryUse,
    /// How many of its accesses are not at a constant place.
    indexed: usize,
    /// The first and the last place in the order of blocks at which its contents matter.
    accessed: Option<(u32, u32)>,
    /// Its region, and that region as it looks from the class's addresses.
    place: Option<(Region, Array)>,
    is_invariant: bool,
}

struct Plan<'a> {
    func: &'a Function,
    cfg: Cfg,
    provenance: Provenance,
    alignments: Alignments,
    classes: BTreeMap<usize, Class>,
    /// What unknown pointers do to global memory.
    anywhere: MemoryUse,
    addresses: FxHashMap<Object, u64>,
    arrays: PrimaryMap<Region, Array>,
    has_float_add: bool,
    /// Where buffers are descriptors: those that an unknown pointer may lead to.
    reachable: Option<Vec<BufferSource>>,
}

/// A load, store or atomic operation.
#[derive(Clone, Copy)]
struct Operation {
    op: Op,
    access: Access,
    /// The type in memory.
    ty: Ty,
    /// The alignment that the pointer surely has if it leads to private or local memory, whatever the access says.
    sure_align: u64,
}

impl Operation {
    fn of(func: &Function, alignments: &Alignments, value: Value) -> Option<Self> {
        let Inst { op, args, .. } = &func.values[value];
        let (declared, ty) = (op.access()?, func.accessed_type(value));
        let least = if matches!(op, Op::Atomic(..)) { ty.bytes() } else { declared.align.into() };
        let known = func.values[args[0]].known.align();
        let sure_align = if matches!(op, Op::Atomic(..)) { least } else { alignments.of(args[0]).max(known) };
        Some(Operation { op: *op, access: declared.aligned(least.max(known)), ty, sure_align })
    }

    /// Vulkan needs scalars aligned, so a misaligned one moves in pieces of this type.
    fn piece(self) -> Ty {
        if u64::from(self.access.align) < self.ty.bytes() { Ty::int(self.access.align.into()) } else { self.ty }
    }
}

pub fn run(func: &Function, launch: &Launch, shader: &mut Shader) -> Result<Function> {
    let mut plan = Plan::survey(func, launch.target.features.float32_atomic_add)?;
    let frames = plan.place_arrays(launch, shader)?;
    plan.describe_buffers(launch, shader);
    plan.reachable = launch.target.features.buffer_descriptors.then(|| reachable_buffers(launch));
    let mut lowered = rewrite(func, |b, value, args| {
        Ok(match func.op(value) {
            Op::Address(Object::BufferArg(arg), _) => Some(b.param(Param::Arg(arg), 0, Ty::POINTER)),
            Op::Address(Object::ValueArg(arg), _) => Some(b.input(Input::ArgAddress(arg), Ty::POINTER)),
            Op::Address(Object::Checks, _) => Some(b.param(Param::Checks, 0, Ty::POINTER)),
            Op::Address(Object::Report, _) => Some(b.param(Param::Report, 0, Ty::POINTER)),
            Op::Address(Object::Data(variable), _) => {
                let data = b.param(Param::Data, 0, Ty::POINTER);
                Some(b.offset_imm(data, launch.variables[variable].offset as i64))
            }
            Op::Address(object, _) => Some(b.int(Ty::POINTER, plan.addresses[&object])),
            Op::Save(channel) => frames.map(|frames| frames.save(b, channel, args[0])),
            Op::Restore(channel) => frames.map(|frames| frames.restore(b, channel, func.ty(value))),
            _ => Operation::of(func, &plan.alignments, value).map(|operation| {
                let pointees = plan.provenance.pointees(func.args(value)[0], operation.access.space);
                plan.dispatch(b, &pointees, operation, func.ty(value), args)
            }),
        })
    })?;
    lowered.regions = plan.arrays;
    Ok(lowered)
}

fn too_much(space: Space) -> Error {
    let (name, limit) = if space == Space::Local { ("local", MAX_LOCAL_BYTES) } else { ("private", MAX_PRIVATE_BYTES) };
    Error::Limit(format!("a kernel may have {} KiB of {name} memory", limit >> 10))
}

fn reachable_buffers(launch: &Launch) -> Vec<BufferSource> {
    let args = launch.variant.args.iter().zip(0..).filter(|(facts, _)| matches!(facts, ArgFacts::Buffer { .. }));
    let data = (!launch.data.bytes.is_empty()).then_some(BufferSource::Data);
    data.into_iter().chain(args.map(|(_, arg)| BufferSource::Arg(arg))).collect()
}

fn buffer_of(object: Object) -> Option<BufferSource> {
    match object {
        Object::BufferArg(arg) => Some(BufferSource::Arg(arg as u16)),
        Object::Data(_) => Some(BufferSource::Data),
        Object::ValueArg(_) => Some(BufferSource::Params),
        Object::Checks => Some(BufferSource::Checks),
        Object::Report => Some(BufferSource::Report),
        _ => None,
    }
}

fn add(total: &mut MemoryUse, more: MemoryUse) {
    total.reads |= more.reads;
    total.writes |= more.writes;
}

impl<'a> Plan<'a> {
    fn survey(func: &'a Function, has_float_add: bool) -> Result<Self> {
        let cfg = Cfg::new(func);
        let (provenance, alignments) = (Provenance::new(func, &cfg), Alignments::new(func, &cfg));
        let mut classes: BTreeMap<usize, Class> = BTreeMap::new();
        for (index, &object) in provenance.objects.iter().enumerate() {
            classes.entry(provenance.class(index)).or_default().objects.push(object);
        }
        let mut anywhere = MemoryUse::default();
        let spans = Loops::new(&cfg)?.spans(&cfg);
        let in_block = |&block: &Block| func.blocks[block].insts.iter().map(move |&value| (block, value));
        for (block, value) in cfg.order.iter().flat_map(in_block) {
            let Some(operation) = Operation::of(func, &alignments, value) else { continue };
            // A volatile load expects someone to write.
            let writes = operation.op.has_effect();
            let memory_use = MemoryUse { reads: !matches!(operation.op, Op::Store(_)), writes };
            for pointee in provenance.pointees(func.args(value)[0], operation.access.space) {
                match pointee {
                    Pointee::Class(class) => {
                        let class = classes.entry(class).or_default();
                        class.usage.note(operation.op, operation.piece());
                        if operation.sure_align < operation.piece().bytes() {
                            class.usage.note_doubtful_alignment();
                        }
                        add(&mut class.memory_use, memory_use);
                        class.indexed += usize::from(!func.is_fixed_place(func.args(value)[0]));
                        let ((first, last), (start, end)) = (class.accessed.unwrap_or(spans[block]), spans[block]);
                        class.accessed = Some((first.min(start), last.max(end)));
                    }
                    Pointee::Anywhere => add(&mut anywhere, memory_use),
                }
            }
        }
        Ok(Plan {
            func,
            cfg,
            provenance,
            alignments,
            classes,
            anywhere,
            addresses: FxHashMap::default(),
            arrays: PrimaryMap::new(),
            has_float_add,
            reachable: None,
        })
    }

    /// Gives addresses to the objects of one space. Returns the classes that are accessed, with arrays and lifetimes.
    fn allocate(&mut self, space: Space, launch: &Launch) -> Result<Vec<(usize, Array, Lifetime)>> {
        let (mut allocator, mut arrays) = (Allocator::new(space), Vec::new());
        for (&name, class) in self.classes.iter().filter(|(_, class)| class.objects[0].0.space() == space) {
            let objects: Vec<_> =
                class.objects.iter().map(|&(object, align)| describe(object, align, self.func, launch)).collect();
            let (addresses, array) = allocator.place(&objects, class.usage, launch.target);
            self.addresses.extend(class.objects.iter().map(|&(object, _)| object).zip(addresses));
            let lifetime = objects.iter().map(|&(_, lifetime)| lifetime).reduce(Lifetime::hull).unwrap_or_default();
            arrays.extend(array.map(|array| (name, array, lifetime)));
        }
        // No more than this fits among the addresses that have one tag.
        if allocator.used() > MAX_LOCAL_BYTES && !arrays.is_empty() { Err(too_much(space)) } else { Ok(arrays) }
    }

    /// The private classes that the driver would handle badly, however small they are.
    fn troubling(&self, private: &[(usize, Array, Lifetime)], target: &Target) -> BTreeSet<usize> {
        let mut found = BTreeSet::new();
        let small = private.iter().filter(|(_, array, _)| array.length <= REGISTER_ARRAY_ELEMENTS);
        let small: BTreeSet<usize> =
            small.map(|&(name, ..)| name).filter(|name| self.classes[name].indexed > 0).collect();
        if target.workarounds.misreads_private_indices && !small.is_empty() {
            found = chained_indices(self.func, &self.cfg, &self.provenance, |name| small.contains(&name));
        }
        let (names, indexed) = (private.iter().map(|&(name, ..)| name), |name: &usize| self.classes[name].indexed);
        if target.features.is_software && names.clone().map(|name| indexed(&name)).sum::<usize>() > INDEXED_IN_KERNEL {
            found.extend(names.filter(|name| indexed(name) > INDEXED_IN_ARRAY));
        }
        found
    }

    fn place_arrays(&mut self, launch: &Launch, shader: &mut Shader) -> Result<Option<Frames>> {
        let private = self.allocate(Space::Private, launch)?;
        let troubling = self.troubling(&private, launch.target);
        let describe = |&(name, array, lifetime): &(usize, Array, Lifetime)| {
            let (first, last) = self.classes[&name].accessed.unwrap_or_default();
            PrivateArray { array, lifetime, accessed: first..=last, needs_scratch: troubling.contains(&name) }
        };
        let arrays: Vec<PrivateArray> =
            private.iter().map(describe).chain(Frames::array(self.func, launch.target)).collect();
        let places = private_arrays::place(&arrays, private_arrays::driver_limit(launch.target), &mut self.arrays);
        let frames = places.get(private.len()).copied().map(Frames::at);
        for (&(name, ..), place) in private.iter().zip(places) {
            self.classes.entry(name).or_default().place = Some(place);
        }
        shader.private_bytes = self.arrays.values().map(Array::bytes).sum();
        // The frames are not of the program's making.
        let saved: u64 = arrays[private.len()..].iter().map(|frames| frames.array.bytes()).sum();
        if shader.private_bytes - saved > MAX_PRIVATE_BYTES {
            return Err(too_much(Space::Private));
        }
        for (name, array, _) in self.allocate(Space::Local, launch)? {
            shader.local_bytes += array.bytes();
            self.classes.entry(name).or_default().place = Some((self.arrays.push(array), array));
        }
        Ok(frames)
    }

    /// Tells the runtime what the kernel reads and writes, and finds the buffers that stay unchanged while it runs.
    fn describe_buffers(&mut self, launch: &Launch, shader: &mut Shader) {
        let facts = &launch.variant.args;
        let unknown_use = |facts: &ArgFacts| {
            if matches!(facts, ArgFacts::Buffer { .. }) { self.anywhere } else { MemoryUse::default() }
        };
        shader.arg_use = facts.iter().map(unknown_use).collect();
        shader.other_use = self.anywhere;
        let is_constant =
            |object: Object| matches!(object, Object::Data(variable) if launch.variables[variable].is_constant);
        for class in self.classes.values() {
            for &(object, _) in &class.objects {
                match object {
                    Object::BufferArg(arg) => add(&mut shader.arg_use[arg as usize], class.memory_use),
                    Object::Data(_) if !is_constant(object) => add(&mut shader.other_use, class.memory_use),
                    Object::Report => shader.prints |= class.memory_use.writes,
                    _ => {}
                }
            }
        }
        let writes_image = self.func.insts(&self.cfg).any(|value| self.func.op(value) == Op::Image(ImageOp::Write));
        let writes_anything =
            writes_image || shader.other_use.writes || shader.arg_use.iter().any(|memory_use| memory_use.writes);
        let is_invariant = |&(object, _): &(Object, u64)| match object {
            Object::BufferArg(arg) => {
                let is_exclusive = matches!(facts[arg as usize], ArgFacts::Buffer { exclusive: true, .. });
                !writes_anything || is_exclusive && !shader.arg_use[arg as usize].writes
            }
            Object::ValueArg(_) => true,
            _ => is_constant(object),
        };
        self.classes.values_mut().for_each(|class| class.is_invariant = class.objects.iter().all(is_invariant));
    }

    /// Does the operation at whichever of `pointees` the pointer's tag names.
    fn dispatch(
        &self,
        b: &mut Builder,
        pointees: &[Pointee],
        operation: Operation,
        result: Ty,
        args: &[Value],
    ) -> Value {
        match *pointees {
            // No object of that address space can be reached, so the access is undefined.
            [] => b.int(result, 0),
            [first @ Pointee::Class(class), _, ..] => {
                let is_here = b.points_into(args[0], self.provenance.space(class));
                let first = [first];
                b.choose(is_here, result, |b, here| {
                    self.dispatch(b, if here { &first } else { &pointees[1..] }, operation, result, args)
                })
            }
            [pointee, ..] => match self.buffers(pointee) {
                Some(buffers) => self.choose_buffer(b, (pointee, &buffers), operation, result, args),
                None => self.split(b, pointee, operation, args),
            },
        }
    }

    /// The descriptors through which an access to `pointee` may go, if it goes through one.
    fn buffers(&self, pointee: Pointee) -> Option<Vec<BufferSource>> {
        let reachable = self.reachable.as_ref()?;
        let Pointee::Class(class) = pointee else { return Some(reachable.clone()) };
        let objects = self.classes[&class].objects.iter();
        let buffers: BTreeSet<_> = objects.map(|&(object, _)| buffer_of(object)).collect::<Option<_>>()?;
        Some(buffers.into_iter().collect())
    }

    /// Does the operation in whichever of `buffers` has the pointer's high word, or else in the last.
    fn choose_buffer(
        &self,
        b: &mut Builder,
        (pointee, buffers): (Pointee, &[BufferSource]),
        operation: Operation,
        result: Ty,
        args: &[Value],
    ) -> Value {
        let Some((&first, rest)) = buffers.split_first() else { return b.int(result, 0) };
        let access = Access { buffer: Some(first), ..operation.access };
        let in_first = |b: &mut Builder| self.split(b, pointee, Operation { access, ..operation }, args);
        if rest.is_empty() {
            return in_first(b);
        }
        let address = match first {
            BufferSource::Arg(arg) => Param::Arg(arg.into()),
            BufferSource::Data => Param::Data,
            BufferSource::Checks => Param::Checks,
            BufferSource::Report | BufferSource::Params | BufferSource::Scratch => Param::Report,
        };
        let (wanted, found) = (b.param(address, 4, Ty::I32), b.part(args[0], 4, Ty::I32));
        let is_first = b.compare(IntCompare::Eq, found, wanted);
        b.choose(is_first, result, |b, here| {
            if here { in_first(b) } else { self.choose_buffer(b, (pointee, rest), operation, result, args) }
        })
    }

    fn split(&self, b: &mut Builder, pointee: Pointee, operation: Operation, args: &[Value]) -> Value {
        let piece = operation.piece();
        if piece == operation.ty {
            return self.perform(b, pointee, operation, args);
        }
        let mut parts = Values::new();
        for offset in (0..operation.ty.bytes()).step_by(piece.bytes() as usize) {
            let mut piece_args = Values::from_slice(&[b.offset_imm(args[0], offset as i64)]);
            piece_args.extend(args.get(1).map(|&stored| b.part(stored, offset, piece)));
            parts.push(self.perform(b, pointee, Operation { ty: piece, ..operation }, &piece_args));
        }
        if args.len() == 1 { b.join(&parts, operation.ty) } else { parts[0] }
    }

    fn perform(&self, b: &mut Builder, pointee: Pointee, operation: Operation, args: &[Value]) -> Value {
        let Operation { op, access, ty, sure_align } = operation;
        let class = match pointee {
            Pointee::Class(class) => self.classes.get(&class),
            Pointee::Anywhere => None,
        };
        let Some((region, array)) = class.and_then(|class| class.place) else {
            if let Op::Atomic(atomic, _) = op
                && atomic.is_float()
                && !(atomic == Atomic::FloatAdd && ty == Ty::I32 && self.has_float_add)
            {
                let access = Access { space: Space::Global, ..access };
                let cell = Cell { access, ty, address: args[0], byte: b.word(0), is_shared: true };
                return cell.atomic(b, atomic, ty, &args[1..]);
            }
            let invariant = !op.has_effect() && (access.invariant || class.is_some_and(|class| class.is_invariant));
            let result = if matches!(op, Op::Store(_) | Op::Atomic(Atomic::Store, _)) { Ty::Void } else { ty };
            return b.ins(op.with_access(Access { space: Space::Global, invariant, ..access }), result, args);
        };
        let access = if sure_align < ty.bytes() { access.aligned(sure_align) } else { access };
        let cell = Cell::in_array(b, region, &array, access, args[0]);
        let may_straddle = sure_align < ty.bytes().min(cell.ty.bytes());
        match op {
            Op::Atomic(atomic, _) => cell.atomic(b, atomic, ty, &args[1..]),
            Op::Store(_) if may_straddle => straddle::store(b, cell, args[1]),
            Op::Store(_) => cell.store(b, args[1]),
            _ if may_straddle => straddle::load(b, cell, ty),
            _ => cell.load(b, ty),
        }
    }
}
