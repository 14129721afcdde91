//! What a built program owns on its device: pipelines, and the buffer with its constants and variables.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock, Weak};

use locks::{Mutex, rank};
use opencl_sys::*;
use rustc_hash::FxHashMap;
use spirv_lowering::{ArgFacts, ArgKind, Binding, ImageShape, Shader, Variant};
use vk_backend::vk::{self, DescriptorType};
use vk_backend::{Buffer, Pipeline};

use super::DeviceProgram;
use super::kernel::DeviceKernel;
use super::lazy_pipeline::{LazyPipeline, cache_key};
use super::slow_compiles::Notice;
use super::tiers::Tiers;
use super::timing::Timing;
use crate::error::{Result, ensure, error};
use crate::frontend::cache;
use crate::runtime::memory::sampler;
use crate::runtime::process::{compilers, exit};
use crate::{settings, trace};

/// The most variants that a program keeps, of all its kernels and of both tiers. Its table is their only owner, besides
/// the commands that use them.
const MAX_PIPELINES: usize = 4096;
const MAX_RECENT: usize = 8;
/// From this size on, a shader takes a Vulkan driver long enough to be worth a thread.
const LARGE_SHADER_WORDS: usize = 1 << 15;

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

/// One variant of a kernel.
pub struct KernelPipeline {
    pub shader: Shader,
    pipeline: LazyPipeline,
    /// It has been recorded.
    pub has_run: AtomicBool,
    /// One for each binding; null where it is not a sampler.
    pub samplers: Vec<vk::Sampler>,
    /// For a general shader that may be specialised.
    pub tiers: Option<Arc<Tiers>>,
}

impl KernelPipeline {
    /// Waits for the Vulkan driver, if that is still compiling.
    #[inline]
    pub fn pipeline(&self) -> vk_backend::Result<&Pipeline> {
        self.pipeline.get(&self.shader)
    }

    #[inline]
    pub fn is_ready(&self) -> bool {
        self.pipeline.is_ready()
    }

    #[inline]
    pub fn is_large(&self) -> bool {
        self.shader.words.len() >= LARGE_SHADER_WORDS
    }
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
    // No launch waits for a specialised shader, and it has the background thread to itself.
    let is_awaited = variant.constants.is_empty();
    let notice = is_awaited.then(|| Arc::new(Notice::compiling(name)));
    let build = || -> Result<_> {
        let compiled = Arc::new(compile(built, kernel, variant)?);
        let (later, notice) = (compiled.clone(), notice.clone());
        // Its launches report a failure.
        let job = move || drop((later.pipeline(), notice));
        if !(is_awaited && compiled.is_large() && compilers::start(job)) {
            compiled.pipeline()?;
        }
        Ok(compiled)
    };
    let compiled = build().map_err(|cause| error!(cause.code, "kernel `{name}`: {cause}"))?;
    Ok(slot.insert(compiled).clone())
}

/// Whether the disk cache has all that a variant's pipeline is made from.
pub(super) fn is_on_disk(built: &DeviceProgram, kernel: usize, variant: &Variant) -> bool {
    let has_data = |key: cache::Key| cache::load::<Vec<u8>>(&key).is_some();
    built.executable.cached(kernel, variant).is_some_and(|shader| cache_key(built.device, &shader).is_none_or(has_data))
}

fn compile(built: &DeviceProgram, kernel: usize, variant: &Variant) -> Result<KernelPipeline> {
    let (device, info) = (built.device, &built.executable.kernels()[kernel]);
    let gpu = device.gpu()?;
    let shader = trace::span(|| trace::Label::new("lower", &info.name), || built.executable.lower(kernel, variant))?;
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
            Binding::StorageImage(arg, _) if is_buffer(arg) => DescriptorType::STORAGE_TEXEL_BUFFER,
            Binding::Buffer(_) => DescriptorType::STORAGE_BUFFER,
            Binding::SampledImage(_) => DescriptorType::SAMPLED_IMAGE,
            Binding::StorageImage(..) => DescriptorType::STORAGE_IMAGE,
            Binding::Sampler(state) => {
                *handle = gpu.sampler(sampler::to_vulkan(state))?;
                DescriptorType::SAMPLER
            }
        });
    }
    exit::check_compiler()?;
    let (name, local_size) = (info.name.clone(), variant.local_size);
    let pipeline = LazyPipeline { name, device, gpu, bindings, local_size, made: OnceLock::new() };
    let tiers = Tiers::new(built, kernel, variant, &shader).filter(|_| shader.checks.is_none());
    Ok(KernelPipeline { shader, pipeline, has_run: AtomicBool::new(false), samplers, tiers })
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
