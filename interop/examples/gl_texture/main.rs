//! An OpenGL program that shares a texture with OpenCL. Each frame, a kernel draws into it and OpenGL shows it upside
//! down in another. It is the `shared_texture` sample's frame, with OpenGL in Vulkan's place.

#[path = "../common/mod.rs"]
#[allow(dead_code, reason = "other samples use the rest")]
mod common;
#[allow(dead_code, reason = "the tests use the rest")]
mod gl;
#[path = "../shared_texture/pattern.rs"]
mod pattern;

use std::path::PathBuf;
use std::ptr::{null, null_mut};
use std::time::Instant;

use anyhow::Result;
use clap::Parser;
use opencl_sys::*;

use crate::common::{OpenCl, call, create, set_arg};
use crate::gl::*;

/// Draws with OpenCL into an OpenGL texture.
#[derive(Parser)]
struct Arguments {
    #[arg(long, default_value_t = 60, value_parser = clap::value_parser!(u32).range(1..))]
    frames: u32,
    /// The picture's width and height.
    #[arg(long, default_value_t = 256, value_parser = clap::value_parser!(u32).range(1..=4096))]
    size: u32,
    /// Reads back and checks only the last frame, so that the time is that of drawing and sharing.
    #[arg(long)]
    check_last: bool,
    /// Uses GLX on the X display, in place of EGL with no display.
    #[arg(long)]
    glx: bool,
    /// Writes the last frame to this PNG file.
    #[arg(long)]
    out: Option<PathBuf>,
    /// A part of the name of the OpenCL platform to use.
    #[arg(long, default_value = "")]
    platform: String,
}

fn main() -> Result<()> {
    let Arguments { frames, size, check_last, glx, out, platform } = Arguments::parse();
    let context = if glx {
        Context::open(Binding::Glx)
    } else {
        Context::open(Binding::Wgl).or_else(|_| Context::open(Binding::Egl))
    }?;
    let cl = OpenCl::open_with(&platform, "cl_khr_gl_sharing", &context.properties())?;
    let kernel = cl.kernel(pattern::SOURCE, c"draw_image")?;
    let (mut pixels, mut started) = (vec![[0; 4]; size as usize * size as usize], Instant::now());
    // SAFETY: these are the functions' types, the handles are live, and `pixels` has room for a frame.
    unsafe {
        let [picture, screen] = [(); 2].map(|()| {
            let texture = context.texture(TEXTURE_2D);
            gl!(context, glTexStorage2D(TEXTURE_2D, 1, RGBA8, size, size));
            texture
        });
        context.framebuffer(READ_FRAMEBUFFER, picture);
        context.framebuffer(DRAW_FRAMEBUFFER, screen);
        let image = create!(clCreateFromGLTexture(cl.context, CL_MEM_WRITE_ONLY, TEXTURE_2D, 0, picture))?;
        set_arg(kernel, 0, image)?;

        let range = [size as usize; 2];
        for frame in 0..frames {
            set_arg(kernel, 1, frame)?;
            // The two calls order OpenCL's work with that of this thread's OpenGL context.
            call!(clEnqueueAcquireGLObjects(cl.queue, 1, &image, 0, null(), null_mut()))?;
            call!(clEnqueueNDRangeKernel(cl.queue, kernel, 2, null(), range.as_ptr(), null(), 0, null(), null_mut()))?;
            call!(clEnqueueReleaseGLObjects(cl.queue, 1, &image, 0, null(), null_mut()))?;
            gl!(context, glBlitFramebuffer(0, 0, size, size, 0, size, size, 0, COLOR_BUFFER_BIT, NEAREST));
            if frame == 0 || frame + 1 == frames {
                gl!(context, glFinish());
            }
            if frame + 1 == frames {
                println!("{:.1} µs a frame", started.elapsed().as_secs_f64() * 1e6 / f64::from(frame.max(1)));
            }
            if !check_last || frame + 1 == frames {
                gl!(context, glGetTexImage(TEXTURE_2D, 0, RGBA, UNSIGNED_BYTE, pixels.as_mut_ptr()));
                pattern::check(&pixels, size, frame)?;
            }
            if frame == 0 {
                // The first frame compiles the kernel.
                started = Instant::now();
            }
        }
        cl.finish()?;
        call!(clReleaseKernel(kernel)).and(call!(clReleaseMemObject(image)))?;
    }
    println!("{}", pattern::verdict(frames, size, check_last));
    out.map_or(Ok(()), |path| common::write_png(&path, size, &pixels))
}
