//! Measures a driver's arithmetic, once for each of its versions.

use std::time::Duration;

use opencl_sys::CL_DEVICE_NOT_AVAILABLE;
use spirv_lowering::{FloatBehavior, Probe, Shader, Target};
use vk_backend::{
    Access, Buffer, Descriptor, Dispatch, Layout, MemoryUsage, Pipeline, PipelineDesc, Reuse, StreamId, Streams, Work,
    vk,
};

use super::Device;
use crate::error::{Result, ensure, error};
use crate::frontend::cache;
use crate::runtime::process::exit;
use crate::settings::{self, Probes};

/// A probe takes milliseconds. This allows for a device that is busy with other programs' work.
const PATIENCE: Duration = Duration::from_secs(10);

/// Where a device's [`FloatBehavior`] came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatSource {
    Table,
    Probes,
}

/// The device's target, with the probes' answers in place of the table's where they are wanted and can be had.
pub(super) fn target(device: &Device) -> (Target, FloatSource) {
    let mut target = device.adapter.target();
    let settings = settings::get();
    let is_wanted = match settings.probes {
        // A profile stands for another device than the one that would be measured.
        _ if settings.profile.is_some() => false,
        Probes::Auto => !device.adapter.quirks.floats_are_measured,
        Probes::Always => true,
        Probes::Never => false,
    };
    if !is_wanted {
        return (target, FloatSource::Table);
    }
    match cached(device, &target) {
        Ok(floats) => {
            target.floats = floats;
            (target, FloatSource::Probes)
        }
        Err(cause) => {
            log::info!("the arithmetic of {} was not measured: {cause}", device.name());
            (target, FloatSource::Table)
        }
    }
}

/// Only answers are kept, so probes that did not run are tried again by the next process.
fn cached(device: &Device, target: &Target) -> Result<FloatBehavior> {
    let identity = &device.adapter.identity;
    let driver = (&identity.driver, identity.driver_version, identity.driver_uuid, identity.pipeline_cache_uuid);
    let key = cache::Key::new("probes", &(driver, &identity.name, target.features, target.workarounds));
    if let Some(floats) = cache::load(&key) {
        return Ok(floats);
    }
    let mut floats = FloatBehavior::default();
    for probe in Probe::all(target).map_err(|cause| error!(CL_DEVICE_NOT_AVAILABLE, "{cause}"))? {
        let has_run = probe.judge(&run(device.streams()?, &probe)?, &mut floats);
        ensure!(has_run, CL_DEVICE_NOT_AVAILABLE, "the driver accepted a shader, and did not run it");
    }
    cache::store(&key, &floats);
    Ok(floats)
}

pub(super) fn pipeline(gpu: &'static vk_backend::Device, shader: &Shader) -> Result<Pipeline> {
    let desc = PipelineDesc {
        name: "probe",
        words: &shader.words,
        bindings: &[vk::DescriptorType::STORAGE_BUFFER],
        push_constant_bytes: 0,
        local_size: Probe::LOCAL_SIZE,
        subgroup_size: None,
        is_splittable: false,
    };
    exit::check_compiler()?;
    let pipeline = Pipeline::new(gpu, &desc, None)?;
    exit::note_compilation();
    Ok(pipeline)
}

/// Returns what the probe's buffer holds afterwards.
fn run(streams: &'static Streams, probe: &Probe) -> Result<Vec<u64>> {
    let (gpu, stream, mut words) = (streams.device, streams.get(StreamId::SERVICE)?, probe.input());
    let bytes = size_of_val(&words[..]);
    let buffer = Buffer::new(gpu, bytes as u64, 8, MemoryUsage::Host, Reuse::IDLE)?;
    let mapping = buffer.on_host(Layout::default()).expect("host memory is mapped").pointer();
    // SAFETY: the mapping has this many bytes, and no command uses it yet.
    unsafe { mapping.copy_from_nonoverlapping(words.as_ptr().cast(), bytes) };
    buffer.flush(0..bytes as u64)?;

    let pipeline = pipeline(gpu, &probe.shader)?;
    let accesses = [Access::buffer(&buffer, 0..bytes as u64, true)];
    let (descriptors, groups) = (&[Descriptor::Buffer(&buffer)], Probe::GROUPS);
    let dispatch =
        Dispatch { pipeline: &pipeline, descriptors, push_constants: &[], base: [0; 3], groups, accesses: &accesses };
    // SAFETY: the shader has this one binding, and stays within it.
    let ((), ticket) = stream.record(&Work::default(), |recorder| unsafe { recorder.dispatch(&dispatch) })?;
    stream.flush(ticket)?;
    ensure!(gpu.sleep_for(ticket, PATIENCE)?, CL_DEVICE_NOT_AVAILABLE, "a small shader did not finish");

    buffer.invalidate(0..bytes as u64)?;
    // SAFETY: the only command that uses the mapping has finished.
    unsafe { mapping.copy_to_nonoverlapping(words.as_mut_ptr().cast(), bytes) };
    Ok(words)
}
