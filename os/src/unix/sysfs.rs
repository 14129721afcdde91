//! What Linux tells about the processor and the GPUs.

use std::fs;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

use crate::hardware::Cache;

/// The numbers in a file, whatever stands between them.
fn numbers(path: impl AsRef<Path>) -> Vec<u64> {
    let text = fs::read_to_string(path).unwrap_or_default();
    text.split(|letter: char| !letter.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect()
}

fn largest_number(path: impl AsRef<Path>) -> Option<u64> {
    numbers(path).into_iter().max().filter(|&number| number > 0)
}

fn entries(folder: impl AsRef<Path>) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

pub fn processor_mhz() -> Option<u32> {
    let kilohertz = largest_number("/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq");
    // A virtual machine has no frequency scaling.
    let current = || {
        let text = fs::read_to_string("/proc/cpuinfo").ok()?;
        let value = text.lines().find_map(|line| line.strip_prefix("cpu MHz"))?.rsplit(':').next()?;
        value.trim().parse::<f64>().ok().map(|megahertz| megahertz as u32)
    };
    kilohertz.map(|kilohertz| (kilohertz / 1000) as u32).or_else(current)
}

pub fn processor_cache() -> Option<Cache> {
    let describe = |level: PathBuf| {
        let line_bytes = largest_number(level.join("coherency_line_size"))? as u32;
        Some(Cache { bytes: largest_number(level.join("size"))? << 10, line_bytes })
    };
    entries("/sys/devices/system/cpu/cpu0/cache").filter_map(describe).max_by_key(|cache| cache.bytes)
}

pub fn gpu_mhz(pci_address: Option<[u32; 4]>) -> Option<u32> {
    let Some([domain, bus, device, function]) = pci_address else {
        let is_gpu = |path: &PathBuf| ["gpu", "mali", "kgsl"].iter().any(|part| path.to_string_lossy().contains(part));
        let hertz =
            entries("/sys/class/devfreq").filter(is_gpu).find_map(|gpu| largest_number(gpu.join("max_freq")))?;
        return Some((hertz / 1_000_000) as u32);
    };
    let gpu = PathBuf::from(format!("/sys/bus/pci/devices/{domain:04x}:{bus:02x}:{device:02x}.{function:x}"));
    // The files of amdgpu, xe and i915.
    let files = [gpu.join("pp_dpm_sclk"), gpu.join("tile0/gt0/freq0/max_freq")];
    let cards = entries(gpu.join("drm")).map(|card| card.join("gt_max_freq_mhz"));
    files.into_iter().chain(cards).find_map(largest_number).map(|megahertz| megahertz as u32)
}

pub fn intel_execution_units(render_node: u32) -> Option<u32> {
    // Each kernel module gives the same request numbers other meanings.
    let module = fs::read_link(format!("/sys/dev/char/226:{render_node}/device/driver")).ok()?;
    let node = fs::File::open(format!("/dev/dri/renderD{render_node}")).ok()?;
    let count = match module.file_name()?.to_str()? {
        "i915" => i915_execution_units(&node),
        "xe" => xe_execution_units(&node),
        _ => None,
    };
    count.filter(|&count| count > 0)
}

/// Makes one of a DRM module's own requests.
///
/// # Safety
/// `T` is the structure of the request with this number, and its pointers are valid.
unsafe fn request<T>(node: &fs::File, number: u32, argument: &mut T) -> Option<()> {
    const READ_AND_WRITE: u32 = 3 << 30;
    const FIRST_OF_MODULE: u32 = 0x40;
    let code = READ_AND_WRITE | (size_of::<T>() as u32) << 16 | u32::from(b'd') << 8 | (FIRST_OF_MODULE + number);
    // SAFETY: by the caller's promise.
    (unsafe { libc::ioctl(node.as_raw_fd(), code as _, std::ptr::from_mut(argument)) } == 0).then_some(())
}

fn i915_execution_units(node: &fs::File) -> Option<u32> {
    /// `drm_i915_getparam`.
    #[repr(C)]
    struct GetParam(i32, *mut u32);
    const GETPARAM: u32 = 6;
    const EU_TOTAL: i32 = 34;
    let mut count = 0;
    // SAFETY: the structure is the request's, and points to an int.
    unsafe { request(node, GETPARAM, &mut GetParam(EU_TOTAL, &mut count)) }?;
    Some(count)
}

fn xe_execution_units(node: &fs::File) -> Option<u32> {
    /// `drm_xe_device_query`.
    #[repr(C)]
    #[derive(Default)]
    struct Query {
        extensions: u64,
        query: u32,
        size: u32,
        data: u64,
        reserved: [u64; 2],
    }
    const DEVICE_QUERY: u32 = 0;
    const GT_TOPOLOGY: u32 = 5;
    let mut query = Query { query: GT_TOPOLOGY, ..Query::default() };
    // SAFETY: the structure is the request's. With a size of 0, it only asks for the size.
    unsafe { request(node, DEVICE_QUERY, &mut query) }?;
    let mut masks = vec![0u8; query.size as usize];
    query.data = masks.as_mut_ptr().expose_provenance() as u64;
    // SAFETY: the vector has that size.
    unsafe { request(node, DEVICE_QUERY, &mut query) }?;
    Some(count_in_topology(&masks))
}

/// The units of the first tile, from a list of `drm_xe_query_topology_mask`: its sub-slices times the units of each.
fn count_in_topology(mut masks: &[u8]) -> u32 {
    let (mut subslices, mut units) = (0, 0);
    while let Some(([tile, _, kind, _, length @ ..], rest)) = masks.split_first_chunk::<8>()
        && let Some((mask, rest)) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)
    {
        let bits = mask.iter().map(|byte| byte.count_ones()).sum();
        match (tile, kind) {
            (0, 1 | 2) => subslices = subslices.max(bits),
            (0, 4 | 5) => units = bits,
            _ => {}
        }
        masks = rest;
    }
    subslices * units
}

#[cfg(test)]
mod tests {
    #[test]
    fn execution_units_are_counted_on_the_first_tile() {
        let mask = |tile: u8, kind: u8, bits: u16| [&[tile, 0, kind, 0, 2, 0, 0, 0][..], &bits.to_le_bytes()].concat();
        let topology = [mask(0, 1, 0x0F), mask(0, 2, 0xFF), mask(0, 3, 0xFFF), mask(0, 5, 0xFF), mask(1, 2, 0xFFFF)];
        assert_eq!(super::count_in_topology(&topology.concat()), 64);
    }
}
