//! The SSA form that all passes work on.
//!
//! Every value is a scalar: the reader splits vectors and aggregates. A pointer is a 64-bit integer with no pointee
//! type, and loads and stores carry the type and the address space. Blocks take parameters in place of phis. Constants,
//! addresses and inputs are *leaves*, which belong to no block. [`text`] prints and parses all of it.

mod builder;
mod cfg;
mod evaluate;
mod fold;
mod known;
mod op;
mod rewrite;
pub mod text;
mod verify;

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use builder::Builder;
pub use cfg::{Cfg, Dominators};
pub use evaluate::evaluate;
pub use known::Known;
pub use op::*;
pub use rewrite::{copy_body, rewrite, rewrite_under, simplify};
pub use verify::verify;

macro_rules! entities {
    ($($(#[$doc:meta])* $name:ident $prefix:literal;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);
        entity_impl!($name, $prefix);
    )*};
}

entities! {
    Value "v";
    Block "block";
    /// A private variable of one function.
    Slot "slot";
    /// A variable declared outside functions, in any address space.
    Variable "variable";
    /// An array in Private or Workgroup storage, which holds one or more variables.
    Region "region";
    FunctionId "function";
}

/// An index, and the bytes that each of its steps adds to a pointer.
pub type ScaledIndex = (Value, i64);
pub type Values = SmallVec<[Value; 4]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Ty {
    Void,
    Bool,
    I8,
    I16,
    I32,
    I64,
    F16,
    F32,
    F64,
}

impl Ty {
    pub const POINTER: Ty = Ty::I64;

    /// The integer type of this many bytes, which is 1, 2, 4 or 8.
    pub fn int(bytes: u64) -> Ty {
        match bytes {
            1 => Ty::I8,
            2 => Ty::I16,
            4 => Ty::I32,
            _ => Ty::I64,
        }
    }

    pub fn bytes(self) -> u64 {
        match self {
            Ty::Void => 0,
            Ty::Bool | Ty::I8 => 1,
            Ty::I16 | Ty::F16 => 2,
            Ty::I32 | Ty::F32 => 4,
            Ty::I64 | Ty::F64 => 8,
        }
    }

    pub fn bits(self) -> u64 {
        if self == Ty::Bool { 1 } else { self.bytes() * 8 }
    }

    /// The value with all bits set.
    pub fn mask(self) -> u64 {
        u64::MAX.checked_shr(64 - self.bits() as u32).unwrap_or(0)
    }

    pub fn sign_bit(self) -> u64 {
        self.mask() ^ (self.mask() >> 1)
    }

    /// Reads `bits` as a signed integer of this width.
    pub fn signed(self, bits: u64) -> i64 {
        (bits ^ self.sign_bit()).wrapping_sub(self.sign_bit()) as i64
    }

    pub fn as_int(self) -> Ty {
        Ty::int(self.bytes())
    }

    pub fn is_int(self) -> bool {
        matches!(self, Ty::I8 | Ty::I16 | Ty::I32 | Ty::I64)
    }

    pub fn is_float(self) -> bool {
        matches!(self, Ty::F16 | Ty::F32 | Ty::F64)
    }

    pub fn is_number(self) -> bool {
        self.is_int() || self.is_float()
    }

    pub fn name(self) -> &'static str {
        ["void", "bool", "i8", "i16", "i32", "i64", "f16", "f32", "f64"][self as usize]
    }
}

#[derive(Clone, Debug)]
pub struct Inst {
    pub op: Op,
    /// For an instruction with several lanes, the type of each.
    pub ty: Ty,
    pub args: Values,
    pub known: Known,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    pub to: Block,
    pub args: Vec<Value>,
}

impl Edge {
    pub fn to(to: Block) -> Self {
        Edge { to, args: Vec::new() }
    }
}

#[derive(Clone, Debug)]
pub enum Terminator {
    Jump(Edge),
    /// Takes the first edge if the condition is true.
    Branch(Value, [Edge; 2]),
    Return(Vec<Value>),
}

impl Default for Terminator {
    fn default() -> Self {
        Terminator::Return(Vec::new())
    }
}

impl Terminator {
    pub fn edges(&self) -> &[Edge] {
        match self {
            Terminator::Jump(edge) => std::slice::from_ref(edge),
            Terminator::Branch(_, edges) => edges,
            Terminator::Return(_) => &[],
        }
    }

    pub fn edges_mut(&mut self) -> &mut [Edge] {
        match self {
            Terminator::Jump(edge) => std::slice::from_mut(edge),
            Terminator::Branch(_, edges) => edges,
            Terminator::Return(_) => &mut [],
        }
    }

    /// The condition or the returned values: what it uses besides its edges' arguments.
    pub fn operands(&self) -> &[Value] {
        match self {
            Terminator::Jump(_) => &[],
            Terminator::Branch(condition, _) => std::slice::from_ref(condition),
            Terminator::Return(values) => values,
        }
    }

    pub fn uses(&self) -> impl Iterator<Item = Value> {
        self.operands().iter().chain(self.edges().iter().flat_map(|edge| &edge.args)).copied()
    }

    pub fn replace_uses(&mut self, mut replace: impl FnMut(Value) -> Value) {
        match self {
            Terminator::Jump(_) => {}
            Terminator::Branch(condition, _) => *condition = replace(*condition),
            Terminator::Return(values) => values.iter_mut().for_each(|value| *value = replace(*value)),
        }
        for arg in self.edges_mut().iter_mut().flat_map(|edge| &mut edge.args) {
            *arg = replace(*arg);
        }
    }
}

/// The source's wish for the loop that a block heads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Unroll {
    #[default]
    Unspecified,
    Yes,
    No,
    /// The loop that runs shared bodies. It is never unrolled.
    Dispatch,
}

#[derive(Clone, Debug, Default)]
pub struct BlockData {
    pub params: Vec<Value>,
    pub insts: Vec<Value>,
    pub terminator: Terminator,
    pub unroll: Unroll,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    pub size: u64,
    pub align: u64,
}

/// When a private variable exists: during one call, or for all of the kernel, which is the default.
///
/// Each run of the inliner numbers its calls in the order in which it enters them, under a `tree` of its own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Lifetime {
    pub tree: u32,
    /// The call's number, and the last number of the calls inside it.
    pub first: u32,
    pub last: u32,
}

impl Lifetime {
    pub fn overlaps(self, other: Self) -> bool {
        self.tree != other.tree || self.first <= other.last && other.first <= self.last
    }

    /// A lifetime that covers both.
    pub fn hull(self, other: Self) -> Self {
        let both = Lifetime { first: self.first.min(other.first), last: self.last.max(other.last), ..self };
        if self.tree == other.tree { both } else { Lifetime::default() }
    }
}

/// A variable that is declared outside functions.
#[derive(Clone, Copy)]
pub struct VariableData {
    pub layout: Layout,
    /// Where it starts in the program's data. A local variable has no such place.
    pub offset: u64,
    pub is_constant: bool,
}

/// The storage of a [`Region`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Array {
    /// It is in Workgroup storage, and not private.
    pub is_local: bool,
    /// It is private, and lies in the scratch buffer.
    pub in_scratch: bool,
    pub element: Ty,
    pub length: u64,
    /// The low word of its first element's address.
    pub start: u64,
}

impl Array {
    /// A private array of the compiler's own, which no pointer reaches.
    pub fn internal(element: Ty, length: u64) -> Self {
        Array { is_local: false, in_scratch: false, element, length, start: 0 }
    }

    pub fn bytes(&self) -> u64 {
        self.length * self.element.bytes()
    }
}

/// A function. Its parameters are those of its entry block, which no edge leads to.
#[derive(Clone, Debug, Default)]
pub struct Function {
    pub values: PrimaryMap<Value, Inst>,
    pub blocks: PrimaryMap<Block, BlockData>,
    pub slots: PrimaryMap<Slot, Layout>,
    pub lifetimes: SecondaryMap<Slot, Lifetime>,
    /// Empty until memory is laid out.
    pub regions: PrimaryMap<Region, Array>,
    pub results: Vec<Ty>,
    leaves: FxHashMap<(Op, Ty), Value>,
}

impl Function {
    pub const ENTRY: Block = Block(0);

    pub fn op(&self, value: Value) -> Op {
        self.values[value].op
    }

    pub fn ty(&self, value: Value) -> Ty {
        self.values[value].ty
    }

    pub fn args(&self, value: Value) -> &[Value] {
        &self.values[value].args
    }

    pub fn constant(&self, value: Value) -> Option<u64> {
        match self.op(value) {
            Op::Const(bits) => Some(bits),
            _ => None,
        }
    }

    /// The type that a load, a store or an atomic operation has in memory.
    pub fn accessed_type(&self, access: Value) -> Ty {
        let Inst { ty, args, .. } = &self.values[access];
        if *ty == Ty::Void { self.ty(args[args.len() - 1]) } else { *ty }
    }

    /// Splits a pointer into a base and a constant number of bytes.
    pub fn base_and_offset(&self, pointer: Value) -> (Value, i64) {
        match (self.op(pointer), self.args(pointer)) {
            (Op::Offset(1), &[base, index]) => self.constant(index).map_or((pointer, 0), |bytes| (base, bytes as i64)),
            _ => (pointer, 0),
        }
    }

    /// Whether `pointer` is a constant number of bytes into an object.
    pub fn is_fixed_place(&self, pointer: Value) -> bool {
        matches!(self.op(self.base_and_offset(pointer).0), Op::Address(..))
    }

    /// Splits a pointer into a start, a constant number of bytes, and an index with its stride if it has one.
    pub fn start_offset_and_index(&self, pointer: Value) -> (Value, i64, Option<ScaledIndex>) {
        let (base, offset) = self.base_and_offset(pointer);
        match (self.op(base), self.args(base)) {
            (Op::Offset(stride), &[start, index]) => (start, offset, Some((index, stride))),
            _ => (base, offset, None),
        }
    }

    /// The object that `pointer` is a short chain of offsets from.
    pub fn object_of(&self, mut pointer: Value) -> Option<Object> {
        for _ in 0..8 {
            match self.op(pointer) {
                Op::Offset(_) => pointer = self.args(pointer)[0],
                Op::Address(object, _) => return Some(object),
                _ => break,
            }
        }
        None
    }

    /// Whether the operation loads, stores or updates an array in Workgroup storage.
    pub fn accesses_local_array(&self, op: Op) -> bool {
        matches!(op.access(), Some(Access { space: Space::Region(region), .. }) if self.regions[region].is_local)
    }

    /// The instructions of the reachable blocks, definitions before uses.
    pub fn insts<'a>(&'a self, cfg: &'a Cfg) -> impl Iterator<Item = Value> + 'a {
        cfg.order.iter().flat_map(|&block| self.blocks[block].insts.iter().copied())
    }

    /// The flow of values through channels, as pairs of a source and a restore.
    pub fn saved_and_restored(&self, cfg: &Cfg) -> Vec<(Value, Value)> {
        let mut restores: FxHashMap<Channel, Vec<Value>> = FxHashMap::default();
        let mut saves = Vec::new();
        for value in self.insts(cfg) {
            match self.op(value) {
                Op::Save(channel) => saves.push((channel, self.args(value)[0])),
                Op::Restore(channel) => restores.entry(channel).or_default().push(value),
                _ => {}
            }
        }
        // A channel's first restore passes the value on to the others, so that there are no more pairs than need be.
        let first = |(channel, saved): (Channel, Value)| Some((saved, restores.get(&channel)?[0]));
        let mut pairs: Vec<_> = saves.into_iter().filter_map(first).collect();
        pairs.extend(restores.values().flat_map(|all| all[1..].iter().map(|&other| (all[0], other))));
        pairs
    }

    /// Makes `value` stand for `other`. The next rewrite removes it.
    pub fn alias(&mut self, value: Value, other: Value) {
        self.values[value].op = Op::Copy;
        self.values[value].args = Values::from_slice(&[other]);
    }

    /// Puts an empty block on an edge.
    pub fn split_edge(&mut self, from: Block, edge: usize) -> Block {
        let between = self.blocks.next_key();
        let onward = std::mem::replace(&mut self.blocks[from].terminator.edges_mut()[edge], Edge::to(between));
        self.blocks.push(BlockData { terminator: Terminator::Jump(onward), ..BlockData::default() })
    }

    pub fn add_param(&mut self, block: Block, ty: Ty) -> Value {
        let param = self.values.push(Inst { op: Op::Param, ty, args: Values::new(), known: Known::nothing(ty) });
        self.blocks[block].params.push(param);
        param
    }
}
