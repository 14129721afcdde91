//! Memory objects that stand for objects of OpenGL.

use std::sync::Arc;

use opencl_sys::*;
use opengl::{Channels, Class, Contents, Object, Surface, Target, Twin};
use spirv_lowering::ImageShape;
use spirv_lowering::image_format::{CL_DEPTH_STENCIL, CL_UNORM_INT24};
use vk_backend::Layout;

use super::{Peer, twin};
use crate::error::{Result, ensure};
use crate::object::Ref;
use crate::runtime::context::Context;
use crate::runtime::memory::Memory;
use crate::runtime::memory::format::Format;
use crate::runtime::memory::image::{Geometry, Image};

/// What ties a memory object to the application's object.
pub struct Link {
    pub(super) peer: Arc<Peer>,
    /// As the application named it.
    pub object: Object,
    pub level: i32,
    /// The object is then a texture of the driver's own.
    pub is_egl_image: bool,
    pub(super) contents: Contents,
    /// The memory object's storage as OpenGL sees it. Without one, contents go through the host.
    pub(super) twin: Option<Twin>,
}

impl Link {
    /// A negative `level` stands for all of a texture's.
    pub fn to_gl_object(peer: Arc<Peer>, object: Object, level: i32) -> Result<Self> {
        // Another context sees a new object only once the commands that made it have finished.
        peer.session.current().inspect(|gl| gl.finish());
        let contents = peer.session.run(move |gl| readable(gl, object, level))?;
        Ok(Self { peer, object, level, is_egl_image: false, contents, twin: None })
    }

    pub fn to_egl_image(peer: Arc<Peer>, image: usize) -> Result<Self> {
        let (object, contents) = peer.session.run(move |gl| {
            let texture = gl.texture_of_egl_image(image)?;
            Ok((texture, readable(gl, texture, 0).inspect_err(|_| gl.delete(texture))?))
        })?;
        Ok(Self { peer, object, level: 0, is_egl_image: true, contents, twin: None })
    }

    /// `None` for a buffer.
    pub fn geometry(&self) -> Option<Geometry> {
        match &self.contents {
            Contents::Bytes(span, format) => format.map(|format| Geometry {
                shape: ImageShape::Buffer,
                format: format_of(format),
                size: [span.bytes / format.texel_bytes() as u64, 1, 1],
                levels: 1,
            }),
            Contents::Texels(levels) => Some(Geometry { levels: levels.len() as u32, ..geometry_of(&levels[0]) }),
        }
    }

    /// Makes the memory object. The devices have its geometry.
    pub fn into_memory(mut self, context: Ref<Context>, flags: cl_mem_flags) -> Result<Memory> {
        let (geometry, storage);
        (geometry, (storage, self.twin)) =
            (self.geometry(), twin::create(&context, &self.peer, &self.contents).unzip());
        let mut memory = match (&self.contents, geometry, storage) {
            (&Contents::Bytes(span, _), _, storage) => {
                let most = context.max_allocation();
                ensure!(span.bytes <= most, CL_INVALID_BUFFER_SIZE, "the buffer is larger than {most} bytes");
                let buffer = match storage {
                    Some(storage) => Memory::over(context, flags, Arc::new(storage)),
                    None => Memory::buffer(context, flags, span.bytes, None, false)?,
                };
                match geometry {
                    Some(geometry) => {
                        Image::alias(&buffer.publish(), flags, geometry, Layout::packed(0, geometry.extent()))?
                    }
                    None => buffer,
                }
            }
            (_, Some(geometry), Some(storage)) => Image::shared(context, flags, geometry, storage)?,
            (_, Some(geometry), None) => Image::create(context, flags, geometry, None)?,
            (_, None, _) => unreachable!("texels have a geometry"),
        };
        memory.foreign = Some(Box::new(self));
        Ok(memory)
    }

    pub fn of(memory: &Memory) -> Option<&Self> {
        memory.foreign.as_ref()?.downcast_ref()
    }

    /// The shared object that a memory object is, or was made from.
    pub fn holder(memory: &Ref<Memory>) -> Option<&Ref<Memory>> {
        std::iter::successors(Some(memory), |memory| memory.parent.as_ref()).find(|memory| Self::of(memory).is_some())
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        let (twin, texture) = (self.twin.take(), self.is_egl_image.then_some(self.object));
        self.peer.session.post(move |gl| {
            twin.iter().for_each(|twin| gl.delete_twin(twin));
            texture.into_iter().for_each(|texture| gl.delete(texture));
        });
    }
}

fn readable(gl: &opengl::Gl, object: Object, level: i32) -> opengl::Result<Contents> {
    let contents = gl.describe(object, level)?;
    if let Contents::Texels(levels) = &contents {
        gl.check_readable(&levels[0])?;
    }
    Ok(contents)
}

pub(super) fn geometry_of(surface: &Surface) -> Geometry {
    let [width, height, depth] = surface.size.map(|side| side as u64);
    let (shape, size) = match surface.object {
        Object::Texture(_, Target::D1) => (ImageShape::D1, [width, 1, 1]),
        Object::Texture(_, Target::D1Array) => (ImageShape::D1Array, [width, 1, height]),
        Object::Texture(_, Target::D2Array) => (ImageShape::D2Array, [width, height, depth]),
        Object::Texture(_, Target::D3) => (ImageShape::D3, [width, height, depth]),
        _ => (ImageShape::D2, [width, height, 1]),
    };
    Geometry { shape, format: format_of(surface.format), size, levels: 1 }
}

fn format_of(format: opengl::Format) -> Format {
    let order = match format.channels {
        Channels::R => CL_R,
        Channels::Rg => CL_RG,
        Channels::Rgba => CL_RGBA,
        Channels::Srgba => CL_sRGBA,
        Channels::Depth => CL_DEPTH,
        Channels::DepthStencil => CL_DEPTH_STENCIL,
    };
    let by_size = match format.class {
        _ if format.is_depth_24 && order == CL_DEPTH_STENCIL => [CL_UNORM_INT24; 3],
        Class::Unorm => [CL_UNORM_INT8, CL_UNORM_INT16, 0],
        Class::Snorm => [CL_SNORM_INT8, CL_SNORM_INT16, 0],
        Class::Unsigned => [CL_UNSIGNED_INT8, CL_UNSIGNED_INT16, CL_UNSIGNED_INT32],
        Class::Signed => [CL_SIGNED_INT8, CL_SIGNED_INT16, CL_SIGNED_INT32],
        Class::Float => [0, CL_HALF_FLOAT, CL_FLOAT],
    };
    Format { order, channel_type: by_size[format.bytes.ilog2() as usize] }
}
