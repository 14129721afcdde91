//! Works out the initial contents of a variable: its bytes, and the addresses among them.

use super::Translator;
use crate::error::{Result, malformed, too_large, unsupported};
use crate::limits::MAX_MODULE_WORDS;
use crate::llvm::{Cast, ConstantKind, Operation, Operator, ValueId};
use crate::types::Type;

/// Runs of bytes that are at most this far apart become one.
const MAX_GAP: u64 = 64;

pub enum Piece {
    Bytes(Vec<u8>),
    /// A pointer to so many bytes past the start of the variable with this index.
    Address {
        variable: usize,
        offset: u64,
    },
}

impl Piece {
    pub fn size(&self) -> u64 {
        match self {
            Piece::Bytes(bytes) => bytes.len() as u64,
            Piece::Address { .. } => 8,
        }
    }
}

/// The pieces of a variable, each with its offset, in order. All that lies between them is zero.
#[derive(Default)]
pub struct Contents {
    pub pieces: Vec<(u64, Piece)>,
    /// The size of all pieces together.
    filled: u64,
}

impl Contents {
    pub fn end(&self) -> u64 {
        self.pieces.last().map_or(0, |(offset, piece)| offset + piece.size())
    }

    fn check_room(&mut self, offset: u64, size: u64) -> Result<()> {
        // Two bytes of data take at least a word of SPIR-V.
        const MAX_BYTES: u64 = 2 * MAX_MODULE_WORDS as u64;
        self.filled += size;
        if self.filled > MAX_BYTES {
            return too_large(format!("an initialiser may have {} MiB, besides its zeros", MAX_BYTES >> 20));
        }
        if offset < self.end() { malformed("the parts of an initialiser overlap") } else { Ok(()) }
    }

    fn add_bytes(&mut self, offset: u64, bytes: &[u8]) -> Result<()> {
        let gap = offset.saturating_sub(self.end());
        self.check_room(offset, bytes.len() as u64 + gap.min(MAX_GAP))?;
        match self.pieces.last_mut() {
            Some((_, Piece::Bytes(run))) if gap <= MAX_GAP => {
                run.resize(run.len() + gap as usize, 0);
                run.extend_from_slice(bytes);
            }
            _ => self.pieces.push((offset, Piece::Bytes(bytes.to_vec()))),
        }
        Ok(())
    }
}

/// A number, or a number of bytes past the start of a variable.
#[derive(Clone, Copy)]
struct Scalar {
    bits: u128,
    variable: Option<usize>,
}

impl Translator<'_> {
    /// Adds the constant `id` to `contents`, at `offset`.
    pub fn add_contents(&mut self, contents: &mut Contents, id: ValueId, offset: u64) -> Result<()> {
        let Some(constant) = self.constant(id) else { return malformed(format!("constant {id} is not defined")) };
        if let ConstantKind::Expression(operation) = &constant.kind
            && let Operation::Cast { cast: Cast::Bits, value, .. } = **operation
        {
            return self.nested(|translator| translator.add_contents(contents, value, offset));
        }
        let ty = constant.ty;
        let element = self.builder.types.member(ty, 0).map_or(ty, |(element, _)| element);
        let element_size = self.builder.types.size(self.value_type(element)).min(16) as usize;
        match &constant.kind {
            ConstantKind::Zero => Ok(()),
            ConstantKind::Numbers(numbers) => {
                self.builder.spend(numbers.len())?;
                let bytes = numbers.iter().flat_map(|number| number.to_le_bytes().into_iter().take(element_size));
                contents.add_bytes(offset, &bytes.collect::<Vec<u8>>())
            }
            ConstantKind::Aggregate(parts) => (0..).zip(parts).try_for_each(|(index, &part)| {
                let start = self.builder.types.member(ty, index).map_or(0, |(_, start)| start);
                if start > self.builder.types.size(ty) {
                    return malformed("an initialiser has more parts than its type");
                }
                self.nested(|translator| translator.add_contents(contents, part, offset + start))
            }),
            _ => match self.evaluate(id)? {
                Scalar { bits, variable: None } => {
                    let lanes = self.builder.types.lanes(ty) as usize;
                    contents.add_bytes(offset, &bits.to_le_bytes()[..element_size].repeat(lanes))
                }
                Scalar { bits, variable: Some(variable) } if self.builder.types.size(ty) == 8 => {
                    contents.check_room(offset, 8)?;
                    contents.pieces.push((offset, Piece::Address { variable, offset: bits as u64 }));
                    Ok(())
                }
                _ => unsupported("an initialiser that holds an address in other than 64 bits"),
            },
        }
    }

    /// Clang folds all of an initialiser but the addresses in it, so few kinds of expression are left.
    fn evaluate(&mut self, id: ValueId) -> Result<Scalar> {
        let Some(constant) = self.constant(id) else { return malformed(format!("constant {id} is not defined")) };
        let number = |bits| Scalar { bits, variable: None };
        let mut operand = |id: ValueId| self.nested(|translator| translator.evaluate(id));
        let result = match &constant.kind {
            ConstantKind::Zero | ConstantKind::Function(_) => Some(number(0)),
            ConstantKind::Number(bits) => Some(number(self.stored_bits(constant.ty, *bits))),
            ConstantKind::Variable(index) => Some(Scalar { bits: 0, variable: Some(*index) }),
            ConstantKind::Alias(target) => Some(operand(*target)?),
            ConstantKind::Expression(operation) => match **operation {
                Operation::Cast {
                    cast: Cast::Bits | Cast::AddressSpace | Cast::PointerToInt | Cast::IntToPointer,
                    value,
                    ..
                } => Some(operand(value)?),
                Operation::Binary { operator, left, right, .. } => match (operator, operand(left)?, operand(right)?) {
                    (Operator::Add, left, Scalar { bits, variable: None }) => {
                        Some(Scalar { bits: left.bits.wrapping_add(bits), ..left })
                    }
                    _ => None,
                },
                Operation::Address { pointee, base, ref indices, .. } => {
                    let base = operand(base)?;
                    self.builder.spend(indices.len())?;
                    let offset = self.constant_offset(pointee, indices);
                    offset.map(|offset| Scalar { bits: base.bits.wrapping_add(offset.into()), ..base })
                }
                _ => None,
            },
            _ => None,
        };
        result.map_or_else(|| unsupported("an initialiser that is neither a number nor an address plus a number"), Ok)
    }

    fn constant_offset(&self, pointee: Type, indices: &[ValueId]) -> Option<u64> {
        let Some((&first, rest)) = indices.split_first() else { return Some(0) };
        let mut offset = self.builder.types.size(pointee).wrapping_mul(self.number(first)? as u64);
        let mut ty = pointee;
        for &index in rest {
            let (member, start) = self.builder.types.member(ty, self.number(index)? as u64)?;
            (ty, offset) = (member, offset.wrapping_add(start));
        }
        Some(offset)
    }
}
