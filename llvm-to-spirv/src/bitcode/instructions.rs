//! Function bodies.

use smallvec::smallvec;

use super::stream::{Entry, Fields, Record};
use super::{Reader, alignment, block, signed};
use crate::error::{Result, malformed, unsupported};
use crate::llvm::{
    Access, Body, Cast, Comparison, Instruction, Location, Operands, Operation, Operator, Order, Predicate, Update,
    ValueId,
};
use crate::types::Type;

mod code {
    pub const BLOCK_COUNT: u64 = 1;
    pub const BINARY: u64 = 2;
    pub const CAST: u64 = 3;
    pub const EXTRACT_ELEMENT: u64 = 6;
    pub const INSERT_ELEMENT: u64 = 7;
    pub const SHUFFLE: u64 = 8;
    pub const RETURN: u64 = 10;
    pub const BRANCH: u64 = 11;
    pub const SWITCH: u64 = 12;
    pub const UNREACHABLE: u64 = 15;
    pub const PHI: u64 = 16;
    pub const ALLOCA: u64 = 19;
    pub const LOAD: u64 = 20;
    pub const VARIADIC_ARGUMENT: u64 = 23;
    pub const EXTRACT_VALUE: u64 = 26;
    pub const INSERT_VALUE: u64 = 27;
    pub const COMPARE: u64 = 28;
    pub const SELECT: u64 = 29;
    pub const INDIRECT_BRANCH: u64 = 31;
    pub const SAME_LOCATION: u64 = 33;
    pub const CALL: u64 = 34;
    pub const LOCATION: u64 = 35;
    pub const FENCE: u64 = 36;
    pub const ATOMIC_LOAD: u64 = 41;
    pub const ADDRESS: u64 = 43;
    pub const STORE: u64 = 44;
    pub const ATOMIC_STORE: u64 = 45;
    pub const COMPARE_EXCHANGE: u64 = 46;
    pub const OPERAND_BUNDLE: u64 = 55;
    pub const NEGATE: u64 = 56;
    pub const ASSEMBLY_BRANCH: u64 = 57;
    pub const FREEZE: u64 = 58;
    pub const UPDATE: u64 = 59;
    pub const LABEL_USERS: u64 = 60;
    pub const FIRST_DEBUG_RECORD: u64 = 61;
    pub const LAST_DEBUG_RECORD: u64 = 66;
}

const NO_SIGNED_WRAP: u64 = 1 << 1;
/// In a call's flags: the next operand holds fast-math flags.
const HAS_MATH_FLAGS: u64 = 1 << 17;

/// An instruction's operands. Most values are given by their distance back from the instruction's own number.
struct OperandReader<'r> {
    fields: Fields<'r>,
    own_number: ValueId,
}

impl OperandReader<'_> {
    fn value(&mut self) -> Result<ValueId> {
        Ok(self.own_number.wrapping_sub(self.fields.index()?))
    }

    /// A value that is followed by its type if it has not been defined yet.
    fn typed_value(&mut self) -> Result<ValueId> {
        let value = self.value()?;
        if value >= self.own_number {
            self.fields.take()?;
        }
        Ok(value)
    }

    fn remaining_typed_values(&mut self) -> Result<Operands> {
        let mut values = Operands::new();
        while !self.fields.is_empty() {
            values.push(self.typed_value()?);
        }
        Ok(values)
    }

    fn remaining_numbers(&self) -> Operands {
        self.fields.0.iter().map(|&number| number as u32).collect()
    }

    fn access(&mut self, is_atomic: bool) -> Result<Access> {
        let (align, is_volatile) = (alignment(self.fields.take()?), self.fields.take()? != 0);
        Ok(Access { align, is_volatile, order: if is_atomic { Some(self.order()?) } else { None } })
    }

    fn order(&mut self) -> Result<Order> {
        Ok(match self.fields.take()? {
            0..=2 => Order::Relaxed,
            3 => Order::Acquire,
            4 => Order::Release,
            5 => Order::AcquireRelease,
            _ => Order::Sequential,
        })
    }
}

impl Reader<'_> {
    pub fn read_body(&mut self, function: usize) -> Result<()> {
        let module_metadata = self.metadata.len();
        let mut next_value = (self.module.values.len() + self.module.functions[function].parameters.len()) as ValueId;
        let mut body = Body::default();
        let mut record = Record::default();
        let mut location = None;
        loop {
            match self.stream.next(&mut record)? {
                Entry::Block(block::CONSTANTS) if body.instructions.is_empty() => {
                    let constants = self.read_constants()?;
                    next_value = next_value.wrapping_add(constants.len() as ValueId);
                    body.constants.extend(constants);
                }
                Entry::Block(block::METADATA) => self.read_metadata()?,
                Entry::Block(block::ATTACHMENTS) => self.read_attachments(function, &mut body)?,
                Entry::Block(_) => self.stream.skip_block()?,
                Entry::End => break,
                Entry::Record => match record.code {
                    code::BLOCK_COUNT | code::OPERAND_BUNDLE | code::LABEL_USERS => {}
                    code::FIRST_DEBUG_RECORD..=code::LAST_DEBUG_RECORD => {}
                    // A location follows the instruction that it is for.
                    code::LOCATION | code::SAME_LOCATION => {
                        if let [line, column, scope, ..] = record.operands[..] {
                            let file = self.file_of_scope(scope);
                            location = Some(Location { file, line: line as u32, column: column as u32 });
                        }
                        if let Some(instruction) = body.instructions.last_mut() {
                            instruction.location = location.filter(|location| location.line != 0);
                        }
                    }
                    code => {
                        let operands = OperandReader { fields: record.fields(), own_number: next_value };
                        let operation = self.operation(code, operands)?;
                        let ends_block = ends_block(code);
                        let result = (!ends_block && has_result(&operation)).then_some(next_value);
                        next_value = next_value.wrapping_add(result.is_some().into());
                        body.instructions.push(Instruction { operation, result, location: None });
                        if ends_block {
                            let start = body.blocks.last().map_or(0, |previous| previous.end);
                            body.blocks.push(start..body.instructions.len());
                        }
                    }
                },
            }
        }
        if body.blocks.is_empty() {
            return malformed("a function has no blocks");
        }
        self.metadata.truncate(module_metadata);
        self.module.functions[function].body = Some(body);
        Ok(())
    }

    fn operation(&self, code: u64, mut operands: OperandReader) -> Result<Operation> {
        Ok(match code {
            code::BINARY => {
                let (left, right) = (operands.typed_value()?, operands.value()?);
                let operator = operator(operands.fields.take()?)?;
                let can_wrap = matches!(operator, Operator::Add | Operator::Sub | Operator::Mul | Operator::Shl);
                let no_signed_wrap = can_wrap && operands.fields.optional().unwrap_or(0) & NO_SIGNED_WRAP != 0;
                Operation::Binary { operator, left, right, no_signed_wrap }
            }
            code::NEGATE => Operation::Negate(operands.typed_value()?),
            code::FREEZE => Operation::Freeze(operands.typed_value()?),
            code::CAST => Operation::Cast {
                value: operands.typed_value()?,
                to: self.ty(operands.fields.take()?)?,
                cast: cast(operands.fields.take()?)?,
            },
            code::COMPARE => Operation::Compare {
                left: operands.typed_value()?,
                right: operands.value()?,
                predicate: predicate(operands.fields.take()?)?,
            },
            code::SELECT => Operation::Select {
                if_true: operands.typed_value()?,
                if_false: operands.value()?,
                condition: operands.typed_value()?,
            },
            code::EXTRACT_ELEMENT => {
                Operation::ExtractElement { vector: operands.typed_value()?, index: operands.typed_value()? }
            }
            code::INSERT_ELEMENT => Operation::InsertElement {
                vector: operands.typed_value()?,
                element: operands.value()?,
                index: operands.typed_value()?,
            },
            code::SHUFFLE => Operation::Shuffle {
                first: operands.typed_value()?,
                second: operands.value()?,
                mask: operands.value()?,
            },
            code::EXTRACT_VALUE => {
                Operation::ExtractValue { aggregate: operands.typed_value()?, path: operands.remaining_numbers() }
            }
            code::INSERT_VALUE => Operation::InsertValue {
                aggregate: operands.typed_value()?,
                value: operands.typed_value()?,
                path: operands.remaining_numbers(),
            },
            code::CALL => self.call(operands)?,
            code::PHI => {
                let ty = self.ty(operands.fields.take()?)?;
                let pairs = operands.fields.0.as_chunks().0.iter();
                let value = |distance: u64| operands.own_number.wrapping_sub(signed(distance) as u32);
                Operation::Phi { ty, incoming: pairs.map(|&[distance, from]| (value(distance), from as u32)).collect() }
            }
            code::VARIADIC_ARGUMENT => Operation::Unsupported("variadic functions"),
            _ if ends_block(code) => terminator(code, operands)?,
            _ => self.memory_operation(code, operands)?,
        })
    }

    fn memory_operation(&self, code: u64, mut operands: OperandReader) -> Result<Operation> {
        Ok(match code {
            code::ADDRESS => Operation::Address {
                in_bounds: operands.fields.take()? & 1 != 0,
                pointee: self.ty(operands.fields.take()?)?,
                base: operands.typed_value()?,
                indices: operands.remaining_typed_values()?,
            },
            code::ALLOCA => {
                let (ty, _count_type) = (self.ty(operands.fields.take()?)?, operands.fields.take()?);
                Operation::Alloca {
                    ty,
                    count: operands.fields.index()?,
                    align: alignment(operands.fields.take()? & 31),
                }
            }
            code::LOAD | code::ATOMIC_LOAD => Operation::Load {
                pointer: operands.typed_value()?,
                ty: self.ty(operands.fields.take()?)?,
                access: operands.access(code == code::ATOMIC_LOAD)?,
            },
            code::STORE | code::ATOMIC_STORE => Operation::Store {
                pointer: operands.typed_value()?,
                value: operands.typed_value()?,
                access: operands.access(code == code::ATOMIC_STORE)?,
            },
            code::UPDATE => {
                let (pointer, value) = (operands.typed_value()?, operands.typed_value()?);
                let (update, _is_volatile) = (update(operands.fields.take()?), operands.fields.take()?);
                match update {
                    Some(update) => Operation::Update { update, pointer, value, order: operands.order()? },
                    None => Operation::Unsupported("this atomic operation"),
                }
            }
            code::COMPARE_EXCHANGE => {
                let (pointer, expected) = (operands.typed_value()?, operands.typed_value()?);
                let (desired, _is_volatile) = (operands.value()?, operands.fields.take()?);
                let (success, _scope) = (operands.order()?, operands.fields.take()?);
                Operation::CompareExchange { pointer, expected, desired, success, failure: operands.order()? }
            }
            code::FENCE => Operation::Fence(operands.order()?),
            code::ASSEMBLY_BRANCH => return unsupported("`asm goto`"),
            other => return unsupported(format!("LLVM's instruction number {other}")),
        })
    }

    fn call(&self, mut operands: OperandReader) -> Result<Operation> {
        let attributes = self.attribute_list(operands.fields.take()?)?;
        if operands.fields.take()? & HAS_MATH_FLAGS != 0 {
            operands.fields.take()?;
        }
        let (result, parameters) = self.function_type(operands.fields.take()?)?;
        let callee = operands.typed_value()?;
        let mut arguments: Operands = parameters.iter().map(|_| operands.value()).collect::<Result<_>>()?;
        arguments.extend(operands.remaining_typed_values()?);
        Ok(Operation::Call { callee, arguments, result, attributes })
    }
}

fn ends_block(code: u64) -> bool {
    matches!(code, code::RETURN | code::BRANCH | code::SWITCH | code::UNREACHABLE | code::INDIRECT_BRANCH)
}

fn has_result(operation: &Operation) -> bool {
    !matches!(operation, Operation::Store { .. } | Operation::Fence(_) | Operation::Call { result: Type::VOID, .. })
}

fn terminator(code: u64, mut operands: OperandReader) -> Result<Operation> {
    Ok(match code {
        code::RETURN if operands.fields.is_empty() => Operation::Return(None),
        code::RETURN => Operation::Return(Some(operands.typed_value()?)),
        code::BRANCH if operands.fields.0.len() == 1 => {
            Operation::Branch { targets: smallvec![operands.fields.index()?], condition: None, unroll: None }
        }
        code::BRANCH => {
            let targets = smallvec![operands.fields.index()?, operands.fields.index()?];
            Operation::Branch { targets, condition: Some(operands.value()?), unroll: None }
        }
        code::SWITCH => {
            let (_type, selector, default) = (operands.fields.take()?, operands.value()?, operands.fields.index()?);
            let cases = operands.fields.0.as_chunks().0.iter().map(|&[value, to]| (value as u32, to as u32)).collect();
            Operation::Switch { selector, default, cases }
        }
        code::INDIRECT_BRANCH => Operation::Unsupported("a computed goto"),
        _ => Operation::Unreachable,
    })
}

pub fn operator(code: u64) -> Result<Operator> {
    use Operator::*;
    match [Add, Sub, Mul, UDiv, SDiv, URem, SRem, Shl, LShr, AShr, And, Or, Xor].get(code as usize) {
        Some(&operator) => Ok(operator),
        None => malformed(format!("{code} is not an operator")),
    }
}

pub fn cast(code: u64) -> Result<Cast> {
    Ok(match code {
        0..=2 => Cast::Resize { signed: code == 2 },
        3 | 4 => Cast::FloatToInt { signed: code == 4 },
        5 | 6 => Cast::IntToFloat { signed: code == 6 },
        7 | 8 => Cast::FloatResize,
        9 | 13 => Cast::PointerToInt,
        10 => Cast::IntToPointer,
        11 => Cast::Bits,
        12 => Cast::AddressSpace,
        _ => return malformed(format!("{code} is not a cast")),
    })
}

pub fn predicate(code: u64) -> Result<Predicate> {
    use Comparison::*;
    match code {
        0..=15 => Ok(Predicate::Float(code as u8)),
        32..=41 => Ok(Predicate::Int([Eq, Ne, UGt, UGe, ULt, ULe, SGt, SGe, SLt, SLe][code as usize - 32])),
        _ => malformed(format!("{code} is not a comparison")),
    }
}

fn update(code: u64) -> Option<Update> {
    use Update::*;
    // The last four are the forms for floats.
    [Exchange, Add, Sub, And, Nand, Or, Xor, SMax, SMin, UMax, UMin, Add, Sub, SMax, SMin].get(code as usize).copied()
}
