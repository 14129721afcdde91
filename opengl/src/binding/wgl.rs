//! A context by WGL. It cannot be current without a window, and the application's may close first, so it has a hidden
//! one of its own.

use std::ffi::{c_char, c_void};

use super::{Joined, attribute_lists, library, loaded, open};
use crate::{Error, Result};

type CreateContext = Option<unsafe extern "system" fn(usize, usize, *const i32) -> usize>;
/// `PIXELFORMATDESCRIPTOR`.
type PixelFormat = [u32; 10];

library!(WGL: Wgl from "opengl32.dll", {
    wglGetProcAddress(*const c_char) -> *const c_void;
    wglCreateContext(usize) -> usize;
    wglDeleteContext(usize) -> i32;
    wglMakeCurrent(usize, usize) -> i32;
    wglGetCurrentContext() -> usize;
});

library!(GDI: Gdi from "gdi32.dll", {
    GetPixelFormat(usize) -> i32;
    DescribePixelFormat(usize, i32, u32, &mut PixelFormat) -> i32;
    SetPixelFormat(usize, i32, &PixelFormat) -> i32;
});

library!(USER: User from "user32.dll", {
    CreateWindowExA(u32, *const c_char, usize, u32, i32, i32, i32, i32, usize, usize, usize, usize) -> usize;
    DestroyWindow(usize) -> i32;
    GetDC(usize) -> usize;
    ReleaseDC(usize, usize) -> i32;
});

const MAJOR_VERSION: i32 = 0x2091;
const MINOR_VERSION: i32 = 0x2092;
const VERSIONS: &[&[i32]] = &[&[MAJOR_VERSION, 3], &[MAJOR_VERSION, 3, MINOR_VERSION, 2]];
const REPORTS_RESETS: [i32; 2] = [0x8256, 0x8252];

/// A context that is current on no thread.
pub struct Unbound {
    wgl: &'static Wgl,
    raw: usize,
    pixel_format: i32,
}

impl Unbound {
    /// Drivers refuse to share with a context that is current on another thread, so this runs on the application's.
    pub fn new(device_context: usize, shared: usize) -> Result<Self> {
        let (wgl, gdi) = (loaded(&WGL)?, loaded(&GDI)?);
        // SAFETY: Windows looks its handles up, each list has its end, and the thread is left with the context it had.
        unsafe {
            let pixel_format = (gdi.GetPixelFormat)(device_context);
            if pixel_format == 0 {
                return Err(Error::Context(format!("{device_context:#x} is not a device context with a pixel format")));
            }
            // Extensions' functions can be found only while some context is current.
            let stand_in = ((wgl.wglGetCurrentContext)() == 0)
                .then(|| Self { wgl, raw: (wgl.wglCreateContext)(device_context), pixel_format })
                .filter(|context| (wgl.wglMakeCurrent)(device_context, context.raw) != 0);
            let create: CreateContext =
                std::mem::transmute((wgl.wglGetProcAddress)(c"wglCreateContextAttribsARB".as_ptr()));
            let attempt = |attributes: Vec<i32>| {
                Some(create?(device_context, shared, attributes.as_ptr())).filter(|&raw| raw != 0)
            };
            let raw = attribute_lists(VERSIONS, REPORTS_RESETS, 0).into_iter().find_map(attempt);
            if stand_in.is_some() {
                (wgl.wglMakeCurrent)(0, 0);
            }
            let refused = || Error::Context(format!("WGL gives no context of OpenGL 3 that shares with {shared:#x}"));
            Ok(Self { wgl, raw: raw.ok_or_else(refused)?, pixel_format })
        }
    }

    /// Makes it current on this thread.
    pub fn bind(self) -> Result<Context> {
        const POPUP: u32 = 0x8000_0000;
        let (gdi, user) = (loaded(&GDI)?, loaded(&USER)?);
        let library = open("opengl32.dll").map_err(|cause| Error::Context(cause.to_string()))?;
        let mut format = PixelFormat::default();
        // SAFETY: the class is one of the system's, and `format` has the room that is given.
        unsafe {
            // A message-only window, unlike any other at the top level, is sent nothing that this thread must answer.
            const MESSAGE_ONLY: usize = -3isize as usize;
            let window = (user.CreateWindowExA)(0, c"STATIC".as_ptr(), 0, POPUP, 0, 0, 1, 1, MESSAGE_ONLY, 0, 0, 0);
            let context = Context { library, user, window, device_context: (user.GetDC)(window), unbound: self };
            let (device_context, Self { wgl, raw, pixel_format }) = (context.device_context, &context.unbound);
            let is_current = window != 0
                && (gdi.DescribePixelFormat)(device_context, *pixel_format, size_of_val(&format) as u32, &mut format)
                    != 0
                && (gdi.SetPixelFormat)(device_context, *pixel_format, &format) != 0
                && (wgl.wglMakeCurrent)(device_context, *raw) != 0;
            let cause = std::io::Error::last_os_error();
            is_current.then_some(context).ok_or_else(|| Error::Context(format!("WGL gives no hidden window: {cause}")))
        }
    }
}

impl Drop for Unbound {
    fn drop(&mut self) {
        // SAFETY: the context is this value's own, and no thread has it current.
        unsafe { (self.wgl.wglDeleteContext)(self.raw) };
    }
}

pub struct Context {
    unbound: Unbound,
    library: &'static libloading::Library,
    user: &'static User,
    window: usize,
    device_context: usize,
}

impl Joined for Context {
    /// The functions of OpenGL 1.1 are the library's own, and all others the driver's.
    fn find(&self, name: *const c_char) -> *const c_void {
        // SAFETY: the name is terminated.
        unsafe {
            let exported = self.library.get::<*const c_void>(std::ffi::CStr::from_ptr(name).to_bytes_with_nul());
            exported.map_or_else(|_| (self.unbound.wgl.wglGetProcAddress)(name), |function| *function)
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: this thread made the window.
        unsafe {
            (self.unbound.wgl.wglMakeCurrent)(0, 0);
            (self.user.ReleaseDC)(self.window, self.device_context);
            (self.user.DestroyWindow)(self.window);
        }
    }
}

pub fn is_there() -> bool {
    WGL.is_ok()
}

pub fn current_context() -> usize {
    // SAFETY: it only reads the thread's state.
    WGL.as_ref().map_or(0, |wgl| unsafe { (wgl.wglGetCurrentContext)() })
}
