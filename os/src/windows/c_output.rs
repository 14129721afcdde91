//! The C runtime's standard output. The application may use another runtime than this library, with its own buffer.

use std::ffi::{c_char, c_int};

use super::libraries::in_c_runtimes;

#[cfg_attr(target_env = "msvc", link(name = "legacy_stdio_definitions"))]
unsafe extern "C" {
    // MinGW's plain `snprintf` is that of `msvcrt.dll`, which is older than C99.
    #[cfg_attr(target_env = "gnu", link_name = "__mingw_snprintf")]
    pub fn snprintf(to: *mut c_char, room: usize, format: *const c_char, ...) -> c_int;
    safe fn __acrt_iob_func(index: u32) -> *mut libc::FILE;
}

/// What the application has printed so far is written first.
pub fn standard_output() -> *mut libc::FILE {
    flush_every_runtime();
    __acrt_iob_func(1)
}

pub(super) fn flush_every_runtime() {
    // SAFETY: this is the type of `fflush`, and null stands for every stream.
    unsafe {
        for flush in in_c_runtimes::<unsafe extern "C" fn(*mut libc::FILE) -> c_int>([c"fflush"; 2]) {
            flush(std::ptr::null_mut());
        }
    }
}
