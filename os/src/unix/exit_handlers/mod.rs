//! Exit handlers, and this library's finaliser.

#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub mod glibc;

use crate::exit_handlers::run_finaliser;

pub const LIBRARIES_GO_LAST: bool = false;

pub fn register(handler: extern "C" fn()) {
    // SAFETY: the handler is a plain function.
    crate::fork::held_back(|| unsafe { libc::atexit(handler) });
}

#[cfg(target_os = "linux")]
pub fn arrange_finaliser() {
    #[used]
    #[unsafe(link_section = ".fini_array")]
    static FINALISER: extern "C" fn() = run_finaliser;
    // A reference makes the linker keep it.
    std::hint::black_box(&FINALISER);
}

/// The `exit` of Android and of macOS runs only exit handlers.
#[cfg(not(target_os = "linux"))]
pub fn arrange_finaliser() {
    register(run_finaliser);
}

#[inline]
pub fn have_threads_ended() -> bool {
    false
}

pub fn end_now(status: i32) -> ! {
    // SAFETY: neither call has any requirement.
    unsafe {
        libc::fflush(std::ptr::null_mut());
        libc::_exit(status);
    }
}
