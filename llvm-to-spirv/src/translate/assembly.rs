//! Inline assembly. Its instructions are PTX. An empty statement is portable: programs use it to keep a compiler from
//! moving accesses, or from looking through a value.

use spirv::{MemorySemantics, Op, Scope};

use super::Translator;
use crate::builder::{Builder, Value};
use crate::error::Result;
use crate::llvm::Assembly;
use crate::ptx::Machine;
use crate::types::Type;

impl Translator<'_> {
    /// `__asm__("" : "+r"(x) :: "memory")` has the constraints `=r,0,~{memory}`: an output, an input that shares the
    /// register of output 0, and a clobber. An output with a `*` is in memory, and takes an argument as inputs do.
    pub fn assembly(&mut self, assembly: &Assembly, arguments: &[Value], result: Type) -> Result<Value> {
        self.builder.spend(assembly.text.len() + assembly.constraints.len())?;
        let constraints = || assembly.constraints.split(',').filter(|constraint| !constraint.is_empty());
        let output_count = constraints().filter(|constraint| is_in_result(constraint)).count();

        // The text numbers the outputs first, and then the inputs.
        let (mut arguments, mut operands, mut outputs) = (arguments.iter().copied(), Vec::new(), Vec::new());
        for constraint in constraints().filter(|constraint| !constraint.starts_with('~')) {
            if is_in_result(constraint) {
                let member = self.builder.types.member(result, outputs.len() as u64).filter(|_| output_count > 1);
                let ty = member.map_or(result, |(ty, _)| ty);
                outputs.push((operands.len(), ty));
                operands.push(self.builder.zero(ty));
            } else if let Some(input) = arguments.next() {
                if let Some(tied) = constraint.parse().ok().and_then(|tied: usize| operands.get_mut(tied)) {
                    *tied = input;
                }
                operands.push(input);
            }
        }

        let is_empty = assembly.text.lines().all(is_blank);
        if is_empty && constraints().any(|constraint| constraint == "~{memory}") {
            self.order_own_accesses();
        }
        let mut machine = Machine::new(&mut self.builder, &operands, &mut self.frame.carry);
        if !is_empty {
            machine.run(&assembly.text)?;
        }
        let parts: Vec<_> = outputs.into_iter().map(|(index, ty)| machine.result(index, ty)).collect();
        Ok(match parts[..] {
            [] => Builder::NOTHING,
            [only] => only,
            _ => self.builder.op(Op::CompositeConstruct, result, &parts),
        })
    }

    fn order_own_accesses(&mut self) {
        let memory = MemorySemantics::WORKGROUP_MEMORY | MemorySemantics::CROSS_WORKGROUP_MEMORY;
        let scope = self.builder.word(Scope::Invocation as u32);
        let semantics = self.builder.word((memory | MemorySemantics::ACQUIRE_RELEASE).bits());
        self.builder.statement(Op::MemoryBarrier, &[scope.id, semantics.id]);
    }
}

fn is_in_result(constraint: &str) -> bool {
    constraint.starts_with('=') && !constraint.contains('*')
}

/// Whether a line is empty or a comment, in the syntax of any common assembler.
fn is_blank(line: &str) -> bool {
    let line = line.trim();
    let is_block_comment = line.starts_with("/*") && line.find("*/").is_some_and(|end| end + 2 == line.len());
    line.is_empty() || line.starts_with(['#', ';']) || line.starts_with("//") || is_block_comment
}
