//! What the system tells about the processor and the GPUs. Each answer is `None` where it does not.

use std::time::Duration;

use crate::system::hardware as system;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cache {
    pub bytes: u64,
    pub line_bytes: u32,
}

/// The system resets any GPU that spends this long on one submission, whatever its driver.
pub const GPU_WATCHDOG: Option<Duration> = if cfg!(windows) { Some(Duration::from_secs(2)) } else { None };

pub fn processor_mhz() -> Option<u32> {
    system::processor_mhz()
}

/// The processor's largest cache.
pub fn processor_cache() -> Option<Cache> {
    system::processor_cache()
}

/// The highest clock of the GPU at a PCI address, or with none, of the GPU of a system on a chip.
pub fn gpu_mhz(pci_address: Option<[u32; 4]>) -> Option<u32> {
    system::gpu_mhz(pci_address)
}

/// How many execution units an Intel GPU has. `render_node` is the minor number of its DRM device.
pub fn intel_execution_units(render_node: u32) -> Option<u32> {
    system::intel_execution_units(render_node)
}

/// Whether the processor has x86's masked vector instructions.
pub fn has_avx512() -> bool {
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    return is_x86_feature_detected!("avx512f");
    #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
    false
}
