//! Waits for the application's fences. Each is followed by a fence of the session's own, which the application cannot
//! delete.

use crate::constants::*;
use crate::{Error, Result, Session, binding};

#[must_use]
pub struct Fence(usize);

/// How long the session's thread waits before it lets other jobs run.
const TURN_NANOSECONDS: u64 = 200_000;

impl Session {
    /// A fence that is signalled after the `GLsync` at this address.
    pub fn follow_gl_sync(&self, sync: usize) -> Result<Fence> {
        self.run(move |gl| {
            if gl.IsSync(sync) == 0 {
                return Err(Error::Object(format!("{sync:#x} is not a sync object of the share group")));
            }
            gl.WaitSync(sync, 0, u64::MAX);
            Ok(Fence(gl.FenceSync(SYNC_GPU_COMMANDS_COMPLETE, 0)))
        })
    }

    /// A fence that is signalled after the `EGLSync` at this address.
    pub fn follow_egl_sync(&self, sync: usize) -> Result<Fence> {
        self.run(move |gl| binding::wait_for_sync(sync).map(|()| Fence(gl.FenceSync(SYNC_GPU_COMMANDS_COMPLETE, 0))))
    }

    pub fn wait(&self, Fence(sync): Fence) -> Result<()> {
        while self.run(move |gl| {
            let is_pending = gl.ClientWaitSync(sync, SYNC_FLUSH_COMMANDS_BIT, TURN_NANOSECONDS) == TIMEOUT_EXPIRED;
            gl.check("waited for a fence").map(|()| is_pending)
        })? {}
        self.post(move |gl| gl.DeleteSync(sync));
        Ok(())
    }
}
