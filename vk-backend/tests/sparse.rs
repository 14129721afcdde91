//! A buffer that is larger than one allocation, on a device whose allocations are made small for the purpose.

use vk_backend::{Buffer, DeviceRegion, Extent, HostRegion, Layout, MemoryUsage, Reuse, StreamId, Streams};

#[test]
fn a_sparse_buffer_keeps_bytes_across_its_parts() {
    const BYTES: u64 = 20 << 20;
    let mut adapter = vk_backend::adapters().unwrap().remove(0);
    if !adapter.capabilities.sparse_binding {
        return eprintln!("skipped: {} has no sparse binding", adapter.identity.driver);
    }
    (adapter.capabilities.max_allocation_bytes, adapter.capabilities.max_buffer_bytes) = (3 << 20, BYTES);
    let streams = Streams::open(&adapter, Default::default()).unwrap();
    let new = |bytes| Buffer::new(streams.device, bytes, 256, MemoryUsage::Device, Reuse::IDLE);
    assert!(new(BYTES + 1024).is_err());

    let (buffer, stream) = (new(BYTES).unwrap(), streams.get(StreamId::SERVICE).unwrap());
    let (mut written, mut read) = (vec![0; BYTES as usize], vec![0; BYTES as usize]);
    fastrand::Rng::with_seed(1).fill(&mut written);
    let (extent, region) = (Extent::line(BYTES), DeviceRegion::Buffer(&buffer, Layout::default()));
    // SAFETY: both vectors are that long, and outlive the blocking transfers.
    unsafe {
        stream.upload(HostRegion::new(written.as_ptr(), BYTES, Layout::default()), region, extent).unwrap();
        stream.download(region, HostRegion::new(read.as_mut_ptr(), BYTES, Layout::default()), extent).unwrap();
    }
    assert!(read == written);
}
