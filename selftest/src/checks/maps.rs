//! Maps of each kind of buffer. The host and a kernel take turns, so a cache that is not flushed or invalidated shows.

use std::ptr::null_mut;

use anyhow::Result;
use bytemuck::{cast_slice, cast_slice_mut};
use opencl_sys::*;
use test_kit::{Cl, Mem, Verdict, buffer_with, with_map};

use super::{noise, scramble};
use crate::compare::equal;

const WORDS: usize = 1 << 16;
const BYTES: usize = 4 * WORDS;

pub fn device_memory(cl: &Cl) -> Result<Verdict> {
    take_turns(cl, &cl.zeros::<u32>(WORDS))
}

pub fn allocated_host_memory(cl: &Cl) -> Result<Verdict> {
    // SAFETY: this flag takes no pointer.
    take_turns(cl, &unsafe { buffer_with(cl, CL_MEM_ALLOC_HOST_PTR, BYTES, null_mut()) }?)
}

/// Memory that starts at a page can be used in place, and other memory may have to be copied.
pub fn application_memory(cl: &Cl) -> Result<Verdict> {
    // A multiple of every page size.
    const PAGE: usize = 1 << 16;
    for past_page in [0, 4] {
        // It is never freed, since the driver may hold it after the buffer's release.
        let memory = vec![0_u8; BYTES + 2 * PAGE].leak();
        let start = memory.as_ptr().align_offset(PAGE) + past_page;
        // SAFETY: there are `BYTES` from `start` on, and nothing else uses them.
        let buffer = unsafe { buffer_with(cl, CL_MEM_USE_HOST_PTR, BYTES, memory[start..].as_mut_ptr().cast()) }?;
        take_turns(cl, &buffer)?;
    }
    Ok(Verdict::Passed)
}

fn take_turns(cl: &Cl, buffer: &Mem) -> Result<Verdict> {
    let (kernel, mut model) = (scramble::kernel(cl), vec![0_u32; WORDS]);
    // The first turn sets every byte.
    let turns = [
        (CL_MAP_WRITE_INVALIDATE_REGION, 0, BYTES),
        (CL_MAP_WRITE, 3, 1),
        (CL_MAP_READ | CL_MAP_WRITE, 61, 70_000),
        (CL_MAP_WRITE_INVALIDATE_REGION, 4099, 130),
        (CL_MAP_WRITE, BYTES - 5, 5),
    ];
    for (round, (flags, offset, size)) in (0_u32..).zip(turns) {
        let bytes = noise::<u8>(round.into(), size);
        with_map(cl, buffer, flags, offset, size, |mapped| mapped.copy_from_slice(&bytes));
        cl.enqueue(kernel.set(&[buffer, &round]), &[WORDS], &[]);
        cast_slice_mut(&mut model)[offset..][..size].copy_from_slice(&bytes);
        scramble::on_host(&mut model, round);

        let what = format!("the buffer after a map of {size} bytes at {offset}, and a kernel");
        with_map(cl, buffer, CL_MAP_READ, 0, BYTES, |mapped| equal(&what, mapped, cast_slice(&model)))?;
    }
    Ok(Verdict::Passed)
}
