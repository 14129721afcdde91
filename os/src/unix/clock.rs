//! The POSIX clocks.

use crate::clock::Source;

pub const SOURCE: Source = Source::Monotonic;

pub fn host_ticks() -> u64 {
    read(libc::CLOCK_MONOTONIC)
}

pub fn time_of(ticks: u64) -> u64 {
    ticks
}

pub fn thread_time() -> u64 {
    read(libc::CLOCK_THREAD_CPUTIME_ID)
}

pub fn file_time() -> u64 {
    #[cfg(not(target_vendor = "apple"))]
    return read(libc::CLOCK_REALTIME_COARSE);
    #[cfg(target_vendor = "apple")]
    return read(libc::CLOCK_REALTIME);
}

fn read(clock: libc::clockid_t) -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid to write, and these clocks always exist.
    unsafe { libc::clock_gettime(clock, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}
