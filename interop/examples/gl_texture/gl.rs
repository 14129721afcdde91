//! An OpenGL context with no window, by EGL, GLX or WGL, and a macro that calls its functions by name.

use std::ffi::{CString, c_char, c_void};
use std::ptr::null;

use anyhow::{Result, ensure};
use libloading::Library;
use opencl_sys::{CL_EGL_DISPLAY_KHR, CL_GL_CONTEXT_KHR, CL_GLX_DISPLAY_KHR, CL_WGL_HDC_KHR};

/// Calls a function of OpenGL, EGL or GLX, whose types are those of the arguments: `gl!(context, glGetError() -> u32)`.
/// Needs `unsafe`.
macro_rules! gl {
    ($context:expr, $name:ident($($arg:expr),* $(,)?)) => { gl!($context, $name($($arg),*) -> ()) };
    ($context:expr, $name:ident($($arg:expr),* $(,)?) -> $result:ty) => {
        std::mem::transmute::<*const std::ffi::c_void, unsafe extern "system" fn($(gl!(@any $arg)),*) -> $result>(
            $context.function(stringify!($name)),
        )($($arg),*)
    };
    (@any $arg:expr) => { _ };
}
pub(crate) use gl;

pub const TEXTURE_2D: u32 = 0x0DE1;
pub const RGBA: u32 = 0x1908;
pub const RGBA8: u32 = 0x8058;
pub const UNSIGNED_BYTE: u32 = 0x1401;
pub const NEAREST: u32 = 0x2600;
pub const TEXTURE_MAG_FILTER: u32 = 0x2800;
pub const TEXTURE_MIN_FILTER: u32 = 0x2801;
pub const READ_FRAMEBUFFER: u32 = 0x8CA8;
pub const DRAW_FRAMEBUFFER: u32 = 0x8CA9;
pub const COLOR_ATTACHMENT0: u32 = 0x8CE0;
pub const COLOR_BUFFER_BIT: u32 = 0x4000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binding {
    Egl,
    /// OpenGL ES 3.
    EglEs,
    /// On the X server that `DISPLAY` names.
    Glx,
    /// On Windows, with a hidden window.
    Wgl,
}

/// It is current on the thread that opens it, and is never destroyed.
pub struct Context {
    library: &'static Library,
    binding: Binding,
    pub display: usize,
    pub raw: usize,
}

impl Context {
    pub fn open(binding: Binding) -> Result<Self> {
        let file = match binding {
            Binding::Egl | Binding::EglEs => os::places::NAMES.egl,
            Binding::Glx => "libGL.so.1",
            Binding::Wgl => "opengl32.dll",
        };
        // SAFETY: the library is fit to open in any process.
        let library = Box::leak(Box::new(unsafe { Library::new(file) }?));
        let mut context = Self { library, binding, display: 0, raw: 0 };
        match binding {
            Binding::Egl | Binding::EglEs => context.create_by_egl(),
            Binding::Glx => context.create_by_glx(),
            Binding::Wgl => context.create_by_wgl(),
        }?;
        ensure!(context.raw != 0 && context.make_current(true), "{binding:?} gives no context");
        Ok(context)
    }

    fn create_by_egl(&mut self) -> Result<()> {
        const PLATFORM_DEVICE: u32 = 0x313F;
        const MAJOR_VERSION: i32 = 0x3098;
        const NONE: i32 = 0x3038;
        let (mut device, api) = (0usize, if self.binding == Binding::Egl { 0x30A2 } else { 0x30A0 });
        // SAFETY: these are the functions' types, and there is room for one device.
        unsafe {
            gl!(self, eglQueryDevicesEXT(1, &raw mut device, &mut 0));
            self.display = gl!(self, eglGetPlatformDisplay(PLATFORM_DEVICE, device, 0usize) -> usize);
            ensure!(gl!(self, eglInitialize(self.display, 0usize, 0usize) -> u32) != 0, "EGL has no device");
            gl!(self, eglBindAPI(api));
            self.raw = gl!(self, eglCreateContext(self.display, 0usize, 0usize, &[MAJOR_VERSION, 3, NONE]) -> usize);
        }
        Ok(())
    }

    fn create_by_glx(&mut self) -> Result<()> {
        const MAJOR_VERSION: i32 = 0x2091;
        // SAFETY: these are the functions' types, and each list has its end.
        unsafe {
            self.display = gl!(self, XOpenDisplay(null::<c_char>()) -> usize);
            ensure!(self.display != 0, "the X display cannot be opened");
            let configs = gl!(self, glXChooseFBConfig(self.display, 0, &[0], &mut 0) -> *const usize);
            ensure!(!configs.is_null(), "the X display has no GLX");
            self.raw = gl!(self, glXCreateContextAttribsARB(self.display, *configs, 0usize, 1, &[MAJOR_VERSION, 3, 0]) -> usize);
        }
        Ok(())
    }

    fn create_by_wgl(&mut self) -> Result<()> {
        type NewWindow = unsafe extern "system" fn(
            u32,
            *const c_char,
            usize,
            u32,
            i32,
            i32,
            i32,
            i32,
            usize,
            usize,
            usize,
            usize,
        ) -> usize;
        /// The start of a `PIXELFORMATDESCRIPTOR`: its size and version, OpenGL in a window, and 32 bits of RGBA.
        const FORMAT: [u32; 10] = [40 | 1 << 16, 0x24, 32 << 8, 0, 0, 0, 0, 0, 0, 0];
        // SAFETY: these are the functions' types. The libraries stay, since OpenGL's links to them.
        unsafe {
            let (user, gdi) = (Library::new("user32.dll")?, Library::new("gdi32.dll")?);
            let window =
                user.get::<NewWindow>(b"CreateWindowExA")?(0, c"STATIC".as_ptr(), 0, 0, 0, 0, 64, 64, 0, 0, 0, 0);
            self.display = user.get::<unsafe extern "system" fn(usize) -> usize>(b"GetDC")?(window);
            let choose = gdi.get::<unsafe extern "system" fn(usize, &[u32; 10]) -> i32>(b"ChoosePixelFormat")?;
            let set = gdi.get::<unsafe extern "system" fn(usize, i32, &[u32; 10]) -> i32>(b"SetPixelFormat")?;
            ensure!(set(self.display, choose(self.display, &FORMAT), &FORMAT) != 0, "the window has no OpenGL");
            self.raw = gl!(self, wglCreateContext(self.display) -> usize);
        }
        Ok(())
    }

    /// Makes this context the thread's, or leaves the thread with none.
    pub fn make_current(&self, is_current: bool) -> bool {
        let raw = if is_current { self.raw } else { 0 };
        // SAFETY: these are the functions' types.
        0 != unsafe {
            match self.binding {
                Binding::Glx => gl!(self, glXMakeContextCurrent(self.display, 0usize, 0usize, raw) -> u32),
                Binding::Wgl => gl!(self, wglMakeCurrent(self.display, raw) -> u32),
                Binding::Egl | Binding::EglEs => gl!(self, eglMakeCurrent(self.display, 0usize, 0usize, raw) -> u32),
            }
        }
    }

    /// The library also leads to Xlib, which it links to.
    pub fn function(&self, name: &str) -> *const c_void {
        type Find = unsafe extern "C" fn(*const c_char) -> *const c_void;
        let finder = match self.binding {
            Binding::Egl | Binding::EglEs => "eglGetProcAddress",
            Binding::Glx => "glXGetProcAddressARB",
            Binding::Wgl => "wglGetProcAddress",
        };
        let name = CString::new(name).expect("a function's name");
        // SAFETY: the finder has this type, and the name is terminated.
        unsafe {
            let exported = self.library.get::<*const c_void>(name.as_bytes_with_nul()).map(|found| *found);
            exported.unwrap_or_else(|_| self.library.get::<Find>(finder.as_bytes()).expect(finder)(name.as_ptr()))
        }
    }

    /// What an OpenCL context needs among its properties to share with this one.
    pub fn properties(&self) -> [isize; 4] {
        let display = match self.binding {
            Binding::Egl | Binding::EglEs => CL_EGL_DISPLAY_KHR,
            Binding::Glx => CL_GLX_DISPLAY_KHR,
            Binding::Wgl => CL_WGL_HDC_KHR,
        };
        [CL_GL_CONTEXT_KHR, self.raw as isize, display, self.display as isize]
    }

    /// A new texture, bound to `target`, that is complete with one level.
    pub fn texture(&self, target: u32) -> u32 {
        let mut name = 0u32;
        // SAFETY: these are the functions' types.
        unsafe {
            gl!(self, glGenTextures(1, &mut name));
            gl!(self, glBindTexture(target, name));
            gl!(self, glTexParameteri(target, TEXTURE_MIN_FILTER, NEAREST));
            gl!(self, glTexParameteri(target, TEXTURE_MAG_FILTER, NEAREST));
        }
        name
    }

    /// Binds a new framebuffer to `side`, with a 2D texture to draw to or to read.
    pub fn framebuffer(&self, side: u32, texture: u32) -> u32 {
        let mut name = 0u32;
        // SAFETY: these are the functions' types.
        unsafe {
            gl!(self, glGenFramebuffers(1, &mut name));
            gl!(self, glBindFramebuffer(side, name));
            gl!(self, glFramebufferTexture2D(side, COLOR_ATTACHMENT0, TEXTURE_2D, texture, 0));
        }
        name
    }
}
