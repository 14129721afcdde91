//! Sharing with OpenGL and EGL. Each test runs in a process of its own, since OpenGL's drivers outlive their contexts.

#[path = "../../../../../interop/examples/gl_texture/gl.rs"]
#[allow(dead_code, reason = "the sample uses the rest")]
mod context;
mod egl;
mod errors;
mod objects;
mod order;

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::ptr::null_mut;

use tests::sys::*;
use tests::{Cl, Code, Mem, create, enqueue, in_child};

use self::context::*;

const ARRAY_BUFFER: u32 = 0x8892;
const RENDERBUFFER: u32 = 0x8D41;

/// An OpenCL context that shares with an OpenGL one.
struct Shared {
    cl: Cl,
    gl: Context,
}

/// An X server that ends with this value.
pub struct Xvfb(Child, pub String);

impl Xvfb {
    pub fn start() -> Option<Self> {
        let mut command = Command::new("Xvfb");
        command
            .args(["-displayfd", "1", "-nolisten", "tcp"])
            .env_remove("LD_PRELOAD")
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut server = Self(command.spawn().inspect_err(|_| tests::missing("Xvfb")).ok()?, ":".into());
        BufReader::new(server.0.stdout.take()?).read_line(&mut server.1).unwrap();
        server.1.pop();
        Some(server)
    }
}

impl Drop for Xvfb {
    fn drop(&mut self) {
        #[cfg(unix)]
        // SAFETY: the process is ours. Unlike a kill, this lets it remove its socket.
        unsafe {
            libc::kill(self.0.id() as i32, libc::SIGTERM)
        };
        let _ = self.0.wait();
    }
}

/// Runs a test in a new process, with these settings.
fn with_settings(binding: Binding, settings: &[(&str, &str)], test: impl FnOnce(Shared)) {
    let is_here = std::env::consts::OS == if binding == Binding::Wgl { "windows" } else { "linux" };
    tests::require!(is_here, "this system has no {binding:?}");
    let is_parent = std::env::var_os("CLVK_TEST_X_SERVER").is_none();
    let server = (binding == Binding::Glx && is_parent).then(Xvfb::start);
    let display = match &server {
        Some(None) => return,
        Some(Some(server)) => server.1.as_str(),
        None => "",
    };
    let started = [("CLVK_TEST_X_SERVER", "started"), ("DISPLAY", display)];
    in_child(&[settings, &started[..if binding == Binding::Wgl { 1 } else { 2 }]].concat(), || {
        let mut cl = tests::open();
        let Ok(gl) = Context::open(binding) else {
            return tests::missing(&format!("an OpenGL driver for {binding:?}"));
        };
        let context = try_context(&cl, &gl.properties()).unwrap();
        // SAFETY: the context's reference passes on.
        unsafe { cl.move_to(context) };
        test(Shared { cl, gl });
    });
}

fn try_context(cl: &Cl, properties: &[isize]) -> Result<cl_context, Code> {
    // SAFETY: the list gets its end.
    unsafe { create!(clCreateContext([properties, &[0]].concat().as_ptr(), 1, &cl.device, None, null_mut())) }
}

/// Declares a module of tests for each function: by each binding, and with contents going through the host.
macro_rules! by_every_path {
    ($($test:ident),*; $paths:tt) => { $(by_every_path!(@one $test $paths);)* };
    (@one $test:ident [$($name:ident $binding:ident $imports:literal),*]) => {
        mod $test {$(
            #[test]
            fn $name() {
                use super::super::{Binding, with_settings};
                with_settings(Binding::$binding, &[("CLVK_GL_IMPORTS", $imports)], super::$test);
            }
        )*}
    };
}
use by_every_path;

impl Shared {
    fn gl_buffer(&self, values: &[u32]) -> u32 {
        const DYNAMIC_DRAW: u32 = 0x88E8;
        let mut name = 0u32;
        // SAFETY: these are the functions' types.
        unsafe {
            gl!(self.gl, glGenBuffers(1, &mut name));
            gl!(self.gl, glBindBuffer(ARRAY_BUFFER, name));
            gl!(self.gl, glBufferData(ARRAY_BUFFER, size_of_val(values), values.as_ptr(), DYNAMIC_DRAW));
        }
        name
    }

    /// The first values of the buffer that is bound.
    fn bound_values(&self, count: usize) -> Vec<u32> {
        // SAFETY: these are the functions' types, and the values are copied before the unmap.
        unsafe {
            let mapped = gl!(self.gl, glMapBufferRange(ARRAY_BUFFER, 0usize, 4 * count, 1) -> *const u32);
            let values = std::slice::from_raw_parts(mapped, count).to_vec();
            gl!(self.gl, glUnmapBuffer(ARRAY_BUFFER));
            values
        }
    }

    /// An RGBA8 texture of one row.
    fn gl_row(&self, pixels: &[[u8; 4]]) -> u32 {
        let name = self.gl.texture(TEXTURE_2D);
        // SAFETY: these are the function's types.
        unsafe {
            gl!(
                self.gl,
                glTexImage2D(TEXTURE_2D, 0, RGBA8, pixels.len() as i32, 1, 0, RGBA, UNSIGNED_BYTE, pixels.as_ptr())
            )
        };
        name
    }

    /// The first pixels of the framebuffer that is bound for reading.
    fn pixels(&self, count: usize) -> Vec<[u8; 4]> {
        let mut pixels = vec![[0; 4]; count];
        // SAFETY: these are the function's types, and there is room.
        unsafe { gl!(self.gl, glReadPixels(0, 0, count as i32, 1, RGBA, UNSIGNED_BYTE, pixels.as_mut_ptr())) };
        pixels
    }

    fn buffer(&self, flags: cl_mem_flags, name: u32) -> Result<Mem, Code> {
        // SAFETY: the new reference is ours.
        unsafe { create!(clCreateFromGLBuffer(self.cl.context, flags, name)).map(|raw| Mem::from_raw(raw)) }
    }

    fn texture(&self, target: u32, level: i32, name: u32) -> Result<Mem, Code> {
        // SAFETY: the new reference is ours.
        unsafe {
            create!(clCreateFromGLTexture(self.cl.context, CL_MEM_READ_WRITE, target, level, name))
                .map(|raw| Mem::from_raw(raw))
        }
    }

    fn acquire(&self, memory: &Mem) -> Result<(), Code> {
        // SAFETY: the list is one live object.
        unsafe { enqueue!(clEnqueueAcquireGLObjects(self.cl.queue(), 1, &memory.raw())) }
    }

    fn release(&self, memory: &Mem) {
        // SAFETY: the list is one live object.
        unsafe { enqueue!(clEnqueueReleaseGLObjects(self.cl.queue(), 1, &memory.raw())) }.unwrap();
    }

    /// Runs `work` between an acquire and a release, and waits for nothing.
    fn holding<T>(&self, memory: &Mem, work: impl FnOnce() -> T) -> T {
        self.acquire(memory).unwrap();
        let result = work();
        self.release(memory);
        result
    }

    #[track_caller]
    fn assert_no_error(&self) {
        // SAFETY: this is the function's type.
        assert_eq!(unsafe { gl!(self.gl, glGetError() -> u32) }, 0);
    }
}

const TRIPLE: &str = "kernel void k(global uint *v) { v[get_global_id(0)] *= 3; }";
