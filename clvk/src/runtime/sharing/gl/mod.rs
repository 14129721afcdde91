//! Sharing with OpenGL and EGL. docs/interop.md describes the paths that contents take.
//!
//! A shared memory object has storage of its own, which an acquire fills from the application's object and a release
//! copies back. `object` makes it, `twin` lets OpenGL reach that storage on the device, and `handover` does the copies.

pub mod fence;
pub mod handover;
pub mod object;
mod semaphores;
mod twin;

use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, OnceLock};

use locks::Mutex;
use opencl_sys::*;
use opengl::{Session, Source};

use crate::error::{Error, Result, error};
use crate::runtime::context::Context;
use crate::runtime::device::Device;

/// The OpenGL side of a context: a share group, or an EGL display.
pub struct Peer {
    session: Session,
    semaphores: semaphores::Pool,
    layouts: twin::Agreements,
    /// How many copies are waiting to run on the session's thread.
    pending_copies: AtomicUsize,
}

#[derive(Default)]
struct Peers {
    share_group: OnceLock<Arc<Peer>>,
    displays: Mutex<Vec<(usize, Arc<Peer>)>>,
}

impl From<opengl::Error> for Error {
    fn from(cause: opengl::Error) -> Self {
        let code = match cause {
            opengl::Error::Context(_) => CL_INVALID_CONTEXT,
            opengl::Error::Object(_) => CL_INVALID_GL_OBJECT,
            opengl::Error::Level(_) => CL_INVALID_MIP_LEVEL,
            opengl::Error::Format(_) => CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
            opengl::Error::Unshareable(_) => CL_INVALID_OPERATION,
            opengl::Error::Failed(_) => CL_OUT_OF_RESOURCES,
        };
        error!(code, "{cause}")
    }
}

impl Peer {
    /// # Safety
    /// See [`Session::open`].
    pub unsafe fn open(source: Source) -> Result<Arc<Self>> {
        // SAFETY: by the caller's promise.
        let session = unsafe { Session::open(source) }?;
        let (semaphores, layouts, pending_copies) = Default::default();
        Ok(Arc::new(Self { session, semaphores, layouts, pending_copies }))
    }

    /// Whether OpenGL runs on this device with the same driver, and can import its memory.
    pub fn is_on(&self, device: &Device) -> bool {
        let identity = &device.adapter.identity;
        self.session.uuids() == Some([identity.device_uuid, identity.driver_uuid])
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        self.semaphores.clear(&self.session);
    }
}

impl Context {
    /// Makes a new context one that shares with OpenGL.
    pub fn share_with(&self, peer: Arc<Peer>) {
        self.state::<Peers>().share_group.get_or_init(|| peer);
    }

    pub fn gl_peer(&self) -> Result<&Arc<Peer>> {
        let missing =
            || error!(CL_INVALID_CONTEXT, "the context was not made with an OpenGL context in CL_GL_CONTEXT_KHR");
        self.state::<Peers>().share_group.get().ok_or_else(missing)
    }

    pub fn egl_peer(&self, display: usize) -> Result<Arc<Peer>> {
        let mut displays = self.state::<Peers>().displays.lock();
        if let Some((_, peer)) = displays.iter().find(|entry| entry.0 == display) {
            return Ok(peer.clone());
        }
        // SAFETY: an EGL display is checked.
        let peer = unsafe { Peer::open(Source::Egl { display, context: 0 }) }?;
        displays.push((display, peer.clone()));
        Ok(peer)
    }
}
