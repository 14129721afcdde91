//! A context by EGL, with no surface.

use std::ffi::{c_char, c_void};

use super::{Joined, attribute_lists, library, loaded};
use crate::functions::fetch;
use crate::{Error, Result};

library!(EGL: Egl from os::places::NAMES.egl, {
    eglGetProcAddress(*const c_char) -> *const c_void;
    eglGetError() -> i32;
    eglQueryString(usize, i32) -> *const c_char;
    eglQueryContext(usize, usize, i32, &mut i32) -> u32;
    eglChooseConfig(usize, *const i32, &mut usize, i32, &mut i32) -> u32;
    eglBindAPI(i32) -> u32;
    eglCreateContext(usize, usize, usize, *const i32) -> usize;
    eglMakeCurrent(usize, usize, usize, usize) -> u32;
    eglGetCurrentContext() -> usize;
    eglGetCurrentDisplay() -> usize;
    eglDestroyContext(usize, usize) -> u32;
    eglReleaseThread() -> u32;
});

const NONE: i32 = 0x3038;
const VERSION: i32 = 0x3054;
const SURFACE_TYPE: i32 = 0x3033;
const RENDERABLE_TYPE: i32 = 0x3040;
const CONTEXT_CLIENT_TYPE: i32 = 0x3097;
const MAJOR_VERSION: i32 = 0x3098;
const MINOR_VERSION: i32 = 0x30FB;
const SYNC_TYPE: i32 = 0x30F7;
const SYNC_FENCE: i32 = 0x30F9;
const SYNC_NATIVE_FENCE: i32 = 0x3144;

/// A client API: its name, its bit in a configuration, the versions to ask for, and how to ask for reports of resets.
type Api = (i32, i32, &'static [&'static [i32]], [i32; 2]);

const APIS: [Api; 2] = [
    (0x30A2, 0x8, &[&[MAJOR_VERSION, 3], &[MAJOR_VERSION, 3, MINOR_VERSION, 2]], [0x31BD, 0x31BF]),
    (0x30A0, 0x40, &[&[MAJOR_VERSION, 3]], [0x3138, 0x31BF]),
];

pub struct Context {
    egl: &'static Egl,
    display: usize,
    raw: usize,
}

impl Context {
    pub fn new(display: usize, shared: usize) -> Result<Self> {
        let egl = loaded(&EGL)?;
        // SAFETY: EGL looks its handles up before it follows them, and each list has its end.
        unsafe {
            if display == 0 || (egl.eglQueryString)(display, VERSION).is_null() {
                return Err(Error::Context(format!("{display:#x} is not an initialised EGL display")));
            }
            let its_api = fetch(|api| _ = (egl.eglQueryContext)(display, shared, CONTEXT_CLIENT_TYPE, api));
            if shared != 0 && its_api == 0 {
                return Err(Error::Context(format!("{shared:#x} is not a context of the EGL display")));
            }
            for (api, bit, versions, reports_resets) in APIS.into_iter().filter(|api| shared == 0 || api.0 == its_api) {
                let wanted = [SURFACE_TYPE, 0, RENDERABLE_TYPE, bit, NONE];
                let config = fetch(|config| _ = (egl.eglChooseConfig)(display, wanted.as_ptr(), config, 1, &mut 0));
                if (egl.eglBindAPI)(api) == 0 {
                    continue;
                }
                for attributes in attribute_lists(versions, reports_resets, NONE) {
                    let raw = (egl.eglCreateContext)(display, config, shared, attributes.as_ptr());
                    let context = (raw != 0).then(|| Self { egl, display, raw });
                    if let Some(context) = context.filter(|_| (egl.eglMakeCurrent)(display, 0, 0, raw) != 0) {
                        return Ok(context);
                    }
                }
            }
            let code = (egl.eglGetError)();
            Err(Error::Context(format!("EGL gives no context of version 3 without a surface (error {code:#x})")))
        }
    }
}

impl Joined for Context {
    fn find(&self, name: *const c_char) -> *const c_void {
        // SAFETY: the name is terminated.
        unsafe { (self.egl.eglGetProcAddress)(name) }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: EGL allows all three even after the application has terminated the display.
        unsafe {
            (self.egl.eglMakeCurrent)(self.display, 0, 0, 0);
            (self.egl.eglDestroyContext)(self.display, self.raw);
            (self.egl.eglReleaseThread)();
        }
    }
}

pub fn current_context() -> usize {
    // SAFETY: it only reads the thread's state.
    EGL.as_ref().map_or(0, |egl| unsafe { (egl.eglGetCurrentContext)() })
}

/// Makes the later commands of this thread's context wait for a fence of the same display.
pub fn wait_for_sync(sync: usize) -> Result<()> {
    type Get = Option<unsafe extern "C" fn(usize, usize, i32, &mut i32) -> u32>;
    type Wait = Option<unsafe extern "C" fn(usize, usize, i32) -> i32>;
    let egl = loaded(&EGL)?;
    // SAFETY: these are the types of EGL_KHR_fence_sync and EGL_KHR_wait_sync, which look the handle up.
    let is_awaited = unsafe {
        let get: Get = std::mem::transmute((egl.eglGetProcAddress)(c"eglGetSyncAttribKHR".as_ptr()));
        let wait: Wait = std::mem::transmute((egl.eglGetProcAddress)(c"eglWaitSyncKHR".as_ptr()));
        let display = (egl.eglGetCurrentDisplay)();
        get.zip(wait).is_some_and(|(get, wait)| {
            let kind = fetch(|kind| _ = get(display, sync, SYNC_TYPE, kind));
            [SYNC_FENCE, SYNC_NATIVE_FENCE].contains(&kind) && wait(display, sync, 0) != 0
        })
    };
    is_awaited.then_some(()).ok_or_else(|| Error::Object(format!("{sync:#x} is not a fence of the EGL display")))
}
