//! Sub-buffers, buffers with flags, and maps.

use std::ffi::c_void;
use std::ptr::{null, null_mut};

use opencl_sys::*;

use crate::{Cl, Code, Mem, Queue, create, enqueue};

pub fn sub_buffer(parent: &Mem, offset: usize, size: usize) -> Mem {
    let region = [offset, size];
    // SAFETY: the region is a `cl_buffer_region`, and the new reference is ours.
    unsafe {
        let buffer = create!(clCreateSubBuffer(parent.raw(), 0, CL_BUFFER_CREATE_TYPE_REGION, region.as_ptr().cast()));
        Mem::from_raw(buffer.unwrap())
    }
}

/// # Safety
/// `host` is what the flags call for, and outlives the buffer if they say to use it.
pub unsafe fn buffer_with(cl: &Cl, flags: cl_mem_flags, size: usize, host: *mut c_void) -> Result<Mem, Code> {
    // SAFETY: by the caller's promise.
    unsafe { create!(clCreateBuffer(cl.context, flags, size, host)).map(|raw| Mem::from_raw(raw)) }
}

/// Maps bytes of a buffer, lets `work` at them, and unmaps them.
pub fn with_map<T>(
    queue: &Queue,
    buffer: &Mem,
    flags: cl_map_flags,
    at: usize,
    size: usize,
    work: impl FnOnce(&mut [u8]) -> T,
) -> T {
    let (queue, buffer) = (queue.raw(), buffer.raw());
    // SAFETY: the map blocks, and its bytes are used only until the unmap.
    unsafe {
        let pointer =
            create!(clEnqueueMapBuffer(queue, buffer, CL_TRUE, flags, at, size, 0, null(), null_mut())).unwrap();
        let result = work(std::slice::from_raw_parts_mut(pointer.cast(), size));
        enqueue!(clEnqueueUnmapMemObject(queue, buffer, pointer)).unwrap();
        result
    }
}
