//! Android's log.

#[cfg(target_os = "android")]
pub fn to_system_log(text: &str) {
    use std::ffi::{CString, c_char, c_int};

    #[link(name = "log")]
    unsafe extern "C" {
        fn __android_log_write(priority: c_int, tag: *const c_char, text: *const c_char) -> c_int;
    }
    const ANDROID_LOG_WARN: c_int = 5;
    // An entry is cut off at about 4,000 bytes, so each line gets one.
    for line in text.lines().filter_map(|line| CString::new(line).ok()) {
        // SAFETY: both strings are terminated.
        unsafe { __android_log_write(ANDROID_LOG_WARN, c"clvk-rs".as_ptr(), line.as_ptr()) };
    }
}

#[cfg(not(target_os = "android"))]
pub fn to_system_log(_: &str) {}
