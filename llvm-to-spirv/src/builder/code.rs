//! Functions, their instructions and their control flow.

use smallvec::SmallVec;
use spirv::{Decoration, FunctionControl, Op, OpenclStd100Op, StorageClass};

use super::{Builder, Id, STANDARD_SET, Section, Value};
use crate::llvm::{Access, Comparison, Operator};
use crate::types::{Kind, Type};

impl Builder {
    /// Writes a function's header to `section`, and gives its parameters.
    fn function_header(&mut self, section: Section, id: Id, result: Type, parameters: &[Type]) -> Vec<Value> {
        let operands = [self.type_id(result), id, FunctionControl::NONE.bits(), self.function_type(result, parameters)];
        self.emit(section, Op::Function, &[&operands]);
        let mut values = Vec::new();
        for &ty in parameters {
            let operands = [self.value_type_id(ty), self.new_id()];
            self.emit(section, Op::FunctionParameter, &[&operands]);
            values.push(Value { id: operands[1], ty });
        }
        values
    }

    /// Writes a function that has no body, and gives its parameters.
    pub fn declare_function(&mut self, id: Id, result: Type, parameters: &[Type]) -> Vec<Value> {
        let values = self.function_header(Section::Declarations, id, result, parameters);
        self.emit(Section::Declarations, Op::FunctionEnd, &[]);
        values
    }

    /// Starts a function and its first block, and gives its parameters.
    pub fn begin_function(&mut self, id: Id, result: Type, parameters: &[Type]) -> Vec<Value> {
        let values = self.function_header(Section::Definitions, id, result, parameters);
        let entry = self.new_id();
        self.emit(Section::Definitions, Op::Label, &[&[entry]]);
        values
    }

    pub fn end_function(&mut self) {
        for section in [Section::Locals, Section::Code] {
            let words = std::mem::take(&mut self.sections[section as usize]);
            self.sections[Section::Definitions as usize].extend(words);
        }
        self.emit(Section::Definitions, Op::FunctionEnd, &[]);
        self.line = None;
    }

    /// Says which source line the instructions that follow come from. `file` is the id of a string.
    pub fn set_line(&mut self, file: Id, line: u32, column: u32) {
        if self.line.is_none_or(|(current, _)| current != [file, line, column]) {
            self.line = Some(([file, line, column], false));
        }
    }

    pub fn begin_block(&mut self, label: Id) {
        self.emit(Section::Code, Op::Label, &[&[label]]);
        // An `OpLine` lasts only to the end of its block.
        self.line = self.line.map(|(line, _)| (line, false));
    }

    fn append(&mut self, op: Op, operands: &[&[u32]]) {
        if let Some((line, false)) = self.line {
            self.emit(Section::Code, Op::Line, &[&line]);
            self.line = Some((line, true));
        }
        self.emit(Section::Code, op, operands);
    }

    /// An instruction that has no result. It gives a value all the same, of type void.
    pub fn statement(&mut self, op: Op, operands: &[u32]) -> Value {
        self.append(op, &[operands]);
        Self::NOTHING
    }

    /// The result of what has none.
    pub const NOTHING: Value = Value { id: 0, ty: Type::VOID };

    /// An instruction whose operands are ids and literals.
    pub fn op_with_literals(&mut self, op: Op, ty: Type, operands: &[u32]) -> Value {
        let head = [self.value_type_id(ty), self.new_id()];
        self.append(op, &[&head, operands]);
        Value { id: head[1], ty }
    }

    pub fn op(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        self.op_with_literals(op, ty, &ids(operands))
    }

    /// An instruction of `OpenCL.std`.
    pub fn standard(&mut self, op: OpenclStd100Op, ty: Type, operands: &[Value]) -> Value {
        self.standard_with_literal(op, ty, operands, None)
    }

    pub fn standard_with_literal(
        &mut self,
        op: OpenclStd100Op,
        ty: Type,
        operands: &[Value],
        last: Option<u32>,
    ) -> Value {
        let operands = [&[STANDARD_SET, op as u32], &ids(operands)[..], last.as_slice()].concat();
        self.op_with_literals(Op::ExtInst, ty, &operands)
    }

    /// Marks an addition or the like as one that the source promises does not overflow.
    pub fn promise_no_signed_wrap(&mut self, value: Value) {
        self.extensions.insert("SPV_KHR_no_integer_wrap_decoration");
        self.decorate(value.id, Decoration::NoSignedWrap, &[]);
    }

    /// A member of a struct, or a lane of a vector. A scalar is its own lane.
    pub fn extract(&mut self, composite: Value, index: u32) -> Value {
        match self.types.member(composite.ty, index.into()) {
            Some((ty, _)) => self.op_with_literals(Op::CompositeExtract, ty, &[composite.id, index]),
            None => composite,
        }
    }

    pub fn lanes_of(&mut self, vector: Value) -> Vec<Value> {
        (0..self.types.lanes(vector.ty)).map(|index| self.extract(vector, index)).collect()
    }

    /// The vector of these lanes, of which there is at least one.
    pub fn vector(&mut self, lanes: &[Value]) -> Value {
        if let [only] = lanes {
            return *only;
        }
        let ty = self.types.vector(lanes[0].ty, lanes.len() as u32);
        self.op(Op::CompositeConstruct, ty, lanes)
    }

    /// The struct of two values.
    pub fn pair(&mut self, first: Value, second: Value) -> Value {
        let ty = self.types.structure(&[first.ty, second.ty], false);
        self.op(Op::CompositeConstruct, ty, &[first, second])
    }

    /// Repeats a scalar for each lane of the type `shape`. A vector stays as it is.
    pub fn spread(&mut self, value: Value, shape: Type) -> Value {
        match self.types.lanes(value.ty) {
            1 => self.vector(&vec![value; self.types.lanes(shape) as usize]),
            _ => value,
        }
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        let ty = if_true.ty;
        // Before SPIR-V 1.4, `OpSelect` takes only scalars, and vectors with a condition for each lane.
        match self.types.kind(ty) {
            Kind::Int(65..) => {
                let ([true_low, true_high], [false_low, false_high]) = (self.halves(if_true), self.halves(if_false));
                let low = self.select(condition, true_low, false_low);
                let high = self.select(condition, true_high, false_high);
                Value { ty, ..self.join_halves(low, high) }
            }
            Kind::Int(_) | Kind::Float(_) | Kind::Vector(..) | Kind::Pointer(..) => {
                let condition = self.spread(condition, ty);
                self.op(Op::Select, ty, &[condition, if_true, if_false])
            }
            _ => self.choose(condition, ty, |_, holds| if holds { if_true } else { if_false }),
        }
    }

    /// Declares a private variable, and gives its address.
    pub fn local_variable(&mut self, ty: Type) -> Value {
        let pointer = Value { ty: self.types.pointer(StorageClass::Function, ty), id: self.new_id() };
        let operands = [self.type_id(pointer.ty), pointer.id, StorageClass::Function as u32];
        self.emit(Section::Locals, Op::Variable, &[&operands]);
        pointer
    }

    /// Writes the code of `arm(true)` and `arm(false)` as the two sides of a branch, and gives what the taken one gave.
    pub fn choose(&mut self, condition: Value, ty: Type, mut arm: impl FnMut(&mut Self, bool) -> Value) -> Value {
        let result = self.local_variable(ty);
        self.branch(condition, |builder, holds| {
            let value = arm(builder, holds);
            builder.store(result, value, Access::default());
        });
        self.load(ty, result, Access::default())
    }

    /// Writes the code of `arm(true)` and `arm(false)` as the two sides of a branch.
    pub fn branch(&mut self, condition: Value, mut arm: impl FnMut(&mut Self, bool)) {
        let [if_true, if_false, after] = [self.new_id(), self.new_id(), self.new_id()];
        self.statement(Op::BranchConditional, &[condition.id, if_true, if_false]);
        for (label, holds) in [(if_true, true), (if_false, false)] {
            self.begin_block(label);
            arm(self, holds);
            self.statement(Op::Branch, &[after]);
        }
        self.begin_block(after);
    }

    /// Writes `for index in 0..count { body(index) }`.
    pub fn repeat(&mut self, count: Value, body: impl FnOnce(&mut Self, Value)) {
        let [header, inside, after] = [self.new_id(), self.new_id(), self.new_id()];
        let (counter, zero) = (self.local_variable(count.ty), self.zero(count.ty));
        self.store(counter, zero, Access::default());
        self.statement(Op::Branch, &[header]);

        self.begin_block(header);
        let index = self.load(count.ty, counter, Access::default());
        let has_more = self.compare(Comparison::ULt, index, count);
        self.statement(Op::BranchConditional, &[has_more.id, inside, after]);

        self.begin_block(inside);
        body(self, index);
        let next = self.binary_with(Operator::Add, index, 1);
        self.store(counter, next, Access::default());
        self.statement(Op::Branch, &[header]);
        self.begin_block(after);
    }
}

fn ids(values: &[Value]) -> SmallVec<[Id; 8]> {
    values.iter().map(|value| value.id).collect()
}
