//! What macOS tells about the processor.

use std::ffi::CStr;

use crate::hardware::Cache;

fn number(name: &CStr) -> Option<u64> {
    let (mut value, mut room) = (0u64, size_of::<u64>());
    // SAFETY: `value` has that room. A shorter number fills its low bytes.
    let code =
        unsafe { libc::sysctlbyname(name.as_ptr(), (&raw mut value).cast(), &mut room, std::ptr::null_mut(), 0) };
    (code == 0 && value > 0).then_some(value)
}

/// Only Intel's processors tell it.
pub fn processor_mhz() -> Option<u32> {
    number(c"hw.cpufrequency_max").map(|hertz| (hertz / 1_000_000) as u32)
}

pub fn processor_cache() -> Option<Cache> {
    let bytes = number(c"hw.l3cachesize").or_else(|| number(c"hw.l2cachesize"))?;
    Some(Cache { bytes, line_bytes: number(c"hw.cachelinesize")? as u32 })
}

pub fn gpu_mhz(_: Option<[u32; 4]>) -> Option<u32> {
    None
}

pub fn intel_execution_units(_: u32) -> Option<u32> {
    None
}
