//! What a built program owns on its device: pipelines, and the buffer with its constants and variables.

use std::sync::{Arc, OnceLock};

use opencl_sys::*;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use spirv_lowering::{ArgKind, Binding, ImageShape, Shader, Variant};
use vk_backend::vk::{self, DescriptorType};
use vk_backend::{Buffer, Extent, HostPlace, Layout, Location, Pipeline, PipelineDesc, Place};

use super::arguments::Arguments;
use super::kernel::Entry;
use super::launch::Launch;
use super::program::Built;
use super::range::NdRange;
use super::{exit, sampler};
use crate::error::{Result, ensure, error};
use crate::frontend::cache;
use crate::{settings, trace};

/// An application that keeps changing a `local` argument's size makes variants without end.
const MAX_PIPELINES: usize = 4096;
const MAX_RECENT: usize = 8;

/// Threads that want the same variant wait for one another, and others do not.
type Slot = Arc<Mutex<Option<Arc<Compiled>>>>;

#[derive(Default)]
pub struct Loaded {
    pipelines: Mutex<FxHashMap<(usize, Variant), Slot>>,
    data: OnceLock<Buffer>,
    /// Set once the data is on the device and the initialisers have run.
    is_ready: OnceLock<()>,
    starting: Mutex<()>,
}

/// One variant of a kernel, ready to dispatch.
pub struct Compiled {
    pub shader: Arc<Shader>,
    pub pipeline: Pipeline,
    /// One for each binding; null where it is not a sampler.
    pub samplers: Vec<vk::Sampler>,
}

/// A kernel object's latest variants, which a launch finds without hashing, allocating or a shared lock.
#[derive(Default)]
pub struct Recent {
    /// Where a launch puts together the variant that it wants.
    pub wanted: Variant,
    found: Vec<(Variant, Arc<Compiled>)>,
}

impl Recent {
    #[inline]
    pub fn get(&mut self, entry: &Entry) -> Result<Arc<Compiled>> {
        if let Some((_, compiled)) = self.found.iter().find(|(variant, _)| *variant == self.wanted) {
            return Ok(compiled.clone());
        }
        let compiled = compiled(entry, &self.wanted)?;
        self.found.truncate(MAX_RECENT - 1);
        self.found.insert(0, (self.wanted.clone(), compiled.clone()));
        Ok(compiled)
    }
}

fn compiled(entry: &Entry, variant: &Variant) -> Result<Arc<Compiled>> {
    let mut pipelines = entry.built.loaded.pipelines.lock();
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

fn compile(entry: &Entry, variant: &Variant) -> Result<Compiled> {
    let (device, info) = (entry.built.device, entry.info());
    let (gpu, shader) = (device.engine()?.gpu, entry.built.executable.lower(entry.index, variant)?);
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
        uses_subgroups: shader.uses_subgroups,
    };

    let identity = &device.adapter.identity;
    let key = || cache::Key::new("pipeline", &(identity.pipeline_cache_uuid, identity.driver_version, &shader.words));
    let key = device.adapter.quirks.caches_pipelines.then(key);
    let mut data = key.as_ref().map(|key| cache::load::<Vec<u8>>(key).unwrap_or_default());
    let was_cached = data.as_ref().is_some_and(|data| !data.is_empty());
    exit::check_compiler()?;
    let pipeline = Pipeline::new(gpu, &desc, data.as_mut())?;
    exit::note_compilation();
    if let Some((key, data)) = key.zip(data).filter(|_| !was_cached) {
        cache::store(&key, &data);
    }
    Ok(Compiled { shader, pipeline, samplers })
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

impl Loaded {
    /// The program's constants and variables, once [`start`] has put them on the device. `None` if it has none.
    pub(super) fn data(&self) -> Option<&Buffer> {
        self.data.get()
    }
}

/// Readies a program for its first launch.
#[inline]
pub(super) fn start(built: &Arc<Built>) -> Result<()> {
    let loaded = &built.loaded;
    if loaded.is_ready.get().is_none() {
        let _starting = loaded.starting.lock();
        if loaded.is_ready.get().is_none() {
            upload_data(built)?;
            run_initializers(built)?;
            loaded.is_ready.get_or_init(|| ());
        }
    }
    Ok(())
}

fn upload_data(built: &Built) -> Result<()> {
    let (gpu, data) = (built.device.engine()?.gpu, built.executable.data());
    if data.bytes.is_empty() {
        return Ok(());
    }
    let extent = Extent::line(data.bytes.len() as u64);
    let buffer = Buffer::new(gpu, extent.bytes(), data.align.max(16), Location::Device)?;
    let buffer = built.loaded.data.get_or_init(|| buffer);
    let mut bytes = data.bytes.clone();
    for pointer in &data.relocations {
        let word = bytes[*pointer..].first_chunk_mut().expect("relocations lie within the data");
        *word = u64::from_le_bytes(*word).wrapping_add(buffer.address()).to_le_bytes();
    }
    let layout = Layout::packed(0, extent);
    // SAFETY: the source is a local vector of that size.
    unsafe { gpu.upload(HostPlace::new(bytes.as_ptr(), layout), Place::Buffer(buffer, layout), extent) }?;
    Ok(())
}

fn run_initializers(built: &Arc<Built>) -> Result<()> {
    let gpu = built.device.engine()?.gpu;
    for (index, _) in built.executable.kernels().iter().enumerate().filter(|(_, kernel)| kernel.is_initializer) {
        let launch = Launch::prepare(&Entry::new(built.clone(), index), &Arguments::unset(0), &NdRange::SINGLE)?;
        let (report, ticket) = gpu.record(|recorder| launch.record(recorder))?;
        gpu.wait(ticket)?;
        report.map_or(Ok(()), |report| report.run())?;
    }
    Ok(())
}
