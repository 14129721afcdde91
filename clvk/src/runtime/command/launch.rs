//! A kernel launch: the variant that its arguments call for, its parameter block, and its dispatches.

use std::ops::Range;
use std::sync::Arc;

use opencl_sys::*;
use smallvec::SmallVec;
use spirv_lowering::{AddressForm, ArgFacts, Binding, BufferSource, ImageShape, MemoryUse, Param, report};
use vk_backend::{Access, Descriptor, Dispatch, Extent, Frontier, Recorder};

use super::effects::{self, Effect};
use super::range::{NdRange, Part, volume};
use super::report::Report;
use super::slices::Slice;
use crate::error::{Result, ensure, fail};
use crate::object::Ref;
use crate::runtime::device::DeviceRef;
use crate::runtime::memory::storage::Use;
use crate::runtime::memory::{Memory, image};
use crate::runtime::program::DeviceProgram;
use crate::runtime::program::arguments::{Arguments, Value};
use crate::runtime::program::kernel::{DeviceKernel, Kernel};
use crate::runtime::program::pipelines::KernelPipeline;

type Block = SmallVec<[u8; 128]>;

#[derive(Clone)]
pub struct Launch {
    pub(super) built: Arc<DeviceProgram>,
    pub(super) kernel: usize,
    /// One for each argument: its memory object, if it is one.
    memory: SmallVec<[Option<Ref<Memory>>; 8]>,
    /// How the kernel uses memory that is not one of those objects.
    unnamed: MemoryUse,
    /// Among several devices, the buffers that such uses may reach.
    addressed: Vec<Ref<Memory>>,
    pub(super) parts: SmallVec<[(Part, Arc<KernelPipeline>, Block); 1]>,
    /// On a device with a watchdog, the magnitude of each word of the by-value arguments.
    pub(super) magnitudes: Box<[u32]>,
}

impl Launch {
    /// The range has been checked against the kernel and the device, and is not empty. The program has been
    /// started.
    pub fn new(kernel: &Kernel, device: DeviceRef, arguments: &Arguments, range: &NdRange) -> Result<Self> {
        let entry = kernel.on(device)?;
        let mut launch = Self::prepare(entry, arguments, range)?;
        if kernel.owner().devices.len() > 1 && launch.unnamed != MemoryUse::default() {
            let direct = arguments
                .values
                .iter()
                .filter_map(|value| if let Value::Pointer(at) = value { Some(at) } else { None });
            let is_reached = |memory: &Ref<Memory>| {
                let start = memory.storage.address(device);
                direct.clone().chain(&arguments.indirect).any(|at| (start..start + memory.storage.size).contains(at))
            };
            launch.addressed = kernel.owner().addressed_buffers().into_iter().filter(is_reached).collect();
        }
        Ok(launch)
    }

    pub(super) fn prepare(entry: &DeviceKernel, arguments: &Arguments, range: &NdRange) -> Result<Self> {
        let (device, info) = (entry.built.device, entry.info());
        let (built, kernel) = (entry.built.clone(), entry.index);
        let (memory, unnamed, addressed, parts) = Default::default();
        let magnitudes = if device.capabilities().watchdog.is_some() { arguments.magnitudes() } else { Box::default() };
        let mut launch = Self { built, kernel, memory, unnamed, addressed, parts, magnitudes };
        launch.take_memory(arguments)?;
        let (needed, limit) =
            (entry.local_bytes(arguments), device.capabilities().limits.max_compute_shared_memory_size);
        ensure!(
            needed <= limit.into(),
            CL_OUT_OF_RESOURCES,
            "kernel `{}` needs {needed} bytes of local memory, and the device has {limit}",
            info.name
        );

        let mut recent = entry.recent.lock();
        recent.wanted.args.clear();
        recent.wanted.args.extend((0..arguments.values.len()).map(|index| launch.facts(arguments, index)));
        let parts = range.parts(device.capabilities(), info.uses_work_group);
        let most = device.capabilities().limits.max_compute_work_group_count;
        recent.wanted.plain_range = parts.len() == 1
            && parts[0].local == parts[0].enqueued
            && range.offset == [0; 3]
            && (0..3).all(|axis| {
                let groups = parts[0].groups[axis];
                groups <= most[axis].into() && groups * u64::from(parts[0].local[axis]) < 1 << 31
            });
        recent.wanted.overhangs = parts[0].overhangs;
        for part in parts {
            (recent.wanted.local_size, recent.wanted.enqueued_local_size) = (part.local, part.enqueued);
            let compiled = recent.get(entry)?;
            let raw = arguments
                .values
                .iter()
                .zip(&compiled.shader.arg_use)
                .filter(|(value, _)| matches!(value, Value::Pointer(1..)));
            for using in raw.map(|(_, using)| using).chain([&compiled.shader.other_use]) {
                launch.unnamed.reads |= using.reads;
                launch.unnamed.writes |= using.writes;
            }
            let block = launch.parameters(&compiled, arguments, range, &part);
            launch.parts.push((part, compiled, block));
        }
        Ok(launch)
    }

    pub(super) fn device(&self) -> DeviceRef {
        self.built.device
    }

    pub(super) fn info(&self) -> &spirv_lowering::Kernel {
        &self.built.executable.kernels()[self.kernel]
    }

    #[inline]
    pub(super) fn items(&self) -> u64 {
        self.parts.iter().map(|(part, ..)| part.groups.iter().product::<u64>() * volume(part.local)).sum()
    }

    fn take_memory(&mut self, arguments: &Arguments) -> Result<()> {
        for (index, value) in arguments.values.iter().enumerate() {
            let name = &self.info().name;
            let memory = match value {
                Value::Unset => fail!(CL_INVALID_KERNEL_ARGS, "kernel `{name}`, argument {index}: no value set"),
                Value::Memory(memory) => {
                    let Some(memory) = memory.upgrade() else {
                        fail!(
                            CL_INVALID_KERNEL_ARGS,
                            "kernel `{name}`, argument {index}: its memory object has been released"
                        );
                    };
                    match &memory.image {
                        None => memory.storage.prepare(self.device())?,
                        Some(_) => image::bind(&memory, self.device()).map(|_| ())?,
                    }
                    Some(memory)
                }
                _ => None,
            };
            self.memory.push(memory);
        }
        Ok(())
    }

    /// The device addresses of an object that lies in a buffer.
    fn addresses(&self, memory: &Memory) -> Option<Range<u64>> {
        let start = memory.storage.image_desc().is_none().then(|| memory.storage.address(self.device()))?;
        Some(start + memory.layout.offset..start + memory.layout.offset + memory.size)
    }

    fn facts(&self, arguments: &Arguments, index: usize) -> ArgFacts {
        match (&arguments.values[index], &self.memory[index]) {
            (_, Some(memory)) => {
                if let Some(image) = &memory.image {
                    let (format, bound) = (image.geometry.format, image::bind(memory, self.device()));
                    let in_buffer = image.geometry.shape != ImageShape::Buffer
                        && bound.is_ok_and(|bound| matches!(bound.descriptor, Descriptor::Texels(_)));
                    return ArgFacts::Image { order: format.order, channel_type: format.channel_type, in_buffer };
                }
                let own = self.addresses(memory).unwrap_or_default();
                let overlaps = |(other, memory): (usize, &Option<Ref<Memory>>)| {
                    let addresses =
                        memory.as_ref().filter(|_| other != index).and_then(|memory| self.addresses(memory));
                    addresses.is_some_and(|other| other.start < own.end && own.start < other.end)
                };
                let exclusive = !memory.storage.is_exposed && !self.memory.iter().enumerate().any(overlaps);
                // Where the shader would not gain from it, it would only make for more variants.
                let one_high_word =
                    self.device().adapter.quirks.address_form != AddressForm::Wide && own.start >> 32 == own.end >> 32;
                ArgFacts::Buffer { aligned: own.start.is_multiple_of(16), exclusive, one_high_word }
            }
            (Value::Pointer(address), _) => {
                ArgFacts::Buffer { aligned: address.is_multiple_of(16), exclusive: false, one_high_word: false }
            }
            (Value::Local(bytes), _) => ArgFacts::Local { bytes: *bytes as u32 },
            (Value::Sampler(state), _) => ArgFacts::Sampler(*state),
            _ => ArgFacts::Value,
        }
    }

    /// The parameter block, but for what differs between dispatches.
    fn parameters(&self, compiled: &KernelPipeline, arguments: &Arguments, range: &NdRange, part: &Part) -> Block {
        let mut block = Block::from_elem(0, compiled.shader.param_bytes as usize);
        for &(offset, param) in &compiled.shader.params {
            let mut wide = |value: u64| put(&mut block, offset, &value.to_le_bytes());
            match param {
                Param::Arg(index) => match (&arguments.values[index as usize], &self.memory[index as usize]) {
                    (Value::Bytes(bytes), _) => put(&mut block, offset, bytes),
                    (Value::Pointer(address), _) => wide(*address),
                    (_, memory) => {
                        wide(memory.as_ref().and_then(|memory| self.addresses(memory)).map_or(0, |range| range.start))
                    }
                },
                Param::WorkDim => put(&mut block, offset, &range.dimensions.to_le_bytes()),
                Param::GlobalOffset(axis) => wide(range.offset[axis as usize]),
                Param::GlobalSize(axis) => wide(range.global[axis as usize]),
                Param::GroupCount(axis) => {
                    wide(range.global[axis as usize].div_ceil(part.enqueued[axis as usize].into()))
                }
                Param::ImageExtent(index, axis) => {
                    let image = self.memory[index as usize].as_ref().and_then(|memory| memory.image.as_ref());
                    let side = image.map_or(0, |image| match (image.geometry.shape, axis) {
                        (ImageShape::D1Array, 1) => image.geometry.size[2],
                        _ => image.geometry.size[axis as usize],
                    });
                    put(&mut block, offset, &(side as u32).to_le_bytes());
                }
                Param::ImagePitch(index) => {
                    let texels = self.memory[index as usize].as_ref().and_then(|memory| {
                        Some(memory.layout.row_pitch / memory.image.as_ref()?.geometry.format.bytes())
                    });
                    put(&mut block, offset, &(texels.unwrap_or(0) as u32).to_le_bytes());
                }
                Param::Data => wide(self.built.resources.data().map_or(0, |data| data.address())),
                Param::FirstGroup(_) | Param::Report | Param::Zero => {}
            }
        }
        block
    }

    /// Each memory object among the arguments, with its index and whether any part writes it.
    fn objects(&self) -> impl Iterator<Item = (usize, &Ref<Memory>, bool)> {
        let writes = |index: usize| self.parts.iter().any(|(_, compiled, _)| compiled.shader.arg_use[index].writes);
        self.memory.iter().enumerate().filter_map(move |(index, memory)| Some((index, memory.as_ref()?, writes(index))))
    }

    pub(super) fn effects(&self, visit: &mut dyn FnMut(Effect)) {
        let named = self.objects().map(|(_, memory, writes)| (memory, writes));
        for (memory, writes) in named.chain(self.addressed.iter().map(|memory| (memory, false))) {
            // A pointer that the compiler lost track of may lead to any argument.
            let writes =
                writes || (self.unnamed.writes && memory.flags & (CL_MEM_READ_ONLY | CL_MEM_IMMUTABLE_EXT) == 0);
            let how = if writes { Use::Update } else { Use::Read };
            visit(Effect::Storage(&memory.storage, memory.range(), how));
            if memory.image.is_some()
                && let Some(stand_in) = image::bind(memory, self.device()).ok().and_then(|bound| bound.stand_in)
            {
                visit(Effect::Awaits(stand_in.ready()));
            }
        }
        if let Some(data) = self.built.resources.data() {
            visit(Effect::Awaits(&data.ready));
        }
    }

    pub(super) fn ready(&self) -> Frontier {
        effects::ready(self.device(), |visit| self.effects(visit))
    }

    #[inline]
    pub fn record(&self, recorder: &mut Recorder) -> vk_backend::Result<Option<Report>> {
        self.record_slice(recorder, None)
    }

    /// Records one slice of the range, or with `None` all of it.
    pub(super) fn record_slice(
        &self,
        recorder: &mut Recorder,
        only: Option<Slice>,
    ) -> vk_backend::Result<Option<Report>> {
        let device = self.device();
        let ((report, epilogue), is_bound) = (self.stage_report(recorder)?, !device.capabilities().device_addresses);
        let mut accesses = SmallVec::<[Access; 10]>::new();
        let mut images = SmallVec::<[_; 2]>::new();
        for (index, memory, writes) in self.objects() {
            if memory.image.is_none() {
                // A descriptor covers all of the storage.
                let range = if is_bound { 0..u64::MAX } else { memory.range() };
                accesses.push(Access::buffer(memory.storage.buffer(device), range, writes));
                continue;
            }
            let bound = image::bind(memory, device).expect("images are bound when the launch is made");
            // Validation takes every storage image to be written.
            let writes = writes || self.parts[0].1.shader.bindings.contains(&Binding::StorageImage(index as u32));
            if let Some(stand_in) = bound.stand_in {
                recorder.copy(bound.home, stand_in, bound.extent)?;
            }
            accesses.push(bound.access(writes));
            images.push((index as u32, bound, writes));
        }
        accesses.extend(self.built.resources.data().map(|data| Access::buffer(data, 0..u64::MAX, false)));
        accesses.extend((self.unnamed != MemoryUse::default()).then(|| Access::anything(self.unnamed.writes)));

        let header = Extent::line(report::HEADER_BYTES);
        accesses.extend(
            report.as_ref().filter(|_| is_bound).map(|staged| Access::region(staged.region(header), header, true)),
        );

        let limits = device.capabilities().limits.max_compute_work_group_count;
        for (index, (part, compiled, block)) in self.parts.iter().enumerate() {
            let (shader, mut block) = (&compiled.shader, Block::from_slice(block));
            let whole = part.dispatches(limits).take_while(|_| only.is_none());
            let whole = whole.map(|(first_group, groups)| Slice { part: index, first_group, base: [0; 3], groups });
            for Slice { first_group, base, groups, .. } in whole.chain(only.filter(|slice| slice.part == index)) {
                for &(offset, param) in &shader.params {
                    let value = match (param, &report) {
                        (Param::FirstGroup(axis), _) => first_group[axis as usize],
                        (Param::Report, Some(staged)) => staged.address(),
                        _ => continue,
                    };
                    put(&mut block, offset, &value.to_le_bytes());
                }
                let parameters = shader.params_in_buffer.then(|| recorder.stage_parameters(&block)).transpose()?;
                let address = parameters.as_ref().map(|staged| staged.address().to_le_bytes());
                let push_constants = address.as_ref().map_or(&block[..], |address| address);

                let is_null = |binding: &Binding| matches!(*binding, Binding::Buffer(BufferSource::Arg(arg)) if self.memory[usize::from(arg)].is_none());
                let nothing = shader.bindings.iter().any(is_null).then(|| recorder.stage(16, |_| ())).transpose()?;
                let descriptor = |(binding, &sampler): (&Binding, _)| match *binding {
                    Binding::SampledImage(arg) | Binding::StorageImage(arg) => {
                        images.iter().find(|image| image.0 == arg).map(|image| image.1.descriptor)
                    }
                    Binding::Sampler(_) => Some(Descriptor::Sampler(sampler)),
                    Binding::Buffer(BufferSource::Arg(arg)) => match &self.memory[usize::from(arg)] {
                        Some(memory) => Some(Descriptor::Buffer(memory.storage.buffer(device))),
                        None => nothing.as_ref().map(Descriptor::Staged),
                    },
                    Binding::Buffer(BufferSource::Data) => self.built.resources.data().map(Descriptor::Buffer),
                    Binding::Buffer(BufferSource::Report) => report.as_ref().map(Descriptor::Staged),
                    Binding::Buffer(BufferSource::Params) => parameters.as_ref().map(Descriptor::Staged),
                };
                let descriptors = shader.bindings.iter().zip(&compiled.samplers).map(descriptor);
                let descriptors: SmallVec<[_; 4]> =
                    descriptors.map(|found| found.expect("a shader binds only what its launch has")).collect();
                let pipeline = &compiled.pipeline;
                // SAFETY: all of this follows the shader's own interface. Where the kernel's pointers lead is the
                // application's responsibility, as it is on any OpenCL device.
                unsafe {
                    recorder.dispatch(&Dispatch {
                        pipeline,
                        descriptors: &descriptors,
                        push_constants,
                        base,
                        groups,
                        accesses: &accesses,
                    })
                }?;
            }
        }
        drop(accesses);

        for (_, bound, _) in images.iter().filter(|image| image.2) {
            bound.stand_in.map_or(Ok(()), |stand_in| recorder.copy(stand_in, bound.home, bound.extent))?;
        }
        Ok(epilogue)
    }
}

#[inline]
fn put(block: &mut [u8], offset: u32, bytes: &[u8]) {
    block[offset as usize..][..bytes.len()].copy_from_slice(bytes);
}
