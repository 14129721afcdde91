//! An OpenCL SPIR-V module from an application or from Clang, and the values of its specialisation constants.

use rustc_hash::FxHashMap;
use spirv::{Decoration, Op};
use spirv_lowering::{MAX_MODULE_BYTES, Summary};

use super::executable::guarded;
use super::{Binary, CompileOptions, Environment, Result};

const HEADER_WORDS: usize = 5;

/// A module whose layout has been checked.
#[derive(Clone, Debug)]
pub struct Il {
    pub(super) words: Vec<u32>,
    pub(super) summary: Summary,
}

impl Il {
    /// Accepts either byte order.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        use spirv_lowering::Error::{Invalid, Limit};
        if bytes.len() > MAX_MODULE_BYTES {
            return Err(Limit(format!("the module is past the limit of {} MiB", MAX_MODULE_BYTES >> 20)).into());
        }
        let (chunks, rest) = bytes.as_chunks();
        if !rest.is_empty() {
            return Err(Invalid(format!("its size, {} bytes, is not a multiple of 4", bytes.len())).into());
        }
        let is_big_endian = bytes.starts_with(&spirv::MAGIC_NUMBER.to_be_bytes());
        let read = if is_big_endian { u32::from_be_bytes } else { u32::from_le_bytes };
        let words: Vec<u32> = chunks.iter().copied().map(read).collect();
        let summary = guarded(|| spirv_lowering::summarize(&words))?;
        Ok(Self { words, summary })
    }

    /// The size in bytes of the specialisation constant `id`, if there is one.
    pub fn specialization_size(&self, id: u32) -> Option<usize> {
        self.summary.specializations.iter().find(|&&(known, _)| known == id).map(|&(_, size)| size)
    }

    /// Makes `bits` the default of the constant `id`. The value thus travels with the module, into binaries and into
    /// links with modules that use the same id for something else.
    pub fn specialize(&mut self, id: u32, bits: u64) {
        let mut spec_ids = FxHashMap::default();
        let mut rest = self.words.get_mut(HEADER_WORDS..).unwrap_or_default();
        while let Some(&first) = rest.first()
            && let Some(([head, operands @ ..], tail)) = rest.split_at_mut_checked((first >> 16) as usize)
        {
            match (Op::from_u32(first & 0xffff), operands) {
                (Some(Op::Decorate), &mut [target, kind, spec_id]) if kind == Decoration::SpecId as u32 => {
                    spec_ids.insert(target, spec_id);
                }
                (Some(Op::SpecConstantTrue | Op::SpecConstantFalse), [_, result])
                    if spec_ids.get(result) == Some(&id) =>
                {
                    let op = if bits == 0 { Op::SpecConstantFalse } else { Op::SpecConstantTrue };
                    *head = first & !0xffff | op as u32;
                }
                (Some(Op::SpecConstant), [_, result, value @ ..]) if spec_ids.get(result) == Some(&id) => {
                    value.iter_mut().zip([bits as u32, (bits >> 32) as u32]).for_each(|(word, half)| *word = half);
                }
                _ => {}
            }
            rest = tail;
        }
    }

    /// The module as a compiled object.
    pub fn compile(&self, options: &CompileOptions, environment: &Environment) -> Result<Binary> {
        options.check(environment)?;
        let object = Binary::object(self.clone(), options, false);
        object.check(environment)?;
        Ok(object)
    }
}
