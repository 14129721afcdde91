//! Buffers that are larger than one allocation can be. Sparse binding lays several allocations end to end.

use std::time::Duration;

use ash::vk;

use crate::adapter::memory_types::MemoryUsage;
use crate::device::Device;
use crate::device::pool::BoundBuffer;
use crate::device::ticket::StreamId;
use crate::device::timeline::Fence;
use crate::error::Result;

const MAX_PART_BYTES: u64 = 1 << 30;

/// Gives a sparse buffer all of its memory.
pub(super) fn bind(device: &'static Device, buffer: &mut BoundBuffer, needs: vk::MemoryRequirements) -> Result<()> {
    let longest = MAX_PART_BYTES.min(device.adapter.capabilities.max_allocation_bytes);
    let part_bytes = longest - longest % needs.alignment;
    let mut parts = Vec::new();
    for start in (0..needs.size).step_by(part_bytes as usize) {
        let size = part_bytes.min(needs.size - start);
        let piece = device.allocate(vk::MemoryRequirements { size, ..needs }, MemoryUsage::Device, true)?;
        let part = vk::SparseMemoryBind::default().resource_offset(start).size(size);
        parts.push(part.memory(piece.memory).memory_offset(piece.offset));
        buffer.backings.push(piece.backing);
    }

    let binds = [vk::SparseBufferMemoryBindInfo::default().buffer(buffer.raw).binds(&parts)];
    let info = vk::BindSparseInfo::default().buffer_binds(&binds);
    let fence = Fence::new(device)?;
    // SAFETY: the lock guards the queue, whose family binds sparse memory, and each part meets the requirements.
    unsafe { device.raw.queue_bind_sparse(*device.queue_of(StreamId::SERVICE).0.lock(), &[info], fence.raw) }?;
    // A binding follows none of the queue's other work.
    fence.wait(Duration::MAX).map_err(|error| device.lose(error.into()))?;
    Ok(())
}
