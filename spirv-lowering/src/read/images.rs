//! Image instructions. Addressing, filtering and channel order are in the library's `images.cl`.

use smallvec::smallvec;
use spirv::{ImageOperands, Op as Spv};

use super::function::{Expression, Reader, Typed};
use super::module::{Instruction, invalid};
use super::types::Kind;
use crate::ImageShape;
use crate::error::Result;
use crate::ir::*;

/// `CL_R` and `CL_SNORM_INT8`: SPIR-V numbers the orders and types as OpenCL does, but from 0.
const FIRST_ORDER: u64 = 0x10B0;
const FIRST_CHANNEL_TYPE: u64 = 0x10D0;

fn shape_of(image: &Typed) -> Result<ImageShape> {
    match image.ty.kind {
        Kind::Image(shape, _) | Kind::SampledImage(shape) => Ok(shape),
        _ => invalid("an image is needed"),
    }
}

impl Reader<'_, '_> {
    /// Three coordinates, with zeros after those that the shape has.
    fn coordinates(&mut self, inst: Instruction, shape: ImageShape) -> Result<Values> {
        let mut coordinates = self.operand(inst, 1)?;
        coordinates.lanes.truncate(shape.coordinates());
        coordinates.lanes.resize(3, self.b.int(coordinates.ty.lane()?, 0));
        Ok(coordinates.lanes)
    }

    pub fn image(&mut self, e: Expression) -> Result<Option<Values>> {
        let inst = e.inst;
        Ok(Some(match inst.op {
            Spv::Image => self.lanes(inst, 0)?.into_iter().take(1).collect(),
            Spv::ImageQuerySize | Spv::ImageQuerySizeLod => {
                let (image, ty) = (self.scalar(inst, 0)?, e.ty.lane()?);
                let shape = shape_of(&self.operand(inst, 0)?)?;
                let level = if inst.op == Spv::ImageQuerySizeLod { self.scalar(inst, 1)? } else { self.b.word(0) };
                let extent = |axis: u64| {
                    let shrinks = axis < (shape.coordinates() - usize::from(shape.is_array())) as u64;
                    let axis = self.b.int(Ty::I32, axis);
                    let mut extent = self.b.ins(Op::Image(ImageOp::Extent), Ty::I32, &[image, axis]);
                    if shrinks && self.b.constant(level) != Some(0) {
                        let level = self.b.zext(level, Ty::I32);
                        let sides = [self.b.binary(IntOp::LShr, extent, level), self.b.word(1)];
                        extent = self.b.math(Math::UMax, &sides);
                    }
                    self.b.zext(extent, ty)
                };
                (0..e.ty.scalars).map(extent).collect()
            }
            Spv::ImageQueryLevels => {
                let image = self.scalar(inst, 0)?;
                let levels = self.b.ins(Op::Image(ImageOp::Levels), Ty::I32, &[image]);
                smallvec![self.b.zext(levels, e.ty.lane()?)]
            }
            Spv::ImageQueryOrder | Spv::ImageQueryFormat => {
                let is_order = inst.op == Spv::ImageQueryOrder;
                let (op, first) =
                    if is_order { (ImageOp::Order, FIRST_ORDER) } else { (ImageOp::ChannelType, FIRST_CHANNEL_TYPE) };
                let image = self.scalar(inst, 0)?;
                let code = self.b.ins(Op::Image(op), Ty::I32, &[image]);
                smallvec![self.b.binary_imm(IntOp::Sub, code, first)]
            }
            Spv::ImageRead | Spv::ImageFetch | Spv::ImageSampleExplicitLod => self.read_image(e)?,
            _ => return Ok(None),
        }))
    }

    /// What a sampling instruction gives, or what follows from its gradients. A plain read gives the constant +0.
    fn level_of_detail(&mut self, inst: Instruction, image: Value) -> Result<Option<Value>> {
        if inst.op != Spv::ImageSampleExplicitLod {
            return Ok(None);
        }
        if !ImageOperands::from_bits_retain(inst.word(2)?).contains(ImageOperands::GRAD) {
            let lod = self.scalar(inst, 3)?;
            return Ok(Some(lod).filter(|&lod| self.b.constant(lod) != Some(0)));
        }
        let mut args = vec![image];
        for operand in [3, 4] {
            let mut gradient = self.lanes(inst, operand)?;
            gradient.resize(3, self.b.int(Ty::F32, 0));
            args.extend(gradient);
        }
        self.call_scalar("__clvk_image_lod", &args).map(Some)
    }

    fn read_image(&mut self, e: Expression) -> Result<Values> {
        let image = self.operand(e.inst, 0)?;
        let shape = shape_of(&image)?;
        let coordinates = self.coordinates(e.inst, shape)?;
        // A read without a sampler is unnormalised, unfiltered and unchecked, which is the state 0.
        let sampler = image.lanes.get(1).map_or(self.b.word(0), |&state| self.b.zext(state, Ty::I32));
        let dimensions = shape.coordinates() - usize::from(shape.is_array());
        self.expect_texel(image.lanes[0], sampler, &coordinates[..dimensions]);
        let dimensions = self.b.word(dimensions as u32);
        let is_array = self.b.word(shape.is_array().into());
        let lod = self.level_of_detail(e.inst, image.lanes[0])?.filter(|_| self.b.ty(coordinates[0]) == Ty::F32);
        let name =
            format!("__clvk_read_image_{}", if lod.is_some() { "lod" } else { self.b.ty(coordinates[0]).name() });
        let leading = [image.lanes[0], sampler, dimensions, is_array, lod.unwrap_or(self.b.word(0))];
        let texel = self.call_library(&name, &[&leading, &coordinates[..]].concat())?;
        let ty = e.ty.lane()?;
        let convert = |bits: Value| match ty {
            Ty::F16 => {
                let (float, default) = (self.b.bitcast(bits, Ty::F32), self.b.word(0));
                self.call_scalar("__clvk_convert_f16_f32", &[float, default, default])
            }
            _ => Ok(self.b.bitcast(bits, ty)),
        };
        texel.into_iter().take(e.ty.scalars as usize).map(convert).collect()
    }

    pub fn write_image(&mut self, inst: Instruction) -> Result<()> {
        let image = self.operand(inst, 0)?;
        let (shape, no_sampler) = (shape_of(&image)?, self.b.word(0));
        let mut args = self.coordinates(inst, shape)?;
        self.expect_texel(image.lanes[0], no_sampler, &args[..shape.coordinates()]);
        args.insert(0, image.lanes[0]);
        let has_level = inst.word(3).is_ok_and(|mask| mask & ImageOperands::LOD.bits() != 0);
        args.push(if has_level { self.scalar(inst, 4)? } else { self.b.word(0) });
        for lane in self.lanes(inst, 2)?.into_iter().take(4) {
            let is_half = self.b.ty(lane) == Ty::F16;
            let wide = if is_half { self.b.ins(Op::Cast(Cast::FloatResize), Ty::F32, &[lane]) } else { lane };
            args.push(self.b.bits_of(wide));
        }
        args.resize(9, self.b.word(0));
        self.call_library("__clvk_write_image", &args).map(drop)
    }
}
