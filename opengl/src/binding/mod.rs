//! Makes a context through the window system's binding, GLX, EGL or WGL.

mod egl;
mod glx;
mod wgl;

use std::ffi::{c_char, c_void};

use libloading::Library;

use crate::{Error, Result};

/// The application's display and context, as addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Glx {
        display: usize,
        context: usize,
    },
    /// With a context of 0, there is no share group to join.
    Egl {
        display: usize,
        context: usize,
    },
    Wgl {
        device_context: usize,
        context: usize,
    },
}

/// A context of the source's share group, as far as the application's thread has to make it.
pub(crate) enum Prepared {
    Glx { display: usize, context: usize },
    Egl { display: usize, context: usize },
    Wgl(wgl::Unbound),
}

impl Prepared {
    /// Makes the context, and makes it current on this thread.
    ///
    /// # Safety
    /// A GLX display is open. All else is checked.
    pub(crate) unsafe fn finish(self) -> Result<Box<dyn Joined>> {
        Ok(match self {
            // SAFETY: by the caller's promise.
            Self::Glx { display, context } => Box::new(unsafe { glx::Context::new(display, context) }?),
            Self::Egl { display, context } => Box::new(egl::Context::new(display, context)?),
            Self::Wgl(context) => Box::new(context.bind()?),
        })
    }
}

impl Source {
    pub fn has_wgl() -> bool {
        wgl::is_there()
    }

    pub(crate) fn context(self) -> usize {
        let (Self::Glx { context, .. } | Self::Egl { context, .. } | Self::Wgl { context, .. }) = self;
        context
    }

    /// Call this on the application's thread.
    pub(crate) fn prepare(self) -> Result<Prepared> {
        Ok(match self {
            Self::Glx { display, context } => Prepared::Glx { display, context },
            Self::Egl { display, context } => Prepared::Egl { display, context },
            Self::Wgl { device_context, context } => Prepared::Wgl(wgl::Unbound::new(device_context, context)?),
        })
    }

    /// The context that is current on this thread through the same binding, or 0.
    pub(crate) fn current_context(self) -> usize {
        match self {
            Self::Glx { .. } => glx::current_context(),
            Self::Egl { .. } => egl::current_context(),
            Self::Wgl { .. } => wgl::current_context(),
        }
    }
}

/// A context that is current on the thread that owns this value, until that drops it.
pub(crate) trait Joined {
    fn find(&self, name: *const c_char) -> *const c_void;
}

pub(crate) use egl::wait_for_sync;
pub(crate) use glx::on_close_display;

/// Declares functions of a shared library, and a static that loads them on first use.
macro_rules! library {
    ($static:ident: $struct:ident from $file:expr, { $($name:ident($($type:ty),*) $(-> $result:ty)?;)* }) => {
        #[allow(non_snake_case, reason = "these are the library's names")]
        struct $struct {
            $($name: unsafe extern "system" fn($($type),*) $(-> $result)?,)*
        }

        static $static: std::sync::LazyLock<std::result::Result<$struct, libloading::Error>> = std::sync::LazyLock::new(|| {
            let library = super::open($file)?;
            // SAFETY: each function has the type that its header gives it.
            unsafe { Ok($struct { $($name: *library.get(stringify!($name).as_bytes())?,)* }) }
        });
    };
}
use library;

fn open(file: &str) -> std::result::Result<&'static Library, libloading::Error> {
    // SAFETY: the application uses this library itself. It is never closed.
    Ok(Box::leak(Box::new(unsafe { Library::new(file) }?)))
}

fn loaded<T>(library: &'static std::result::Result<T, libloading::Error>) -> Result<&'static T> {
    library.as_ref().map_err(|cause| Error::Context(format!("OpenGL cannot be loaded: {cause}")))
}

/// All three bindings number this attribute alike.
const NO_ERROR: [i32; 2] = [0x31B3, 1];

/// The contexts of a share group must agree in whether they report resets and errors, and neither can be asked of a
/// context. So these are the lists of attributes to try: each version, with each of those.
fn attribute_lists(versions: &[&[i32]], reports_resets: [i32; 2], end: i32) -> Vec<Vec<i32>> {
    let extras: [&[i32]; 3] = [&[], &reports_resets, &NO_ERROR];
    extras.iter().flat_map(|extra| versions.iter().map(move |version| [version, *extra, &[end]].concat())).collect()
}
