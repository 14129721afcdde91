//! The host's clock.

/// Nanoseconds of `CLOCK_MONOTONIC`, which is also the clock that Vulkan calibrates its timestamps against.
pub fn host_time() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid to write, and this clock always exists.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}
