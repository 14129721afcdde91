//! The C library's standard output.

pub use libc::snprintf;

unsafe extern "C" {
    #[cfg_attr(target_vendor = "apple", link_name = "__stdoutp")]
    static stdout: *mut libc::FILE;
}

pub fn standard_output() -> *mut libc::FILE {
    // SAFETY: the C library sets it before any other code runs.
    unsafe { stdout }
}
