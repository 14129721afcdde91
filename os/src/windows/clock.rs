//! The performance counter, and the clocks that count in steps of 100 ns.

use windows_sys::Win32::Foundation::FILETIME;
use windows_sys::Win32::System::Performance::{QueryPerformanceCounter, QueryPerformanceFrequency};
use windows_sys::Win32::System::SystemInformation::GetSystemTimeAsFileTime;
use windows_sys::Win32::System::Threading::{GetCurrentThread, GetThreadTimes};

use crate::clock::Source;

pub const SOURCE: Source = Source::PerformanceCounter;

pub fn host_ticks() -> u64 {
    let mut ticks = 0;
    // SAFETY: `ticks` is valid to write.
    unsafe { QueryPerformanceCounter(&mut ticks) };
    ticks as u64
}

pub fn time_of(ticks: u64) -> u64 {
    let mut per_second = 1;
    // SAFETY: `per_second` is valid to write.
    unsafe { QueryPerformanceFrequency(&mut per_second) };
    (u128::from(ticks) * 1_000_000_000 / per_second as u128) as u64
}

pub fn thread_time() -> u64 {
    let [mut created, mut ended, mut in_kernel, mut in_user] = [FILETIME::default(); 4];
    // SAFETY: each time is valid to write.
    unsafe { GetThreadTimes(GetCurrentThread(), &mut created, &mut ended, &mut in_kernel, &mut in_user) };
    (steps(in_kernel) + steps(in_user)) * 100
}

pub fn file_time() -> u64 {
    let mut now = FILETIME::default();
    // SAFETY: `now` is valid to write.
    unsafe { GetSystemTimeAsFileTime(&mut now) };
    since_1970(steps(now))
}

/// Nanoseconds since 1970, from steps since 1601.
pub(super) fn since_1970(steps: u64) -> u64 {
    steps.saturating_sub(116_444_736_000_000_000).saturating_mul(100)
}

fn steps(time: FILETIME) -> u64 {
    u64::from(time.dwHighDateTime) << 32 | u64::from(time.dwLowDateTime)
}
