//! What a built program owns on its device: pipelines, and the buffer with its constants and variables.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use locks::{Mutex, rank};
use opencl_sys::*;
use rustc_hash::FxHashMap;
use spirv_lowering::{ArgFacts, ArgKind, Binding, ImageShape, Shader, Variant};
use vk_backend::vk::{self, DescriptorType};
use vk_backend::{Buffer, Pipeline, PipelineDesc};

use super::kernel::DeviceKernel;
use super::timing::Timing;
use crate::error::{Result, ensure, error};
use crate::frontend::cache;
use crate::runtime::memory::sampler;
use crate::runtime::process::exit;
use crate::{settings, trace};

/// An application that keeps changing a `local` argument's size makes variants without end.
const MAX_PIPELINES: usize = 4096;
const MAX_RECENT: usize = 8;

/// Threads that want the same variant wait for one another, and others do not.
type Slot = Arc<Mutex<Option<Arc<KernelPipeline>>, { rank::COMPILATION }>>;

#[derive(Default)]
pub struct ProgramResources {
    pipelines: Mutex<FxHashMap<(usize, Variant), Slot>, { rank::PROGRAM }>,
    /// One for each kernel.
    pub timings: Vec<Timing>,
    /// A launch has run `printf`.
    pub has_printed: AtomicBool,
    /// A launch that could have run `printf` has not.
    pub has_been_silent: AtomicBool,
    pub data: OnceLock<Buffer>,
    /// Set once the data is on the device and the initialisers have run.
    pub is_ready: OnceLock<()>,
    pub starting: Mutex<(), { rank::JOB }>,
}

/// One variant of a kernel, ready to dispatch.
pub struct KernelPipeline {
    pub shader: Arc<Shader>,
    pub pipeline: Pipeline,
    /// One for each binding; null where it is not a sampler.
    pub samplers: Vec<vk::Sampler>,
}

/// A kernel object's latest variants, which a launch finds without hashing, allocating or a shared lock.
#[derive(Default)]
pub struct RecentPipelines {
    /// Where a launch puts together the variant that it wants.
    pub wanted: Variant,
    found: Vec<(Variant, Arc<KernelPipeline>)>,
}

impl RecentPipelines {
    #[inline]
    pub fn get(&mut self, entry: &DeviceKernel) -> Result<Arc<KernelPipeline>> {
        if let Some((_, compiled)) = self.found.iter().find(|(variant, _)| *variant == self.wanted) {
            return Ok(compiled.clone());
        }
        let compiled = compiled(entry, &self.wanted)?;
        self.found.truncate(MAX_RECENT - 1);
        self.found.insert(0, (self.wanted.clone(), compiled.clone()));
        Ok(compiled)
    }
}

fn compiled(entry: &DeviceKernel, variant: &Variant) -> Result<Arc<KernelPipeline>> {
    let mut pipelines = entry.built.resources.pipelines.lock();
    if pipelines.len() >= MAX_PIPELINES {
        pipelines.clear();
    }
    let slot = pipelines.entry((entry.index, variant.clone())).or_default().clone();
    drop(pipelines);
    let mut slot = slot.lock();
    if let Some(compiled) = &*slot {
        return Ok(compiled.clone());
    }
    let compiled = trace::span("build", &entry.info().name, || compile(entry, variant))
        .map_err(|cause| error!(cause.code, "kernel `{}`: {cause}", entry.info().name))?;
    Ok(slot.insert(Arc::new(compiled)).clone())
}

fn compile(entry: &DeviceKernel, variant: &Variant) -> Result<KernelPipeline> {
    let (device, info) = (entry.built.device, entry.info());
    let (gpu, shader) = (device.gpu()?, entry.built.executable.lower(entry.index, variant)?);
    dump(&info.name, &shader.words);
    let (needed, limit) = (shader.local_bytes, device.capabilities().limits.max_compute_shared_memory_size);
    ensure!(
        needed <= limit.into(),
        CL_OUT_OF_RESOURCES,
        "it needs {needed} bytes of local memory, and the device has {limit}"
    );

    let is_buffer = |arg: u32| {
        matches!(info.args[arg as usize].kind, ArgKind::Image { shape: ImageShape::Buffer, .. })
            || matches!(variant.args[arg as usize], ArgFacts::Image { in_buffer: true, .. })
    };
    let (mut bindings, mut samplers) = (Vec::new(), vec![vk::Sampler::null(); shader.bindings.len()]);
    for (binding, handle) in shader.bindings.iter().zip(&mut samplers) {
        bindings.push(match *binding {
            Binding::SampledImage(arg) if is_buffer(arg) => DescriptorType::UNIFORM_TEXEL_BUFFER,
            Binding::StorageImage(arg) if is_buffer(arg) => DescriptorType::STORAGE_TEXEL_BUFFER,
            Binding::Buffer(_) => DescriptorType::STORAGE_BUFFER,
            Binding::SampledImage(_) => DescriptorType::SAMPLED_IMAGE,
            Binding::StorageImage(_) => DescriptorType::STORAGE_IMAGE,
            Binding::Sampler(state) => {
                *handle = gpu.sampler(sampler::to_vulkan(state))?;
                DescriptorType::SAMPLER
            }
        });
    }
    let desc = PipelineDesc {
        name: &info.name,
        words: &shader.words,
        bindings: &bindings,
        push_constant_bytes: if shader.params_in_buffer { 8 } else { shader.param_bytes },
        local_size: variant.local_size,
        // Code that has been told a warp size relies on it without saying so.
        uses_subgroups: shader.uses_subgroups || device.identity.is_nvidia(),
        is_splittable: device.capabilities().watchdog.is_some(),
    };

    let identity = &device.adapter.identity;
    let key = || cache::Key::new("pipeline", &(identity.pipeline_cache_uuid, identity.driver_version, &shader.words));
    let key = (!device.adapter.quirks.compiles_at_dispatch).then(key);
    let mut data = key.as_ref().map(|key| cache::load::<Vec<u8>>(key).unwrap_or_default());
    let was_cached = data.as_ref().is_some_and(|data| !data.is_empty());
    exit::check_compiler()?;
    let pipeline = Pipeline::new(gpu, &desc, data.as_mut())?;
    exit::note_compilation();
    if let Some((key, data)) = key.zip(data).filter(|_| !was_cached) {
        cache::store(&key, &data);
    }
    Ok(KernelPipeline { shader, pipeline, samplers })
}

fn dump(kernel: &str, words: &[u32]) {
    let Some(folder) = &settings::get().dump else { return };
    let bytes: &[u8] = bytemuck::cast_slice(words);
    let name: String =
        kernel.chars().filter(|letter| letter.is_ascii_alphanumeric() || *letter == '_').take(100).collect();
    let path = folder.join(format!("{name}-{}.spv", &blake3::hash(bytes).to_hex()[..16]));
    let write = || {
        std::fs::create_dir_all(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        std::io::Write::write_all(&mut file, bytes)?;
        std::io::Result::Ok(file.persist(&path)?)
    };
    if let Err(cause) = write() {
        log::warn!("CLVK_DUMP: {} was not written: {cause}", path.display());
    }
}

impl ProgramResources {
    pub(super) fn new(kernels: usize) -> Self {
        Self { timings: (0..kernels).map(|_| Timing::default()).collect(), ..Self::default() }
    }

    /// The program's constants and variables, once its first launch has put them on the device. `None` if it has none.
    pub(crate) fn data(&self) -> Option<&Buffer> {
        self.data.get()
    }
}
