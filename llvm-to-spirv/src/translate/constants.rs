//! Operands, and the constants among them. A constant expression becomes ordinary instructions where it is used.

use spirv::Op;

use super::Translator;
use crate::builder::Value;
use crate::error::{Result, malformed, too_large, unsupported};
use crate::limits::MAX_NESTING;
use crate::llvm::{Cast, Constant, ConstantKind, Operation, ValueId};
use crate::types::{Kind, Type};

impl<'m> Translator<'m> {
    /// The constant with this number, of the module or of the current function.
    pub fn constant(&self, id: ValueId) -> Option<&'m Constant> {
        let first_local = self.module.values.len() + self.frame.parameter_count;
        let local = || self.frame.body?.constants.get((id as usize).checked_sub(first_local)?);
        self.module.values.get(id as usize).or_else(local)
    }

    /// The bits of `id`, if it is a plain number.
    pub fn number(&self, id: ValueId) -> Option<u128> {
        match self.constant(id)?.kind {
            ConstantKind::Zero => Some(0),
            ConstantKind::Number(bits) => Some(bits),
            _ => None,
        }
    }

    pub fn values(&mut self, ids: &[ValueId]) -> Result<Vec<Value>> {
        ids.iter().map(|&id| self.value(id)).collect()
    }

    pub fn value(&mut self, id: ValueId) -> Result<Value> {
        if let Some(&value) = self.frame.values.get(&id).or_else(|| self.frame.block_values.get(&id)) {
            return Ok(value);
        }
        let Some(constant) = self.constant(id) else { return malformed(format!("value {id} is not defined")) };
        let value = self.nested(|translator| translator.translate_constant(constant))?;
        match constant.kind {
            ConstantKind::Aggregate(_) | ConstantKind::Expression(_) | ConstantKind::Alias(_) => {
                self.frame.block_values.insert(id, value)
            }
            _ => self.frame.values.insert(id, value),
        };
        Ok(value)
    }

    /// Takes one step into a constant, which may be circular in damaged input.
    pub fn nested<T>(&mut self, step: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.frame.nesting >= MAX_NESTING {
            return too_large(format!("a constant is nested more than {MAX_NESTING} deep"));
        }
        self.builder.spend(1)?;
        self.frame.nesting += 1;
        let result = step(self);
        self.frame.nesting -= 1;
        result
    }

    fn translate_constant(&mut self, constant: &'m Constant) -> Result<Value> {
        let ty = self.value_type(constant.ty);
        let is_composite = self.builder.types.member(ty, 0).is_some();
        Ok(match &constant.kind {
            ConstantKind::Variable(index) => self.variable(*index)?,
            // Only a block's descriptor holds one. Clang calls the block's function directly, and never loads it.
            ConstantKind::Function(_) | ConstantKind::Zero => self.builder.zero(ty),
            ConstantKind::Alias(target) => self.value(*target)?,
            ConstantKind::Number(bits) => self.builder.int(ty, self.stored_bits(constant.ty, *bits)),
            ConstantKind::Numbers(numbers) => {
                self.builder.spend(numbers.len())?;
                let element = self.builder.types.member(ty, 0).map_or(ty, |(element, _)| element);
                let parts: Vec<_> = numbers.iter().map(|&bits| self.builder.int(element, bits.into()).id).collect();
                match parts[..] {
                    [id] if !is_composite => Value { id, ty },
                    _ => self.builder.constant(Op::ConstantComposite, ty, &parts),
                }
            }
            ConstantKind::Aggregate(parts) => {
                self.builder.spend(parts.len())?;
                self.require_regular(ty)?;
                let parts: Vec<_> = self.values(parts)?.into_iter().map(|part| self.builder.canonical(part)).collect();
                match parts[..] {
                    [only] if !is_composite => only,
                    _ => self.builder.op(Op::CompositeConstruct, ty, &parts),
                }
            }
            ConstantKind::Expression(operation) => match **operation {
                // This is how Clang spells a null pointer to most address spaces.
                Operation::Cast { cast: Cast::AddressSpace, value, .. } if self.number(value) == Some(0) => {
                    self.builder.zero(ty)
                }
                _ => self.operation(operation)?,
            },
            ConstantKind::Assembly(_) => return malformed("inline assembly is used as a value"),
            ConstantKind::Unsupported(what) => return unsupported(*what),
        })
    }

    /// The members of an irregular type can only be reached in memory.
    pub fn require_regular(&self, ty: Type) -> Result<()> {
        match self.builder.types.kind(ty) {
            Kind::Struct { .. } | Kind::Array(..) if !self.builder.types.is_regular(ty) => {
                unsupported("a struct with an empty array or a `long double` in it, as one value")
            }
            _ => Ok(()),
        }
    }

    /// The bits that stand for a constant of type `ty`. They differ from LLVM's only for `long double`.
    pub fn stored_bits(&self, ty: Type, bits: u128) -> u128 {
        match (ty, self.long_double) {
            (Type::LONG_DOUBLE, Type::F64) => quad_to_double(bits).to_bits().into(),
            (Type::LONG_DOUBLE, _) => (quad_to_double(bits) as f32).to_bits().into(),
            _ => bits,
        }
    }
}

/// Rounds an IEEE 754 binary128: a sign, 15 bits of exponent and 112 of fraction.
fn quad_to_double(bits: u128) -> f64 {
    const FRACTION_BITS: i32 = 112;
    const BIAS: i32 = 16383;
    let exponent = (bits >> FRACTION_BITS) as i32 & 0x7FFF;
    let fraction = bits & ((1 << FRACTION_BITS) - 1);
    let magnitude = match exponent {
        0x7FFF if fraction != 0 => f64::NAN,
        _ => {
            let significand = (fraction | 1 << FRACTION_BITS) as f64 * 2f64.powi(-FRACTION_BITS);
            // Each half of the scale is a normal double, even where the whole is not.
            let scale = (exponent - BIAS).clamp(-2000, 2000);
            significand * 2f64.powi(scale / 2) * 2f64.powi(scale - scale / 2)
        }
    };
    if bits >> 127 == 0 { magnitude } else { -magnitude }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quads_are_rounded_to_doubles() {
        let cases = [
            (0x3FFE << 112, 0.5),
            (0xC000_8000 << 96, -3.0),
            (0x3FFB_9999_9999_9999_9999_9999_9999_999A, 0.1),
            (0, 0.0),
            (0x7FFF << 112, f64::INFINITY),
            (0x5000 << 112, f64::INFINITY),
            ((16383 - 1074) << 112, f64::from_bits(1)),
        ];
        for (quad, double) in cases {
            assert_eq!(quad_to_double(quad).to_bits(), f64::to_bits(double), "{quad:#x}");
        }
    }
}
