//! What a built program owns on its device: pipelines, and the buffer with its constants and variables.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock, Weak};

use locks::{Mutex, rank};
use opencl_sys::*;
use rustc_hash::FxHashMap;
use spirv_lowering::{ArgKind, Binding, ImageShape, Shader, Variant};
use vk_backend::vk::{self, DescriptorType};
use vk_backend::{Buffer, Pipeline, PipelineDesc};

use super::DeviceProgram;
use super::kernel::DeviceKernel;
use super::slow_compiles::announced;
use super::tiers::Tiers;
use super::timing::Timing;
use crate::error::{Result, ensure, error};
use crate::frontend::cache;
use crate::runtime::memory::sampler;
use crate::runtime::process::exit;
use crate::{settings, trace};

/// The most variants that a program keeps, of all its kernels and of both tiers. Its table is their only owner, besides
/// the commands that use them.
const MAX_PIPELINES: usize = 4096;
const MAX_RECENT: usize = 8;

/// Threads that want the same variant wait for one another, and others do not.
type Slot = Arc<Mutex<Option<Arc<KernelPipeline>>, { rank::COMPILATION }>>;

#[derive(Default)]
struct Table {
    /// By kernel and variant, each with the number of its latest look-up.
    slots: FxHashMap<(usize, Variant), (u64, Slot)>,
    look_ups: u64,
}

impl Table {
    fn slot(&mut self, kernel: usize, variant: &Variant) -> Slot {
        self.look_ups += 1;
        if self.slots.len() >= MAX_PIPELINES {
            self.slots.retain(|_, (latest, _)| self.look_ups - *latest <= MAX_PIPELINES as u64 / 2);
        }
        let (latest, slot) = self.slots.entry((kernel, variant.clone())).or_default();
        *latest = self.look_ups;
        slot.clone()
    }
}

#[derive(Default)]
pub struct ProgramResources {
    pipelines: Mutex<Table, { rank::PROGRAM }>,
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
    pub shader: Shader,
    pub pipeline: Pipeline,
    /// One for each binding; null where it is not a sampler.
    pub samplers: Vec<vk::Sampler>,
    /// For a general shader that may be specialised.
    pub tiers: Option<Arc<Tiers>>,
}

/// A kernel object's latest variants, which a launch finds without hashing, allocating or a shared lock.
#[derive(Default)]
pub struct RecentPipelines {
    /// Where a launch puts together the variant that it wants.
    pub wanted: Variant,
    found: Vec<(Variant, Weak<KernelPipeline>)>,
}

impl RecentPipelines {
    #[inline]
    pub fn get(&mut self, entry: &DeviceKernel) -> Result<Arc<KernelPipeline>> {
        let mut found = self.found.iter().filter(|(variant, _)| *variant == self.wanted);
        if let Some(compiled) = found.find_map(|(_, compiled)| compiled.upgrade()) {
            return Ok(compiled);
        }
        let compiled = compiled(&entry.built, entry.index, &self.wanted)?;
        self.found.truncate(MAX_RECENT - 1);
        self.found.insert(0, (self.wanted.clone(), Arc::downgrade(&compiled)));
        Ok(compiled)
    }
}

pub(super) fn compiled(built: &DeviceProgram, kernel: usize, variant: &Variant) -> Result<Arc<KernelPipeline>> {
    let slot = built.resources.pipelines.lock().slot(kernel, variant);
    let mut slot = slot.lock();
    if let Some(compiled) = &*slot {
        return Ok(compiled.clone());
    }
    let name = &built.executable.kernels()[kernel].name;
    let work = || compile(built, kernel, variant);
    // No launch waits for a specialised shader.
    let compiled =
        trace::span("build", name, || if variant.constants.is_empty() { announced(name, work) } else { work() })
            .map_err(|cause| error!(cause.code, "kernel `{name}`: {cause}"))?;
    Ok(slot.insert(Arc::new(compiled)).clone())
}

/// Whether the disk cache has all that a variant's pipeline is made from.
pub(super) fn is_on_disk(built: &DeviceProgram, kernel: usize, variant: &Variant) -> bool {
    let has_data = |key: cache::Key| cache::load::<Vec<u8>>(&key).is_some();
    built.executable.cached(kernel, variant).is_some_and(|shader| pipeline_key(built, &shader).is_none_or(has_data))
}

/// `None` where a pipeline's cache data is not worth keeping.
fn pipeline_key(built: &DeviceProgram, shader: &Shader) -> Option<cache::Key> {
    let (identity, quirks) = (&built.device.adapter.identity, &built.device.adapter.quirks);
    let key = || cache::Key::new("pipeline", &(identity.pipeline_cache_uuid, identity.driver_version, &shader.words));
    (!quirks.compiles_at_dispatch).then(key)
}

fn compile(built: &DeviceProgram, kernel: usize, variant: &Variant) -> Result<KernelPipeline> {
    let (device, info) = (built.device, &built.executable.kernels()[kernel]);
    let (gpu, shader) = (device.gpu()?, built.executable.lower(kernel, variant)?);
    dump(&info.name, &shader.words);
    let (needed, limit) = (shader.local_bytes, device.capabilities().limits.max_compute_shared_memory_size);
    ensure!(
        needed <= limit.into(),
        CL_OUT_OF_RESOURCES,
        "it needs {needed} bytes of local memory, and the device has {limit}"
    );

    let is_buffer = |arg: u32| matches!(info.args[arg as usize].kind, ArgKind::Image { shape: ImageShape::Buffer, .. });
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
        subgroup_size: shader
            .subgroup_size
            .or(device.identity.is_nvidia().then_some(device.capabilities().subgroup_size)),
        is_splittable: device.capabilities().watchdog.is_some() || shader.scratch_bytes > 0,
    };

    let key = pipeline_key(built, &shader);
    let mut data = key.as_ref().map(|key| cache::load::<Vec<u8>>(key).unwrap_or_default());
    let was_cached = data.as_ref().is_some_and(|data| !data.is_empty());
    exit::check_compiler()?;
    let pipeline = Pipeline::new(gpu, &desc, data.as_mut())?;
    exit::note_compilation();
    if let Some((key, data)) = key.zip(data).filter(|_| !was_cached) {
        cache::store(&key, &data);
    }
    let tiers = Tiers::new(built, kernel, variant, &shader);
    Ok(KernelPipeline { shader, pipeline, samplers, tiers })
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_table_keeps_the_variants_that_are_in_use() {
        let (mut table, variant) = (Table::default(), Variant::default());
        let favourite = table.slot(0, &variant);
        for kernel in 1..3 * MAX_PIPELINES {
            table.slot(kernel, &variant);
            assert!(Arc::ptr_eq(&favourite, &table.slot(0, &variant)));
            assert!(table.slots.len() <= MAX_PIPELINES);
        }
    }
}
