//! Events that complete with a fence of OpenGL or EGL.

use std::sync::Arc;

use opencl_sys::*;

use super::Peer;
use crate::error::{Error, Result};
use crate::object::Ref;
use crate::runtime::context::Context;
use crate::runtime::process::workers;
use crate::runtime::schedule::event::Event;
use crate::runtime::schedule::failure::Failure;

/// `kind` is the event's command type, which tells whether `sync` is a `GLsync` or an `EGLSync`.
pub fn event(context: Ref<Context>, peer: Arc<Peer>, kind: cl_command_type, sync: usize) -> Result<Ref<Event>> {
    // No other context sees a fence signalled until its own has been flushed.
    peer.session.current().inspect(|gl| gl.flush());
    let fence = match kind {
        CL_COMMAND_GL_FENCE_SYNC_OBJECT_KHR => peer.session.follow_gl_sync(sync)?,
        _ => peer.session.follow_egl_sync(sync)?,
    };
    let event = Event::without_queue(context, kind);
    let ending = event.clone();
    workers::spawn(move || {
        let failure = peer.session.wait(fence).err().map(Error::from);
        let status = failure.as_ref().map_or(CL_COMPLETE, |cause| cause.code);
        ending.set(status, failure.map(Failure::new)).expect("only this job sets the event");
    });
    Ok(event)
}
