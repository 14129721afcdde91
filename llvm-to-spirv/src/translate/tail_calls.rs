//! Turns a function's calls to itself into a loop, where nothing is left to do after the call.
//!
//! OpenCL forbids recursion, but vendors' optimisers remove this kind before anything checks, so programs have it:
//!
//! ```c
//! uint gcd(uint a, uint b) { return b ? gcd(b, a % b) : a; }
//! ```
//!
//! Unoptimised code does not return the result at once. It passes it through phis, a variable and conversions first.

use rustc_hash::FxHashSet;
use spirv::{Decoration, Op, StorageClass};

use super::Translator;
use crate::builder::{Builder, Id, Value};
use crate::error::Result;
use crate::llvm::{Access, Body, Cast, Comparison, ConstantKind, Function, Operation, Predicate, ValueId};
use crate::types::Type;

/// The most instructions between a tail call and its return.
const MAX_DISTANCE: usize = 256;

/// The loop that stands in for a function's calls to itself.
pub struct TailLoop {
    /// The positions of the calls in the function's instructions.
    pub calls: FxHashSet<usize>,
    start: Id,
    parameters: Vec<Carried>,
}

/// How a parameter gets to the next round.
#[derive(Clone, Copy)]
enum Carried {
    /// It is loaded from this variable at the start of each round.
    InVariable { variable: Value, ty: Type },
    /// It points to the function's own copy of a struct, which is overwritten.
    ByValue { object: Value, ty: Type },
}

impl Translator<'_> {
    /// If the function has tail calls, starts their loop and replaces `parameters` by their values in each round.
    pub fn begin_tail_loop(&mut self, index: usize, body: &Body, parameters: &mut [Value]) -> Result<Option<TailLoop>> {
        let function = &self.module.functions[index];
        let mut calls = FxHashSet::default();
        for (block, range) in body.blocks.iter().enumerate() {
            for position in range.clone() {
                if let Operation::Call { callee, arguments, .. } = &body.instructions[position].operation
                    && let Some(callee) = self.strip_casts(*callee)
                    && matches!(callee.kind, ConstantKind::Function(callee) if callee == index)
                {
                    self.builder.spend(MAX_DISTANCE)?;
                    if arguments.len() == parameters.len() && self.only_returns(function, body, block, position) {
                        calls.insert(position);
                    }
                }
            }
        }
        if calls.is_empty() || self.may_outlive_round(function, body, &calls) {
            return Ok(None);
        }

        let mut carried = Vec::new();
        for (position, &parameter) in parameters.iter().enumerate() {
            carried.push(match function.attributes.parameter(position).by_value {
                Some(ty) => Carried::ByValue { object: parameter, ty },
                None => {
                    let variable = self.builder.local_variable(parameter.ty);
                    self.builder.store(variable, parameter, Access::default());
                    Carried::InVariable { variable, ty: parameter.ty }
                }
            });
        }
        let start = self.builder.new_id();
        self.builder.statement(Op::Branch, &[start]);
        self.builder.begin_block(start);
        for (parameter, &carried) in parameters.iter_mut().zip(&carried) {
            if let Carried::InVariable { variable, ty } = carried {
                *parameter = self.builder.load(ty, variable, Access::default());
            }
        }
        Ok(Some(TailLoop { calls, start, parameters: carried }))
    }

    /// Starts the next round. What followed the call goes into a block that nothing reaches.
    pub fn tail_call(&mut self, tail_loop: &TailLoop, arguments: &[ValueId], result: Type) -> Result<Value> {
        let arguments = self.values(arguments)?;
        let builder = &mut self.builder;
        // One struct argument may be another's parameter, so all are read before any is overwritten.
        let mut copies = Vec::new();
        for (&argument, &carried) in arguments.iter().zip(&tail_loop.parameters) {
            match carried {
                Carried::InVariable { variable, ty } => {
                    let argument = builder.coerce(argument, ty);
                    builder.store(variable, argument, Access::default());
                }
                Carried::ByValue { object, ty } => {
                    let (size, align) = (builder.types.size(ty), builder.types.align(ty));
                    let (copy, size) = (builder.local_variable(ty), builder.int(Type::I64, size.into()));
                    builder.decorate(copy.id, Decoration::Alignment, &[align as u32]);
                    builder.copy_bytes(copy, argument, size, Access::aligned(align));
                    copies.push((object, copy, size, Access::aligned(align)));
                }
            }
        }
        for (object, copy, size, access) in copies {
            builder.copy_bytes(object, copy, size, access);
        }
        builder.statement(Op::Branch, &[tail_loop.start]);
        let unreachable = builder.new_id();
        builder.begin_block(unreachable);
        Ok(if result == Type::VOID { Builder::NOTHING } else { builder.zero(result) })
    }

    /// Whether all that follows the call at `position` is to return its result unchanged.
    fn only_returns(&self, function: &Function, body: &Body, mut block: usize, mut position: usize) -> bool {
        let width = self.builder.types.bits(function.result);
        // The values that equal the result, at least in as many low bits as it has, and the variables that hold one.
        let mut results: FxHashSet<ValueId> = body.instructions[position].result.into_iter().collect();
        let mut holders = FxHashSet::default();
        let mut previous_block = None;
        for _ in 0..MAX_DISTANCE {
            position += 1;
            let Some(instruction) = body.instructions.get(position) else { return false };
            let is_result = match instruction.operation {
                Operation::Return(value) => return value.is_none_or(|value| results.contains(&value)),
                Operation::Branch { condition: None, ref targets, .. } => {
                    (previous_block, block) = (Some(block as u32), targets[0] as usize);
                    match body.blocks.get(block).filter(|_| block != 0) {
                        Some(range) => position = range.start - 1,
                        None => return false,
                    }
                    continue;
                }
                Operation::Phi { ref incoming, .. } => {
                    let mut incoming = incoming.iter().take(MAX_DISTANCE);
                    incoming.any(|&(value, from)| Some(from) == previous_block && results.contains(&value))
                }
                Operation::Store { pointer, value, .. } if results.contains(&value) && is_variable(body, pointer) => {
                    holders.insert(pointer);
                    continue;
                }
                Operation::Load { pointer, ty, .. } if holders.contains(&pointer) => {
                    ty == function.result || self.builder.types.is_int(ty) && self.builder.types.bits(ty) >= width
                }
                Operation::Cast { cast: Cast::Resize { .. }, value, to } => {
                    results.contains(&value) && self.builder.types.bits(to) >= width
                }
                Operation::Compare { predicate: Predicate::Int(Comparison::Ne), left, right } => {
                    width == 1 && results.contains(&left) && self.number(right) == Some(0)
                }
                _ => false,
            };
            match instruction.result {
                Some(value) if is_result => drop(results.insert(value)),
                _ => return false,
            }
        }
        false
    }

    /// Whether a round might use a variable of the round before, which the loop would have overwritten.
    fn may_outlive_round(&self, function: &Function, body: &Body, calls: &FxHashSet<usize>) -> bool {
        let is_copy = |position: usize| function.attributes.parameter(position).by_value.is_some();
        let can_point_to_variable = |&ty: &Type| {
            matches!(self.builder.types.storage_class(ty), Some(StorageClass::Function | StorageClass::Generic))
        };
        if !function.parameters.iter().any(can_point_to_variable) {
            return false;
        }
        let first_parameter = self.module.values.len() as ValueId;
        let copies = (0..function.parameters.len()).filter(|&position| is_copy(position));
        // The addresses in this round's variables.
        let mut own: FxHashSet<ValueId> = copies.map(|position| first_parameter + position as ValueId).collect();
        for (position, instruction) in body.instructions.iter().enumerate() {
            let gives_own_address = match instruction.operation {
                Operation::Alloca { .. } => true,
                Operation::Address { base: value, .. } | Operation::Cast { value, .. } => own.contains(&value),
                Operation::Select { if_true, if_false, .. } => own.contains(&if_true) || own.contains(&if_false),
                Operation::Phi { ref incoming, .. } => incoming.iter().any(|(value, _)| own.contains(value)),
                Operation::Store { value, .. } if own.contains(&value) => return true,
                Operation::Call { ref arguments, result, .. } => {
                    let is_tail_call = calls.contains(&position);
                    let mut passed = arguments.iter().enumerate().filter(|&(at, _)| !is_tail_call || !is_copy(at));
                    let passes_own_address = passed.any(|(_, argument)| own.contains(argument));
                    if passes_own_address && is_tail_call {
                        return true;
                    }
                    passes_own_address && can_point_to_variable(&result)
                }
                _ => false,
            };
            own.extend(instruction.result.filter(|_| gives_own_address));
        }
        false
    }
}

/// Whether `value` is one of the function's variables. They are its first instructions, and are numbered in order.
fn is_variable(body: &Body, value: ValueId) -> bool {
    let position = body.instructions[0].result.and_then(|first| value.checked_sub(first));
    let instruction = position.and_then(|position| body.instructions.get(position as usize));
    instruction.is_some_and(|found| found.result == Some(value) && matches!(found.operation, Operation::Alloca { .. }))
}
