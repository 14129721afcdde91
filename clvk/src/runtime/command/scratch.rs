//! The scratch buffer of a launch whose shader keeps private arrays there.
//!
//! The buffer has room for a bounded number of work-groups. A larger range runs as several dispatches, one after the
//! other, which all use the same memory.

use std::sync::Arc;

use opencl_sys::CL_OUT_OF_RESOURCES;
use spirv_lowering::scratch::bytes_for;
use spirv_lowering::{Param, Shader};
use vk_backend::{Buffer, Capabilities, Recorder};

use super::launch::{Launch, put};
use super::range::{Part, volume};
use super::slices::Slice;
use crate::error::{Result, ensure};

/// Shaders compute offsets in 32 bits.
const MAX_BYTES: u64 = 1 << 30;
/// The buffer takes at most this fraction of the device's memory, unless one work-group needs more.
const MEMORY_SHARE: u64 = 32;
/// A dispatch has enough work-items to fill the device this many times, so that little of it idles at the barrier.
const WAVES: u64 = 4;
/// A smaller buffer would only make for more dispatches.
const MIN_BYTES: u64 = 16 << 20;

pub(super) struct Scratch {
    pub buffer: Arc<Buffer>,
    /// The most work-groups that one dispatch may have.
    pub groups: u64,
}

/// Fails if the buffer cannot hold one work-group.
pub(super) fn check(shader: &Shader, part: &Part, kernel: &str, device: &Capabilities) -> Result<()> {
    let (items, limit) = (volume(part.local), device.max_allocation_bytes.min(MAX_BYTES));
    ensure!(
        bytes_for(shader.scratch_bytes, items) <= limit,
        CL_OUT_OF_RESOURCES,
        "kernel `{kernel}` has {} bytes of private arrays, and the {items} work-items of a group may have {limit} \
         together: use smaller work-groups",
        shader.scratch_bytes
    );
    Ok(())
}

impl Scratch {
    /// With too little memory for as many work-groups as would be fastest, it makes do with fewer.
    pub fn take(recorder: &mut Recorder, shader: &Shader, part: &Part) -> vk_backend::Result<Option<Self>> {
        if shader.scratch_bytes == 0 {
            return Ok(None);
        }
        let (device, items) = (&recorder.device().adapter.capabilities, volume(part.local));
        let busy = (WAVES * device.resident_items).max(u64::from(device.compute_units) * items);
        let most = (device.memory_bytes / MEMORY_SHARE).min(device.max_allocation_bytes / 2).min(MAX_BYTES);
        let fitting = (busy * shader.scratch_bytes).max(MIN_BYTES).min(most) / (shader.scratch_bytes * items);
        let mut groups = part.groups.iter().fold(1, |all: u64, &side| all.saturating_mul(side)).min(fitting).max(1);
        loop {
            match recorder.scratch_buffer(bytes_for(shader.scratch_bytes, groups * items)) {
                Err(vk_backend::Error::OutOfDeviceMemory) if groups > 1 => groups /= 2,
                outcome => return outcome.map(|buffer| Some(Scratch { buffer, groups })),
            }
        }
    }

    /// Fills in the entries of the parameter block that tell a dispatch where its memory is.
    pub fn describe(&self, shader: &Shader, slice: &Slice, block: &mut [u8]) {
        let strides = [1, slice.groups[0], slice.groups[0] * slice.groups[1]];
        let first = (0..3).fold(0u32, |sum, axis| sum.wrapping_add(slice.base[axis].wrapping_mul(strides[axis])));
        for &(offset, param) in &shader.params {
            match param {
                Param::Scratch => put(block, offset, &self.buffer.address().to_le_bytes()),
                Param::ScratchGroup(term) => {
                    let word = strides.get(usize::from(term)).copied().unwrap_or(first.wrapping_neg());
                    put(block, offset, &word.to_le_bytes());
                }
                _ => {}
            }
        }
    }
}

impl Launch {
    pub(super) fn uses_scratch(&self) -> bool {
        self.parts.iter().any(|(_, compiled, _)| compiled.shader.scratch_bytes > 0)
    }
}
