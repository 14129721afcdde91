//! Inline assembly. There is no instruction set to write it in, but an empty statement is portable: programs use it to
//! keep a compiler from moving accesses, or from looking through a value.

use spirv::{MemorySemantics, Op, Scope};

use super::Translator;
use crate::builder::{Builder, Value};
use crate::error::{Result, unsupported};
use crate::llvm::Assembly;
use crate::types::Type;

impl Translator<'_> {
    /// `__asm__("" : "+r"(x) :: "memory")` has the constraints `=r,0,~{memory}`: an output, an input that shares the
    /// register of output 0, and a clobber. An output with a `*` is in memory, and takes an argument as inputs do.
    pub fn assembly(&mut self, assembly: &Assembly, arguments: &[Value], result: Type) -> Result<Value> {
        self.builder.spend(assembly.text.len() + assembly.constraints.len())?;
        if !assembly.text.lines().all(is_blank) {
            return unsupported("inline assembly, unless it is empty");
        }
        let mut arguments = arguments.iter().copied();
        // For each output, whether it is part of the result, and the input that it keeps.
        let mut outputs: Vec<(bool, Option<Value>)> = Vec::new();
        for constraint in assembly.constraints.split(',') {
            if constraint == "~{memory}" {
                self.order_own_accesses();
            } else if constraint.starts_with('=') {
                let is_in_memory = constraint.contains('*');
                if is_in_memory {
                    arguments.next();
                }
                outputs.push((!is_in_memory, None));
            } else if !constraint.starts_with('~') {
                let input = arguments.next();
                if let Some(output) = constraint.parse().ok().and_then(|tied: usize| outputs.get_mut(tied)) {
                    output.1 = input;
                }
            }
        }

        outputs.retain(|&(is_in_result, _)| is_in_result);
        let mut parts = Vec::new();
        for (position, &(_, input)) in (0..).zip(&outputs) {
            let member = self.builder.types.member(result, position).filter(|_| outputs.len() > 1);
            let ty = member.map_or(result, |(ty, _)| ty);
            parts.push(match input {
                Some(input) if self.builder.types.is_int(input.ty) => self.builder.resize(input, ty, false),
                Some(input) => self.builder.coerce(input, ty),
                None => self.builder.zero(ty),
            });
        }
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

/// Whether a line is empty or a comment, in the syntax of any common assembler.
fn is_blank(line: &str) -> bool {
    let line = line.trim();
    let is_block_comment = line.starts_with("/*") && line.find("*/").is_some_and(|end| end + 2 == line.len());
    line.is_empty() || line.starts_with(['#', ';']) || line.starts_with("//") || is_block_comment
}
