//! Which thread is running.

/// The number that debuggers and profilers show for this thread.
pub fn current_id() -> u32 {
    // SAFETY: it has no preconditions.
    unsafe { windows_sys::Win32::System::Threading::GetCurrentThreadId() }
}

/// Whether the process exits when this thread ends, which here is so of none.
pub fn is_main() -> bool {
    false
}
