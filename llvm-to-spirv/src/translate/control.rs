//! A function's blocks, and the branches between them.

use rustc_hash::FxHashMap;
use spirv::{LoopControl, Op};

use super::tail_calls::TailLoop;
use super::{Frame, Translator};
use crate::builder::{Id, Value};
use crate::error::{Result, malformed, unsupported};
use crate::limits::MAX_MEMBERS;
use crate::llvm::{Access, BlockId, Body, Comparison, Instruction, Location, Operation, Unroll, ValueId};
use crate::types::Type;

/// What is known of a block before any is written.
#[derive(Clone, Default)]
struct Block {
    label: Id,
    /// The source's wish for the loop that this block heads.
    unroll: Option<Unroll>,
    /// The variables of its successors' phis, each with the value that this block gives it.
    phi_stores: Vec<(Value, Type, ValueId)>,
}

/// A phi becomes a private variable that its predecessors store to. The code for one LLVM block is then free to have
/// blocks of its own.
type PhiVariables = FxHashMap<ValueId, Value>;

impl<'m> Translator<'m> {
    pub fn define_function(&mut self, index: usize, body: &'m Body<'m>) -> Result<()> {
        let (function, signature) = (&self.module.functions[index], self.signature(index));
        let mut parameters = self.builder.begin_function(signature.id, signature.result, &signature.parameters);
        // Newer Clangs move a kernel's body into a function of its own.
        self.builder.name(signature.id, function.name.trim_start_matches("__clang_ocl_kern_imp_"));
        self.export(signature.id, &function.name, function.linkage);
        self.mark_copied_parameters(function, &parameters);
        self.frame = Frame { body: Some(body), parameter_count: parameters.len(), ..Frame::default() };
        let tail_loop = self.begin_tail_loop(index, body, &mut parameters)?;
        self.frame.values.extend((self.module.values.len() as ValueId..).zip(parameters));

        let order = block_order(body)?;
        let (blocks, phis) = self.survey(body, &order);
        for &position in &order {
            let block = &blocks[position];
            if position != 0 {
                self.builder.begin_block(block.label);
            }
            self.frame.block_values = FxHashMap::default();
            let range = body.blocks[position].clone();
            for (at, instruction) in range.clone().zip(&body.instructions[range.clone()]) {
                self.mark_line(instruction.location);
                let outcome = match at + 1 == range.end {
                    true => self.end_block(&instruction.operation, block, &blocks, signature.result),
                    false => self.instruction(
                        instruction,
                        &phis,
                        tail_loop.as_ref().filter(|found| found.calls.contains(&at)),
                    ),
                };
                if let Err(error) = outcome.and_then(|()| self.builder.check()) {
                    // Variables and the stores of parameters have no line, but the code after them has.
                    let location = body.instructions[at..].iter().find_map(|instruction| instruction.location);
                    return Err(location.into_iter().fold(error, |error, location| error.at(location)));
                }
            }
        }
        self.builder.end_function();
        self.frame = Frame::default();
        Ok(())
    }

    fn survey(&mut self, body: &Body, order: &[usize]) -> (Vec<Block>, PhiVariables) {
        let mut blocks = vec![Block::default(); body.blocks.len()];
        let mut phis = PhiVariables::default();
        for &position in order {
            blocks[position].label = self.builder.new_id();
            for instruction in &body.instructions[body.blocks[position].clone()] {
                match (&instruction.operation, instruction.result) {
                    (Operation::Phi { ty, incoming }, Some(result)) => {
                        let ty = self.value_type(*ty);
                        let variable = self.builder.local_variable(ty);
                        phis.insert(result, variable);
                        for &(value, from) in incoming {
                            if let Some(predecessor) = blocks.get_mut(from as usize) {
                                predecessor.phi_stores.push((variable, ty, value));
                            }
                        }
                    }
                    (Operation::Branch { targets, unroll: Some(unroll), .. }, _) => {
                        // The loop's header is the target that came earlier, and so has its label.
                        if let Some(&header) = targets.iter().find(|&&target| blocks[target as usize].label != 0) {
                            blocks[header as usize].unroll = Some(*unroll);
                        }
                    }
                    _ => {}
                }
            }
        }
        (blocks, phis)
    }

    fn mark_line(&mut self, location: Option<Location>) {
        if let Some(Location { file, line, column }) = location {
            let string = || self.builder.string(&String::from_utf8_lossy(file));
            let file = *self.files.entry(file).or_insert_with(string);
            self.builder.set_line(file, line, column);
        }
    }

    /// `tail_loop` is given if the instruction is one of its calls.
    fn instruction(
        &mut self,
        instruction: &Instruction,
        phis: &PhiVariables,
        tail_loop: Option<&TailLoop>,
    ) -> Result<()> {
        let value = match (&instruction.operation, instruction.result.and_then(|result| phis.get(&result)), tail_loop) {
            (Operation::Call { arguments, result, .. }, _, Some(tail_loop)) => {
                self.tail_call(tail_loop, arguments, self.value_type(*result))?
            }
            (Operation::Phi { ty, .. }, Some(&variable), _) => {
                self.builder.load(self.value_type(*ty), variable, Access::default())
            }
            (operation, ..) => self.operation(operation)?,
        };
        self.frame.values.extend(instruction.result.map(|result| (result, value)));
        Ok(())
    }

    fn end_block(&mut self, operation: &Operation, block: &Block, blocks: &[Block], result: Type) -> Result<()> {
        for &(variable, ty, value) in &block.phi_stores {
            let value = self.value(value)?;
            let value = self.builder.coerce(value, ty);
            self.builder.store(variable, value, Access::default());
        }
        let label = |target: BlockId| blocks[target as usize].label;
        match operation {
            Operation::Return(None) => drop(self.builder.statement(Op::Return, &[])),
            Operation::Return(Some(value)) => {
                let value = self.value(*value)?;
                let value = self.builder.coerce(value, result);
                self.builder.statement(Op::ReturnValue, &[value.id]);
            }
            Operation::Branch { condition, targets, .. } => {
                let mut operands = Vec::new();
                if let Some(condition) = condition {
                    operands.push(self.value(*condition)?.id);
                }
                operands.extend(targets.iter().map(|&target| label(target)));
                self.branch(if condition.is_some() { Op::BranchConditional } else { Op::Branch }, &operands, block);
            }
            Operation::Switch { selector, default, cases } => {
                let cases: Vec<_> = cases.iter().map(|&(value, target)| (value, label(target))).collect();
                self.switch(*selector, &cases, label(*default))?;
            }
            Operation::Unsupported(what) => return unsupported(*what),
            _ => drop(self.builder.statement(Op::Unreachable, &[])),
        }
        Ok(())
    }

    /// Ends a block. A hint for unrolling can only be an operand of `OpLoopMerge`, which also names a block after the
    /// loop. Kernels need not be structured, so that is a block which nothing reaches.
    fn branch(&mut self, op: Op, operands: &[Id], block: &Block) {
        let Some(unroll) = block.unroll else {
            self.builder.statement(op, operands);
            return;
        };
        let merge = self.builder.new_id();
        let mut hint = vec![merge, block.label];
        match unroll {
            Unroll::Never => hint.push(LoopControl::DONT_UNROLL.bits()),
            Unroll::Fully => hint.push(LoopControl::UNROLL.bits()),
            Unroll::By(count) => {
                self.builder.require_version(4);
                hint.extend([LoopControl::PARTIAL_COUNT.bits(), count]);
            }
        }
        self.builder.statement(Op::LoopMerge, &hint);
        self.builder.statement(op, operands);
        self.builder.begin_block(merge);
        self.builder.statement(Op::Unreachable, &[]);
    }

    fn switch(&mut self, selector: ValueId, cases: &[(ValueId, Id)], default: Id) -> Result<()> {
        let selector = self.value(selector)?;
        let is_native = self.builder.is_native(selector.ty);
        // What one `OpSwitch` cannot hold goes to another in its default block. Other widths take one case at a time.
        for chunk in cases.chunks(if is_native { MAX_MEMBERS } else { 1 }) {
            let rest = self.builder.new_id();
            let mut operands = vec![selector.id, rest];
            for &(case, label) in chunk {
                let case = self.value(case)?;
                match self.builder.as_constant(case) {
                    Some(bits) if selector.ty == Type::I64 => {
                        operands.extend([bits as u32, (bits >> 32) as u32, label])
                    }
                    Some(bits) if is_native => operands.extend([bits as u32, label]),
                    _ => operands = vec![self.builder.compare(Comparison::Eq, selector, case).id, label, rest],
                }
            }
            self.builder.statement(if is_native { Op::Switch } else { Op::BranchConditional }, &operands);
            self.builder.begin_block(rest);
            self.builder.check()?;
        }
        self.builder.statement(Op::Branch, &[default]);
        Ok(())
    }
}

/// The blocks that can be reached, in reverse postorder. Each then follows those that dominate it, as SPIR-V demands,
/// and every operand has been translated before its use.
fn block_order(body: &Body) -> Result<Vec<usize>> {
    let successors = |block: usize| body.instructions[body.blocks[block].end - 1].operation.successors();
    let mut is_seen = vec![false; body.blocks.len()];
    is_seen[0] = true;
    let mut order = Vec::new();
    let mut path = vec![(0, successors(0))];
    while let Some((block, remaining)) = path.last_mut() {
        let Some(next) = remaining.pop().map(|next| next as usize) else {
            order.push(*block);
            path.pop();
            continue;
        };
        if next == 0 || next >= is_seen.len() {
            return malformed(format!("a branch goes to block {next}"));
        }
        if !std::mem::replace(&mut is_seen[next], true) {
            path.push((next, successors(next)));
        }
    }
    order.reverse();
    Ok(order)
}
