//! Blocks of constants. A constant may refer to one that comes later, so references stay as numbers.

use super::instructions::{cast, operator, predicate};
use super::stream::{Fields, Record};
use super::{Reader, signed};
use crate::error::Result;
use crate::llvm::{Assembly, Constant, ConstantKind, Operands, Operation, ValueId};
use crate::types::Type;

mod code {
    /// Gives the type of the constants that follow.
    pub const SET_TYPE: u64 = 1;
    pub const NULL: u64 = 2;
    pub const UNDEF: u64 = 3;
    pub const INTEGER: u64 = 4;
    pub const WIDE_INTEGER: u64 = 5;
    pub const FLOAT: u64 = 6;
    pub const AGGREGATE: u64 = 7;
    pub const STRING: u64 = 8;
    /// A string whose final zero is left out.
    pub const C_STRING: u64 = 9;
    pub const BINARY: u64 = 10;
    pub const CAST: u64 = 11;
    pub const PLAIN_ADDRESS: u64 = 12;
    pub const SELECT: u64 = 13;
    pub const EXTRACT_ELEMENT: u64 = 14;
    pub const INSERT_ELEMENT: u64 = 15;
    pub const SHUFFLE: u64 = 16;
    pub const COMPARE: u64 = 17;
    pub const RESIZING_SHUFFLE: u64 = 19;
    pub const IN_BOUNDS_ADDRESS: u64 = 20;
    pub const BLOCK_ADDRESS: u64 = 21;
    pub const DATA: u64 = 22;
    /// This and the next are the form of `getelementptr` from LLVM 19 on.
    pub const FLAGGED_ADDRESS_OLD: u64 = 24;
    pub const FLAGGED_ADDRESS: u64 = 32;
    pub const NEGATE: u64 = 25;
    pub const POISON: u64 = 26;
    pub const ASSEMBLY: u64 = 30;
}

impl Reader<'_> {
    pub fn read_constants(&mut self) -> Result<Vec<Constant>> {
        let mut record = Record::default();
        let mut constants = Vec::new();
        let mut ty = Type::I32;
        while self.stream.next_record(&mut record)? {
            let mut fields = record.fields();
            let kind = match record.code {
                code::SET_TYPE => {
                    ty = self.ty(fields.take()?)?;
                    continue;
                }
                code::NULL | code::UNDEF | code::POISON => ConstantKind::Zero,
                code::INTEGER => ConstantKind::Number(i128::from(signed(fields.take()?)) as u128),
                code::WIDE_INTEGER => {
                    let (low, high) = (signed(fields.take()?), fields.optional().map_or(0, signed));
                    ConstantKind::Number(join(low as u64, high as u64))
                }
                code::FLOAT => ConstantKind::Number(join(fields.take()?, fields.optional().unwrap_or(0))),
                code::STRING | code::DATA => ConstantKind::Numbers(std::mem::take(&mut record.operands)),
                code::C_STRING => ConstantKind::Numbers([fields.0, &[0]].concat()),
                code::AGGREGATE => ConstantKind::Aggregate(fields.0.iter().map(|&part| part as ValueId).collect()),
                code::ASSEMBLY => ConstantKind::Assembly(Box::new(assembly(fields)?)),
                code::BLOCK_ADDRESS => ConstantKind::Unsupported("the address of a label"),
                other => ConstantKind::Expression(Box::new(self.expression(other, ty, fields)?)),
            };
            constants.push(Constant { ty, kind });
        }
        Ok(constants)
    }

    fn expression(&self, code: u64, ty: Type, mut fields: Fields) -> Result<Operation> {
        let fields = &mut fields;
        Ok(match code {
            code::BINARY => Operation::Binary {
                operator: operator(fields.take()?)?,
                left: fields.index()?,
                right: fields.index()?,
                no_signed_wrap: false,
            },
            code::CAST => Operation::Cast { cast: cast(fields.take()?)?, value: after_tag(fields)?, to: ty },
            code::NEGATE => Operation::Negate(after_tag(fields)?),
            code::SELECT => {
                Operation::Select { condition: fields.index()?, if_true: fields.index()?, if_false: fields.index()? }
            }
            code::COMPARE => Operation::Compare {
                left: after_tag(fields)?,
                right: fields.index()?,
                predicate: predicate(fields.take()?)?,
            },
            code::EXTRACT_ELEMENT => {
                Operation::ExtractElement { vector: after_tag(fields)?, index: after_tag(fields)? }
            }
            code::INSERT_ELEMENT => Operation::InsertElement {
                vector: fields.index()?,
                element: fields.index()?,
                index: after_tag(fields)?,
            },
            code::SHUFFLE => {
                Operation::Shuffle { first: fields.index()?, second: fields.index()?, mask: fields.index()? }
            }
            code::RESIZING_SHUFFLE => {
                Operation::Shuffle { first: after_tag(fields)?, second: fields.index()?, mask: fields.index()? }
            }
            code::PLAIN_ADDRESS | code::IN_BOUNDS_ADDRESS | code::FLAGGED_ADDRESS_OLD | code::FLAGGED_ADDRESS => {
                let pointee = self.ty(fields.take()?)?;
                let in_bounds = match code {
                    code::FLAGGED_ADDRESS_OLD | code::FLAGGED_ADDRESS => fields.take()? & 1 != 0,
                    _ => code == code::IN_BOUNDS_ADDRESS,
                };
                let base = after_tag(fields)?;
                let mut indices = Operands::new();
                while !fields.is_empty() {
                    indices.push(after_tag(fields)?);
                }
                Operation::Address { pointee, base, indices, in_bounds }
            }
            _ => Operation::Unsupported("this kind of constant"),
        })
    }
}

fn join(low: u64, high: u64) -> u128 {
    u128::from(high) << 64 | u128::from(low)
}

/// A value that follows an operand which is not needed, such as its type.
fn after_tag(fields: &mut Fields) -> Result<ValueId> {
    fields.take()?;
    fields.index()
}

fn assembly(mut fields: Fields) -> Result<Assembly> {
    let (_function_type, _flags) = (fields.take()?, fields.take()?);
    let length = fields.take()?;
    let text = fields.text(length);
    let length = fields.take()?;
    Ok(Assembly { text, constraints: fields.text(length) })
}
