//! Entry points that describe kernels.
#![allow(clippy::too_many_arguments, reason = "the signatures are OpenCL's")]

use opencl_sys::*;
use spirv_lowering::{ArgKind, ImageAccess, ImageShape};

use crate::api::ffi::args::{Handle, In, Out};
use crate::api::ffi::info::Info;
use crate::api::program::kernel::declared;
use crate::api::queue::launch::nd_range;
use crate::error::{Result, ensure, fail};
use crate::runtime::command::range::volume;
use crate::runtime::device::Device;
use crate::runtime::memory::image::Geometry;
use crate::runtime::program::Origin;
use crate::runtime::program::kernel::{DeviceKernel, Kernel};
use crate::runtime::schedule::queue::Queue;

pub fn get_info(kernel: Handle<Kernel>, name: cl_uint) -> Result<Info> {
    let kernel = kernel.get()?;
    Ok(match name {
        CL_KERNEL_FUNCTION_NAME => Info::text(&kernel.info().name),
        CL_KERNEL_NUM_ARGS => Info::of(kernel.info().args.len() as cl_uint),
        CL_KERNEL_REFERENCE_COUNT => Info::of(kernel.references()),
        CL_KERNEL_CONTEXT => Info::handle(kernel.owner()),
        CL_KERNEL_PROGRAM => Info::handle(kernel.attachment.program()),
        CL_KERNEL_ATTRIBUTES => Info::text(&attributes(&kernel)),
        _ => return Err(Info::unknown(name)),
    })
}

fn attributes(kernel: &Kernel) -> String {
    let info = kernel.info();
    let sizes = |name: &str, sizes: Option<[u32; 3]>| sizes.map(|[x, y, z]| format!("{name}({x},{y},{z})"));
    let all = [
        sizes("reqd_work_group_size", info.required_local_size),
        sizes("work_group_size_hint", info.local_size_hint),
        info.vector_type_hint.as_ref().map(|name| format!("vec_type_hint({name})")),
        info.required_subgroup_size.map(|size| format!("intel_reqd_sub_group_size({size})")),
    ];
    let has_source = matches!(kernel.attachment.program().origin, Origin::Source(_));
    all.into_iter().flatten().filter(|_| has_source).collect::<Vec<_>>().join(" ")
}

pub fn get_arg_info(kernel: Handle<Kernel>, index: cl_uint, name: cl_uint) -> Result<Info> {
    let kernel = kernel.get()?;
    let arg = declared(&kernel, index)?;
    let program = kernel.attachment.program();
    ensure!(
        !program.withholds_arg_info(),
        CL_KERNEL_ARG_INFO_NOT_AVAILABLE,
        "build the program with -cl-kernel-arg-info"
    );
    let kind = arg.kind;
    let text = |text: &str| {
        ensure!(!text.is_empty(), CL_KERNEL_ARG_INFO_NOT_AVAILABLE, "the program does not describe its arguments");
        Ok(Info::text(text))
    };
    Ok(match name {
        CL_KERNEL_ARG_NAME => text(&arg.name)?,
        CL_KERNEL_ARG_TYPE_NAME => text(&arg.type_name)?,
        CL_KERNEL_ARG_ADDRESS_QUALIFIER => Info::of(match kind {
            ArgKind::Global | ArgKind::Image { .. } => CL_KERNEL_ARG_ADDRESS_GLOBAL,
            ArgKind::Constant => CL_KERNEL_ARG_ADDRESS_CONSTANT,
            ArgKind::Local => CL_KERNEL_ARG_ADDRESS_LOCAL,
            ArgKind::Value { .. } | ArgKind::Sampler => CL_KERNEL_ARG_ADDRESS_PRIVATE,
        }),
        CL_KERNEL_ARG_ACCESS_QUALIFIER => Info::of(match kind {
            ArgKind::Image { access: ImageAccess::Read, .. } => CL_KERNEL_ARG_ACCESS_READ_ONLY,
            ArgKind::Image { access: ImageAccess::Write, .. } => CL_KERNEL_ARG_ACCESS_WRITE_ONLY,
            ArgKind::Image { access: ImageAccess::ReadWrite, .. } => CL_KERNEL_ARG_ACCESS_READ_WRITE,
            _ => CL_KERNEL_ARG_ACCESS_NONE,
        }),
        CL_KERNEL_ARG_TYPE_QUALIFIER => {
            let qualifiers = [
                (arg.is_const || kind == ArgKind::Constant, CL_KERNEL_ARG_TYPE_CONST),
                (arg.is_restrict, CL_KERNEL_ARG_TYPE_RESTRICT),
                (arg.is_volatile, CL_KERNEL_ARG_TYPE_VOLATILE),
            ];
            Info::of(qualifiers.iter().filter(|row| row.0).map(|row| u64::from(row.1)).sum::<u64>())
        }
        _ => return Err(Info::unknown(name)),
    })
}

/// The kernel on a device, which may be null where there is only one.
fn entry_on(kernel: &Kernel, device: Handle<Device>) -> Result<&DeviceKernel> {
    let device = match kernel.attachment.program().devices[..] {
        [only] if device.is_null() => only,
        _ => device.device()?,
    };
    kernel.on(device).map_err(|cause| crate::error::error!(CL_INVALID_DEVICE, "{cause}"))
}

fn largest_group(entry: &DeviceKernel) -> u64 {
    let limit = entry.built.device.capabilities().limits.max_compute_work_group_invocations.into();
    entry.info().required_local_size.map_or(limit, volume).min(limit)
}

pub fn get_work_group_info(kernel: Handle<Kernel>, device: Handle<Device>, name: cl_uint) -> Result<Info> {
    let kernel = kernel.get()?;
    let entry = entry_on(&kernel, device)?;
    Ok(match name {
        CL_KERNEL_WORK_GROUP_SIZE => Info::of(largest_group(entry) as usize),
        CL_KERNEL_COMPILE_WORK_GROUP_SIZE => {
            Info::of(entry.info().required_local_size.unwrap_or_default().map(|side| side as usize))
        }
        CL_KERNEL_LOCAL_MEM_SIZE => Info::of(entry.local_bytes(&kernel.arguments.lock())),
        CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => {
            let has = entry.built.device.capabilities();
            Info::of(
                entry.info().required_subgroup_size.or(has.forced_subgroup_size).unwrap_or(has.subgroup_size).max(1)
                    as usize,
            )
        }
        CL_KERNEL_GLOBAL_WORK_SIZE if kernel.attachment.program().is_built_in() => {
            let [width, height, _] = Geometry::largest(ImageShape::D2, entry.built.device);
            Info::of([width as usize, height as usize, 1])
        }
        CL_KERNEL_PRIVATE_MEM_SIZE => Info::of(entry.private_bytes()?),
        // Vulkan does not tell what its driver spills.
        CL_KERNEL_SPILL_MEM_SIZE_INTEL => Info::of(0u64),
        _ => return Err(Info::unknown(name)),
    })
}

pub fn get_sub_group_info(
    kernel: Handle<Kernel>,
    device: Handle<Device>,
    name: cl_uint,
    input_size: usize,
    input: In<usize>,
    capacity: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result<()> {
    let kernel = kernel.get()?;
    let entry = entry_on(&kernel, device)?;
    // A kernel may require a size of 0, though it cannot then be launched.
    let width = entry.built.device.subgroup_size(entry.info().required_subgroup_size).max(1) as usize;
    let largest = largest_group(entry) as usize;
    let dimensions = |bytes: usize| {
        let count = bytes / size_of::<usize>();
        ensure!(
            (1..=3).contains(&count) && bytes.is_multiple_of(size_of::<usize>()),
            CL_INVALID_VALUE,
            "{bytes} bytes are not 1 to 3 sizes"
        );
        Ok(count)
    };
    let items = || {
        ensure!(!input.is_null(), CL_INVALID_VALUE, "the query's input is null");
        // SAFETY: the application gave this count with `input`.
        Ok(unsafe { input.slice(dimensions(input_size)?) }
            .iter()
            .fold(1, |items: usize, &side| items.saturating_mul(side)))
    };
    let answer = match name {
        CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE => items().map(|_| Info::of(width))?,
        CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE => Info::of(items()?.div_ceil(width)),
        CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT => {
            ensure!(input_size == size_of::<usize>(), CL_INVALID_VALUE, "the query's input is one size");
            let wanted = items()?;
            let sides = entry
                .info()
                .required_local_size
                .map_or([wanted.saturating_mul(width), 1, 1], |sides| sides.map(|side| side as usize));
            let items: usize = sides.iter().product();
            let sides = if items <= largest && items.div_ceil(width) == wanted { sides } else { [0; 3] };
            Info::list(&sides[..if value.is_null() { 3 } else { dimensions(capacity)? }])
        }
        CL_KERNEL_MAX_NUM_SUB_GROUPS => Info::of(largest.div_ceil(width)),
        CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL => Info::of(entry.info().required_subgroup_size.unwrap_or(0) as usize),
        CL_KERNEL_COMPILE_NUM_SUB_GROUPS => Info::of(0usize),
        _ => return Err(Info::unknown(name)),
    };
    answer.write(capacity, value, size)
}

pub fn suggested_local_size(
    queue: Handle<Queue>,
    kernel: Handle<Kernel>,
    dimensions: cl_uint,
    offset: In<usize>,
    global: In<usize>,
    suggestion: Out<usize>,
) -> Result<()> {
    let (queue, kernel) = (queue.get()?, kernel.get()?);
    queue.context.check_owns(&kernel)?;
    let range = nd_range(kernel.on(queue.device)?, dimensions, offset, global, In::NULL)?;
    ensure!(!range.is_empty(), CL_INVALID_GLOBAL_WORK_SIZE, "the range is empty");
    if suggestion.is_null() {
        fail!(CL_INVALID_VALUE, "there is nowhere to put the size");
    }
    let size = range.local.unwrap_or_else(|| range.suggested_size(queue.device.capabilities()));
    // SAFETY: the application has made this much room at `suggestion`.
    unsafe { suggestion.set_all(dimensions as usize, &size.map(|side| side as usize)) };
    Ok(())
}
