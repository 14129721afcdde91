//! `cl_intel_accelerator` and `cl_intel_motion_estimation`: the accelerator object, and the rules by which the built-in
//! kernel's arguments and range become those of `motion.cl`.

use opencl_sys::*;

use crate::api::ffi::args::{Handle, In};
use crate::api::ffi::info::Info;
use crate::error::{Result, ensure, error, fail};
use crate::object::{ApiObject, Object, Ref};
use crate::runtime::command::range::NdRange;
use crate::runtime::context::Context;
use crate::runtime::device::extensions::{Named, version};
use crate::runtime::memory::format::Format;
use crate::runtime::program::arguments::Value;
use crate::runtime::program::kernel::Kernel;

pub const KERNEL: Named = Named { name: "block_motion_estimate_intel", version: version(1, 0, 0) };
pub const SOURCE: &str = include_str!("motion.cl");

/// The side of a macroblock, in pixels.
const MACROBLOCK: u64 = 16;

/// `cl_motion_estimation_desc_intel`: the block type, the sub-pixel mode, the SAD adjustment and the search path.
type Description = [cl_uint; 4];

/// Each field of a description, and the values that it takes.
const FIELDS: [(&str, &[cl_uint]); 4] = [
    ("mb_block_type", &[0, 1, 2]),
    ("subpixel_mode", &[0, 1, 2]),
    ("sad_adjust_mode", &[0, 1]),
    ("search_path_type", &[0, 1, 5]),
];

pub struct Accelerator {
    context: Ref<Context>,
    description: Description,
}

impl ApiObject for Accelerator {
    const INVALID: cl_int = CL_INVALID_ACCELERATOR_INTEL;
    const NAME: &'static str = "accelerator";

    fn context(&self) -> Option<&Context> {
        Some(&self.context)
    }
}

pub fn create(
    context: Handle<Context>,
    kind: cl_uint,
    size: usize,
    given: In<Description>,
) -> Result<Ref<Accelerator>> {
    let (context, code) = (context.get()?, CL_INVALID_ACCELERATOR_DESCRIPTOR_INTEL);
    let is_known = kind == CL_ACCELERATOR_TYPE_MOTION_ESTIMATION_INTEL;
    ensure!(is_known, CL_INVALID_ACCELERATOR_TYPE_INTEL, "{kind:#x} is not a type of accelerator");
    ensure!(size == size_of::<Description>(), code, "a descriptor has 16 bytes, not {size}");
    let Some(description) = given.read() else { fail!(code, "the descriptor is null") };
    for ((name, allowed), value) in FIELDS.into_iter().zip(description) {
        ensure!(allowed.contains(&value), code, "{value:#x} is not a value of {name}");
    }
    Ok(Object::new(Accelerator { context, description }))
}

pub fn get_info(accelerator: Handle<Accelerator>, name: cl_uint) -> Result<Info> {
    let accelerator = accelerator.get()?;
    Ok(match name {
        CL_ACCELERATOR_DESCRIPTOR_INTEL => Info::of(accelerator.description),
        CL_ACCELERATOR_REFERENCE_COUNT_INTEL => Info::of(accelerator.references()),
        CL_ACCELERATOR_CONTEXT_INTEL => Info::handle(&accelerator.context),
        CL_ACCELERATOR_TYPE_INTEL => Info::of(CL_ACCELERATOR_TYPE_MOTION_ESTIMATION_INTEL),
        _ => return Err(Info::unknown(name)),
    })
}

/// The first argument is an accelerator. The kernel gets its description.
pub fn argument(kernel: &Kernel, size: usize, value: In<u8>) -> Result<Value> {
    let expected = size_of::<Handle<Accelerator>>();
    ensure!(size == expected, CL_INVALID_ARG_SIZE, "its size is {expected} bytes, not {size}");
    let accelerator = value.cast::<Handle<Accelerator>>().read().unwrap_or(Handle::NULL).get()?;
    kernel.owner().check_owns(&accelerator)?;
    Ok(Value::Bytes(bytemuck::bytes_of(&accelerator.description).into()))
}

/// The application's range is a region of the frame. The kernel runs a work-group for each macroblock of it.
pub fn range(
    kernel: &Kernel,
    dimensions: cl_uint,
    offset: In<usize>,
    global: In<usize>,
    local: In<usize>,
) -> Result<NdRange> {
    ensure!(dimensions == 2, CL_INVALID_WORK_DIMENSION, "motion estimation takes a range of 2 dimensions");
    ensure!(local.is_null(), CL_INVALID_WORK_GROUP_SIZE, "motion estimation takes no work-group size");
    let pair = |sizes: In<usize>| sizes.cast::<[usize; 2]>().read().unwrap_or_default().map(|side| side as u64);
    let (start, size) = (pair(offset), pair(global));
    let [across, down] = size.map(|side| side.div_ceil(MACROBLOCK));
    let arguments = kernel.arguments.lock().clone();
    let memory =
        |index: usize| if let Value::Memory(memory) = &arguments.values[index] { memory.upgrade() } else { None };

    for frame in [1, 2].into_iter().filter_map(memory) {
        let geometry = crate::api::memory::image::geometry_of(&frame)?;
        let is_luma = geometry.format == Format::NV12.as_stored();
        ensure!(is_luma, CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "a frame's format must be CL_R with CL_UNORM_INT8");
        let is_inside = (0..2).all(|axis| start[axis].saturating_add(size[axis]) <= geometry.size[axis]);
        ensure!(is_inside, CL_INVALID_IMAGE_SIZE, "{size:?} pixels at {start:?} are not all within a frame");
    }
    let unset =
        || error!(CL_INVALID_KERNEL_ARGS, "motion estimation needs an accelerator and a buffer for its vectors");
    let (Value::Bytes(description), false) = (&arguments.values[0], matches!(arguments.values[4], Value::Pointer(0)))
    else {
        return Err(unset());
    };
    let blocks_in_each = 1 << (2 * bytemuck::pod_read_unaligned::<Description>(description)[0]);
    let macroblocks = across.saturating_mul(down);
    for (index, bytes_for_each) in [(3, 4), (4, 4 * blocks_in_each), (5, 2 * blocks_in_each)] {
        let (needed, has) = (macroblocks.saturating_mul(bytes_for_each), memory(index).map(|buffer| buffer.size));
        let is_enough = has.is_none_or(|has| needed <= has);
        ensure!(is_enough, CL_INVALID_BUFFER_SIZE, "argument {index} needs a buffer of {needed} bytes");
    }
    let local = kernel.info().required_local_size;
    let global = [across.saturating_mul(local.map_or(1, |sides| sides[0].into())), down, 1];
    ensure!(memory(1).is_some(), CL_INVALID_KERNEL_ARGS, "motion estimation needs a source frame");
    Ok(NdRange { dimensions, offset: [start[0], start[1], 0], global, local })
}
