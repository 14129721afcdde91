//! The host memory of command pools on 32-bit hosts, where each allocation gets spare bytes at its end.
//!
//! On armhf, lavapipe 25.0 leaves 4 bytes of alignment out of the size of each command that it records, and writes past
//! the allocation. The padding costs other drivers too little to tell them apart.

use std::alloc::{Layout, alloc, dealloc};
use std::ffi::c_void;
use std::ptr::null_mut;

use ash::vk::{AllocationCallbacks, SystemAllocationScope};

const PADDING: usize = 8;

/// What to create and destroy a command pool with.
#[inline]
pub(super) fn callbacks() -> Option<AllocationCallbacks<'static>> {
    (usize::BITS == 32).then(|| {
        AllocationCallbacks::default()
            .pfn_allocation(Some(allocate))
            .pfn_reallocation(Some(reallocate))
            .pfn_free(Some(free))
    })
}

/// Lies just before the bytes that the driver is given.
#[derive(Clone, Copy)]
struct Header {
    whole: Layout,
    offset: usize,
}

extern "system" fn allocate(_: *mut c_void, size: usize, alignment: usize, _: SystemAllocationScope) -> *mut c_void {
    let padded = Layout::from_size_align(size.saturating_add(PADDING), alignment.max(align_of::<Header>()));
    let Ok((whole, offset)) = padded.and_then(|padded| Layout::new::<Header>().extend(padded)) else {
        return null_mut();
    };
    // SAFETY: the layout is not empty, and has room for an aligned header before the offset.
    unsafe {
        let start = alloc(whole);
        if start.is_null() {
            return null_mut();
        }
        start.add(offset).cast::<Header>().sub(1).write(Header { whole, offset });
        start.add(offset).cast()
    }
}

unsafe extern "system" fn reallocate(
    user: *mut c_void,
    old: *mut c_void,
    size: usize,
    alignment: usize,
    scope: SystemAllocationScope,
) -> *mut c_void {
    let new = if size == 0 { null_mut() } else { allocate(user, size, alignment, scope) };
    // A failure leaves the old allocation as it is.
    if !old.is_null() && (size == 0 || !new.is_null()) {
        // SAFETY: `allocate` made both.
        unsafe {
            let Header { whole, offset } = old.cast::<Header>().sub(1).read();
            if size > 0 {
                old.cast::<u8>().copy_to_nonoverlapping(new.cast(), (whole.size() - offset).min(size + PADDING));
            }
            free(user, old);
        }
    }
    new
}

unsafe extern "system" fn free(_: *mut c_void, memory: *mut c_void) {
    if !memory.is_null() {
        // SAFETY: `allocate` made it.
        unsafe {
            let Header { whole, offset } = memory.cast::<Header>().sub(1).read();
            dealloc(memory.cast::<u8>().sub(offset), whole);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn allocations_are_aligned_and_keep_their_bytes_and_their_padding_as_they_grow() {
        let scope = SystemAllocationScope::OBJECT;
        for alignment in [1, 4, 8, 64, 4096] {
            // SAFETY: every access lies within an allocation and its padding.
            unsafe {
                let small = reallocate(null_mut(), null_mut(), 20, alignment, scope);
                small.write_bytes(7, 20 + PADDING);
                assert!(reallocate(null_mut(), small, usize::MAX, alignment, scope).is_null());
                let large = reallocate(null_mut(), small, 9000, alignment, scope);
                assert_eq!((small.addr() % alignment, large.addr() % alignment), (0, 0));
                assert_eq!(large.cast::<[u8; 20 + PADDING]>().read(), [7; 20 + PADDING]);
                assert!(reallocate(null_mut(), large, 0, alignment, scope).is_null());
            }
        }
    }
}
