//! Appends instructions to a function, checking their types and folding them on the way.

use std::ops::Deref;

use super::*;
use crate::error::{Error, Result};
use crate::limits::MAX_INSTRUCTIONS;

/// Errors are sticky: an ill-typed instruction gives a zero, and [`Builder::check`] reports it. So callers can chain
/// operations on untrusted operands.
pub struct Builder {
    pub func: Function,
    pub block: Block,
    /// Instructions asked for, whether or not they folded away.
    work: usize,
    /// How deeply folds are nested.
    folding: u32,
    error: Option<Error>,
}

impl Deref for Builder {
    type Target = Function;

    fn deref(&self) -> &Function {
        &self.func
    }
}

impl Builder {
    pub fn new() -> Self {
        let mut func = Function::default();
        func.blocks.push(BlockData::default());
        Self::edit(func)
    }

    pub fn edit(func: Function) -> Self {
        Builder { func, block: Function::ENTRY, work: 0, folding: 0, error: None }
    }

    pub fn check(&self) -> Result<()> {
        if self.work > 4 * MAX_INSTRUCTIONS || self.values.len() > MAX_INSTRUCTIONS {
            return Err(Error::Limit(format!("a function grows past {MAX_INSTRUCTIONS} instructions")));
        }
        self.error.clone().map_or(Ok(()), Err)
    }

    /// Counts work that adds no instruction against the limit.
    pub fn charge(&mut self, work: usize) -> Result<()> {
        self.work += work;
        self.check()
    }

    pub fn finish(self) -> Result<Function> {
        self.check()?;
        Ok(self.func)
    }

    pub fn new_block(&mut self) -> Block {
        self.func.blocks.push(BlockData::default())
    }

    pub fn terminate(&mut self, terminator: Terminator) {
        self.func.blocks[self.block].terminator = terminator;
    }

    pub fn jump(&mut self, to: Block, args: &[Value]) {
        self.terminate(Terminator::Jump(Edge { to, args: args.to_vec() }));
    }

    pub fn branch(&mut self, condition: Value, if_true: Block, if_false: Block) {
        self.terminate(Terminator::Branch(condition, [Edge::to(if_true), Edge::to(if_false)]));
    }

    /// Empties `block` and continues there, so that its instructions can be put back with [`Builder::keep`].
    pub fn reopen(&mut self, block: Block) -> Vec<Value> {
        self.block = block;
        std::mem::take(&mut self.func.blocks[block].insts)
    }

    /// Replaces each value that a terminator uses. What `replace` builds goes at the end of that terminator's block.
    pub fn replace_on_edges(&mut self, mut replace: impl FnMut(&mut Self, Value) -> Value) {
        for block in Cfg::new(self).order {
            self.block = block;
            let mut terminator = self.blocks[block].terminator.clone();
            terminator.replace_uses(|used| replace(self, used));
            self.terminate(terminator);
        }
    }

    pub fn keep(&mut self, value: Value) {
        self.func.blocks[self.block].insts.push(value);
    }

    pub fn ins(&mut self, op: Op, ty: Ty, args: &[Value]) -> Value {
        self.work += 1;
        if op.is_leaf() {
            return self.leaf(op, ty);
        }
        if !verify::is_well_typed(self, op, ty, args) {
            let types: Vec<_> = args.iter().map(|&arg| self.ty(arg).name()).collect();
            let message = format!("{op:?} cannot give {} from ({})", ty.name(), types.join(", "));
            self.error.get_or_insert(Error::Invalid(message));
            return self.int(ty, 0);
        }
        if self.folding < 24 {
            self.folding += 1;
            let folded = fold::fold(self, op, ty, args);
            self.folding -= 1;
            if let Some(value) = folded {
                return value;
            }
        }
        let known = Known::of(self, op, ty, args);
        if known.is_zero() && op.is_pure() && ty.is_int() {
            return self.int(ty, 0);
        }
        self.append(Inst { op, ty, args: Values::from_slice(args), known })
    }

    /// Appends a well-typed instruction as it is, even if its operands are constant.
    pub fn unfolded(&mut self, op: Op, ty: Ty, args: &[Value]) -> Value {
        let known = Known::of(self, op, ty, args);
        self.append(Inst { op, ty, args: Values::from_slice(args), known })
    }

    fn append(&mut self, inst: Inst) -> Value {
        let op = inst.op;
        let value = self.func.values.push(inst);
        if op != Op::Tuple {
            self.keep(value);
        }
        value
    }

    fn leaf(&mut self, op: Op, ty: Ty) -> Value {
        if let Some(&value) = self.func.leaves.get(&(op, ty)) {
            return value;
        }
        let known = Known::of(self, op, ty, &[]);
        let value = self.func.values.push(Inst { op, ty, args: Values::new(), known });
        self.func.leaves.insert((op, ty), value);
        value
    }

    /// The constant with these bits, of any type.
    pub fn int(&mut self, ty: Ty, bits: u64) -> Value {
        self.leaf(Op::Const(bits & ty.mask()), ty)
    }

    pub fn word(&mut self, bits: u32) -> Value {
        self.int(Ty::I32, bits.into())
    }

    pub fn bool(&mut self, value: bool) -> Value {
        self.int(Ty::Bool, value.into())
    }

    pub fn input(&mut self, input: Input, ty: Ty) -> Value {
        self.leaf(Op::Input(input), ty)
    }

    /// `ty`'s worth of an entry of the parameter block, from the byte `offset`, which is aligned for `ty`.
    pub fn param(&mut self, param: crate::Param, offset: u32, ty: Ty) -> Value {
        let word = self.input(Input::Word(param, offset & !3), Ty::I32);
        let bits = if ty.bytes() == 8 {
            let high = self.input(Input::Word(param, offset + 4), Ty::I32);
            self.pack(word, high)
        } else {
            self.part(word, u64::from(offset & 3), ty.as_int())
        };
        self.bitcast(bits, ty)
    }

    pub fn address(&mut self, object: Object, align: u64) -> Value {
        self.leaf(Op::Address(object, align.trailing_zeros().min(31) as u8), Ty::POINTER)
    }

    /// Makes a private variable and returns its address.
    pub fn slot(&mut self, layout: Layout) -> Value {
        let slot = self.func.slots.push(layout);
        self.address(Object::Slot(slot), layout.align)
    }

    /// Makes a private variable like one of `source`'s, and returns its address.
    pub fn copy_slot(&mut self, source: &Function, slot: Slot) -> Value {
        let copy = self.func.slots.next_key();
        self.func.lifetimes[copy] = source.lifetimes[slot];
        self.slot(source.slots[slot])
    }

    pub fn binary(&mut self, op: IntOp, left: Value, right: Value) -> Value {
        self.ins(Op::Int(op, Wrap::Wraps), self.ty(left), &[left, right])
    }

    pub fn binary_imm(&mut self, op: IntOp, left: Value, right: u64) -> Value {
        let right = self.int(self.ty(left), right);
        self.binary(op, left, right)
    }

    pub fn not(&mut self, value: Value) -> Value {
        self.binary_imm(IntOp::Xor, value, u64::MAX)
    }

    pub fn compare(&mut self, compare: IntCompare, left: Value, right: Value) -> Value {
        self.ins(Op::IntCompare(compare), Ty::Bool, &[left, right])
    }

    pub fn compare_imm(&mut self, compare: IntCompare, left: Value, right: u64) -> Value {
        let right = self.int(self.ty(left), right);
        self.compare(compare, left, right)
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.ins(Op::Select, self.ty(if_true), &[condition, if_true, if_false])
    }

    /// 1 or 0.
    pub fn bool_to_int(&mut self, condition: Value, ty: Ty) -> Value {
        let (one, zero) = (self.int(ty, 1), self.int(ty, 0));
        self.select(condition, one, zero)
    }

    pub fn math(&mut self, math: Math, args: &[Value]) -> Value {
        self.ins(Op::Math(math), self.ty(args[0]), args)
    }

    pub fn bitcast(&mut self, value: Value, ty: Ty) -> Value {
        if self.ty(value) == ty { value } else { self.ins(Op::Cast(Cast::Bits), ty, &[value]) }
    }

    pub fn bits_of(&mut self, value: Value) -> Value {
        self.bitcast(value, self.ty(value).as_int())
    }

    /// Truncates an integer, or extends it with `extension`.
    pub fn resize(&mut self, value: Value, ty: Ty, extension: Cast) -> Value {
        if self.ty(value) == ty {
            return value;
        }
        let cast = if ty.bytes() < self.ty(value).bytes() { Cast::Trunc } else { extension };
        self.ins(Op::Cast(cast), ty, &[value])
    }

    pub fn zext(&mut self, value: Value, ty: Ty) -> Value {
        self.resize(value, ty, Cast::ZExt)
    }

    pub fn sext(&mut self, value: Value, ty: Ty) -> Value {
        self.resize(value, ty, Cast::SExt)
    }

    pub fn pack(&mut self, low: Value, high: Value) -> Value {
        self.ins(Op::Pack, Ty::int(2 * self.ty(low).bytes()), &[low, high])
    }

    /// The `ty` that starts at byte `offset` of `value`. Either may be a float.
    pub fn part(&mut self, value: Value, offset: u64, ty: Ty) -> Value {
        let bits = self.bits_of(value);
        let part = match offset {
            0 => self.zext(bits, ty.as_int()),
            _ => self.ins(Op::Part(offset as u8), ty.as_int(), &[bits]),
        };
        self.bitcast(part, ty)
    }

    /// Joins a power of two of equally wide numbers, lowest first, into a `ty`.
    pub fn join(&mut self, parts: &[Value], ty: Ty) -> Value {
        let joined = match parts {
            [only] => *only,
            _ => {
                let half = Ty::int(ty.bytes() / 2);
                let (low, high) = parts.split_at(parts.len() / 2);
                let (low, high) = (self.join(low, half), self.join(high, half));
                self.pack(low, high)
            }
        };
        self.bitcast(joined, ty)
    }

    /// The `ty` at byte `offset` of memory that `pieces`, each a byte offset and a number, cover.
    pub fn assemble(&mut self, pieces: &[(u64, Value)], offset: u64, ty: Ty) -> Value {
        let holds_all =
            |&&(start, piece): &&(u64, Value)| start <= offset && offset + ty.bytes() <= start + self.ty(piece).bytes();
        if let Some(&(start, piece)) = pieces.iter().find(holds_all) {
            return if self.ty(piece) == ty { piece } else { self.part(piece, offset - start, ty) };
        }
        let half = Ty::int(ty.bytes() / 2);
        let halves = [0, half.bytes()].map(|at| self.assemble(pieces, offset + at, half));
        self.join(&halves, ty)
    }

    pub fn lane(&mut self, tuple: Value, lane: usize, ty: Ty) -> Value {
        self.ins(Op::Lane(lane as u32), ty, &[tuple])
    }

    pub fn tuple(&mut self, values: &[Value]) -> Value {
        self.ins(Op::Tuple, Ty::Void, values)
    }

    pub fn offset(&mut self, pointer: Value, index: Value, stride: i64) -> Value {
        self.ins(Op::Offset(stride), Ty::POINTER, &[pointer, index])
    }

    pub fn offset_imm(&mut self, pointer: Value, bytes: i64) -> Value {
        let bytes = self.int(Ty::I64, bytes as u64);
        self.offset(pointer, bytes, 1)
    }

    /// Loads from `offset` bytes past `pointer`. A boolean is a byte in memory.
    pub fn load(&mut self, access: Access, pointer: Value, offset: u64, ty: Ty) -> Value {
        let pointer = self.offset_imm(pointer, offset as i64);
        let value = self.ins(Op::Load(access.at(offset)), if ty == Ty::Bool { Ty::I8 } else { ty }, &[pointer]);
        if ty == Ty::Bool { self.compare_imm(IntCompare::Ne, value, 0) } else { value }
    }

    pub fn store(&mut self, access: Access, pointer: Value, offset: u64, value: Value) -> Value {
        let pointer = self.offset_imm(pointer, offset as i64);
        let value = if self.ty(value) == Ty::Bool { self.bool_to_int(value, Ty::I8) } else { value };
        self.ins(Op::Store(access.at(offset)), Ty::Void, &[pointer, value])
    }

    /// A relaxed atomic operation that has a result.
    pub fn relaxed_atomic(&mut self, atomic: Atomic, access: Access, pointer: Value, value: Value) -> Value {
        let (scope, semantics) = (self.word(spirv::Scope::Device as u32), self.word(0));
        self.ins(Op::Atomic(atomic, access), self.ty(value), &[pointer, scope, semantics, value])
    }

    /// Whether `pointer` points into `space`, which is private, local or global.
    pub fn points_into(&mut self, pointer: Value, space: Space) -> Value {
        match space.tag() {
            Some(tag) => {
                let high = self.part(pointer, 4, Ty::I32);
                self.compare_imm(IntCompare::Eq, high, tag)
            }
            None => {
                let private = self.points_into(pointer, Space::Private);
                let local = self.points_into(pointer, Space::Local);
                let tagged = self.binary(IntOp::Or, private, local);
                self.not(tagged)
            }
        }
    }

    /// Builds `arm(true)` or `arm(false)` as `condition` says, and returns what the arm gave, if it has a type.
    pub fn choose(&mut self, condition: Value, ty: Ty, mut arm: impl FnMut(&mut Self, bool) -> Value) -> Value {
        let (if_true, if_false, merge) = (self.new_block(), self.new_block(), self.new_block());
        self.branch(condition, if_true, if_false);
        for (block, taken) in [(if_true, true), (if_false, false)] {
            self.block = block;
            let value = [arm(self, taken)];
            self.jump(merge, if ty == Ty::Void { &[] } else { &value });
        }
        self.block = merge;
        if ty == Ty::Void { self.int(ty, 0) } else { self.func.add_param(merge, ty) }
    }

    /// Builds `body` under `condition`.
    pub fn when(&mut self, condition: Value, body: impl FnOnce(&mut Self)) {
        let (taken, merge) = (self.new_block(), self.new_block());
        self.branch(condition, taken, merge);
        self.block = taken;
        body(self);
        self.jump(merge, &[]);
        self.block = merge;
    }

    /// Ends the block with a switch over sorted `cases`. It is a binary search, so that it nests only logarithmically.
    pub fn switch(&mut self, selector: Value, cases: &[(u64, Block)], default: Block) {
        if cases.len() <= 3 {
            for &(literal, to) in cases {
                let (equal, next) = (self.compare_imm(IntCompare::Eq, selector, literal), self.new_block());
                self.branch(equal, to, next);
                self.block = next;
            }
            return self.jump(default, &[]);
        }
        let (low, high) = cases.split_at(cases.len() / 2);
        let is_low = self.compare_imm(IntCompare::ULt, selector, high[0].0);
        let (low_block, high_block) = (self.new_block(), self.new_block());
        self.branch(is_low, low_block, high_block);
        for (block, half) in [(low_block, low), (high_block, high)] {
            self.block = block;
            self.switch(selector, half, default);
        }
    }

    /// Builds `for index in 0..count { body(index) }`.
    pub fn repeat(&mut self, count: Value, body: impl FnOnce(&mut Self, Value)) {
        let (header, inside, after) = (self.new_block(), self.new_block(), self.new_block());
        let zero = self.int(self.ty(count), 0);
        self.jump(header, &[zero]);
        self.block = header;
        let index = self.func.add_param(header, self.func.ty(count));
        let more = self.compare(IntCompare::ULt, index, count);
        self.branch(more, inside, after);
        self.block = inside;
        body(self, index);
        let next = self.binary_imm(IntOp::Add, index, 1);
        self.jump(header, &[next]);
        self.block = after;
    }
}
