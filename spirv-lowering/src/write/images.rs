//! Declares images and samplers as descriptors, and writes their reads and writes.

use spirv::{Capability, Decoration, Dim, ImageFormat, ImageOperands, MemorySemantics, Op as Spv, StorageClass};

use super::Writer;
use super::module::Id;
use crate::context::ImageArg;
use crate::error::{Error, Result};
use crate::image_format::{self, ChannelClass};
use crate::ir::*;
use crate::{Addressing, Binding, ImageAccess, ImageShape, Sampler};

impl Writer<'_> {
    pub fn image(&mut self, op: ImageOp, args: &[Value]) -> Result<Id> {
        let image = self.launch.image(self.func, args[0])?;
        let is_sampled = image.access == ImageAccess::Read;
        let is_allowed = match op {
            ImageOp::Write => !is_sampled,
            ImageOp::Sample => is_sampled && image.shape != ImageShape::Buffer,
            _ => image.access != ImageAccess::Write,
        };
        if !is_allowed {
            return Err(Error::Invalid(format!(
                "image argument {} is used against its access qualifier or its type",
                image.arg
            )));
        }
        let memory_use = &mut self.shader.arg_use[image.arg as usize];
        *(if op == ImageOp::Write { &mut memory_use.writes } else { &mut memory_use.reads }) = true;

        let (lane_type, words_type) = (self.texel_lane(&image), self.m.vector(Ty::I32, 4));
        let texel_type = self.m.declare_type(Spv::TypeVector, &[lane_type, 4]);
        let level = if is_sampled { Some(0) } else { self.func.constant(args[4]) };
        let level = level.ok_or_else(|| Error::Unsupported("a level of detail for a `read_write` image".into()))?;
        let (variable, image_type) = self.image_binding(&image, level as u8, lane_type)?;
        let handle = self.m.value(Spv::Load, image_type, &[variable]);
        let (first, ty) = if op == ImageOp::Sample { (2, Ty::F32) } else { (1, Ty::I32) };
        let coordinates = self.ids_of(&args[first..first + image.shape.coordinates()]);
        let coordinates = self.m.gather(ty, &coordinates);
        let is_ordered =
            self.launch.target.features.vulkan_memory_model && self.ordered.contains(MemorySemantics::IMAGE_MEMORY);
        let storage_operands = Vec::from_iter(is_ordered.then_some(ImageOperands::NON_PRIVATE_TEXEL.bits()));
        let convert = |this: &mut Self, to: Id, texel: Id| {
            if texel_type == words_type { texel } else { this.m.value(Spv::Bitcast, to, &[texel]) }
        };

        let texel = match op {
            ImageOp::Write => {
                let lanes = self.ids_of(&args[5..]);
                let words = self.m.gather(Ty::I32, &lanes);
                let texel = convert(self, texel_type, words);
                self.m.statement(Spv::ImageWrite, &[&[handle, coordinates, texel], &storage_operands[..]].concat());
                return Ok(0);
            }
            ImageOp::Sample => {
                let (sampler, sampled_type) =
                    (self.sampler(args[1])?, self.m.declare_type(Spv::TypeSampledImage, &[image_type]));
                let (sampled, level) =
                    (self.m.value(Spv::SampledImage, sampled_type, &[handle, sampler]), self.m.constant(Ty::F32, 0));
                self.m.value(
                    Spv::ImageSampleExplicitLod,
                    texel_type,
                    &[sampled, coordinates, ImageOperands::LOD.bits(), level],
                )
            }
            _ if !is_sampled => {
                self.m.value(Spv::ImageRead, texel_type, &[&[handle, coordinates], &storage_operands[..]].concat())
            }
            _ if image.shape == ImageShape::Buffer => self.m.value(Spv::ImageFetch, texel_type, &[handle, coordinates]),
            _ => {
                let level = self.ids_of(&args[4..])[0];
                self.m.value(Spv::ImageFetch, texel_type, &[handle, coordinates, ImageOperands::LOD.bits(), level])
            }
        };
        Ok(convert(self, words_type, texel))
    }

    fn texel_lane(&mut self, image: &ImageArg) -> Id {
        match image_format::channel_type(image.channel_type).map(|channel| channel.class) {
            Some(ChannelClass::Signed) => self.m.declare_type(Spv::TypeInt, &[32, 1]),
            Some(ChannelClass::Unsigned) => self.m.scalar(Ty::I32),
            Some(ChannelClass::Unorm | ChannelClass::Snorm | ChannelClass::Float) | None => self.m.scalar(Ty::F32),
        }
    }

    fn bound(&self, binding: Binding) -> Option<(Id, Id)> {
        self.shader.bindings.iter().position(|&other| other == binding).map(|index| self.binding_ids[index])
    }

    fn bind(&mut self, binding: Binding, ty: Id) -> (Id, Id) {
        let variable = self.m.variable(StorageClass::UniformConstant, ty);
        self.m.decorate(variable, Decoration::DescriptorSet, &[0]);
        self.m.decorate(variable, Decoration::Binding, &[self.shader.bindings.len() as u32]);
        self.shader.bindings.push(binding);
        self.binding_ids.push((variable, ty));
        (variable, ty)
    }

    fn image_binding(&mut self, image: &ImageArg, level: u8, lane_type: Id) -> Result<(Id, Id)> {
        let is_sampled = image.access == ImageAccess::Read;
        let binding =
            if is_sampled { Binding::SampledImage(image.arg) } else { Binding::StorageImage(image.arg, level) };
        if let Some(ids) = self.bound(binding) {
            return Ok(ids);
        }
        let (dim, capabilities) = match image.shape {
            ImageShape::Buffer => (Dim::DimBuffer, [Capability::ImageBuffer, Capability::SampledBuffer]),
            ImageShape::D1 | ImageShape::D1Array => (Dim::Dim1D, [Capability::Image1D, Capability::Sampled1D]),
            ImageShape::D2 | ImageShape::D2Array => (Dim::Dim2D, [Capability::Shader; 2]),
            ImageShape::D3 => (Dim::Dim3D, [Capability::Shader; 2]),
        };
        self.m.require(capabilities[usize::from(is_sampled)], None);
        let format = if is_sampled { ImageFormat::Unknown } else { self.storage_format(image)? };
        let usage = if is_sampled { 1 } else { 2 };
        let ty = self.m.declare_type(
            Spv::TypeImage,
            &[lane_type, dim as u32, 0, image.shape.is_array().into(), 0, usage, format as u32],
        );
        let (variable, ty) = self.bind(binding, ty);
        match image.access {
            ImageAccess::Write => self.m.decorate(variable, Decoration::NonReadable, &[]),
            ImageAccess::ReadWrite if !self.launch.target.features.vulkan_memory_model => {
                self.m.decorate(variable, Decoration::Coherent, &[])
            }
            _ => {}
        }
        Ok((variable, ty))
    }

    fn storage_format(&mut self, image: &ImageArg) -> Result<ImageFormat> {
        let (target, is_read) = (self.launch.target, image.access == ImageAccess::ReadWrite);
        let name = image_format::storage_format(image.order, image.channel_type);
        // What the device's features promise for images, they do not promise for texel buffers.
        let wants_name = image.shape == ImageShape::Buffer
            && name.is_some_and(|name| target.features.extended_image_formats || image_format::is_basic(name));
        let features = &target.features;
        if !wants_name && features.image_write_without_format && (!is_read || features.image_read_without_format) {
            self.m.require(Capability::StorageImageWriteWithoutFormat, None);
            self.m.capabilities.extend(is_read.then_some(Capability::StorageImageReadWithoutFormat));
            return Ok(ImageFormat::Unknown);
        }
        let format =
            name.ok_or_else(|| Error::Unsupported(format!("writing the format of image argument {}", image.arg)))?;
        if !image_format::is_basic(format) {
            self.m.require(Capability::StorageImageExtendedFormats, None);
        }
        Ok(format)
    }

    fn sampler(&mut self, state: Value) -> Result<Id> {
        let Some(mut sampler) = self.func.constant(state).and_then(Sampler::from_bits) else {
            return Err(Error::Unsupported("a sampler that is chosen at run time".into()));
        };
        if sampler.addressing == Addressing::None {
            sampler.addressing = Addressing::ClampToEdge;
        }
        let (binding, ty) = (Binding::Sampler(sampler), self.m.declare_type(Spv::TypeSampler, &[]));
        let (variable, _) = self.bound(binding).unwrap_or_else(|| self.bind(binding, ty));
        Ok(self.m.value(Spv::Load, ty, &[variable]))
    }
}
