//! A buffer after whose last byte any access crashes, on a device that uses host memory in place.

use opencl_sys::*;
use os::pages::Pages;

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
        // Two halves that were just free are taken again, the second as addresses that lead nowhere.
        let place = |_| {
            let address = Pages::new(2 * HALF as u64).ok()?.pointer().addr() as u64;
            Pages::at(address, HALF as u64, None).zip(Pages::reserve(address + HALF as u64, HALF as u64))
        };
        let start = Box::leak(Box::new((0..100).find_map(place).expect("free addresses"))).0.pointer();
        // SAFETY: the words go at the end of the first half, which outlives the buffer.
        unsafe {
            let host = start.byte_add(HALF - bytes);
            host.cast::<u32>().copy_from(words.as_ptr(), words.len());
            let raw =
                create!(clCreateBuffer(cl.context, CL_MEM_USE_HOST_PTR, bytes, host.cast())).expect("clCreateBuffer");
            Self { buffer: Mem::from_raw(raw) }
        }
    }
}
