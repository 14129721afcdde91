//! Functions' signatures, and calls.

use std::rc::Rc;

use spirv::{Decoration, FunctionParameterAttribute, LinkageType, Op};

use super::{Signature, Translator};
use crate::builder::Value;
use crate::builtins::{self, Call};
use crate::error::{Result, unsupported};
use crate::limits::MAX_NESTING;
use crate::llvm::{Attributes, Cast, Constant, ConstantKind, Function, Operation, ValueId};
use crate::types::Type;

impl<'m> Translator<'m> {
    /// The signature of a function. One without a body is written as an import on first use.
    pub fn signature(&mut self, index: usize) -> Rc<Signature> {
        if let Some(signature) = &self.signatures[index] {
            return signature.clone();
        }
        let function = &self.module.functions[index];
        let mut parameters = Vec::new();
        for (position, &ty) in function.parameters.iter().enumerate() {
            let by_value = function.attributes.parameter(position).by_value;
            parameters.push(match by_value.zip(self.builder.types.storage_class(ty)) {
                Some((pointee, class)) => self.builder.types.pointer(class, pointee),
                None => self.value_type(ty),
            });
        }
        let signature = Signature { id: self.builder.new_id(), result: self.value_type(function.result), parameters };
        if function.body.is_none() {
            let parameters = self.builder.declare_function(signature.id, signature.result, &signature.parameters);
            self.mark_copied_parameters(function, &parameters);
            self.builder.link(signature.id, &function.name, LinkageType::Import);
        }
        self.named.push(index);
        self.signatures[index].insert(Rc::new(signature)).clone()
    }

    /// Marks the pointers that stand for structs passed by value.
    pub fn mark_copied_parameters(&mut self, function: &Function, parameters: &[Value]) {
        for (position, parameter) in parameters.iter().enumerate() {
            let attributes = function.attributes.parameter(position);
            if let Some(ty) = attributes.by_value {
                let align = attributes.align.unwrap_or(self.builder.types.align(ty) as u32);
                let by_value = FunctionParameterAttribute::ByVal as u32;
                self.builder.decorate(parameter.id, Decoration::FuncParamAttr, &[by_value]);
                self.builder.decorate(parameter.id, Decoration::Alignment, &[align]);
            }
        }
    }

    /// The constant that `value` is, after following aliases and casts of pointers.
    pub fn strip_casts(&self, mut value: ValueId) -> Option<&'m Constant> {
        for _ in 0..MAX_NESTING {
            let constant = self.constant(value)?;
            value = match &constant.kind {
                ConstantKind::Alias(target) => *target,
                ConstantKind::Expression(operation) => match **operation {
                    Operation::Cast { cast: Cast::Bits | Cast::AddressSpace, value, .. } => value,
                    _ => return Some(constant),
                },
                _ => return Some(constant),
            };
        }
        None
    }

    pub fn call(
        &mut self,
        callee: ValueId,
        arguments: &[ValueId],
        result: Type,
        attributes: &Attributes,
    ) -> Result<Value> {
        let result = self.value_type(result);
        if self.registers_destructor(callee) {
            return Ok(self.builder.zero(result));
        }
        let arguments = self.values(arguments)?;
        let index = match self.strip_casts(callee).map(|constant| &constant.kind) {
            Some(&ConstantKind::Function(index)) => index,
            Some(ConstantKind::Assembly(assembly)) => return self.assembly(assembly, &arguments, result),
            _ => return unsupported("a call through a function pointer"),
        };
        let function = &self.module.functions[index];
        if function.body.is_none() {
            let is_pure = function.attributes.will_return;
            let call = Call { name: &function.name, arguments: &arguments, result, attributes, is_pure };
            if let Some(value) = builtins::translate(&mut self.builder, call) {
                return Ok(self.builder.coerce(value, result));
            }
            if function.name.starts_with("llvm.") {
                return unsupported(format!("the compiler builtin that LLVM calls `{}`", function.name));
            }
        }
        if self.signature(index).parameters.len() != arguments.len() {
            return unsupported(format!("a call to `{}` with another number of arguments than it has", function.name));
        }
        Ok(self.call_function(index, &arguments))
    }

    /// The destructors of C++'s global objects do not run. The flag that says so differs between Clangs.
    fn registers_destructor(&self, callee: ValueId) -> bool {
        let Some(Constant { kind: ConstantKind::Function(index), .. }) = self.strip_casts(callee) else { return false };
        let function = &self.module.functions[*index];
        function.body.is_none() && function.name == "__cxa_atexit"
    }

    pub fn call_function(&mut self, index: usize, arguments: &[Value]) -> Value {
        let signature = self.signature(index);
        let mut operands = vec![signature.id];
        for (&argument, &ty) in arguments.iter().zip(&signature.parameters) {
            operands.push(self.builder.coerce(argument, ty).id);
        }
        self.builder.op_with_literals(Op::FunctionCall, signature.result, &operands)
    }
}
