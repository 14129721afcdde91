//! What Windows tells about the processor.

use std::ptr::null_mut;

use windows_sys::Win32::System::Registry::{HKEY_LOCAL_MACHINE, RRF_RT_REG_DWORD, RegGetValueW};
use windows_sys::Win32::System::SystemInformation::{
    GetLogicalProcessorInformation, RelationCache, SYSTEM_LOGICAL_PROCESSOR_INFORMATION as Record,
};

use super::{checked, wide};
use crate::hardware::Cache;

pub fn processor_mhz() -> Option<u32> {
    registry_number(r"HARDWARE\DESCRIPTION\System\CentralProcessor\0", &wide("~MHz"))
}

/// A value of a key under `HKEY_LOCAL_MACHINE`.
pub(super) fn registry_number(key: &str, name: &[u16]) -> Option<u32> {
    let (key, mut value, mut room) = (wide(key), 0u32, 4);
    let to = (&raw mut value).cast();
    // SAFETY: both names are terminated, and `value` has that room.
    let code = unsafe {
        RegGetValueW(HKEY_LOCAL_MACHINE, key.as_ptr(), name.as_ptr(), RRF_RT_REG_DWORD, null_mut(), to, &mut room)
    };
    (code == 0).then_some(value)
}

pub fn processor_cache() -> Option<Cache> {
    let mut bytes = 0;
    // SAFETY: the first call only asks for the size, which the list then has. A cache's record describes a cache.
    unsafe {
        GetLogicalProcessorInformation(null_mut(), &mut bytes);
        let mut records = vec![Record::default(); (bytes as usize).div_ceil(size_of::<Record>())];
        checked(GetLogicalProcessorInformation(records.as_mut_ptr(), &mut bytes)).ok()?;
        let caches = records.iter().filter(|record| record.Relationship == RelationCache);
        let largest = caches.map(|record| record.Anonymous.Cache).max_by_key(|cache| cache.Size)?;
        Some(Cache { bytes: largest.Size.into(), line_bytes: largest.LineSize.into() })
    }
}

pub fn gpu_mhz(_: Option<[u32; 4]>) -> Option<u32> {
    None
}

pub fn intel_execution_units(_: u32) -> Option<u32> {
    None
}
