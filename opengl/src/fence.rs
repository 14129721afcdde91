//! Fences between the session's context and the application's.

use crate::constants::*;
use crate::{Error, Gl, Result, Session, binding};

/// One of the session's own, which the application cannot delete.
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

    /// Runs a job in the session's context, with its commands after those that `caller` has been given so far.
    pub fn run_after(&self, caller: &Gl, job: impl FnOnce(&Gl) + Send + 'static) -> Result<()> {
        let sync = caller.FenceSync(SYNC_GPU_COMMANDS_COMPLETE, 0);
        caller.Flush();
        self.run(move |gl| {
            gl.WaitSync(sync, 0, u64::MAX);
            gl.DeleteSync(sync);
            job(gl);
            Ok(())
        })
    }

    /// Runs a job in the session's context, with its commands before those that `caller` is given from now on.
    pub fn run_before(&self, caller: &Gl, job: impl FnOnce(&Gl) + Send + 'static) -> Result<()> {
        let sync = self.run(move |gl| {
            job(gl);
            let sync = gl.FenceSync(SYNC_GPU_COMMANDS_COMPLETE, 0);
            gl.Flush();
            Ok(sync)
        })?;
        caller.WaitSync(sync, 0, u64::MAX);
        caller.DeleteSync(sync);
        Ok(())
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
