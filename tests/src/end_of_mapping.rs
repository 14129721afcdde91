//! A buffer after whose last byte any access crashes, on a device that uses host memory in place.

use std::ptr::null_mut;

use opencl_sys::*;

use crate::{Cl, Mem, create};

/// Its pages are never given back, since the driver may hold them for a while.
pub struct EndOfMapping {
    pub buffer: Mem,
}

impl EndOfMapping {
    pub fn new(cl: &Cl, words: &[u32]) -> Self {
        // A multiple of every page size.
        const HALF: usize = 1 << 16;
        let bytes = size_of_val(words);
        assert!(bytes <= HALF);
        // SAFETY: the words go at the end of the first half of a new mapping, which outlives the buffer.
        unsafe {
            let start =
                libc::mmap(null_mut(), 2 * HALF, libc::PROT_NONE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS, -1, 0);
            assert_eq!(libc::mprotect(start, HALF, libc::PROT_READ | libc::PROT_WRITE), 0);
            let host = start.byte_add(HALF - bytes);
            host.cast::<u32>().copy_from(words.as_ptr(), words.len());
            let raw = create!(clCreateBuffer(cl.context, CL_MEM_USE_HOST_PTR, bytes, host)).expect("clCreateBuffer");
            Self { buffer: Mem::from_raw(raw) }
        }
    }
}
