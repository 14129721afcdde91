//! Mappings of the process's own address space, for memory that has one address on both host and device.

use crate::system::pages as system;

/// The process is out of memory, or of address space.
#[derive(Clone, Copy, Debug)]
pub struct OutOfMemory;

/// The address space that an allocation must leave. Without any, the next thread or compilation would end the process.
const HEADROOM_BYTES: u64 = 128 << 20;

/// Zeroed pages that are readable and writable, and are unmapped when dropped.
pub struct Pages {
    address: usize,
    bytes: usize,
    is_shared: bool,
}

/// Addresses that lead to no memory, and that nothing else can be given.
pub struct Reservation {
    _pages: Pages,
}

/// Memory that can be mapped more than once.
pub struct Shareable(system::Shareable);

/// What a mapping leads to.
#[derive(Clone, Copy)]
pub(crate) enum Contents<'a> {
    Nothing,
    Private,
    Shared(&'a system::Shareable),
}

impl Pages {
    /// A mapping starts at a multiple of this: the size of a page, or on Windows 64 KiB.
    pub fn granularity() -> u64 {
        system::granularity() as u64
    }

    pub fn new(bytes: u64) -> Result<Self, OutOfMemory> {
        Self::map(0, bytes, Contents::Private).filter(|_| Self::has_headroom()).ok_or(OutOfMemory)
    }

    pub fn has_headroom() -> bool {
        Self::map(0, HEADROOM_BYTES, system::CHEAPEST_TEST_OF_ROOM).is_some()
    }

    /// Pages at exactly this address, unless something is there already. They show `memory` if it is given.
    pub fn at(address: u64, bytes: u64, memory: Option<&Shareable>) -> Option<Self> {
        let contents = memory.map_or(Contents::Private, |memory| Contents::Shared(&memory.0));
        Self::map(address, bytes, contents).filter(|pages| pages.address as u64 == address)
    }

    /// Keeps these addresses from any other use, unless something is there already. Touching them is a fault.
    pub fn reserve(address: u64, bytes: u64) -> Option<Reservation> {
        let pages = Self::map(address, bytes, Contents::Nothing)?;
        (pages.address as u64 == address).then_some(Reservation { _pages: pages })
    }

    /// Pages, together with the means to map them a second time.
    pub fn shareable(bytes: u64) -> Result<(Self, Shareable), OutOfMemory> {
        let memory = system::shareable(bytes).ok_or(OutOfMemory)?;
        Ok((Self::map(0, bytes, Contents::Shared(&memory)).ok_or(OutOfMemory)?, Shareable(memory)))
    }

    /// The system may take the address for a hint, or round it. With 0 it chooses one. No mapping is replaced.
    fn map(address: u64, bytes: u64, contents: Contents) -> Option<Self> {
        let (wanted, bytes) = (std::ptr::without_provenance_mut(address.try_into().ok()?), bytes.try_into().ok()?);
        let address = system::map(wanted, bytes, contents)?.expose_provenance();
        Some(Self { address, bytes, is_shared: matches!(contents, Contents::Shared(_)) })
    }

    pub fn pointer(&self) -> *mut u8 {
        std::ptr::with_exposed_provenance_mut(self.address)
    }
}

/// The highest bit of the process's addresses on Linux, which maps memory near the top of them.
#[inline]
pub fn top_address_bit() -> u64 {
    // Kernels for Arm give from 39 to 48 bits.
    let on_stack = 0u8;
    if cfg!(target_arch = "x86_64") { 1 << 46 } else { 1 << (&raw const on_stack).addr().ilog2() }
}

/// What a failed `mmap` gives for an address.
pub fn is_failed_mapping(pointer: *mut std::ffi::c_void) -> bool {
    pointer.addr() == usize::MAX
}

/// Whether all of these addresses lead to memory.
pub fn is_mapped(pointer: *mut u8, bytes: usize) -> bool {
    pointer.addr().checked_add(bytes).is_some() && system::is_mapped(pointer, bytes)
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: the mapping is this value's own.
        unsafe { system::unmap(self.pointer().cast(), self.bytes, self.is_shared) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_second_mapping_shows_the_same_bytes_and_replaces_nothing() {
        let bytes = Pages::granularity();
        let (first, file) = Pages::shareable(bytes).unwrap();
        assert!(Pages::at(first.address as u64, bytes, None).is_none());
        let second = (1..64).find_map(|step| Pages::at(step << (usize::BITS / 4 + 18), bytes, Some(&file))).unwrap();
        // SAFETY: both mappings are a page long.
        let seen = unsafe {
            first.pointer().add(7).write_volatile(42);
            second.pointer().add(7).read_volatile()
        };
        assert_eq!(seen, 42);
    }
}
