//! Writes, reads, copies and fills of buffers, at offsets and sizes that Vulkan's own commands do not take.

use anyhow::Result;
use bytemuck::{cast_slice, cast_slice_mut};
use opencl_sys::*;
use test_kit::{Cl, Verdict, enqueue, sub_buffer};

use super::{noise, scramble};
use crate::compare::equal;

/// The largest size goes through staging memory in pieces, on a device that needs staging.
pub fn writes_and_reads(cl: &Cl) -> Result<Verdict> {
    let kernel = scramble::kernel(cl);
    for (offset, size) in [(0, 4), (1, 1), (3, 250), (4093, 70_001), (64, 1 << 20), (5, 24 << 20)] {
        let mut model = noise::<u32>(1, (offset + size) / 4 + 16);
        let (buffer, mut bytes) = (cl.buffer(&model), noise::<u8>(2, size));
        cl.write(&buffer, offset, &bytes);
        cl.enqueue(kernel.set(&[&buffer, &1_u32]), &[model.len()], &[]);
        cast_slice_mut(&mut model)[offset..][..size].copy_from_slice(&bytes);
        scramble::on_host(&mut model, 1);

        cl.read_into(&buffer, offset, &mut bytes);
        equal(&format!("a read of {size} bytes at {offset}"), &bytes, &cast_slice(&model)[offset..][..size])?;
        equal(&format!("the buffer after a write of {size} bytes at {offset}"), &cl.read(&buffer), &model)?;
    }
    Ok(Verdict::Passed)
}

pub fn copies(cl: &Cl) -> Result<Verdict> {
    let (bytes, mut model) = (noise::<u8>(1, 1 << 20), noise::<u8>(2, 1 << 20));
    let (source, target) = (cl.buffer(&bytes), cl.buffer(&model));
    for (from, to, size) in [(0, 0, 1 << 19), (1, 2, 1), (7, 4096, 333), (512, 13, 700_001)] {
        // SAFETY: the handles are live.
        unsafe { enqueue!(clEnqueueCopyBuffer(cl.queue(), source.raw(), target.raw(), from, to, size)) }?;
        model[to..][..size].copy_from_slice(&bytes[from..][..size]);
        equal(&format!("a copy of {size} bytes from {from} to {to}"), &cl.read(&target), &model)?;
    }
    Ok(Verdict::Passed)
}

pub fn fills(cl: &Cl) -> Result<Verdict> {
    let mut model = noise::<u8>(1, 1 << 18);
    let buffer = cl.buffer(&model);
    for width in [1, 2, 4, 8, 16, 32, 64, 128] {
        let (pattern, offset, size) = (noise::<u8>(width as u64, width), 3 * width, 1002 * width);
        // SAFETY: the pattern has `width` bytes, which the call copies.
        unsafe {
            enqueue!(clEnqueueFillBuffer(cl.queue(), buffer.raw(), pattern.as_ptr().cast(), width, offset, size))
        }?;
        model[offset..][..size].copy_from_slice(&pattern.repeat(size / width));
        equal(&format!("a fill with a pattern of {width} bytes"), &cl.read(&buffer), &model)?;
    }
    Ok(Verdict::Passed)
}

/// Writes a packed box into a buffer that has wider rows and slices.
pub fn rectangles(cl: &Cl) -> Result<Verdict> {
    let (row, slice, origin, region) = (101, 101 * 20, [5, 3, 1], [37, 11, 3]);
    let (packed, mut model) = (noise::<u8>(1, region.iter().product()), noise::<u8>(2, slice * 5));
    let buffer = cl.buffer(&model);
    let (at, zero, size, from) = (origin.as_ptr(), [0; 3], region.as_ptr(), packed.as_ptr().cast());
    // SAFETY: the call blocks, each array has three entries, and `packed` holds the whole box.
    unsafe {
        enqueue!(clEnqueueWriteBufferRect(
            cl.queue(),
            buffer.raw(),
            CL_TRUE,
            at,
            zero.as_ptr(),
            size,
            row,
            slice,
            0,
            0,
            from
        ))
    }?;
    for (index, line) in packed.chunks(region[0]).enumerate() {
        let (y, z) = (origin[1] + index % region[1], origin[2] + index / region[1]);
        model[z * slice + y * row + origin[0]..][..line.len()].copy_from_slice(line);
    }
    equal("the buffer after a write of a box", &cl.read(&buffer), &model)?;
    Ok(Verdict::Passed)
}

/// Kernels change two sub-buffers that overlap, and then their parent.
pub fn sub_buffers(cl: &Cl) -> Result<Verdict> {
    let aligned_words = cl.device_info::<u32>(CL_DEVICE_MEM_BASE_ADDR_ALIGN) as usize / 32;
    let mut model = noise::<u32>(1, 8 * aligned_words);
    let (parent, kernel) = (cl.buffer(&model), scramble::kernel(cl));
    for (first, count) in [(aligned_words, 3 * aligned_words + 1), (3 * aligned_words, 2 * aligned_words)] {
        let part = sub_buffer(&parent, 4 * first, 4 * count);
        cl.enqueue(kernel.set(&[&part, &1_u32]), &[count], &[]);
        scramble::on_host(&mut model[first..][..count], 1);
    }
    cl.enqueue(kernel.set(&[&parent, &2_u32]), &[model.len()], &[]);
    scramble::on_host(&mut model, 2);
    equal("the parent", &cl.read(&parent), &model)?;
    Ok(Verdict::Passed)
}
