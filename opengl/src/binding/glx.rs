//! A context by GLX, with no drawable.

use std::ffi::{c_char, c_int, c_void};
use std::sync::{Mutex, PoisonError};

use super::{Joined, attribute_lists, library, loaded};
use crate::functions::fetch;
use crate::{Error, Result};

type ErrorHandler = Option<extern "C" fn(usize, usize) -> c_int>;
type CloseHook = extern "C" fn(usize, usize) -> c_int;
type CreateContext = Option<unsafe extern "C" fn(usize, usize, usize, c_int, *const i32) -> usize>;

library!(GLX: Glx from "libGL.so.1", {
    glXGetProcAddressARB(*const c_char) -> *const c_void;
    glXQueryContext(usize, usize, i32, &mut i32) -> c_int;
    glXChooseFBConfig(usize, i32, *const i32, &mut i32) -> *mut usize;
    glXMakeContextCurrent(usize, usize, usize, usize) -> c_int;
    glXGetCurrentContext() -> usize;
    glXDestroyContext(usize, usize);
});

library!(XLIB: Xlib from "libX11.so.6", {
    XSync(usize, c_int) -> c_int;
    XFree(*mut usize) -> c_int;
    XSetErrorHandler(ErrorHandler) -> ErrorHandler;
    XAddExtension(usize) -> *const c_int;
    XESetCloseDisplay(usize, c_int, CloseHook) -> usize;
});

const SCREEN: i32 = 0x800C;
const FBCONFIG_ID: i32 = 0x8013;
const MAJOR_VERSION: i32 = 0x2091;
const MINOR_VERSION: i32 = 0x2092;
const VERSIONS: &[&[i32]] = &[&[MAJOR_VERSION, 3], &[MAJOR_VERSION, 3, MINOR_VERSION, 2]];
const REPORTS_RESETS: [i32; 2] = [0x8256, 0x8252];

pub struct Context {
    glx: &'static Glx,
    display: usize,
    raw: usize,
}

impl Context {
    /// # Safety
    /// The display is open, and stays so until the result is dropped.
    pub unsafe fn new(display: usize, shared: usize) -> Result<Self> {
        static ONE_HANDLER: Mutex<()> = Mutex::new(());
        extern "C" fn ignore(_: usize, _: usize) -> c_int {
            0
        }
        let (glx, xlib) = (loaded(&GLX)?, loaded(&XLIB)?);
        let _alone = ONE_HANDLER.lock().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: by the caller's promise. Xlib's usual handler would end the process at a refused attempt.
        unsafe {
            (xlib.XSync)(display, 0);
            let handler = (xlib.XSetErrorHandler)(Some(ignore));
            let context = Self::create(glx, xlib, display, shared);
            (xlib.XSync)(display, 0);
            (xlib.XSetErrorHandler)(handler);
            context
        }
    }

    /// # Safety
    /// As for [`Context::new`].
    unsafe fn create(glx: &'static Glx, xlib: &Xlib, display: usize, shared: usize) -> Result<Self> {
        // SAFETY: GLX looks the context up, each list has its end, and the configurations are freed once.
        unsafe {
            let mut screen = 0;
            if (glx.glXQueryContext)(display, shared, SCREEN, &mut screen) != 0 {
                return Err(Error::Context(format!("{shared:#x} is not a GLX context")));
            }
            let first_config = |wanted: &[i32]| {
                let list = (glx.glXChooseFBConfig)(display, screen, wanted.as_ptr(), &mut 0);
                list.as_ref().copied().inspect(|_| _ = (xlib.XFree)(list))
            };
            let id = fetch(|id| _ = (glx.glXQueryContext)(display, shared, FBCONFIG_ID, id));
            let config = first_config(&[FBCONFIG_ID, id, 0]).or_else(|| first_config(&[0]));
            let create: CreateContext =
                std::mem::transmute((glx.glXGetProcAddressARB)(c"glXCreateContextAttribsARB".as_ptr()));
            let attempt = |attributes: Vec<i32>| {
                let raw = create?(display, config?, shared, 1, attributes.as_ptr());
                let context = (raw != 0).then(|| Self { glx, display, raw });
                context.filter(|_| (glx.glXMakeContextCurrent)(display, 0, 0, raw) != 0)
            };
            let context = attribute_lists(VERSIONS, REPORTS_RESETS, 0).into_iter().find_map(attempt);
            context.ok_or_else(|| Error::Context("GLX gives no context of OpenGL 3 in the same share group".into()))
        }
    }
}

impl Joined for Context {
    fn find(&self, name: *const c_char) -> *const c_void {
        // SAFETY: the name is terminated.
        unsafe { (self.glx.glXGetProcAddressARB)(name) }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: the display is still open, as `new` was promised.
        unsafe {
            (self.glx.glXMakeContextCurrent)(self.display, 0, 0, 0);
            (self.glx.glXDestroyContext)(self.display, self.raw);
        }
    }
}

pub fn current_context() -> usize {
    // SAFETY: it only reads the thread's state.
    GLX.as_ref().map_or(0, |glx| unsafe { (glx.glXGetCurrentContext)() })
}

/// Has `XCloseDisplay` call `hook` with the display, before it takes GLX apart.
///
/// # Safety
/// The display is open, and GLX has been used on it.
pub unsafe fn on_close_display(display: usize, hook: CloseHook) -> Result<()> {
    let xlib = loaded(&XLIB)?;
    // SAFETY: by the caller's promise. An extension's codes start with its number.
    unsafe {
        let number =
            (xlib.XAddExtension)(display).as_ref().ok_or_else(|| Error::Failed("Xlib is out of memory".into()))?;
        (xlib.XESetCloseDisplay)(display, *number, hook);
    }
    Ok(())
}
