//! What the builtin library is written in: `__prim_<op>_<suffix>` is one IR operation, and `__fact_<name>` is a
//! constant that describes the target or the build options.

use smallvec::smallvec;

use super::calls::undefined;
use super::function::Reader;
use super::types::Type;
use crate::error::Result;
use crate::ir::*;

impl Reader<'_, '_> {
    pub fn primitive(&mut self, name: &str, result: &Type, args: &[Value]) -> Result<Values> {
        if name == "__prim_clock_" {
            return self.clock(args[0]);
        }
        if let Some(fact) = name.strip_prefix("__fact_") {
            let holds = self.fact(fact).ok_or_else(|| undefined(name))?;
            return Ok(smallvec![self.b.bool(holds)]);
        }
        let op = name.split('_').nth(3).and_then(operation).ok_or_else(|| undefined(name))?;
        let ty = if result.scalars == 0 { Ty::Void } else { result.lane()? };
        let value = self.b.ins(op, ty, args);
        Ok(match result.scalars {
            1 => smallvec![value],
            lanes => (0..lanes as usize).map(|lane| self.b.lane(value, lane, ty)).collect(),
        })
    }

    fn fact(&self, name: &str) -> Option<bool> {
        let (options, target) = (self.linker.options, self.linker.target);
        Some(match name {
            "relaxed_math" => options.relaxed_math,
            "want_exact_divide_sqrt" => options.exact_divide_sqrt,
            "exact_divide_sqrt_f32" => target.floats.exact_divide_sqrt.f32,
            "exact_divide_sqrt_f64" => target.floats.exact_divide_sqrt.f64,

            "coarse_byte_filter" => target.workarounds.coarse_byte_filter,
            "roots_keep_denormals" => target.floats.keeps_denormals.f32,
            "precise_exp2" => target.floats.precise_exp2,
            "vulkan_subgroups" => target.features.subgroup_size != 0,
            "software" => target.features.is_software,
            "fused_fma_f16" => target.has_fused_fma(16),
            "fused_fma_f32" => target.has_fused_fma(32),
            "fused_fma_f64" => target.has_fused_fma(64),
            "denormals_f16" => target.has_denormals(16),
            "denormals_f32" => target.has_denormals(32),
            "denormals_f64" => target.has_denormals(64),
            "emulated_denormals_f64" => target.emulates_double_denormals(),
            "round_to_nearest_f16" => target.features.round_to_nearest.widths.f16,
            "float16" => target.features.float16,
            "float64" => target.features.float64,
            "wide_products" => target.features.wide_products && target.features.int64,
            "int64" => target.features.int64,
            _ => return None,
        })
    }
}

fn operation(name: &str) -> Option<Op> {
    Some(Op::Math(match name {
        "fabs" => Math::Abs,
        "floor" => Math::Floor,
        "ceil" => Math::Ceil,
        "trunc" => Math::Trunc,
        "rint" => Math::Rint,
        "sqrt" => Math::Sqrt,
        "rsqrt" => Math::Rsqrt,
        "sin" => Math::Sin,
        "cos" => Math::Cos,
        "tan" => Math::Tan,
        "exp" => Math::Exp,
        "exp2" => Math::Exp2,
        "log" => Math::Log,
        "log2" => Math::Log2,
        "pow" => Math::Pow,
        "fma" => Math::Fma,
        "mad" => Math::Mad,
        "fmin" => Math::FMin,
        "fmax" => Math::FMax,
        "smin" => Math::SMin,
        "smax" => Math::SMax,
        "umin" => Math::UMin,
        "umax" => Math::UMax,
        "findmsb" => Math::FindMsb,
        "findlsb" => Math::FindLsb,
        "popcount" => Math::PopCount,
        "bitreverse" => Math::BitReverse,
        "umulhi" => Math::UMulHi,
        "smulhi" => Math::SMulHi,
        "packhalf" => Math::PackHalf,
        "unpackhalf" => Math::UnpackHalf,
        "ballot" => return Some(Op::Subgroup(SubgroupOp::Ballot)),
        "shuffle" => return Some(Op::Subgroup(SubgroupOp::Shuffle)),
        "combine" => return Some(Op::Subgroup(SubgroupOp::Combine)),
        "imageextent" => return Some(Op::Image(ImageOp::Extent)),
        "imageorder" => return Some(Op::Image(ImageOp::Order)),
        "imagetype" => return Some(Op::Image(ImageOp::ChannelType)),
        "imageinbuffer" => return Some(Op::Image(ImageOp::InBuffer)),
        "imagelevels" => return Some(Op::Image(ImageOp::Levels)),
        "imageread" => return Some(Op::Image(ImageOp::Read)),
        "imagesample" => return Some(Op::Image(ImageOp::Sample)),
        "imagewrite" => return Some(Op::Image(ImageOp::Write)),
        _ => return None,
    }))
}
