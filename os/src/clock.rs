//! The host's clocks.

use crate::system::clock as system;

/// The clocks against which Vulkan can calibrate a device's timestamps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// POSIX's `CLOCK_MONOTONIC`.
    Monotonic,
    /// Windows' `QueryPerformanceCounter`.
    PerformanceCounter,
}

/// The one that [`host_time`] reads.
pub const SOURCE: Source = system::SOURCE;

/// Nanoseconds of a clock that is never set.
pub fn host_time() -> u64 {
    time_of(system::host_ticks())
}

/// The [`host_time`] at which the [`SOURCE`] had this value.
pub fn time_of(ticks: u64) -> u64 {
    system::time_of(ticks)
}

/// The nanoseconds for which this thread has run.
pub fn thread_time() -> u64 {
    system::thread_time()
}
