//! A Vulkan pipeline that may still be compiling. A launch of a large kernel is held until its pipeline is there, so an
//! application that enqueues several such kernels has them all compile at once.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use os::clock::{host_time, thread_time};
use serde_json::json;
use spirv_lowering::Shader;
use vk_backend::vk::DescriptorType;
use vk_backend::{Device, Pipeline, PipelineDesc};

use crate::frontend::cache;
use crate::runtime::device::DeviceRef;
use crate::runtime::process::exit;
use crate::trace;

pub struct LazyPipeline {
    pub(super) name: String,
    pub(super) device: DeviceRef,
    pub(super) gpu: &'static Device,
    pub(super) bindings: Vec<DescriptorType>,
    pub(super) local_size: [u32; 3],
    pub(super) made: OnceLock<vk_backend::Result<Pipeline>>,
}

/// `None` where a pipeline's cache data is not worth keeping.
pub(super) fn cache_key(device: DeviceRef, shader: &Shader) -> Option<cache::Key> {
    let (identity, quirks) = (&device.adapter.identity, &device.adapter.quirks);
    let key = || cache::Key::new("pipeline", &(identity.pipeline_cache_uuid, identity.driver_version, &shader.words));
    (!quirks.compiles_at_dispatch).then(key)
}

impl LazyPipeline {
    #[inline]
    pub fn is_ready(&self) -> bool {
        matches!(self.made.get(), Some(Ok(_)))
    }

    /// Makes the pipeline, or waits for the thread that is making it.
    #[inline]
    pub(super) fn get(&self, shader: &Shader) -> vk_backend::Result<&Pipeline> {
        self.made.get_or_init(|| self.make(shader)).as_ref().map_err(Clone::clone)
    }

    #[cold]
    fn make(&self, shader: &Shader) -> vk_backend::Result<Pipeline> {
        let desc = PipelineDesc {
            name: &self.name,
            words: &shader.words,
            bindings: &self.bindings,
            push_constant_bytes: if shader.params_in_buffer { 8 } else { shader.param_bytes },
            local_size: self.local_size,
            // Code that has been told a warp size relies on it without saying so.
            subgroup_size: shader.subgroup_size.or(self
                .device
                .identity
                .is_nvidia()
                .then_some(self.device.capabilities().subgroup_size)),
            is_splittable: self.device.capabilities().watchdog.is_some() || shader.scratch_bytes > 0,
        };
        let key = cache_key(self.device, shader);
        let mut data = key.as_ref().map(|key| cache::load::<Vec<u8>>(key).unwrap_or_default());
        let was_cached = data.as_ref().is_some_and(|data| !data.is_empty());
        let (start, own_start) = (host_time(), thread_time());
        let pipeline = Pipeline::new(self.gpu, &desc, data.as_mut())?;
        if trace::is_on() {
            // A driver may also wait here for a kernel that is running, which is no part of this one's build.
            let times = [start, start + thread_time() - own_start];
            let details = json!({ "statistics": BTreeMap::from_iter(pipeline.statistics()) });
            trace::on_thread(&trace::Label { details, ..trace::Label::new("build", &self.name) }, times);
        }
        exit::note_compilation();
        if let Some((key, data)) = key.zip(data).filter(|_| !was_cached) {
            cache::store(&key, &data);
        }
        Ok(pipeline)
    }
}
