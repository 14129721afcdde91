//! What Vulkan does not say about the hardware: its size, its clock, its cache and its watchdog. These come from a
//! vendor's extension, from the operating system, or from the model's name.

use std::ffi::{CString, c_char, c_void};
use std::time::Duration;

use ash::vk::DriverId;
use os::hardware::Cache;

use super::Adapter;
use super::capabilities::{Identity, Kind};

/// Adreno models, and their shader processors.
const ADRENO_UNITS: [(&[&str], u32); 5] = [
    (&["630", "640", "643", "7c", "810"], 2),
    (&["650", "660", "663"], 3),
    (&["680", "725", "730", "825", "829"], 4),
    (&["740", "750", "830", "840", "X1-85"], 6),
    (&["690", "X2-85"], 8),
];

/// Apple's chips, and the GPU cores of the smallest one that is sold under each name.
const APPLE_UNITS: [(&str, u32); 11] = [
    ("M1 Ultra", 48),
    ("M2 Ultra", 60),
    ("M3 Ultra", 60),
    ("M1 Max", 24),
    (" Max", 30),
    ("M1 Pro", 14),
    ("M3 Pro", 14),
    (" Pro", 16),
    ("M1", 7),
    ("Apple M", 8),
    ("Apple A", 4),
];

/// For a device whose vendor has no extension that tells. `render_node` is the minor number of its DRM device.
pub(super) fn compute_units(identity: &Identity, render_node: Option<u32>) -> Option<u32> {
    let name = &identity.name;
    if identity.kind == Kind::Software {
        std::thread::available_parallelism().ok().map(|count| count.get() as u32)
    } else if name.contains("Adreno") {
        ADRENO_UNITS.iter().find(|(models, _)| models.iter().any(|model| name.contains(model))).map(|row| row.1)
    } else if name.starts_with("Apple") {
        APPLE_UNITS.iter().find(|(part, _)| name.contains(part)).map(|row| row.1)
    } else if identity.driver_id == DriverId::INTEL_OPEN_SOURCE_MESA {
        os::hardware::intel_execution_units(render_node?)
    } else {
        None
    }
}

/// About how many work-items one compute unit runs at once.
pub(super) fn items_per_unit(identity: &Identity) -> u32 {
    match identity.driver_id {
        _ if identity.kind == Kind::Software => 64,
        DriverId::INTEL_OPEN_SOURCE_MESA => 256,
        _ => 2048,
    }
}

/// The shortest limit that the kernel modules under a driver set by default.
pub(super) fn watchdog(identity: &Identity) -> Option<Duration> {
    let milliseconds = match identity.driver_id {
        _ if identity.kind == Kind::Software => return None,
        // Its kernels can be preempted, so the driver itself lets them run for any time.
        DriverId::NVIDIA_PROPRIETARY => return os::hardware::GPU_WATCHDOG,
        // msm, panfrost and v3d.
        DriverId::MESA_TURNIP | DriverId::MESA_PANVK | DriverId::ARM_PROPRIETARY | DriverId::MESA_V3DV => 500,
        // i915's limit for a job that does not yield.
        DriverId::INTEL_OPEN_SOURCE_MESA => 640,
        _ => 2000,
    };
    Some(Duration::from_millis(milliseconds))
}

impl Adapter {
    /// The highest clock of the compute units, in MHz. This can be slow, so ask only when the application does.
    pub fn clock_mhz(&self) -> Option<u32> {
        match self.identity.kind {
            Kind::Software => os::hardware::processor_mhz(),
            _ if self.identity.driver_id == DriverId::NVIDIA_PROPRIETARY => Some(self.ask_nvml()?.clock_mhz),
            _ => os::hardware::gpu_mhz(self.identity.pci_address),
        }
    }

    /// The last level of cache before memory.
    pub fn cache(&self) -> Option<Cache> {
        if self.identity.kind == Kind::Software { os::hardware::processor_cache() } else { None }
    }

    /// NVIDIA's version of the hardware, such as 9.0 for an H100.
    pub fn compute_capability(&self) -> Option<[u32; 2]> {
        self.capabilities.compute_capability.or_else(|| Some(self.ask_nvml()?.compute_capability))
    }

    fn ask_nvml(&self) -> Option<NvidiaFacts> {
        let address = self.identity.pci_address.filter(|_| self.identity.driver_id == DriverId::NVIDIA_PROPRIETARY)?;
        *self.nvidia_facts.get_or_init(|| super::libraries::starting_drivers(|| NvidiaFacts::ask(address)))
    }
}

/// From the management library that comes with NVIDIA's driver.
#[derive(Clone, Copy)]
pub(super) struct NvidiaFacts {
    clock_mhz: u32,
    compute_capability: [u32; 2],
}

impl NvidiaFacts {
    fn ask([domain, bus, device, function]: [u32; 4]) -> Option<Self> {
        /// `NVML_CLOCK_SM`.
        const MULTIPROCESSOR_CLOCK: u32 = 1;
        let address = CString::new(format!("{domain:08x}:{bus:02x}:{device:02x}.{function:x}")).ok()?;
        let (mut handle, mut clock_mhz, mut major, mut minor) = (std::ptr::null_mut(), 0, 0, 0);
        // SAFETY: these are the functions' signatures in `nvml.h`, and the library is never unloaded.
        let succeeded = unsafe {
            let nvml = Box::leak(Box::new(libloading::Library::new(os::places::NAMES.nvml).ok()?));
            let start = nvml.get::<unsafe extern "C" fn() -> u32>(b"nvmlInit_v2").ok()?;
            let stop = nvml.get::<unsafe extern "C" fn() -> u32>(b"nvmlShutdown").ok()?;
            type Find = unsafe extern "C" fn(*const c_char, *mut *mut c_void) -> u32;
            let find = nvml.get::<Find>(b"nvmlDeviceGetHandleByPciBusId_v2").ok()?;
            type Clock = unsafe extern "C" fn(*mut c_void, u32, *mut u32) -> u32;
            let clock = nvml.get::<Clock>(b"nvmlDeviceGetMaxClockInfo").ok()?;
            type Version = unsafe extern "C" fn(*mut c_void, *mut u32, *mut u32) -> u32;
            let version = nvml.get::<Version>(b"nvmlDeviceGetCudaComputeCapability").ok()?;
            if start() != 0 {
                return None;
            }
            let succeeded = find(address.as_ptr(), &mut handle) == 0
                && clock(handle, MULTIPROCESSOR_CLOCK, &mut clock_mhz) == 0
                && version(handle, &mut major, &mut minor) == 0;
            stop();
            succeeded
        };
        succeeded.then_some(Self { clock_mhz, compute_capability: [major, minor] })
    }
}
