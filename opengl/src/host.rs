//! Copies between objects and the host's memory. Any OpenGL 3 or OpenGL ES 3 can do that.

use std::ptr::null;

use crate::constants::*;
use crate::functions::fetch;
use crate::{Channels, Error, Gl, Object, Result, Span, Surface, Target};

/// The largest depth of 24 bits.
const DEEPEST: f64 = 0xff_ffff as f64;

/// How a surface lies in the host's memory.
#[derive(Clone, Copy, Debug)]
pub struct Pitches {
    /// From one row to the next.
    pub texels: i32,
    /// From one slice or layer to the next.
    pub rows: i32,
}

impl Pitches {
    /// Mesa would also apply it between the layers of a 1D array, which are rows.
    fn image_height(self, target: Target) -> i32 {
        if matches!(target, Target::D2Array | Target::D3) { self.rows } else { 0 }
    }
}

impl Surface {
    pub fn packed(&self) -> Pitches {
        Pitches { texels: self.size[0], rows: self.size[1] }
    }

    /// The index of each texel in memory with these pitches.
    fn places(&self, pitches: Pitches) -> impl Iterator<Item = usize> {
        let ([width, height, depth], [texels, rows]) =
            (self.size.map(|side| side as usize), [pitches.texels, pitches.rows].map(|pitch| pitch as usize));
        let starts = (0..depth).flat_map(move |z| (0..height).map(move |y| (z * rows + y) * texels));
        starts.flat_map(move |start| start..start + width)
    }

    /// The bytes from the first texel to past the last.
    pub fn span(&self, pitches: Pitches) -> usize {
        let [width, height, depth] = self.size.map(|side| side as usize);
        (((depth - 1) * pitches.rows as usize + height - 1) * pitches.texels as usize + width)
            * self.format.texel_bytes()
    }

    fn attachment(&self) -> u32 {
        if self.format.is_depth() { DEPTH_ATTACHMENT } else { COLOR_ATTACHMENT0 }
    }
}

impl Gl {
    /// Runs `work` with the span's buffer as the one to copy from, and a spare one to copy to. The application's own may
    /// forbid maps and updates, but not copies.
    fn with_spare(&self, span: Span, contents: Option<&[u8]>, work: impl FnOnce()) -> Result<()> {
        self.with_bound(Object::Buffer(span.buffer), || {
            let spare = fetch(|name| self.GenBuffers(1, name));
            self.BindBuffer(COPY_WRITE_BUFFER, spare);
            let (data, usage) =
                contents.map_or((null(), STREAM_READ), |bytes| (bytes[..span.bytes as usize].as_ptr(), STREAM_DRAW));
            // SAFETY: the data is null, or has that many bytes.
            unsafe { self.BufferData(COPY_WRITE_BUFFER, span.bytes as isize, data, usage) };
            work();
            self.DeleteBuffers(1, &spare);
            self.check("copied a buffer")
        })
    }

    pub fn read_bytes(&self, span: Span, to: &mut [u8]) -> Result<()> {
        let (to, bytes) = (&mut to[..span.bytes as usize], span.bytes as isize);
        self.with_spare(span, None, || {
            self.CopyBufferSubData(COPY_READ_BUFFER, COPY_WRITE_BUFFER, span.offset as isize, 0, bytes);
            let from = self.MapBufferRange(COPY_WRITE_BUFFER, 0, bytes, MAP_READ_BIT);
            if !from.is_null() {
                // SAFETY: that many bytes are mapped.
                to.copy_from_slice(unsafe { std::slice::from_raw_parts(from, to.len()) });
                self.UnmapBuffer(COPY_WRITE_BUFFER);
            }
        })
    }

    pub fn write_bytes(&self, span: Span, from: &[u8]) -> Result<()> {
        let (offset, bytes) = (span.offset as isize, span.bytes as isize);
        self.with_spare(span, Some(from), || {
            self.CopyBufferSubData(COPY_WRITE_BUFFER, COPY_READ_BUFFER, 0, offset, bytes)
        })
    }

    /// Runs `work` with the surface bound, if it still has its size and its format.
    fn with_unchanged(&self, surface: &Surface, deed: &str, work: impl FnOnce() -> Result<()>) -> Result<()> {
        self.with_bound(surface.object, || {
            let now = match surface.object {
                Object::Texture(_, target) => self.level(surface.object, target, surface.level),
                _ => self.renderbuffer(surface.object),
            };
            if now?.size != surface.size {
                return Err(Error::Object(format!("{:?} has been given another size", surface.object)));
            }
            work().and(self.check(deed))
        })
    }

    pub fn read_texels(&self, surface: &Surface, pitches: Pitches, to: &mut [u8]) -> Result<()> {
        let to = &mut to[..surface.span(pitches)];
        let transfer =
            if surface.format.is_depth_24 { surface.format.packed_depth() } else { surface.format.transfer() };
        self.with_unchanged(surface, "read texels", || {
            // SAFETY: the memory has room for the texels, which are as large as in their plain format.
            unsafe { self.download(surface, pitches, transfer, to) };
            // Drivers' own conversions do not always come back to the same depth.
            for place in surface.places(pitches).take_while(|_| surface.format.is_depth_24) {
                let texel = &mut to[4 * place..][..4];
                let depth = f64::from(bytemuck::pod_read_unaligned::<u32>(texel) >> 8) / DEEPEST;
                texel.copy_from_slice(&(depth as f32).to_ne_bytes());
            }
            Ok(())
        })
    }

    /// Whether [`Gl::read_texels`] can work. OpenGL ES reads only what it can draw to, and only in some formats.
    pub fn check_readable(&self, surface: &Surface) -> Result<()> {
        if !self.is_es {
            return Ok(());
        }
        let corner = Surface { size: [1; 3], ..*surface };
        // SAFETY: the memory has room for any one texel.
        unsafe { self.download(&corner, corner.packed(), surface.format.transfer(), &mut [0; 16]) };
        let refused =
            || Error::Format(format!("OpenGL ES cannot read the internal format {:#x}", surface.format.internal));
        self.take_error().map_or(Ok(()), |_| Err(refused()))
    }

    /// # Safety
    /// A texture is bound and has the surface's size, and `to` has room for that in this `format` and `kind`.
    unsafe fn download(&self, surface: &Surface, pitches: Pitches, (format, kind): (u32, u32), to: &mut [u8]) {
        self.PixelStorei(PACK_ROW_LENGTH, pitches.texels);
        if let (Object::Texture(_, target), false) = (surface.object, self.is_es) {
            self.PixelStorei(PACK_IMAGE_HEIGHT, pitches.image_height(target));
            // SAFETY: by the caller's promise.
            return unsafe { self.GetTexImage(target.raw(), surface.level, format, kind, to.as_mut_ptr()) };
        }
        let slice_bytes = pitches.texels as usize * pitches.rows as usize * surface.format.texel_bytes();
        for (layer, slice) in (0..surface.size[2]).zip(to.chunks_mut(slice_bytes)) {
            let place = (surface.object, surface.level, layer);
            // SAFETY: by the caller's promise.
            self.with_framebuffer(READ_FRAMEBUFFER, surface.attachment(), place, || unsafe {
                self.ReadPixels(0, 0, surface.size[0], surface.size[1], format, kind, slice.as_mut_ptr());
            });
        }
    }

    pub fn write_texels(&self, surface: &Surface, pitches: Pitches, from: &[u8]) -> Result<()> {
        let from = &from[..surface.span(pitches)];
        self.with_unchanged(surface, "wrote texels", || match surface.object {
            Object::Texture(_, target) => {
                self.write_texture(surface, target, pitches, from);
                Ok(())
            }
            _ => self.write_renderbuffer(surface, pitches, from),
        })
    }

    /// The texture is bound, and `from` spans the surface.
    fn write_texture(&self, surface: &Surface, target: Target, pitches: Pitches, from: &[u8]) {
        let (format, has_stencil) = (surface.format, surface.format.channels == Channels::DepthStencil);
        if !has_stencil && !format.is_depth_24 {
            // SAFETY: `from` has the texels in their plain format.
            return unsafe { self.upload(surface, target, pitches, format.transfer(), from) };
        }
        // The stencil has to be written again as it was.
        let (transfer, words) = (format.packed_depth(), if format.is_depth_24 { 1 } else { 2 });
        let mut texels = vec![0u32; surface.span(surface.packed()) / format.texel_bytes() * words];
        if has_stencil {
            // SAFETY: there are that many words for each texel.
            unsafe { self.download(surface, surface.packed(), transfer, bytemuck::cast_slice_mut(&mut texels)) };
        }
        for (texel, place) in texels.chunks_mut(words).zip(surface.places(pitches)) {
            let depth: f32 = bytemuck::pod_read_unaligned(&from[4 * place..][..4]);
            let fixed = (f64::from(depth.clamp(0.0, 1.0)) * DEEPEST).round() as u32;
            let low_byte = if has_stencil { texel[0] & 0xff } else { fixed >> 16 };
            texel[0] = if format.is_depth_24 { fixed << 8 | low_byte } else { depth.to_bits() };
        }
        // SAFETY: as above.
        unsafe { self.upload(surface, target, surface.packed(), transfer, bytemuck::cast_slice(&texels)) };
    }

    /// # Safety
    /// `from` has the surface's texels in this `format` and `kind`.
    unsafe fn upload(
        &self,
        surface: &Surface,
        target: Target,
        pitches: Pitches,
        (format, kind): (u32, u32),
        from: &[u8],
    ) {
        self.PixelStorei(UNPACK_ROW_LENGTH, pitches.texels);
        self.PixelStorei(UNPACK_IMAGE_HEIGHT, pitches.image_height(target));
        let (raw, level, [width, height, depth], from) = (target.raw(), surface.level, surface.size, from.as_ptr());
        // SAFETY: by the caller's promise.
        unsafe {
            match target {
                Target::D1 => self.TexSubImage1D(raw, level, 0, width, format, kind, from),
                Target::D2Array | Target::D3 => {
                    self.TexSubImage3D(raw, level, 0, 0, 0, width, height, depth, format, kind, from)
                }
                _ => self.TexSubImage2D(raw, level, 0, 0, width, height, format, kind, from),
            }
        }
    }

    /// A renderbuffer takes texels only from another surface.
    fn write_renderbuffer(&self, surface: &Surface, pitches: Pitches, from: &[u8]) -> Result<()> {
        let (texture, [width, height, _]) = (self.new_texture(Target::D2), surface.size);
        let (format, kind) = match surface.format.channels {
            Channels::DepthStencil => (DEPTH_STENCIL, UNSIGNED_INT_24_8),
            _ => surface.format.transfer(),
        };
        let outcome = self.with_bound(texture, || {
            // SAFETY: null gives the texture no contents.
            unsafe { self.TexImage2D(TEXTURE_2D, 0, surface.format.internal, width, height, 0, format, kind, null()) };
            self.write_texture(&Surface { object: texture, ..*surface }, Target::D2, pitches, from);
            let mask = if surface.format.is_depth() { DEPTH_BUFFER_BIT } else { COLOR_BUFFER_BIT };
            let blit = || self.BlitFramebuffer(0, 0, width, height, 0, 0, width, height, mask, NEAREST);
            self.with_framebuffer(READ_FRAMEBUFFER, surface.attachment(), (texture, 0, 0), || {
                self.with_framebuffer(DRAW_FRAMEBUFFER, surface.attachment(), (surface.object, 0, 0), blit)
            });
            Ok(())
        });
        self.delete(texture);
        outcome
    }
}
