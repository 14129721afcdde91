//! Mappings of the process's own address space, for memory that has one address on both host and device.

use std::fs::File;
use std::os::fd::{AsRawFd, FromRawFd};

/// The process is out of memory, or of address space.
#[derive(Clone, Copy, Debug)]
pub struct OutOfMemory;

/// The address space that an allocation must leave. Without any, the next thread or compilation would end the process.
const HEADROOM_BYTES: u64 = 128 << 20;

/// Zeroed pages that are readable and writable, and are unmapped when dropped.
pub struct Pages {
    address: usize,
    bytes: usize,
}

/// Addresses that lead to no memory, and that nothing else can be given.
pub struct Reservation {
    _pages: Pages,
}

impl Pages {
    pub fn size() -> u64 {
        // SAFETY: `sysconf` has no preconditions.
        unsafe { libc::sysconf(libc::_SC_PAGESIZE) as u64 }
    }

    pub fn new(bytes: u64) -> Result<Self, OutOfMemory> {
        Self::map(0, bytes, None).filter(|_| Self::has_headroom()).ok_or(OutOfMemory)
    }

    pub fn has_headroom() -> bool {
        Self::map(0, HEADROOM_BYTES, None).is_some()
    }

    /// Pages at exactly this address, unless something is there already. They show `file` if one is given.
    pub fn at(address: u64, bytes: u64, file: Option<&File>) -> Option<Self> {
        // An old kernel takes the address for a hint.
        Self::map(address as usize, bytes, file).filter(|pages| pages.address as u64 == address)
    }

    /// Keeps these addresses from any other use, unless something is there already. Touching them is a fault.
    pub fn reserve(address: u64, bytes: u64) -> Option<Reservation> {
        let pages = Self::map_with(address as usize, bytes, None, libc::PROT_NONE)?;
        (pages.address as u64 == address).then_some(Reservation { _pages: pages })
    }

    /// Pages together with the file through which they can be mapped a second time.
    pub fn shareable(bytes: u64) -> Result<(Self, File), OutOfMemory> {
        // SAFETY: the name is a C string, and a descriptor that the call returns is ours alone.
        let file = unsafe {
            let descriptor = libc::memfd_create(c"clvk-svm".as_ptr(), libc::MFD_CLOEXEC);
            (descriptor >= 0).then(|| File::from_raw_fd(descriptor))
        };
        let file = file.filter(|file| file.set_len(bytes).is_ok()).ok_or(OutOfMemory)?;
        Ok((Self::map(0, bytes, Some(&file)).ok_or(OutOfMemory)?, file))
    }

    fn map(address: usize, bytes: u64, file: Option<&File>) -> Option<Self> {
        Self::map_with(address, bytes, file, libc::PROT_READ | libc::PROT_WRITE)
    }

    fn map_with(address: usize, bytes: u64, file: Option<&File>, access: libc::c_int) -> Option<Self> {
        let sharing = if file.is_some() { libc::MAP_SHARED } else { libc::MAP_PRIVATE | libc::MAP_ANONYMOUS };
        // The libc crate lacks this for Android.
        const MAP_FIXED_NOREPLACE: libc::c_int = 0x10_0000;
        let placement = if address == 0 { 0 } else { MAP_FIXED_NOREPLACE };
        let (bytes, descriptor) = (usize::try_from(bytes).ok()?, file.map_or(-1, File::as_raw_fd));
        let wanted = std::ptr::without_provenance_mut(address);
        // SAFETY: these flags never replace an existing mapping.
        let pointer = unsafe { libc::mmap(wanted, bytes, access, sharing | placement, descriptor, 0) };
        (pointer != libc::MAP_FAILED).then(|| Self { address: pointer.expose_provenance(), bytes })
    }

    pub fn pointer(&self) -> *mut u8 {
        std::ptr::with_exposed_provenance_mut(self.address)
    }
}

/// What a failed `mmap` gives for an address.
pub fn is_failed_mapping(pointer: *mut std::ffi::c_void) -> bool {
    pointer == libc::MAP_FAILED
}

/// Whether all of these addresses lead to memory.
pub fn is_mapped(pointer: *mut u8, bytes: usize) -> bool {
    let lead = pointer.addr() % Pages::size() as usize;
    // SAFETY: this asks for no change, and fails if any page is not mapped.
    unsafe { libc::msync(pointer.wrapping_sub(lead).cast(), lead + bytes, libc::MS_ASYNC) == 0 }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: the mapping is this value's own.
        unsafe { libc::munmap(self.pointer().cast(), self.bytes) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_second_mapping_shows_the_same_bytes_and_replaces_nothing() {
        let bytes = Pages::size();
        let (first, file) = Pages::shareable(bytes).unwrap();
        assert!(Pages::at(first.address as u64, bytes, None).is_none());
        let second = (1..64).find_map(|step| Pages::at(step << 32, bytes, Some(&file))).unwrap();
        // SAFETY: both mappings are a page long.
        let seen = unsafe {
            first.pointer().add(7).write_volatile(42);
            second.pointer().add(7).read_volatile()
        };
        assert_eq!(seen, 42);
    }
}
