//! Exit handlers, and this library's finaliser.

use windows_sys::Win32::System::Threading::{GetCurrentProcess, TerminateProcess};

use super::libraries::in_c_runtimes;

pub const LIBRARIES_GO_LAST: bool = true;

#[link(name = "ntdll", kind = "raw-dylib")]
unsafe extern "system" {
    safe fn RtlDllShutdownInProgress() -> u8;
}

/// A DLL's own `atexit` has a list of its own, which runs too late. So this adds to the list of each runtime that the
/// application may be using, and only the one that it exits through runs it.
pub fn register(handler: extern "C" fn()) {
    super::libraries::keep_loaded();
    // SAFETY: this is the type of both functions, and the handler is a plain function.
    unsafe {
        for add in in_c_runtimes::<unsafe extern "C" fn(extern "C" fn()) -> i32>([c"_crt_atexit", c"atexit"]) {
            add(handler);
        }
    }
}

pub fn arrange_finaliser() {
    // SAFETY: the handler is a plain function.
    unsafe { libc::atexit(crate::exit_handlers::run_finaliser) };
}

#[inline]
pub fn have_threads_ended() -> bool {
    RtlDllShutdownInProgress() != 0
}

pub fn end_now(status: i32) -> ! {
    super::c_output::flush_every_runtime();
    // SAFETY: a process may end itself.
    unsafe { TerminateProcess(GetCurrentProcess(), status as u32) };
    std::process::abort()
}
