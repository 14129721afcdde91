//! What runs as the process exits, and in which order.
//!
//! On Unix, the exit handlers and static destructors of the application and of its libraries share one list, and other
//! threads run until the very end. On Windows the application's run first. Then the system ends every other thread,
//! wherever it is, and only then runs those of the libraries.

use std::sync::OnceLock;

use crate::libraries::Library;
use crate::system::exit_handlers as system;

/// No library is taken apart before the application's own handlers have run, so none has to be [postponed](postpone).
/// A thread's own destructors must then wait for nothing, as the system holds a lock around them.
pub const LIBRARIES_GO_LAST: bool = system::LIBRARIES_GO_LAST;

/// Has `handler` run at exit, before all that are registered now. The caller's library must never be unloaded. On
/// Windows it runs only if the application exits through a C runtime that is a DLL.
pub fn register(handler: extern "C" fn()) {
    system::register(handler);
}

static FINALISER: OnceLock<fn()> = OnceLock::new();

/// Has `finaliser` run as this library is taken apart, which is before the libraries that it has loaded are. Only the
/// first call counts.
pub fn set_finaliser(finaliser: fn()) {
    FINALISER.get_or_init(|| {
        system::arrange_finaliser();
        finaliser
    });
}

pub(crate) extern "C" fn run_finaliser() {
    if let Some(finaliser) = FINALISER.get() {
        finaliser();
    }
}

/// The exit has come so far that all threads but this one are gone, and the locks that they held stay locked.
#[inline]
pub fn have_threads_ended() -> bool {
    system::have_threads_ended()
}

/// Ends the process with another status than it was exiting with. Streams are flushed, and nothing else runs.
pub fn end_now(status: i32) -> ! {
    system::end_now(status)
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
use system::glibc as list;

/// Only glibc's list of handlers can be changed.
#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
mod list {
    pub fn note_status() {}
    pub unsafe fn skip_finalisers() {}
    pub unsafe fn postpone(_: &[super::Library]) -> bool {
        false
    }
    pub use postpone as discard;
}

/// Call this before the exit or early in it, for [`skip_finalisers`] to work.
pub fn note_status() {
    list::note_status();
}

/// Ends the process from within one library's finaliser, so that those of later libraries do not run. Their exit
/// handlers still do, and streams are flushed. It returns if the exit's status is not known.
///
/// # Safety
/// The process is exiting, on this thread.
pub unsafe fn skip_finalisers() {
    // SAFETY: by the caller's promise.
    unsafe { list::skip_finalisers() }
}

/// Moves the handlers of these libraries behind all others. False if the C library's list was not found.
///
/// # Safety
/// No other thread is running exit handlers or unloading a library.
pub unsafe fn postpone(chosen: &[Library]) -> bool {
    // SAFETY: by the caller's promise.
    unsafe { list::postpone(chosen) }
}

/// Removes the handlers of these libraries. False if the C library's list was not found.
///
/// # Safety
/// As for [`postpone`].
pub unsafe fn discard(chosen: &[Library]) -> bool {
    // SAFETY: by the caller's promise.
    unsafe { list::discard(chosen) }
}
