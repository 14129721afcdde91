//! Finds out what a buffer, a texture or a renderbuffer holds.

use crate::constants::*;
use crate::functions::fetch;
use crate::{Error, Format, Gl, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    D1,
    D1Array,
    D2,
    Rectangle,
    /// One face of a cube map, from 0 to 5.
    Face(u32),
    D2Array,
    D3,
    /// A texture whose texels are in a buffer.
    Buffer,
}

const TARGETS: [(u32, Target); 7] = [
    (TEXTURE_1D, Target::D1),
    (TEXTURE_1D_ARRAY, Target::D1Array),
    (TEXTURE_2D, Target::D2),
    (TEXTURE_RECTANGLE, Target::Rectangle),
    (TEXTURE_2D_ARRAY, Target::D2Array),
    (TEXTURE_3D, Target::D3),
    (TEXTURE_BUFFER, Target::Buffer),
];

impl Target {
    pub fn from_raw(raw: u32) -> Option<Self> {
        let face = raw.checked_sub(TEXTURE_CUBE_MAP_POSITIVE_X).filter(|&face| face < 6);
        face.map(Self::Face).or_else(|| TARGETS.iter().find(|row| row.0 == raw).map(|row| row.1))
    }

    /// What names its texels.
    pub fn raw(self) -> u32 {
        if let Self::Face(face) = self { TEXTURE_CUBE_MAP_POSITIVE_X + face } else { self.binding() }
    }

    /// What the texture is bound to.
    pub(crate) fn binding(self) -> u32 {
        TARGETS.iter().find(|row| row.1 == self).map_or(TEXTURE_CUBE_MAP, |row| row.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Object {
    Buffer(u32),
    Texture(u32, Target),
    Renderbuffer(u32),
}

/// Bytes of a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub buffer: u32,
    pub offset: u64,
    pub bytes: u64,
}

/// One level of a texture, or a renderbuffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Surface {
    pub object: Object,
    pub level: i32,
    /// As OpenGL counts: a 1D array's layers are its height.
    pub size: [i32; 3],
    pub format: Format,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Contents {
    /// With the format of a buffer texture.
    Bytes(Span, Option<Format>),
    /// One surface for each mip level, the largest first.
    Texels(Vec<Surface>),
}

impl Gl {
    /// Fails if the name is not that of such an object. It touches no state, so it suits any context.
    pub fn check_exists(&self, object: Object) -> Result<()> {
        let (exists, kind, name) = match object {
            Object::Buffer(name) => (self.IsBuffer(name), "buffer", name),
            Object::Texture(name, _) => (self.IsTexture(name), "texture", name),
            Object::Renderbuffer(name) => (self.IsRenderbuffer(name), "renderbuffer", name),
        };
        let missing = || Error::Object(format!("OpenGL has no {kind} {name}: it was deleted, or never bound"));
        (exists != 0).then_some(()).ok_or_else(missing)
    }

    /// Runs `work` with the object bound. A binding that stayed would keep a deleted object alive.
    pub(crate) fn with_bound<T>(&self, object: Object, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.check_exists(object)?;
        let bind = |keep: bool| match object {
            Object::Buffer(name) => self.BindBuffer(COPY_READ_BUFFER, if keep { name } else { 0 }),
            Object::Texture(name, target) => self.BindTexture(target.binding(), if keep { name } else { 0 }),
            Object::Renderbuffer(name) => self.BindRenderbuffer(RENDERBUFFER, if keep { name } else { 0 }),
        };
        bind(true);
        if self.take_error().is_some() {
            return Err(Error::Object(format!("{object:?} was made with another target")));
        }
        let outcome = work();
        bind(false);
        outcome
    }

    /// A negative `level` stands for all of a texture's.
    pub fn describe(&self, object: Object, level: i32) -> Result<Contents> {
        self.with_bound(object, || match object {
            Object::Buffer(buffer) => Ok(Contents::Bytes(self.whole_buffer(buffer)?, None)),
            Object::Texture(_, Target::Buffer) if level != 0 => {
                Err(Error::Level("a buffer texture has one level".into()))
            }
            Object::Texture(_, Target::Buffer) => self.buffer_texture(),
            Object::Texture(_, target) => self.levels(object, target, level).map(Contents::Texels),
            Object::Renderbuffer(_) => Ok(Contents::Texels(vec![self.renderbuffer(object)?])),
        })
    }

    fn whole_buffer(&self, buffer: u32) -> Result<Span> {
        match fetch(|bytes| self.GetBufferParameteri64v(COPY_READ_BUFFER, BUFFER_SIZE, bytes)) {
            bytes @ 1.. => Ok(Span { buffer, offset: 0, bytes: bytes as u64 }),
            _ => Err(Error::Object(format!("buffer {buffer} has no data store"))),
        }
    }

    /// 0 for what this OpenGL cannot be asked.
    fn level_parameter(&self, target: Target, level: i32, name: u32) -> i32 {
        let value = fetch(|value| self.GetTexLevelParameteriv(target.raw(), level, name, value));
        self.take_error();
        value
    }

    fn buffer_texture(&self) -> Result<Contents> {
        let parameter = |name| self.level_parameter(Target::Buffer, 0, name) as u32;
        let (buffer, internal) = (parameter(TEXTURE_BUFFER_DATA_STORE_BINDING), parameter(TEXTURE_INTERNAL_FORMAT));
        let (offset, range) = (u64::from(parameter(TEXTURE_BUFFER_OFFSET)), u64::from(parameter(TEXTURE_BUFFER_SIZE)));
        let whole = self.with_bound(Object::Buffer(buffer), || self.whole_buffer(buffer))?;
        let bytes = whole.bytes.saturating_sub(offset).min(if range == 0 { u64::MAX } else { range });
        let format = Format::plain(internal).ok_or_else(|| no_format(internal))?;
        Ok(Contents::Bytes(Span { buffer, offset, bytes }, Some(format)))
    }

    fn levels(&self, object: Object, target: Target, wanted: i32) -> Result<Vec<Surface>> {
        let parameter = |name| fetch(|value| self.GetTexParameteriv(target.binding(), name, value));
        let (base, limit) = (parameter(TEXTURE_BASE_LEVEL), parameter(TEXTURE_MAX_LEVEL));
        let first = self.level(object, target, base)?;
        let shrinking = match target {
            Target::D1 | Target::D1Array => 1,
            Target::D3 => 3,
            _ => 2,
        };
        let halvings = first.size[..shrinking].iter().map(|side| side.ilog2() as i32).max().unwrap_or(0);
        let last = if target == Target::Rectangle { base } else { limit.clamp(base, base + halvings) };
        if wanted >= 0 {
            let least = if self.is_es { 0 } else { base };
            if !(least..=last).contains(&wanted) {
                return Err(Error::Level(format!("the texture has the levels {least} to {last}, not {wanted}")));
            }
            return Ok(vec![self.level(object, target, wanted)?]);
        }
        let continues_chain = |next: &Surface| {
            let side = |axis: usize| (first.size[axis] >> if axis < shrinking { next.level - base } else { 0 }).max(1);
            next.format == first.format && next.size == [0, 1, 2].map(side)
        };
        Ok((base..=last).map_while(|level| self.level(object, target, level).ok().filter(continues_chain)).collect())
    }

    pub(crate) fn level(&self, object: Object, target: Target, level: i32) -> Result<Surface> {
        let parameter = |name| self.level_parameter(target, level, name);
        let size = [TEXTURE_WIDTH, TEXTURE_HEIGHT, TEXTURE_DEPTH].map(parameter);
        if size.iter().any(|&side| side <= 0) {
            return Err(Error::Object(format!("level {level} of the texture is not defined")));
        }
        if parameter(TEXTURE_BORDER) != 0 {
            return Err(Error::Unshareable("the texture has a border".into()));
        }
        let sizes = [
            TEXTURE_RED_SIZE,
            TEXTURE_GREEN_SIZE,
            TEXTURE_BLUE_SIZE,
            TEXTURE_ALPHA_SIZE,
            TEXTURE_DEPTH_SIZE,
            TEXTURE_STENCIL_SIZE,
        ];
        let (bits, internal) = (sizes.map(|name| parameter(name) as u32), parameter(TEXTURE_INTERNAL_FORMAT) as u32);
        let kind = parameter(if bits[4] == 0 { TEXTURE_RED_TYPE } else { TEXTURE_DEPTH_TYPE }) as u32;
        let format = Format::of(internal, bits, kind).filter(|_| parameter(TEXTURE_COMPRESSED) == 0);
        Ok(Surface { object, level, size, format: format.ok_or_else(|| no_format(internal))? })
    }

    pub(crate) fn renderbuffer(&self, object: Object) -> Result<Surface> {
        let parameter = |name| fetch(|value| self.GetRenderbufferParameteriv(RENDERBUFFER, name, value));
        let size = [parameter(RENDERBUFFER_WIDTH), parameter(RENDERBUFFER_HEIGHT), 1];
        if size.contains(&0) {
            return Err(Error::Object("the renderbuffer has no storage".into()));
        }
        if parameter(RENDERBUFFER_SAMPLES) != 0 {
            return Err(Error::Unshareable("the renderbuffer is multisampled".into()));
        }
        let bits = [0, 1, 2, 3, 4, 5].map(|channel| parameter(RENDERBUFFER_RED_SIZE + channel) as u32);
        let attachment = if bits[4] == 0 { COLOR_ATTACHMENT0 } else { DEPTH_ATTACHMENT };
        let kind = self.with_framebuffer(READ_FRAMEBUFFER, attachment, (object, 0, 0), || {
            let name = FRAMEBUFFER_ATTACHMENT_COMPONENT_TYPE;
            fetch(|kind| self.GetFramebufferAttachmentParameteriv(READ_FRAMEBUFFER, attachment, name, kind)) as u32
        });
        let internal = parameter(RENDERBUFFER_INTERNAL_FORMAT) as u32;
        Ok(Surface {
            object,
            level: 0,
            size,
            format: Format::of(internal, bits, kind).ok_or_else(|| no_format(internal))?,
        })
    }

    /// Runs `work` with a framebuffer that has one attachment: an object, its level and its layer.
    pub(crate) fn with_framebuffer<T>(
        &self,
        side: u32,
        attachment: u32,
        (object, level, layer): (Object, i32, i32),
        work: impl FnOnce() -> T,
    ) -> T {
        let framebuffer = fetch(|name| self.GenFramebuffers(1, name));
        self.BindFramebuffer(side, framebuffer);
        match object {
            Object::Texture(name, Target::D1Array | Target::D2Array | Target::D3) => {
                self.FramebufferTextureLayer(side, attachment, name, level, layer)
            }
            Object::Texture(name, target) => self.FramebufferTexture2D(side, attachment, target.raw(), name, level),
            Object::Renderbuffer(name) => self.FramebufferRenderbuffer(side, attachment, RENDERBUFFER, name),
            Object::Buffer(_) => unreachable!("a buffer is no surface"),
        }
        match (attachment, side) {
            (COLOR_ATTACHMENT0, _) => {}
            (_, READ_FRAMEBUFFER) => self.ReadBuffer(0),
            _ => self.DrawBuffers(1, &0),
        }
        let result = work();
        self.DeleteFramebuffers(1, &framebuffer);
        result
    }

    /// A texture of the session's own that is the `EGLImage` at this address.
    pub fn texture_of_egl_image(&self, image: usize) -> Result<Object> {
        if !self.has("GL_OES_EGL_image") {
            return Err(Error::Format("this OpenGL cannot use EGL images".into()));
        }
        let texture = self.new_texture(Target::D2);
        let attach = |image: usize| {
            // SAFETY: OpenGL looks the image up in its display.
            unsafe { self.EGLImageTargetTexture2DOES(TEXTURE_2D, image) };
            self.take_error()
        };
        // Drivers differ in the code for what is no image, so this compares with that for something which is none.
        let nothing = [0u64; 64];
        let bound = self.with_bound(texture, || match attach(image) {
            None => Ok(texture),
            code if image == 0 || code == attach(nothing.as_ptr().expose_provenance()) => {
                Err(Error::Object(format!("{image:#x} is not a usable image of the EGL display")))
            }
            Some(_) => Err(Error::Format("OpenGL cannot use the EGL image as a 2D texture".into())),
        });
        bound.inspect_err(|_| self.delete(texture))
    }

    /// It is complete with one level, in any format.
    pub(crate) fn new_texture(&self, target: Target) -> Object {
        let name = fetch(|name| self.GenTextures(1, name));
        self.BindTexture(target.binding(), name);
        for filter in [TEXTURE_MIN_FILTER, TEXTURE_MAG_FILTER] {
            self.TexParameteri(target.binding(), filter, NEAREST);
        }
        self.BindTexture(target.binding(), 0);
        Object::Texture(name, target)
    }

    /// Deletes a texture or a buffer that the session has made.
    pub fn delete(&self, object: Object) {
        match object {
            Object::Buffer(name) => self.DeleteBuffers(1, &name),
            Object::Texture(name, _) => self.DeleteTextures(1, &name),
            Object::Renderbuffer(_) => unreachable!("a session makes no renderbuffer"),
        }
    }
}

fn no_format(internal: u32) -> Error {
    Error::Format(format!("no OpenCL image format matches the internal format {internal:#x}"))
}
