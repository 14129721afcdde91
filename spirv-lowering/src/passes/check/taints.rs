//! Follows a read of unwritten memory to where the kernel computes with it, which may depend on the path. Only there is
//! it reported, with the line of the read.

use cranelift_entity::EntitySet;
use rustc_hash::FxHashMap;

use super::traps::Traps;
use super::uses::operands;
use crate::ir::*;

/// The word of the read's record, or 0 for a value that has been written. Then that record's entry and offset.
type Taint = [Value; 3];
const TYPES: [Ty; 3] = [Ty::I32, Ty::I32, Ty::I64];

pub struct Taints {
    followed: EntitySet<Value>,
    taints: FxHashMap<Value, Taint>,
}

impl Taints {
    pub fn new(b: &mut Builder, cfg: &Cfg, followed: EntitySet<Value>) -> Self {
        let mut taints = FxHashMap::default();
        for &block in &cfg.order {
            for param in b.blocks[block].params.clone().into_iter().filter(|&param| followed.contains(param)) {
                taints.insert(param, TYPES.map(|ty| b.func.add_param(block, ty)));
            }
        }
        Taints { followed, taints }
    }

    pub fn follows(&self, value: Value) -> bool {
        self.followed.contains(value)
    }

    pub fn note_load(&mut self, load: Value, taint: Taint) {
        self.taints.insert(load, taint);
    }

    pub fn is_written(&self, b: &mut Builder, value: Value) -> Option<Value> {
        self.taints.get(&value).map(|taint| b.compare_imm(IntCompare::Eq, taint[0], 0))
    }

    fn of(&self, b: &mut Builder, value: Value) -> Taint {
        self.taints.get(&value).copied().unwrap_or_else(|| TYPES.map(|ty| b.int(ty, 0)))
    }

    fn report(&self, b: &mut Builder, used: &[Value]) {
        for &[record, entry, offset] in used.iter().filter_map(|value| self.taints.get(value)) {
            let is_unwritten = b.compare_imm(IntCompare::Ne, record, 0);
            b.when(is_unwritten, |b| Traps::count(b, record, Some((entry, offset))));
        }
    }

    /// Call this before each instruction.
    pub fn visit(&mut self, b: &mut Builder, value: Value) {
        let (used, moved) = operands(b, value);
        let (used, moved) = (Values::from_slice(used), Values::from_slice(moved));
        self.report(b, &used);
        let Some(&source) = moved.first().filter(|_| self.follows(value)) else { return };
        let mut taint = self.of(b, source);
        if let Some(&other) = moved.get(1) {
            let keeps_first = used.first().copied().unwrap_or_else(|| b.compare_imm(IntCompare::Ne, taint[0], 0));
            let other = self.of(b, other);
            taint = std::array::from_fn(|part| b.select(keeps_first, taint[part], other[part]));
        }
        self.taints.insert(value, taint);
    }

    pub fn terminate(&self, b: &mut Builder, mut terminator: Terminator) {
        self.report(b, terminator.operands());
        for edge in terminator.edges_mut() {
            let pairs = b.blocks[edge.to].params.iter().zip(&edge.args);
            let followed: Values = pairs.filter(|(param, _)| self.follows(**param)).map(|(_, &arg)| arg).collect();
            edge.args.extend(followed.into_iter().flat_map(|arg| self.of(b, arg)));
        }
        b.terminate(terminator);
    }
}
