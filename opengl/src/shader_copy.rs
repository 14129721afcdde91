//! Copies a large texture with a compute shader, where that is much faster than OpenGL's own copy. A GPU for data centres
//! has few units that draw, and OpenGL copies with those.

use std::ffi::CString;
use std::time::{Duration, Instant};

use crate::constants::*;
use crate::{Contents, Gl, Object, Surface, Target};

/// A shader runs in the session's context, and going there and back costs about this much.
const WORTH_REPLACING: Duration = Duration::from_micros(400);
/// No GPU takes that long for less.
const LEAST_BYTES: usize = 4 << 20;

/// For each size of a texel, a format that has its bits, as OpenGL and GLSL name it.
const RAW_FORMATS: [(u32, &str); 5] =
    [(R8UI, "r8ui"), (R16UI, "r16ui"), (R32UI, "r32ui"), (RG32UI, "rg32ui"), (RGBA32UI, "rgba32ui")];

fn raw_format(surface: &Surface) -> (u32, &'static str) {
    RAW_FORMATS[surface.format.texel_bytes().ilog2() as usize]
}

impl Gl {
    /// A program for copying between the two, if that pays. It overwrites the twin.
    pub(crate) fn faster_copier(&self, theirs: &Contents, twin: &Contents) -> Option<u32> {
        let (Contents::Texels(from), Contents::Texels(to)) = (theirs, twin) else { return None };
        let (from, to) = (&from[0], &to[0]);
        let is_plain = matches!(from.object, Object::Texture(_, Target::D2))
            && crate::Format::plain(from.format.internal).is_some();
        if self.is_es || !is_plain || from.span(from.packed()) < LEAST_BYTES {
            return None;
        }
        let time = |copy: &dyn Fn()| {
            let once = |_| {
                let start = Instant::now();
                copy();
                self.Finish();
                start.elapsed()
            };
            (0..2).map(once).min().unwrap_or_default()
        };
        let own_time = time(&|| self.copy_plainly(theirs, twin));
        if own_time < WORTH_REPLACING {
            return None;
        }
        let program = self.copier(from)?;
        let is_faster = time(&|| self.copy_by_shader(program, from, to)) + WORTH_REPLACING < own_time;
        if self.take_error().is_some() || !is_faster {
            self.DeleteProgram(program);
            return None;
        }
        Some(program)
    }

    fn copier(&self, surface: &Surface) -> Option<u32> {
        let format = raw_format(surface).1;
        let source = CString::new(format!(
            "#version 430
            layout(local_size_x = 16, local_size_y = 16) in;
            layout(binding = 0, {format}) readonly uniform uimage2D from;
            layout(binding = 1, {format}) writeonly uniform uimage2D to;
            void main() {{ imageStore(to, ivec2(gl_GlobalInvocationID), imageLoad(from, ivec2(gl_GlobalInvocationID))); }}"
        ));
        let source = source.ok()?;
        // SAFETY: the one string is terminated.
        Some(unsafe { self.CreateShaderProgramv(COMPUTE_SHADER, 1, &source.as_ptr()) })
    }

    /// It changes the context's state.
    pub(crate) fn copy_by_shader(&self, program: u32, from: &Surface, to: &Surface) {
        let bind = |unit, name, level| self.BindImageTexture(unit, name, level, 0, 0, READ_WRITE, raw_format(from).0);
        for (unit, surface) in [(0, from), (1, to)] {
            let Object::Texture(name, _) = surface.object else { unreachable!("only textures have a copier") };
            bind(unit, name, surface.level);
        }
        self.UseProgram(program);
        self.DispatchCompute((from.size[0] as u32).div_ceil(16), (from.size[1] as u32).div_ceil(16), 1);
        self.MemoryBarrier(ALL_BARRIER_BITS);
        self.UseProgram(0);
        (0..2).for_each(|unit| bind(unit, 0, 0));
    }
}
