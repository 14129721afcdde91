//! Follows, beside each pointer, which object it was made from and how far from there it has moved. So an access that
//! runs from one buffer into the next is still outside its own.

use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;

use crate::checks::{FIRST_OBJECT, NO_OBJECT};
use crate::ir::*;

/// What is known of a pointer's object before the kernel runs.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Origin {
    #[default]
    Unreached,
    /// By its index in [`Places::objects`].
    One(usize),
    Several,
    /// It may have been loaded, or made from an integer.
    Unknown,
}

impl Origin {
    fn meet(self, other: Self) -> Self {
        match (self, other) {
            (Origin::Unreached, only) | (only, Origin::Unreached) => only,
            (Origin::Unknown, _) | (_, Origin::Unknown) => Origin::Unknown,
            _ if self == other => self,
            _ => Origin::Several,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Place {
    pub origin: Origin,
    /// The object's entry, or [`NO_OBJECT`] if it is not known.
    pub entry: Value,
    /// The bytes from the object's own pointer. They mean nothing without an object.
    pub offset: Value,
}

impl Place {
    pub fn moved(self, b: &mut Builder, bytes: i64) -> Self {
        Place { offset: b.binary_imm(IntOp::Add, self.offset, bytes as u64), ..self }
    }
}

pub struct Places {
    /// Each with its address.
    pub objects: Vec<(Object, Value)>,
    origins: SecondaryMap<Value, Origin>,
    places: FxHashMap<Value, Place>,
}

impl Places {
    /// Adds the instructions and the block parameters that compute the place of each pointer that is accessed.
    pub fn follow(b: &mut Builder, cfg: &Cfg) -> Self {
        let (wanted, flows) = accessed_pointers(b, cfg);
        let mut this = Places { objects: Vec::new(), origins: SecondaryMap::new(), places: FxHashMap::default() };
        let mut work = Vec::new();
        for (value, inst) in &b.values {
            this.origins[value] = match inst.op {
                Op::Address(object, _) => {
                    this.objects.push((object, value));
                    Origin::One(this.objects.len() - 1)
                }
                Op::Offset(_) | Op::Select | Op::Param => continue,
                _ => Origin::Unknown,
            };
            work.extend(wanted.contains(value).then_some(value));
        }
        while let Some(from) = work.pop() {
            for &to in &flows[from] {
                let met = this.origins[to].meet(this.origins[from]);
                if std::mem::replace(&mut this.origins[to], met) != met {
                    work.push(to);
                }
            }
        }
        this.compute(b, cfg, &wanted);
        this
    }

    fn compute(&mut self, b: &mut Builder, cfg: &Cfg, wanted: &EntitySet<Value>) {
        let wanted_params = |b: &Builder, block: Block| -> Vec<(usize, Value)> {
            b.blocks[block].params.iter().copied().enumerate().filter(|&(_, param)| wanted.contains(param)).collect()
        };
        for &block in &cfg.order {
            for (_, param) in wanted_params(b, block) {
                let [entry, offset] = [Ty::I32, Ty::I64].map(|ty| b.func.add_param(block, ty));
                self.places.insert(param, Place { origin: self.origins[param], entry, offset });
            }
        }
        for leaf in wanted.iter().filter(|&value| b.op(value).is_leaf()).collect::<Vec<_>>() {
            self.place(b, leaf);
        }
        for &block in &cfg.order {
            for value in b.reopen(block) {
                b.keep(value);
                if wanted.contains(value) {
                    self.place(b, value);
                }
            }
            let mut terminator = std::mem::take(&mut b.func.blocks[block].terminator);
            for edge in terminator.edges_mut() {
                for (index, _) in wanted_params(b, edge.to) {
                    let place = self.place(b, edge.args[index]);
                    edge.args.extend([place.entry, place.offset]);
                }
            }
            b.terminate(terminator);
        }
    }

    /// Call this right after `value`, or anywhere for a leaf.
    fn place(&mut self, b: &mut Builder, value: Value) -> Place {
        if let Some(&place) = self.places.get(&value) {
            return place;
        }
        let (origin, args) = (self.origins[value], Values::from_slice(b.args(value)));
        let (entry, offset) = match (b.op(value), origin) {
            (Op::Address(..), Origin::One(index)) => (b.word(FIRST_OBJECT + index as u32), b.int(Ty::I64, 0)),
            (Op::Offset(stride), _) => {
                let (base, index) = (self.place(b, args[0]), b.sext(args[1], Ty::I64));
                let bytes = b.binary_imm(IntOp::Mul, index, stride as u64);
                (base.entry, b.binary(IntOp::Add, base.offset, bytes))
            }
            (Op::Select, _) => {
                let [first, second] = [args[1], args[2]].map(|arg| self.place(b, arg));
                (b.select(args[0], first.entry, second.entry), b.select(args[0], first.offset, second.offset))
            }
            _ => (b.word(NO_OBJECT), b.int(Ty::I64, 0)),
        };
        let place = Place { origin, entry, offset };
        self.places.insert(value, place);
        place
    }

    /// The place of a pointer that the kernel accesses.
    pub fn of(&self, pointer: Value) -> Place {
        self.places[&pointer]
    }

    /// The one object that a pointer can lead to, if there is one.
    pub fn object_of(&self, pointer: Value) -> Option<Object> {
        if let Origin::One(index) = self.origins[pointer] { Some(self.objects[index].0) } else { None }
    }
}

/// The values from which accessed pointers are made, and for each, those that are made directly from it.
fn accessed_pointers(func: &Function, cfg: &Cfg) -> (EntitySet<Value>, SecondaryMap<Value, Values>) {
    let mut sources: SecondaryMap<Value, Values> = SecondaryMap::new();
    for edge in cfg.order.iter().flat_map(|&block| func.blocks[block].terminator.edges()) {
        func.blocks[edge.to].params.iter().zip(&edge.args).for_each(|(&param, &arg)| sources[param].push(arg));
    }
    let accesses = func.insts(cfg).filter(|&value| func.op(value).access().is_some());
    let mut work: Vec<Value> = accesses.map(|value| func.args(value)[0]).collect();
    let (mut wanted, mut flows) = (EntitySet::new(), SecondaryMap::<Value, Values>::new());
    while let Some(value) = work.pop() {
        if !wanted.insert(value) {
            continue;
        }
        let from = match func.op(value) {
            Op::Offset(_) => &func.args(value)[..1],
            Op::Select => &func.args(value)[1..],
            _ => &sources[value],
        };
        from.iter().for_each(|&source| flows[source].push(value));
        work.extend(from);
    }
    (wanted, flows)
}
