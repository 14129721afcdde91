//! Vulkan's memory and semaphores in OpenGL, by `GL_EXT_memory_object`, `GL_EXT_semaphore` and the extensions for
//! their handles.

use os::handles::Owned;

use crate::constants::*;
use crate::functions::fetch;
use crate::{Contents, Error, Gl, Object, Result, Span, Surface, Target};

/// An object of the session's own, in Vulkan's memory, that has the size and the format of one of the application's.
#[derive(Clone, Debug)]
pub struct Twin {
    pub contents: Contents,
    memory: u32,
    /// The program that copies to and from it, if OpenGL's own copy is not used.
    copier: Option<u32>,
}

/// A copy between an object and its twin.
#[derive(Clone, Debug)]
pub struct DeviceCopy {
    from: Contents,
    to: Contents,
    copier: Option<u32>,
}

impl Twin {
    pub fn filling_from(&self, theirs: &Contents) -> DeviceCopy {
        DeviceCopy { from: theirs.clone(), to: self.contents.clone(), copier: self.copier }
    }

    pub fn emptying_into(&self, theirs: &Contents) -> DeviceCopy {
        DeviceCopy { from: self.contents.clone(), to: theirs.clone(), copier: self.copier }
    }
}

impl DeviceCopy {
    /// Whether it touches no state from OpenGL 4.5 on, and so can run in the application's own context.
    pub fn suits_any_context(&self) -> bool {
        self.copier.is_none()
    }
}

impl Contents {
    /// Whether OpenGL can copy it bit for bit to a twin. Drivers disagree on how a 1D array is addressed.
    pub fn can_have_twin(&self) -> bool {
        let Self::Texels(levels) = self else { return true };
        let is_1d = matches!(levels[0].object, Object::Texture(_, Target::D1 | Target::D1Array));
        levels.len() == 1 && !is_1d && levels[0].format.exact().is_some()
    }

    /// The object that has the bytes or the texels.
    pub fn object(&self) -> Object {
        match self {
            Self::Bytes(span, _) => Object::Buffer(span.buffer),
            Self::Texels(levels) => levels[0].object,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Semaphore(u32);

impl Gl {
    /// `memory` is a dedicated allocation of so many `bytes`, for a buffer or an optimally tiled image.
    pub fn import(&self, memory: Owned, bytes: u64, like: &Contents) -> Result<Twin> {
        let name = fetch(|name| self.CreateMemoryObjectsEXT(1, name));
        self.MemoryObjectParameterivEXT(name, DEDICATED_MEMORY_OBJECT_EXT, &1);
        // OpenGL takes a descriptor over, and only refers to a Win32 handle.
        match memory {
            Owned::Descriptor(fd) => self.ImportMemoryFdEXT(name, bytes, HANDLE_TYPE_OPAQUE_FD_EXT, fd.into_raw()),
            Owned::Win32(handle) => {
                self.ImportMemoryWin32HandleEXT(name, bytes, HANDLE_TYPE_OPAQUE_WIN32_EXT, handle.raw())
            }
        }
        let contents = match like {
            Contents::Bytes(span, format) => {
                let buffer = fetch(|name| self.GenBuffers(1, name));
                self.BindBuffer(COPY_WRITE_BUFFER, buffer);
                self.BufferStorageMemEXT(COPY_WRITE_BUFFER, span.bytes as isize, name, 0);
                self.BindBuffer(COPY_WRITE_BUFFER, 0);
                Contents::Bytes(Span { buffer, offset: 0, ..*span }, *format)
            }
            Contents::Texels(levels) => Contents::Texels(vec![self.texture_in(name, &levels[0])]),
        };
        let twin = Twin { contents, memory: name, copier: None };
        self.check("imported memory").inspect_err(|_| self.delete_twin(&twin))?;
        Ok(twin)
    }

    fn texture_in(&self, memory: u32, like: &Surface) -> Surface {
        let target = match like.object {
            Object::Texture(_, target @ (Target::D2Array | Target::D3)) => target,
            _ => Target::D2,
        };
        let (object, internal, [width, height, depth]) =
            (self.new_texture(target), like.format.exact().unwrap_or(0), like.size);
        // A failure shows in the caller's check.
        let _ = self.with_bound(object, || {
            match target {
                Target::D2 => self.TexStorageMem2DEXT(TEXTURE_2D, 1, internal, width, height, memory, 0),
                _ => self.TexStorageMem3DEXT(target.raw(), 1, internal, width, height, depth, memory, 0),
            }
            Ok(())
        });
        Surface { object, level: 0, ..*like }
    }

    pub fn delete_twin(&self, twin: &Twin) {
        self.delete(twin.contents.object());
        twin.copier.into_iter().for_each(|program| self.DeleteProgram(program));
        self.DeleteMemoryObjectsEXT(1, &twin.memory);
    }

    /// Fails if OpenGL will not copy the object to its twin, and otherwise finds the faster way to.
    pub fn try_copying(&self, theirs: &Contents, twin: &mut Twin) -> Result<()> {
        self.copy_plainly(theirs, &twin.contents);
        self.finish_copies()?;
        twin.copier = self.faster_copier(theirs, &twin.contents);
        Ok(())
    }

    pub fn copy(&self, copy: &DeviceCopy) {
        match (copy.copier, &copy.from, &copy.to) {
            (Some(program), Contents::Texels(from), Contents::Texels(to)) => {
                self.copy_by_shader(program, &from[0], &to[0])
            }
            (_, from, to) => self.copy_plainly(from, to),
        }
    }

    pub(crate) fn copy_plainly(&self, from: &Contents, to: &Contents) {
        match (from, to) {
            (Contents::Bytes(from, _), Contents::Bytes(to, _)) => {
                let [from_offset, to_offset, bytes] = [from.offset, to.offset, from.bytes].map(|count| count as isize);
                if !self.is_es && self.version >= (4, 5) {
                    return self.CopyNamedBufferSubData(from.buffer, to.buffer, from_offset, to_offset, bytes);
                }
                self.BindBuffer(COPY_READ_BUFFER, from.buffer);
                self.BindBuffer(COPY_WRITE_BUFFER, to.buffer);
                self.CopyBufferSubData(COPY_READ_BUFFER, COPY_WRITE_BUFFER, from_offset, to_offset, bytes);
                [COPY_READ_BUFFER, COPY_WRITE_BUFFER].into_iter().for_each(|target| self.BindBuffer(target, 0));
            }
            (Contents::Texels(from), Contents::Texels(to)) => {
                let place = |surface: Surface| match surface.object {
                    Object::Texture(name, Target::Face(face)) => (name, TEXTURE_CUBE_MAP, surface.level, face as i32),
                    Object::Texture(name, target) => (name, target.raw(), surface.level, 0),
                    Object::Renderbuffer(name) | Object::Buffer(name) => (name, RENDERBUFFER, 0, 0),
                };
                let (a, b, [width, height, depth]) = (place(from[0]), place(to[0]), from[0].size);
                self.CopyImageSubData(a.0, a.1, a.2, 0, 0, a.3, b.0, b.1, b.2, 0, 0, b.3, width, height, depth);
            }
            _ => unreachable!("a twin is of its object's kind"),
        }
    }

    /// Waits for the session's copies, and fails if OpenGL has refused one.
    pub fn finish_copies(&self) -> Result<()> {
        self.Finish();
        self.check("copied an object")
            .map_err(|cause| Error::Object(format!("{cause}: it has been changed, or is incomplete")))
    }

    pub fn import_semaphore(&self, handle: Owned) -> Result<Semaphore> {
        let name = fetch(|name| self.GenSemaphoresEXT(1, name));
        match handle {
            Owned::Descriptor(fd) => self.ImportSemaphoreFdEXT(name, HANDLE_TYPE_OPAQUE_FD_EXT, fd.into_raw()),
            Owned::Win32(handle) => {
                self.ImportSemaphoreWin32HandleEXT(name, HANDLE_TYPE_OPAQUE_WIN32_EXT, handle.raw())
            }
        }
        self.Finish();
        self.check("imported a semaphore").map(|()| Semaphore(name))
    }

    pub fn delete_semaphore(&self, semaphore: Semaphore) {
        self.DeleteSemaphoresEXT(1, &semaphore.0);
    }

    /// Hands the twins to Vulkan after the commands so far, and submits those.
    pub fn signal(&self, semaphore: Semaphore, twins: &[Twin]) {
        self.take_turn(Self::SignalSemaphoreEXT, semaphore, twins);
        self.Flush();
    }

    /// Makes later commands wait until Vulkan hands the twins back. Its signal has been submitted.
    pub fn wait(&self, semaphore: Semaphore, twins: &[Twin]) {
        self.take_turn(Self::WaitSemaphoreEXT, semaphore, twins);
    }

    fn take_turn(
        &self,
        operation: unsafe fn(&Self, u32, u32, *const u32, u32, *const u32, *const u32),
        semaphore: Semaphore,
        twins: &[Twin],
    ) {
        let (mut buffers, mut textures) = (Vec::new(), Vec::new());
        for twin in twins {
            match twin.contents.object() {
                Object::Buffer(name) => buffers.push(name),
                Object::Texture(name, _) | Object::Renderbuffer(name) => textures.push(name),
            }
        }
        let (counts, layouts) =
            ([buffers.len() as u32, textures.len() as u32], vec![LAYOUT_GENERAL_EXT; textures.len()]);
        // SAFETY: each list has its count.
        unsafe {
            operation(self, semaphore.0, counts[0], buffers.as_ptr(), counts[1], textures.as_ptr(), layouts.as_ptr())
        };
    }
}
