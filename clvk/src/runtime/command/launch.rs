//! A kernel launch: the variant that its arguments call for, its parameter block, and its dispatches.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use opencl_sys::*;
use smallvec::SmallVec;
use spirv_lowering::{AddressForm, ArgFacts, Binding, BufferSource, ImageShape, MemoryUse, Param, Quantity, report};
use vk_backend::{Access, Descriptor, Dispatch, Extent, Frontier, Recorder};

use super::checked::{self, Checking};
use super::effects::{self, Effect};
use super::pointers::Pointers;
use super::range::{Grouping, NdRange, Part, volume};
use super::report::Report;
use super::scratch::{self, Scratch};
use super::slices::Slice;
use crate::error::{Error, Result, ensure, error, fail};
use crate::object::Ref;
use crate::runtime::context::Context;
use crate::runtime::device::DeviceRef;
use crate::runtime::memory::storage::Use;
use crate::runtime::memory::{Memory, image};
use crate::runtime::program::arguments::{Arguments, Value};
use crate::runtime::program::kernel::{DeviceKernel, Kernel};
use crate::runtime::program::pipelines::KernelPipeline;
use crate::runtime::program::slow_compiles::Notice;
use crate::runtime::program::tiers::Trial;
use crate::runtime::program::{DeviceProgram, Program, local_sizes};

type Block = SmallVec<[u8; 128]>;

#[derive(Clone)]
pub struct Launch {
    pub(super) built: Arc<DeviceProgram>,
    pub(super) kernel: usize,
    /// One for each argument: its memory object, if it is one.
    pub(super) memory: SmallVec<[Option<Ref<Memory>>; 8]>,
    pointers: Pointers,
    /// How the kernel uses memory that is neither one of those objects nor an allocation behind those pointers.
    pub(super) unnamed: MemoryUse,
    /// Among several devices, the buffers that such uses may reach.
    addressed: Vec<Ref<Memory>>,
    pub(super) parts: SmallVec<[(Part, Arc<KernelPipeline>, Block); 1]>,
    /// On a device with a watchdog, the magnitude of each word of the by-value arguments.
    pub(super) magnitudes: Box<[u32]>,
    pub(super) trial: Option<Trial>,
    pub(super) checking: Option<Checking>,
}

impl Launch {
    /// The range has been checked against the kernel and the device, and is not empty. The program has been
    /// started.
    pub fn new(kernel: &Kernel, device: DeviceRef, arguments: &Arguments, range: &NdRange) -> Result<Box<Self>> {
        let entry = kernel.on(device)?;
        let mut launch = Self::prepare(entry, Some(kernel.attachment.program()), arguments, range)?;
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

    /// Without its program, the kernel is given no pointers.
    pub(super) fn prepare(
        entry: &DeviceKernel,
        program: Option<&Ref<Program>>,
        arguments: &Arguments,
        range: &NdRange,
    ) -> Result<Box<Self>> {
        let (device, info) = (entry.built.device, entry.info());
        let (context, checks): (Option<&Context>, _) =
            (program.map(|program| &**program.context), crate::settings::get().check);
        let (built, kernel) = (entry.built.clone(), entry.index);
        let (memory, unnamed, addressed, parts, trial, checking) = Default::default();
        let magnitudes = if device.capabilities().watchdog.is_some() { arguments.magnitudes() } else { Box::default() };
        let pointers = context.map(|context| Pointers::new(context, device)).unwrap_or_default();
        let mut launch =
            Box::new(Self { built, kernel, memory, pointers, unnamed, addressed, parts, magnitudes, trial, checking });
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
        let is_rounded = needed > info.local_bytes
            && !checks.kernels.bounds
            && local_sizes::round_up(&mut recent.wanted.args, u64::from(limit) - info.local_bytes);
        let parts = range.parts(device.capabilities(), Grouping::of(info));
        let most = device.capabilities().limits.max_compute_work_group_count;
        recent.wanted.plain_range = parts.len() == 1
            && parts[0].local == parts[0].enqueued
            && range.offset == [0; 3]
            && (0..3).all(|axis| {
                let groups = parts[0].groups[axis];
                groups <= most[axis].into() && groups * u64::from(parts[0].local[axis]) < 1 << 31
            });
        recent.wanted.overhangs = parts[0].overhangs;
        recent.wanted.looked_up = launch.pointers.looked_up(arguments);
        let is_whole = parts.len() == 1;
        for part in parts {
            (recent.wanted.local_size, recent.wanted.enqueued_local_size) = (part.local, part.enqueued);
            let mut compiled = match recent.get(entry) {
                // What the compiler adds to local memory may have left no room for the rounding.
                Err(_) if is_rounded => {
                    recent.wanted.args =
                        (0..arguments.values.len()).map(|index| launch.facts(arguments, index)).collect();
                    recent.get(entry)?
                }
                found => found?,
            };
            if let Some(tiers) = compiled.tiers.as_ref().filter(|_| is_whole) {
                let quantities = compiled.shader.quantities.iter();
                let values: SmallVec<[u32; 16]> =
                    quantities.map(|&quantity| value_of(quantity, arguments, range)).collect();
                let specialised;
                (specialised, launch.trial) = tiers.choose(&entry.built, &compiled.shader, &values)?;
                compiled = specialised.unwrap_or(compiled);
            }
            scratch::check(&compiled.shader, &part, &info.name, device.capabilities())?;
            launch.note_pointers(context, arguments, &compiled)?;
            let block = launch.parameters(&compiled, arguments, range, &part);
            launch.parts.push((part, compiled, block));
        }
        if checks.kernels.bounds {
            launch.start_checking(entry, program, arguments, range);
        }
        Ok(launch)
    }

    #[inline]
    fn note_pointers(
        &mut self,
        context: Option<&Context>,
        arguments: &Arguments,
        compiled: &KernelPipeline,
    ) -> Result<()> {
        let (device, mut unnamed) = (self.device(), self.unnamed);
        let mut widen = |using: MemoryUse| {
            unnamed.reads |= using.reads;
            unnamed.writes |= using.writes;
        };
        widen(compiled.shader.other_use);
        for (value, &using) in arguments.values.iter().zip(&compiled.shader.arg_use) {
            if let (&Value::Pointer(address @ 1..), Some(context)) = (value, context)
                && using != MemoryUse::default()
                && !self.pointers.add(context, device, address, using)?
            {
                widen(using);
            }
        }
        self.unnamed = unnamed;
        Ok(())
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

    #[inline]
    pub(super) fn is_compiled(&self) -> bool {
        self.parts.iter().all(|(_, compiled, _)| compiled.is_ready())
    }

    pub(super) fn await_compilation(&self) -> Result<()> {
        let made = self.parts.iter().try_for_each(|(_, compiled, _)| compiled.pipeline().map(drop));
        made.map_err(Error::from).map_err(|cause| error!(cause.code, "kernel `{}`: {cause}", self.info().name))
    }

    fn take_memory(&mut self, arguments: &Arguments) -> Result<()> {
        for (index, value) in arguments.values.iter().enumerate() {
            let name = &self.info().name;
            let memory = match value {
                Value::Unset => fail!(CL_INVALID_KERNEL_ARGS, "kernel `{name}`, argument {index}: no value set"),
                Value::Memory(memory) => {
                    let Some(memory) = memory.upgrade() else {
                        checked::report_released(self.info(), index);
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
                    return ArgFacts::Image {
                        order: format.order,
                        channel_type: format.channel_type,
                        in_buffer,
                        levels: image.geometry.levels as u8,
                    };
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
                Param::AddressTable => wide(self.pointers.table.as_ref().map_or(0, |table| table.buffer.address())),
                Param::FirstGroup(_)
                | Param::Report
                | Param::Checks
                | Param::Scratch
                | Param::ScratchGroup(_)
                | Param::Zero => {}
            }
        }
        block
    }

    /// Each memory object among the arguments, with its index and whether any part writes it.
    pub(super) fn objects(&self) -> impl Iterator<Item = (usize, &Ref<Memory>, bool)> {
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
        for (storage, writes) in &self.pointers.reached {
            visit(Effect::Storage(storage, 0..storage.size, if *writes { Use::Update } else { Use::Read }));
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
            let is_storage =
                |binding: &Binding| matches!(*binding, Binding::StorageImage(arg, _) if arg as usize == index);
            let writes = writes || self.parts[0].1.shader.bindings.iter().any(is_storage);
            if let Some(stand_in) = bound.stand_in {
                recorder.copy(bound.home, stand_in, bound.extent)?;
            }
            accesses.push(bound.access(writes));
            images.push((index as u32, bound, writes));
        }
        let checks = self.checking.as_ref().and_then(|checking| checking.buffer.as_deref());
        let mut add_whole = |buffer, writes| accesses.push(Access::buffer(buffer, 0..u64::MAX, writes));
        self.pointers.reached.iter().for_each(|(storage, writes)| add_whole(storage.buffer(device), *writes));
        self.pointers.table.iter().for_each(|table| add_whole(&table.buffer, false));
        self.built.resources.data().into_iter().for_each(|data| add_whole(data, false));
        checks.into_iter().for_each(|buffer| add_whole(buffer, true));
        if self.unnamed != MemoryUse::default() {
            accesses.push(Access::anything(self.unnamed.writes));
        }
        if let Some(staged) = report.as_ref().filter(|_| is_bound) {
            let header = Extent::line(report::HEADER_BYTES);
            accesses.push(Access::region(staged.region(header), header, true));
        }

        let limits = device.capabilities().limits.max_compute_work_group_count;
        for (index, (part, compiled, block)) in self.parts.iter().enumerate() {
            let (shader, mut block) = (&compiled.shader, Block::from_slice(block));
            let whole = part.dispatches(limits).take_while(|_| only.is_none());
            let whole = whole.map(|(first_group, groups)| Slice { part: index, first_group, base: [0; 3], groups });
            if compiled.is_large()
                && device.adapter.quirks.compiles_at_dispatch
                && recorder.will_run()
                && !compiled.has_run.swap(true, Relaxed)
            {
                recorder.hold(Arc::new(Notice::first_launch(&self.info().name)));
            }
            let scratch = Scratch::take(recorder, shader, part)?;
            let with_scratch = scratch
                .as_ref()
                .map(|scratch| [&accesses[..], &[Access::buffer(&scratch.buffer, 0..u64::MAX, true)]].concat());
            let slices = whole.chain(only.filter(|slice| slice.part == index));
            for slice in slices.flat_map(|slice| slice.cut(scratch.as_ref().map_or(u64::MAX, |scratch| scratch.groups)))
            {
                let Slice { first_group, base, groups, .. } = slice;
                scratch.iter().for_each(|scratch| scratch.describe(shader, &slice, &mut block));
                for &(offset, param) in &shader.params {
                    let value = match (param, &report, checks) {
                        (Param::FirstGroup(axis), ..) => first_group[axis as usize],
                        (Param::Report, Some(staged), _) => staged.address(),
                        (Param::Checks, _, Some(buffer)) => buffer.address(),
                        _ => continue,
                    };
                    put(&mut block, offset, &value.to_le_bytes());
                }
                let parameters = shader.params_in_buffer.then(|| recorder.stage_parameters(&block)).transpose()?;
                let address = parameters.as_ref().map(|staged| staged.address().to_le_bytes());
                let push_constants = address.as_ref().map_or(&block[..], |address| address);

                let is_null = |binding: &Binding| matches!(*binding, Binding::Buffer(BufferSource::Arg(arg)) if self.memory[usize::from(arg)].is_none());
                let nothing = shader.bindings.iter().any(is_null).then(|| recorder.stage(16, |_| ())).transpose()?;
                let image_of = |arg: u32| images.iter().find(|image| image.0 == arg).map(|image| &image.1);
                let descriptor = |(binding, &sampler): (&Binding, _)| match *binding {
                    Binding::SampledImage(arg) => image_of(arg).map(|image| image.descriptor),
                    Binding::StorageImage(arg, level) => image_of(arg).map(|image| image.at_level(level)),
                    Binding::Sampler(_) => Some(Descriptor::Sampler(sampler)),
                    Binding::Buffer(BufferSource::Arg(arg)) => match &self.memory[usize::from(arg)] {
                        Some(memory) => Some(Descriptor::Buffer(memory.storage.buffer(device))),
                        None => nothing.as_ref().map(Descriptor::Staged),
                    },
                    Binding::Buffer(BufferSource::Data) => self.built.resources.data().map(Descriptor::Buffer),
                    Binding::Buffer(BufferSource::Report) => report.as_ref().map(Descriptor::Staged),
                    Binding::Buffer(BufferSource::Scratch) => {
                        scratch.as_ref().map(|scratch| Descriptor::Buffer(&scratch.buffer))
                    }
                    Binding::Buffer(BufferSource::Checks) => checks.map(Descriptor::Buffer),
                    Binding::Buffer(BufferSource::Params) => parameters.as_ref().map(Descriptor::Staged),
                };
                let descriptors = shader.bindings.iter().zip(&compiled.samplers).map(descriptor);
                let descriptors: SmallVec<[_; 4]> =
                    descriptors.map(|found| found.expect("a shader binds only what its launch has")).collect();
                let pipeline = compiled.pipeline()?;
                // SAFETY: all of this follows the shader's own interface. Where the kernel's pointers lead is the
                // application's responsibility, as it is on any OpenCL device.
                unsafe {
                    recorder.dispatch(&Dispatch {
                        pipeline,
                        descriptors: &descriptors,
                        push_constants,
                        base,
                        groups,
                        accesses: with_scratch.as_deref().unwrap_or(&accesses),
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
fn value_of(quantity: Quantity, arguments: &Arguments, range: &NdRange) -> u32 {
    match quantity {
        Quantity::GlobalSize(axis) => range.global[usize::from(axis)] as u32,
        Quantity::Word { arg, byte } => match &arguments.values[arg as usize] {
            Value::Bytes(bytes) => {
                bytes.iter().skip(byte as usize).take(4).rfold(0, |word, &byte| word << 8 | u32::from(byte))
            }
            _ => unreachable!("only a value argument has words"),
        },
        Quantity::LocalBytes(arg) => match arguments.values[arg as usize] {
            Value::Local(bytes) => bytes as u32,
            _ => unreachable!("only a local argument has a size"),
        },
    }
}

#[inline]
pub(super) fn put(block: &mut [u8], offset: u32, bytes: &[u8]) {
    block[offset as usize..][..bytes.len()].copy_from_slice(bytes);
}
