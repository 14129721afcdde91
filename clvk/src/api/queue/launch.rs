//! Entry points that run kernels, on the device and on the host.

use std::ffi::c_void;
use std::sync::Arc;

use opencl_sys::*;

use crate::api::ext::motion;
use crate::api::ffi::args::{Handle, HostPointer, In};
use crate::error::{Result, ensure, fail};
use crate::object::Ref;
use crate::runtime::command::launch::Launch;
use crate::runtime::command::range::{NdRange, volume};
use crate::runtime::command::{Action, Call, Command, startup};
use crate::runtime::memory::Memory;
use crate::runtime::memory::mapping::View;
use crate::runtime::memory::storage::Store;
use crate::runtime::program::kernel::{DeviceKernel, Kernel};
use crate::runtime::schedule::queue::Queue;

pub type NativeFunction = Option<extern "C" fn(*mut c_void)>;

/// Checks a range against the kernel and its device.
pub fn nd_range(
    entry: &DeviceKernel,
    dimensions: cl_uint,
    offset: In<usize>,
    global: In<usize>,
    local: In<usize>,
) -> Result<NdRange> {
    ensure!(
        (1..=3).contains(&dimensions),
        CL_INVALID_WORK_DIMENSION,
        "a range has 1 to 3 dimensions, not {dimensions}"
    );
    let read = |sizes: In<usize>, rest: u64| {
        // SAFETY: the application gave this count with `sizes`.
        let given = unsafe { sizes.slice(dimensions as usize) };
        [0, 1, 2].map(|axis| given.get(axis).map_or(rest, |&size| size as u64))
    };
    // Since OpenCL 2.1, a null global size is an empty range.
    let (offset, global) = (read(offset, 0), read(global, u64::from(!global.is_null())));
    let local = (!local.is_null()).then(|| read(local, 1).map(|side| side.min(u32::MAX.into()) as u32));
    checked(entry, NdRange { dimensions, offset, global, local })
}

pub fn checked(entry: &DeviceKernel, mut range: NdRange) -> Result<NdRange> {
    let (info, limits, global) = (entry.info(), &entry.built.device.capabilities().limits, range.global);
    let fits = (0..3).all(|axis| range.offset[axis].checked_add(global[axis]).is_some());
    ensure!(fits, CL_INVALID_GLOBAL_OFFSET, "the offset {:?} and the size {global:?} overflow", range.offset);
    let items = global.iter().try_fold(1u64, |items, &side| items.checked_mul(side));
    ensure!(
        items.is_some_and(|items| items < 1 << 56),
        CL_INVALID_GLOBAL_WORK_SIZE,
        "a range of {global:?} is too large"
    );
    range.local = range.local.or(info.required_local_size);
    let Some(local) = range.local.filter(|_| !range.is_empty()) else { return Ok(range) };
    let (name, code) = (&info.name, CL_INVALID_WORK_GROUP_SIZE);
    if let Some(required) = info.required_local_size {
        ensure!(local == required, code, "kernel `{name}` requires work-groups of {required:?}, not {local:?}");
    }
    let (sides, most) = (limits.max_compute_work_group_size, limits.max_compute_work_group_invocations);
    let within = (0..3).all(|axis| local[axis] <= sides[axis]);
    ensure!(within, CL_INVALID_WORK_ITEM_SIZE, "the work-group size {local:?} is beyond the device's {sides:?}");
    ensure!((1..=most.into()).contains(&volume(local)), code, "a work-group has 1 to {most} work-items, not {local:?}");
    let is_uniform = (0..3).all(|axis| global[axis].is_multiple_of(local[axis].into()));
    ensure!(
        is_uniform || !entry.built.executable.uniform_work_groups(),
        code,
        "kernel `{name}`: {local:?} does not divide {global:?}, which needs -cl-std=CL2.0 or later"
    );
    Ok(range)
}

fn launch(
    kind: cl_command_type,
    queue: &Queue,
    kernel: Handle<Kernel>,
    range: impl FnOnce(&Kernel, &DeviceKernel) -> Result<NdRange>,
) -> Result<Command> {
    let kernel = kernel.get()?;
    queue.context.check_owns(&kernel)?;
    let entry = kernel.on(queue.device)?;
    let range = range(&kernel, entry)?;
    if range.is_empty() {
        return Ok(Command::new(kind, Action::Marker));
    }
    let launch = queue.context.with_room(|| {
        startup::start(&entry.built)?;
        Launch::new(&kernel, queue.device, &kernel.arguments.lock(), &range)
    })?;
    Ok(Command::new(kind, Action::Launch(launch)))
}

pub fn nd_range_kernel(
    queue: &Ref<Queue>,
    kernel: Handle<Kernel>,
    dimensions: cl_uint,
    offset: In<usize>,
    global: In<usize>,
    local: In<usize>,
) -> Result<Command> {
    launch(CL_COMMAND_NDRANGE_KERNEL, queue, kernel, |kernel, entry| match kernel.attachment.program().is_built_in() {
        true => motion::range(kernel, dimensions, offset, global, local),
        false => nd_range(entry, dimensions, offset, global, local),
    })
}

pub fn task(queue: &Ref<Queue>, kernel: Handle<Kernel>) -> Result<Command> {
    launch(CL_COMMAND_TASK, queue, kernel, |kernel, entry| {
        ensure!(
            !kernel.attachment.program().is_built_in(),
            CL_INVALID_WORK_DIMENSION,
            "a built-in kernel needs a range"
        );
        checked(entry, NdRange::SINGLE)
    })
}

/// The buffers are mapped around the call, and their pointers put into a copy of the argument block.
pub fn native_kernel(
    queue: &Ref<Queue>,
    function: NativeFunction,
    arguments: In<u8>,
    size: usize,
    count: cl_uint,
    buffers: In<Handle<Memory>>,
    places: In<HostPointer>,
) -> Result<Command> {
    let Some(function) = function else { fail!(CL_INVALID_VALUE, "the function is null") };
    let agree =
        arguments.is_null() == (size == 0) && buffers.is_null() == (count == 0) && places.is_null() == (count == 0);
    ensure!(agree, CL_INVALID_VALUE, "the argument block or the list of buffers does not match its size");
    // Wide elements, so that the block is aligned for anything in it.
    let mut block = vec![0u128; size.div_ceil(size_of::<u128>())];
    let bytes = &mut bytemuck::cast_slice_mut::<_, u8>(&mut block)[..size];
    // SAFETY: the application gave this count with `arguments`.
    bytes.copy_from_slice(unsafe { arguments.slice(size) });

    let (mut before, mut after) = (Vec::new(), Vec::new());
    // SAFETY: the application gave each list with its count.
    for (buffer, place) in unsafe { buffers.slice(count as usize) }.iter().zip(unsafe { places.slice(count as usize) })
    {
        let buffer = buffer.buffer_on(queue)?;
        let offset = place.address().wrapping_sub(arguments.address()) as usize;
        let Some(slot) = bytes.get_mut(offset..).and_then(|rest| rest.first_chunk_mut()) else {
            fail!(CL_INVALID_VALUE, "a buffer's place lies outside the argument block");
        };
        let is_read_only = buffer.flags & (CL_MEM_READ_ONLY | CL_MEM_IMMUTABLE_EXT) != 0;
        let view = View::line(Store::Memory(buffer.clone()), buffer.range());
        let (map, mapping) = view.map(queue.device, if is_read_only { CL_MAP_READ } else { CL_MAP_WRITE })?;
        *slot = mapping.place.pointer().expose_provenance().to_ne_bytes();
        before.push(map);
        after.push(view.unmap(queue.device, &mapping)?);
    }
    let function = Box::new(move || {
        let mut block = block.clone();
        function(if size == 0 { std::ptr::null_mut() } else { block.as_mut_ptr().cast() });
        Ok(())
    });
    Ok(Command::new(CL_COMMAND_NATIVE_KERNEL, Action::Call(Arc::new(Call { before, function, after }))))
}
