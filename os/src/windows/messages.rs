//! The debugger's output.

pub fn to_system_log(text: &str) {
    // SAFETY: the text is terminated.
    unsafe { windows_sys::Win32::System::Diagnostics::Debug::OutputDebugStringW(super::wide(text).as_ptr()) };
}
