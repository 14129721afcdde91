//! Which thread is running.

/// The number that debuggers and profilers show for this thread.
pub fn current_id() -> u32 {
    // SAFETY: `gettid` has no preconditions.
    unsafe { libc::gettid() as u32 }
}

pub fn is_main() -> bool {
    current_id() == std::process::id()
}
