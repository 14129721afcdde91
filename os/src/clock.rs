//! The host's clocks.

/// Nanoseconds of `CLOCK_MONOTONIC`, which is also the clock that Vulkan calibrates its timestamps against.
pub fn host_time() -> u64 {
    read(libc::CLOCK_MONOTONIC)
}

/// The nanoseconds for which this thread has run.
pub fn thread_time() -> u64 {
    read(libc::CLOCK_THREAD_CPUTIME_ID)
}

fn read(clock: libc::clockid_t) -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid to write, and both clocks always exist.
    unsafe { libc::clock_gettime(clock, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}
