//! The instructions that do not end a block.

use spirv::{Decoration, MemorySemantics, Op, Scope};

use super::Translator;
use crate::builder::{Builder, Value, semantics};
use crate::error::{Result, malformed, unsupported};
use crate::llvm::{Access, Cast, Comparison, ConstantKind, Operation, Operator, Order, Predicate, ValueId};
use crate::types::{Kind, Type};

impl Translator<'_> {
    pub fn operation(&mut self, operation: &Operation) -> Result<Value> {
        Ok(match *operation {
            Operation::Binary { operator, left, right, no_signed_wrap } => {
                let (left, right) = (self.value(left)?, self.value(right)?);
                self.binary(operator, left, right, no_signed_wrap)?
            }
            Operation::Negate(value) => {
                let value = self.value(value)?;
                self.builder.op(Op::FNegate, value.ty, &[value])
            }
            Operation::Freeze(value) => self.value(value)?,
            Operation::Cast { cast, value, to } => {
                let value = self.value(value)?;
                self.cast(cast, value, self.value_type(to))
            }
            Operation::Compare { predicate, left, right } => {
                let (left, right) = (self.value(left)?, self.value(right)?);
                self.compare(predicate, left, right)
            }
            Operation::Select { condition, if_true, if_false } => {
                let (condition, if_true, if_false) =
                    (self.value(condition)?, self.value(if_true)?, self.value(if_false)?);
                let if_true = self.builder.canonical(if_true);
                let if_false = self.builder.coerce(if_false, if_true.ty);
                self.builder.select(condition, if_true, if_false)
            }
            Operation::ExtractElement { vector, index } => self.extract_element(vector, index)?,
            Operation::InsertElement { vector, element, index } => self.insert_element(vector, element, index)?,
            Operation::Shuffle { first, second, mask } => self.shuffle(first, second, mask)?,
            Operation::ExtractValue { aggregate, ref path } => {
                let aggregate = self.value(aggregate)?;
                self.require_regular(aggregate.ty)?;
                path.iter().fold(aggregate, |part, &index| self.builder.extract(part, index))
            }
            Operation::InsertValue { aggregate, value, ref path } => {
                let (aggregate, value) = (self.value(aggregate)?, self.value(value)?);
                self.require_regular(aggregate.ty)?;
                let operands = [&[self.builder.canonical(value).id, aggregate.id], &path[..]].concat();
                self.builder.op_with_literals(Op::CompositeInsert, aggregate.ty, &operands)
            }
            Operation::Address { pointee, base, ref indices, in_bounds } => {
                self.address(pointee, base, indices, in_bounds)?
            }
            Operation::Alloca { ty, count, align } => self.alloca(ty, count, align)?,
            Operation::Load { ty, pointer, access } => self.load(self.value_type(ty), pointer, access)?,
            Operation::Store { pointer, value, access } => self.store(pointer, value, access)?,
            Operation::Update { update, pointer, value, order } => {
                let (pointer, value) = (self.value(pointer)?, self.value(value)?);
                let (scope, semantics) = self.scope_and_semantics(order);
                self.builder.atomic_update(update, pointer, value, scope, semantics)
            }
            Operation::CompareExchange { pointer, expected, desired, success, failure } => {
                let (pointer, expected, desired) = (self.value(pointer)?, self.value(expected)?, self.value(desired)?);
                let ((scope, success), (_, failure)) =
                    (self.scope_and_semantics(success), self.scope_and_semantics(failure));
                let old = self.builder.atomic_compare_exchange(pointer, [expected, desired], scope, [success, failure]);
                let succeeded = self.builder.compare(Comparison::Eq, old, expected);
                self.builder.pair(old, succeeded)
            }
            Operation::Fence(order) => {
                let (scope, semantics) = self.scope_and_semantics(order);
                self.builder.statement(Op::MemoryBarrier, &[scope.id, semantics.id])
            }
            Operation::Call { callee, ref arguments, result, ref attributes } => {
                self.call(callee, arguments, result, attributes)?
            }
            Operation::Unsupported(what) => return unsupported(what),
            Operation::Phi { .. }
            | Operation::Return(_)
            | Operation::Branch { .. }
            | Operation::Switch { .. }
            | Operation::Unreachable => return malformed("control flow is in the middle of a block"),
        })
    }

    fn binary(&mut self, operator: Operator, left: Value, right: Value, no_signed_wrap: bool) -> Result<Value> {
        if self.builder.types.is_float(left.ty) {
            let op = match operator {
                Operator::Add => Op::FAdd,
                Operator::Sub => Op::FSub,
                Operator::Mul => Op::FMul,
                Operator::SDiv => Op::FDiv,
                Operator::SRem => Op::FRem,
                _ => return malformed(format!("{operator:?} is applied to floats")),
            };
            return Ok(self.builder.op(op, left.ty, &[left, right]));
        }
        let result = self.builder.binary(operator, left, right);
        if no_signed_wrap && self.builder.is_native(left.ty) {
            self.builder.promise_no_signed_wrap(result);
        }
        Ok(result)
    }

    fn cast(&mut self, cast: Cast, value: Value, ty: Type) -> Value {
        let builder = &mut self.builder;
        match cast {
            Cast::Resize { signed } => builder.resize(value, ty, signed),
            Cast::FloatToInt { signed } => builder.float_to_int(value, ty, signed),
            Cast::IntToFloat { signed } => builder.int_to_float(value, ty, signed),
            Cast::FloatResize => builder.resize_float(value, ty),
            Cast::PointerToInt => {
                let address = builder.address_of(value);
                builder.resize(address, ty, false)
            }
            Cast::IntToPointer => {
                let address = builder.resize(value, Type::I64, false);
                builder.op(Op::ConvertUToPtr, ty, &[address])
            }
            Cast::Bits => builder.reinterpret(value, ty),
            Cast::AddressSpace => builder.change_address_space(value, ty),
        }
    }

    fn compare(&mut self, predicate: Predicate, left: Value, right: Value) -> Value {
        const FLOAT_COMPARISONS: [Op; 14] = [
            Op::FOrdEqual,
            Op::FOrdGreaterThan,
            Op::FOrdGreaterThanEqual,
            Op::FOrdLessThan,
            Op::FOrdLessThanEqual,
            Op::FOrdNotEqual,
            Op::Ordered,
            Op::Unordered,
            Op::FUnordEqual,
            Op::FUnordGreaterThan,
            Op::FUnordGreaterThanEqual,
            Op::FUnordLessThan,
            Op::FUnordLessThanEqual,
            Op::FUnordNotEqual,
        ];
        let builder = &mut self.builder;
        let ty = builder.types.shaped_like(left.ty, Type::BOOL);
        match predicate {
            Predicate::Float(outcomes @ 1..=14) => {
                builder.op(FLOAT_COMPARISONS[usize::from(outcomes) - 1], ty, &[left, right])
            }
            Predicate::Float(outcomes) => builder.int(ty, (outcomes != 0).into()),
            Predicate::Int(comparison) if builder.types.storage_class(left.ty).is_some() => {
                let (left, right) = (builder.address_of(left), builder.address_of(right));
                builder.compare(comparison, left, right)
            }
            Predicate::Int(comparison) => builder.compare(comparison, left, right),
        }
    }

    /// An index as one of the integer types that SPIR-V has.
    fn index(&mut self, index: ValueId) -> Result<Value> {
        let index = self.value(index)?;
        Ok(if self.builder.is_native(index.ty) { index } else { self.builder.resize(index, Type::I64, true) })
    }

    /// The lane that `index` names, if it is a constant within the vector.
    fn constant_lane(&self, vector: Value, index: Value) -> Option<u32> {
        let lanes = self.builder.types.lanes(vector.ty);
        self.builder.as_constant(index).filter(|&lane| lane < lanes.into()).map(|lane| lane as u32)
    }

    fn extract_element(&mut self, vector: ValueId, index: ValueId) -> Result<Value> {
        let (vector, index) = (self.value(vector)?, self.index(index)?);
        let ty = self.builder.types.lane(vector.ty);
        Ok(match self.constant_lane(vector, index) {
            _ if ty == vector.ty => vector,
            Some(lane) => self.builder.extract(vector, lane),
            None => self.builder.op(Op::VectorExtractDynamic, ty, &[vector, index]),
        })
    }

    fn insert_element(&mut self, vector: ValueId, element: ValueId, index: ValueId) -> Result<Value> {
        let (vector, element, index) = (self.value(vector)?, self.value(element)?, self.index(index)?);
        Ok(match self.constant_lane(vector, index) {
            _ if element.ty == vector.ty => element,
            Some(lane) => self.builder.op_with_literals(Op::CompositeInsert, vector.ty, &[element.id, vector.id, lane]),
            None => self.builder.op(Op::VectorInsertDynamic, vector.ty, &[vector, element, index]),
        })
    }

    fn shuffle(&mut self, first: ValueId, second: ValueId, mask: ValueId) -> Result<Value> {
        let (first, second) = (self.value(first)?, self.value(second)?);
        let Some(mask) = self.constant(mask) else { return malformed("a shuffle's mask is not a constant") };
        if let Kind::Unsupported(what) = self.builder.types.kind(mask.ty) {
            return unsupported(&**what);
        }
        // An undefined lane is read as 0, and so takes the first lane.
        let count = self.builder.types.lanes(mask.ty);
        let lane = |position: usize| match &mask.kind {
            ConstantKind::Numbers(lanes) => lanes.get(position).map(|&lane| lane as u32),
            ConstantKind::Aggregate(lanes) => self.number(*lanes.get(position)?).map(|lane| lane as u32),
            ConstantKind::Number(lane) => Some(*lane as u32),
            _ => None,
        };
        let chosen: Vec<u32> = (0..count as usize).map(|position| lane(position).unwrap_or(0)).collect();
        if count > 1 && self.builder.types.lanes(first.ty) > 1 {
            let ty = self.builder.types.vector(self.builder.types.lane(first.ty), count);
            let operands = [&[first.id, second.id], &chosen[..]].concat();
            return Ok(self.builder.op_with_literals(Op::VectorShuffle, ty, &operands));
        }
        let all = [self.builder.lanes_of(first), self.builder.lanes_of(second)].concat();
        let lanes: Vec<Value> = chosen.iter().map(|&lane| all[lane as usize % all.len()]).collect();
        Ok(self.builder.vector(&lanes))
    }

    /// `getelementptr`: the first index steps over whole `pointee`s, and each of the others goes into a member.
    fn address(&mut self, pointee: Type, base: ValueId, indices: &[ValueId], in_bounds: bool) -> Result<Value> {
        let base = self.value(base)?;
        self.builder.spend(indices.len())?;
        let mut operands = vec![base];
        // What each index steps over, or for a struct's member its offset.
        let mut steps = Vec::new();
        let mut ty = pointee;
        for (position, &index) in indices.iter().enumerate() {
            let index = self.index(index)?;
            let is_member = position > 0 && matches!(self.builder.types.kind(ty), Kind::Struct { .. });
            let mut offset = 0;
            if position > 0 {
                let Some(member) = self.builder.types.member(ty, self.builder.as_constant(index).unwrap_or(0)) else {
                    self.builder.type_id(ty);
                    return self.builder.check().and(malformed("an address has more indices than its type allows"));
                };
                (ty, offset) = member;
            }
            operands.push(index);
            steps.push((ty, is_member.then_some(offset)));
        }

        let builder = &mut self.builder;
        if let (true, Some(class)) = (builder.types.is_regular(pointee), builder.types.storage_class(base.ty))
            && !indices.is_empty()
        {
            operands[0] = builder.pointer_to(pointee, base);
            let result = builder.types.pointer(class, ty);
            let op = if in_bounds { Op::InBoundsPtrAccessChain } else { Op::PtrAccessChain };
            return Ok(builder.op(op, result, &operands));
        }
        let mut address = base;
        for (&index, (ty, offset)) in operands[1..].iter().zip(steps) {
            address = match offset {
                Some(offset) => builder.offset_by(address, offset),
                None if builder.as_constant(index) == Some(0) => address,
                None => builder.element(ty, address, index),
            };
        }
        Ok(address)
    }

    fn alloca(&mut self, ty: Type, count: ValueId, align: Option<u32>) -> Result<Value> {
        let ty = match self.number(count) {
            Some(1) => ty,
            Some(count) => self.builder.types.get(Kind::Array(ty, count as u64)),
            None => return unsupported("private memory whose size is only known at run time"),
        };
        let variable = self.builder.local_variable(ty);
        let align = align.unwrap_or(self.builder.types.align(ty) as u32);
        self.builder.decorate(variable.id, Decoration::Alignment, &[align]);
        Ok(variable)
    }

    fn load(&mut self, ty: Type, pointer: ValueId, access: Access) -> Result<Value> {
        let pointer = self.value(pointer)?;
        let Some(order) = access.order else { return Ok(self.builder.load(ty, pointer, access)) };
        let (scope, semantics) = self.scope_and_semantics(order);
        Ok(self.builder.atomic_load(ty, pointer, scope, semantics))
    }

    fn store(&mut self, pointer: ValueId, value: ValueId, access: Access) -> Result<Value> {
        let (pointer, value) = (self.value(pointer)?, self.value(value)?);
        let value = self.builder.canonical(value);
        let Some(order) = access.order else {
            self.builder.store(pointer, value, access);
            return Ok(Builder::NOTHING);
        };
        let (scope, semantics) = self.scope_and_semantics(order);
        Ok(self.builder.atomic_store(pointer, value, scope, semantics))
    }

    /// LLVM's own atomics come from builtins such as `__sync_fetch_and_add`, which order all memory for all work-items.
    fn scope_and_semantics(&mut self, order: Order) -> (Value, Value) {
        let memory = MemorySemantics::WORKGROUP_MEMORY | MemorySemantics::CROSS_WORKGROUP_MEMORY;
        let bits = if order == Order::Relaxed { 0 } else { semantics(order) | memory.bits() };
        (self.builder.word(Scope::Device as u32), self.builder.word(bits))
    }
}
