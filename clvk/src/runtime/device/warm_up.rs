//! Uses the wait for a process's first Clang to do what would otherwise delay its first launch.

use std::hash::{BuildHasher, RandomState};
use std::sync::Once;

use spirv_lowering::Probe;
use vk_backend::{Buffer, MemoryUsage, Reuse};

use super::{Device, probes};
use crate::runtime::process::fork;

impl Device {
    /// Has the Vulkan driver start its compiler and allocate the first blocks of memory. A failure is left for the
    /// launch to meet.
    pub fn warm_up(&self) {
        static DONE: Once = Once::new();
        let is_wanted = self.adapter.quirks.starts_slowly && fork::owns_devices();
        let Some(streams) = self.streams_if_open().filter(|_| is_wanted) else { return };
        DONE.call_once(|| {
            // A shader that the driver's own cache knows would not reach its compiler.
            let unseen = RandomState::new().hash_one(()) as u32;
            if let Ok(shader) = Probe::trivial_shader(unseen, &self.adapter.target()) {
                drop(probes::pipeline(streams.device, &shader));
            }
            for usage in [MemoryUsage::Device, MemoryUsage::Host] {
                drop(Buffer::new(streams.device, 1, 1, usage, Reuse::IDLE));
            }
        });
    }
}
