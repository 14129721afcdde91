//! Finds the objects that each pointer can point into.
//!
//! Objects of one address space that meet in a select or a block parameter form a *class*. A pointer that was loaded,
//! computed as an integer or mixed from several spaces is unknown, and may point into any object whose address has
//! *escaped* in one of those ways.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::ir::*;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    /// Null, or not yet reached.
    Nothing,
    /// By its index in `objects`.
    Object(usize),
    Unknown,
}

pub struct Provenance {
    /// Each object with its alignment, in a repeatable order.
    pub objects: Vec<(Object, u64)>,
    parents: Vec<usize>,
    origins: SecondaryMap<Value, Origin>,
    /// The class of all escaped private objects, and of all local ones, if an unknown pointer can reach them.
    arenas: [Option<usize>; 2],
    /// The objects whose address is stored, turned into an integer or mixed with unknown pointers.
    escaped: FxHashSet<usize>,
}

/// Where an access may go.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pointee {
    Class(usize),
    /// Global memory, through an unknown pointer.
    Anywhere,
}

const TAGGED: [Space; 2] = [Space::Private, Space::Local];

impl Provenance {
    pub fn new(func: &Function, cfg: &Cfg) -> Self {
        let origins = SecondaryMap::with_default(Origin::Nothing);
        let (objects, parents, escaped) = Default::default();
        let mut this = Provenance { objects, parents, origins, arenas: [None; 2], escaped };
        let mut flows: SecondaryMap<Value, SmallVec<[Value; 2]>> = SecondaryMap::new();
        let mut leaked = Vec::new();
        for value in func.insts(cfg) {
            let op = func.op(value);
            for (position, &arg) in func.args(value).iter().enumerate().filter(|&(_, &arg)| func.ty(arg) == Ty::POINTER)
            {
                match (op, position) {
                    (Op::Offset(_), 0) | (Op::Select | Op::Copy, _) => flows[arg].push(value),
                    (Op::Load(_) | Op::Store(_) | Op::Atomic(..), 0) | (Op::IntCompare(_) | Op::Save(_), _) => {}
                    _ => leaked.push(arg),
                }
            }
        }
        for edge in cfg.order.iter().flat_map(|&block| func.blocks[block].terminator.edges()) {
            let passed = edge.args.iter().zip(&func.blocks[edge.to].params);
            passed.filter(|&(&arg, _)| func.ty(arg) == Ty::POINTER).for_each(|(&arg, &param)| flows[arg].push(param));
        }
        let saved = func.saved_and_restored(cfg).into_iter().filter(|&(from, _)| func.ty(from) == Ty::POINTER);
        saved.for_each(|(from, to)| flows[from].push(to));

        let mut work = Vec::new();
        for (value, inst) in func.values.iter().filter(|(_, inst)| inst.ty == Ty::POINTER) {
            this.origins[value] = match inst.op {
                Op::Address(object, zeros) => {
                    this.parents.push(this.objects.len());
                    this.objects.push((object, 1 << zeros));
                    Origin::Object(this.objects.len() - 1)
                }
                Op::Offset(_) if func.constant(inst.args[0]).is_some() => Origin::Unknown,
                Op::Const(0) | Op::Offset(_) | Op::Select | Op::Copy | Op::Param | Op::Restore(_) => continue,
                _ => Origin::Unknown,
            };
            work.push(value);
        }
        while let Some(from) = work.pop() {
            for &to in &flows[from] {
                let met = this.meet(this.origins[to], this.origins[from]);
                if std::mem::replace(&mut this.origins[to], met) != met {
                    work.push(to);
                }
            }
        }

        let lost = flows.iter().filter(|(_, targets)| targets.iter().any(|&to| this.origins[to] == Origin::Unknown));
        leaked.extend(lost.map(|(from, _)| from));
        for &value in &leaked {
            if let Origin::Object(object) = this.origins[value] {
                this.escaped.insert(object);
            }
        }
        this.form_arenas(func, cfg, &leaked);
        (0..this.parents.len()).for_each(|object| this.parents[object] = this.find(object));
        this
    }

    fn find(&mut self, mut object: usize) -> usize {
        while self.parents[object] != object {
            self.parents[object] = self.parents[self.parents[object]];
            object = self.parents[object];
        }
        object
    }

    fn unite(&mut self, first: usize, second: usize) {
        let (first, second) = (self.find(first), self.find(second));
        self.parents[first.max(second)] = first.min(second);
    }

    fn meet(&mut self, old: Origin, new: Origin) -> Origin {
        match (old, new) {
            (Origin::Nothing, only) | (only, Origin::Nothing) => only,
            (Origin::Object(first), Origin::Object(second)) if self.space(first) == self.space(second) => {
                self.unite(first, second);
                old
            }
            _ => Origin::Unknown,
        }
    }

    fn form_arenas(&mut self, func: &Function, cfg: &Cfg, leaked: &[Value]) {
        for (index, space) in TAGGED.into_iter().enumerate() {
            let may_reach = |value: Value| {
                func.op(value).access().is_some_and(|access| access.space == space || access.space == Space::Generic)
                    && !matches!(self.origins[func.args(value)[0]], Origin::Object(_))
            };
            if !func.insts(cfg).any(may_reach) {
                continue;
            }
            for &value in leaked {
                if let Origin::Object(object) = self.origins[value]
                    && self.space(object) == space
                {
                    let arena = *self.arenas[index].get_or_insert(object);
                    self.unite(arena, object);
                }
            }
        }
    }

    pub fn space(&self, object: usize) -> Space {
        self.objects[object].0.space()
    }

    /// Whether the address of this object has escaped. In a class of several, it may be said of just one.
    pub fn has_escaped(&self, object: usize) -> bool {
        self.escaped.contains(&object)
    }

    /// A class is named by its first object.
    pub fn class(&self, object: usize) -> usize {
        self.parents[object]
    }

    /// The class that `pointer` surely points into, if there is one.
    pub fn class_of(&self, pointer: Value) -> Option<usize> {
        let Origin::Object(object) = self.origins[pointer] else { return None };
        Some(self.class(object))
    }

    /// Where an access through `pointer` may go. With several, the pointer's tag decides, and global memory is last.
    pub fn pointees(&self, pointer: Value, declared: Space) -> SmallVec<[Pointee; 3]> {
        if let Some(class) = self.class_of(pointer) {
            return SmallVec::from_slice(&[Pointee::Class(class)]);
        }
        let admits = |space: Space| declared == space || declared == Space::Generic;
        let arenas = TAGGED.into_iter().zip(self.arenas).filter(|&(space, _)| admits(space));
        let arenas = arenas.filter_map(|(_, arena)| Some(Pointee::Class(self.class(arena?))));
        arenas.chain(admits(Space::Global).then_some(Pointee::Anywhere)).collect()
    }
}
