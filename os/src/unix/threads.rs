//! Which thread is running.

/// The number that debuggers and profilers show for this thread.
#[cfg(not(target_vendor = "apple"))]
pub fn current_id() -> u32 {
    // SAFETY: `gettid` has no preconditions.
    unsafe { libc::gettid() as u32 }
}

#[cfg(target_vendor = "apple")]
pub fn current_id() -> u32 {
    // SAFETY: the thread is this one.
    unsafe { libc::pthread_mach_thread_np(libc::pthread_self()) }
}

/// Whether the process exits when this thread ends.
pub fn is_main() -> bool {
    #[cfg(not(target_vendor = "apple"))]
    return current_id() == std::process::id();
    #[cfg(target_vendor = "apple")]
    // SAFETY: it has no preconditions.
    return unsafe { libc::pthread_main_np() } == 1;
}
