//! What the reader adds to a program that is to be checked: the source line of each instruction that can be at fault,
//! and the conditions that only the source's own operations must meet.

use super::Unit;
use super::function::Reader;
use super::module::Id;
use crate::checks::SourceLine;
use crate::ir::*;

/// Where the reader was before an instruction.
#[derive(Clone, Copy)]
pub struct Position {
    block: Block,
    insts: usize,
    values: usize,
}

/// The way from an object to a part of it.
#[derive(Clone, Copy, Default)]
pub struct Path {
    /// It ends at a struct's member, whose type gives its true size.
    pub is_member: bool,
    /// Whether its indices into such members are in range, if it has any.
    holds: Option<Value>,
}

impl Reader<'_, '_> {
    pub fn is_checked(&self) -> bool {
        self.linker.target.checks.bounds && matches!(self.unit, Unit::User(_))
    }

    pub fn position(&self) -> Position {
        Position { block: self.b.block, insts: self.b.blocks[self.b.block].insts.len(), values: self.b.values.len() }
    }

    /// Puts an [`Op::At`] before what has been read since `start`, if any of that can be at fault.
    pub fn mark_since(&mut self, start: Position) {
        let mut added = (start.values..self.b.values.len()).map(|index| Value::from_u32(index as u32));
        if !self.is_checked() || !added.any(|value| self.can_be_at_fault(value)) {
            return;
        }
        let function = self.linker.current_function.clone();
        let line = self.linker.location(self.unit, self.line).map(|location| location.within(function));
        let lines: &mut Vec<Option<SourceLine>> = &mut self.linker.debug_info.lines;
        lines.push(line);
        let mark = self.b.ins(Op::At(lines.len() as u32 - 1), Ty::I32, &[]);
        self.b.func.blocks[self.b.block].insts.pop();
        self.b.func.blocks[start.block].insts.insert(start.insts, mark);
    }

    fn can_be_at_fault(&self, value: Value) -> bool {
        let (op, args) = (self.b.op(value), self.b.args(value));
        if let Op::Call(callee) = op {
            let is_own = matches!(self.linker.declared[callee].unit, Unit::User(_));
            return is_own || args.iter().any(|&arg| self.b.ty(arg) == Ty::POINTER);
        }
        if op.access().is_none() {
            return matches!(op, Op::Barrier | Op::Expect(_));
        }
        let (base, offset) = self.b.base_and_offset(args[0]);
        let Op::Address(Object::Slot(slot), _) = self.b.op(base) else { return true };
        offset < 0 || offset as u64 + self.b.accessed_type(value).bytes() > self.b.slots[slot].size
    }

    pub fn expect_divisor(&mut self, op: IntOp, divisor: Value) {
        if self.is_checked() && matches!(op, IntOp::UDiv | IntOp::SDiv | IntOp::URem | IntOp::SRem) {
            let holds = self.b.compare_imm(IntCompare::Ne, divisor, 0);
            self.expect(Expectation::Divisor, holds);
        }
    }

    /// Follows a path into an array. One that is a whole object has its bounds checked as such.
    pub fn index_into(&mut self, path: Path, index: Value, length: u64) -> Path {
        if !self.is_checked() || !path.is_member || length < 2 {
            return Path { is_member: false, ..path };
        }
        let index = self.b.sext(index, Ty::I64);
        let fits = self.b.compare_imm(IntCompare::ULt, index, length);
        let holds = path.holds.map_or(fits, |outer| self.b.binary(IntOp::And, outer, fits));
        Path { is_member: false, holds: Some(holds) }
    }

    pub fn follow_cast(&mut self, from: Id, to: Id) {
        if let Some(&path) = self.paths.get(&from) {
            self.paths.insert(to, Path { is_member: false, ..path });
        }
    }

    /// Call this where `pointer` is accessed. Until then it may lead just past an array.
    pub fn expect_element(&mut self, pointer: Id) {
        if let Some(holds) = self.paths.get(&pointer).and_then(|path| path.holds) {
            self.expect(Expectation::Element, holds);
        }
    }

    pub fn keep_loads(&mut self, lanes: &[Value]) {
        if self.is_checked() && lanes.iter().any(|&lane| self.can_be_at_fault(lane)) {
            lanes.iter().for_each(|&lane| _ = self.b.ins(Op::Expect(Expectation::Loaded), Ty::Void, &[lane]));
        }
    }

    /// `sampler` is a sampler's state, or 0 for none. Its addressing mode may give every coordinate a meaning.
    pub fn expect_texel(&mut self, image: Value, sampler: Value, coordinates: &[Value]) {
        if !self.is_checked() || self.b.ty(coordinates[0]) != Ty::I32 {
            return;
        }
        let b = &mut self.b;
        let mut is_inside = b.bool(true);
        for (&coordinate, axis) in coordinates.iter().zip(0..) {
            let axis = b.word(axis);
            let extent = b.ins(Op::Image(ImageOp::Extent), Ty::I32, &[image, axis]);
            let fits = b.compare(IntCompare::ULt, coordinate, extent);
            is_inside = b.binary(IntOp::And, is_inside, fits);
        }
        let addressing = b.binary_imm(IntOp::And, sampler, 7 << 2);
        let is_defined = b.compare_imm(IntCompare::Ne, addressing, 0);
        let holds = b.binary(IntOp::Or, is_inside, is_defined);
        self.expect(Expectation::Texel, holds);
    }

    fn expect(&mut self, what: Expectation, holds: Value) {
        if self.b.constant(holds) != Some(1) {
            self.b.ins(Op::Expect(what), Ty::Void, &[holds]);
        }
    }
}
