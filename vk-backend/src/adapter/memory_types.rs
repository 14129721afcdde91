//! Which of a device's memory types serve each purpose, best first.

use ash::vk::{self, MemoryPropertyFlags as Flags};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum MemoryUsage {
    /// The fastest for the device. It is mapped only where memory is unified and the host is quick on it.
    Device,
    /// Mapped, and cached for the host if any type is.
    Host,
    /// Mapped and coherent, for the host to write and the device to read often.
    Upload,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct MemoryType {
    pub index: u32,
    pub heap_bytes: u64,
    /// The host is to use the memory directly.
    pub is_mapped: bool,
    /// If not, the host must flush what it writes, and invalidate what it is about to read.
    pub is_coherent: bool,
}

/// The later types are for when the heaps of the earlier ones are full or too small.
pub(crate) fn ranked(
    memory: &vk::PhysicalDeviceMemoryProperties,
    usage: MemoryUsage,
    unified: bool,
) -> Vec<MemoryType> {
    let ordinary = Flags::DEVICE_LOCAL | Flags::HOST_VISIBLE | Flags::HOST_COHERENT | Flags::HOST_CACHED;
    let types =
        || memory.memory_types_as_slice().iter().zip(0..).filter(|(one, _)| ordinary.contains(one.property_flags));
    let has_cached = types().any(|(one, _)| one.property_flags.contains(Flags::HOST_CACHED));

    let mut found = Vec::new();
    for (one, index) in types() {
        let [local, visible, coherent, cached] =
            [Flags::DEVICE_LOCAL, Flags::HOST_VISIBLE, Flags::HOST_COHERENT, Flags::HOST_CACHED]
                .map(|flag| one.property_flags.contains(flag));
        // Reading uncached memory is many times slower than having the device copy it to cached memory first.
        let is_quick_on_host = visible && (cached || !has_cached);
        let (is_mapped, drawbacks) = match usage {
            MemoryUsage::Device if unified => (is_quick_on_host, [!local, !is_quick_on_host, !coherent]),
            MemoryUsage::Device if local => (false, [false, false, visible]),
            MemoryUsage::Host if visible => (true, [!cached, !coherent, local != unified]),
            MemoryUsage::Upload if visible && coherent => (true, [false, !local, cached]),
            MemoryUsage::Device | MemoryUsage::Host | MemoryUsage::Upload => continue,
        };
        let heap_bytes = memory.memory_heaps[one.heap_index as usize].size;
        found.push((drawbacks, MemoryType { index, heap_bytes, is_mapped, is_coherent: coherent || !is_mapped }));
    }
    found.sort_by_key(|(drawbacks, _)| *drawbacks);
    found.into_iter().map(|(_, one)| one).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A type is written as letters: Local, Visible, Coherent, and K for cached.
    fn best(types: &[&str], usage: MemoryUsage, unified: bool) -> Vec<(u32, bool, bool)> {
        let mut memory =
            vk::PhysicalDeviceMemoryProperties { memory_type_count: types.len() as u32, ..Default::default() };
        for (one, letters) in memory.memory_types.iter_mut().zip(types) {
            one.property_flags = Flags::from_raw(letters.chars().map(|letter| 1 << "LVCK".find(letter).unwrap()).sum());
        }
        ranked(&memory, usage, unified).iter().map(|one| (one.index, one.is_mapped, one.is_coherent)).collect()
    }

    #[test]
    fn cached_memory_is_preferred_even_if_not_coherent() {
        let phone = ["LVC", "LVK"];
        assert_eq!(best(&phone, MemoryUsage::Device, true), [(1, true, false), (0, false, true)]);
        assert_eq!(best(&phone, MemoryUsage::Host, true)[0], (1, true, false));
        assert_eq!(best(&phone, MemoryUsage::Upload, true), [(0, true, true)]);
        assert_eq!(best(&["LVC"], MemoryUsage::Device, true), [(0, true, true)]);
    }

    #[test]
    fn only_unified_memory_overflows_into_the_host_heap() {
        let radeon = ["L", "VC", "LVC", "VCK"];
        let indices = |unified| best(&radeon, MemoryUsage::Device, unified).iter().map(|one| one.0).collect::<Vec<_>>();
        assert_eq!(indices(true), [2, 0, 3, 1]);
        assert_eq!(indices(false), [0, 2]);
        assert_eq!(best(&radeon, MemoryUsage::Host, false)[0], (3, true, true));
    }
}
