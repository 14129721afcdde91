//! Entry points that read, write, copy and fill buffers.
#![allow(clippy::too_many_arguments, reason = "the signatures are OpenCL's")]

use opencl_sys::*;
use vk_backend::{Extent, Layout};

use crate::api::ffi::args::{Handle, HostPointer, In};
use crate::api::memory::checked_range;
use crate::api::memory::flags;
use crate::error::{Result, ensure, error, fail};
use crate::object::Ref;
use crate::runtime::command::transfer::{Copy, Fill};
use crate::runtime::command::{Action, Command};
use crate::runtime::memory::endpoint::Endpoint;
use crate::runtime::memory::{Memory, buffer_endpoint};
use crate::runtime::schedule::queue::Queue;

/// An origin or a region.
pub type Triple = In<[usize; 3]>;

pub fn triple(pointer: Triple, what: &str) -> Result<[u64; 3]> {
    Ok(pointer.read().ok_or_else(|| error!(CL_INVALID_VALUE, "the {what} is null"))?.map(|value| value as u64))
}

pub fn copy_command(
    kind: cl_command_type,
    queue: &Queue,
    from: Endpoint,
    to: Endpoint,
    extent: Extent,
) -> Result<Command> {
    Ok(Command::new(kind, Copy::new(from, to, extent, queue.device)?.into_action(queue.device)))
}

/// A read or a write: a copy between a box of `memory` and a box at the application's pointer.
pub fn host_copy(
    kind: cl_command_type,
    queue: &Queue,
    (memory, endpoint): (&Memory, Endpoint),
    (pointer, layout): (HostPointer, Layout),
    extent: Extent,
) -> Result<Command> {
    let writes = matches!(kind, CL_COMMAND_WRITE_BUFFER | CL_COMMAND_WRITE_BUFFER_RECT | CL_COMMAND_WRITE_IMAGE);
    let host = queue.context.svm().endpoint(pointer.place(layout, extent)?, extent, queue.device)?;
    flags::check_host_access(memory, writes)?;
    let (from, to) = if writes { (host, endpoint) } else { (endpoint, host) };
    copy_command(kind, queue, from, to, extent)
}

/// A range of a buffer, as a box.
pub fn line(buffer: &Ref<Memory>, offset: usize, size: usize) -> Result<(Endpoint, Extent)> {
    let (range, extent) = (checked_range(buffer, offset, size)?, Extent::line(size as u64));
    Ok((buffer_endpoint(buffer, Layout::packed(range.start, extent)), extent))
}

/// `KIND` says whether it is a read or a write.
pub fn read_or_write<const KIND: cl_command_type>(
    queue: &Ref<Queue>,
    buffer: Handle<Memory>,
    blocking: cl_bool,
    offset: usize,
    size: usize,
    pointer: HostPointer,
) -> Result<Command> {
    let buffer = buffer.buffer_on(queue)?;
    // Moving nothing is allowed since OpenCL 2.1.
    if size == 0 && offset as u64 <= buffer.size && !pointer.is_null() {
        return Ok(Command::new(KIND, Action::Marker).blocking(blocking));
    }
    let (endpoint, extent) = line(&buffer, offset, size)?;
    Ok(host_copy(KIND, queue, (&buffer, endpoint), (pointer, Layout::packed(0, extent)), extent)?.blocking(blocking))
}

pub fn copy(
    queue: &Ref<Queue>,
    source: Handle<Memory>,
    target: Handle<Memory>,
    source_offset: usize,
    target_offset: usize,
    size: usize,
) -> Result<Command> {
    let (source, target) = (source.buffer_on(queue)?, target.buffer_on(queue)?);
    if size == 0 && source_offset as u64 <= source.size && target_offset as u64 <= target.size {
        return Ok(Command::new(CL_COMMAND_COPY_BUFFER, Action::Marker));
    }
    let ((from, extent), (to, _)) = (line(&source, source_offset, size)?, line(&target, target_offset, size)?);
    device_copy(CL_COMMAND_COPY_BUFFER, queue, from, (&target, to), extent)
}

/// A copy between two memory objects.
pub fn device_copy(
    kind: cl_command_type,
    queue: &Queue,
    from: Endpoint,
    (target, to): (&Memory, Endpoint),
    extent: Extent,
) -> Result<Command> {
    ensure!(!from.overlaps(&to, extent), CL_MEM_COPY_OVERLAP, "the source and the destination overlap");
    flags::take_as_target(target)?;
    copy_command(kind, queue, from, to, extent)
}

fn region(region: Triple) -> Result<Extent> {
    let region = triple(region, "region")?;
    ensure!(!region.contains(&0), CL_INVALID_VALUE, "the region {region:?} is empty");
    Ok(Extent(region))
}

/// The layout that an origin and two pitches describe, and where its box ends. A pitch of 0 means no gaps.
fn rect(
    origin: Triple,
    row_pitch: usize,
    slice_pitch: usize,
    Extent([width, rows, slices]): Extent,
) -> Result<(Layout, u64)> {
    let [x, y, z] = triple(origin, "origin")?;
    let row_pitch = if row_pitch == 0 { width } else { row_pitch as u64 };
    ensure!(row_pitch >= width, CL_INVALID_VALUE, "the row pitch {row_pitch} is less than the region's {width} bytes");
    let least = row_pitch.saturating_mul(rows);
    let slice_pitch = if slice_pitch == 0 { least } else { slice_pitch as u64 };
    let fits = slice_pitch >= least && slice_pitch.is_multiple_of(row_pitch);
    ensure!(
        fits,
        CL_INVALID_VALUE,
        "the slice pitch {slice_pitch} is not at least {rows} whole rows of {row_pitch} bytes"
    );
    let reach = |x: u64, y: u64, z: u64| {
        x.saturating_add(y.saturating_mul(row_pitch)).saturating_add(z.saturating_mul(slice_pitch))
    };
    let offset = reach(x, y, z);
    let end = offset.saturating_add(reach(width, rows - 1, slices - 1));
    ensure!(end <= i64::MAX as u64, CL_INVALID_VALUE, "the region's size overflows");
    Ok((Layout { offset, row_pitch, slice_pitch }, end))
}

fn buffer_rect(
    buffer: &Ref<Memory>,
    origin: Triple,
    row_pitch: usize,
    slice_pitch: usize,
    extent: Extent,
) -> Result<Endpoint> {
    let (layout, end) = rect(origin, row_pitch, slice_pitch, extent)?;
    ensure!(end <= buffer.size, CL_INVALID_VALUE, "the region ends at byte {end} of a buffer of {}", buffer.size);
    Ok(buffer_endpoint(buffer, layout))
}

pub fn read_or_write_rect<const KIND: cl_command_type>(
    queue: &Ref<Queue>,
    buffer: Handle<Memory>,
    blocking: cl_bool,
    buffer_origin: Triple,
    host_origin: Triple,
    size: Triple,
    buffer_row_pitch: usize,
    buffer_slice_pitch: usize,
    host_row_pitch: usize,
    host_slice_pitch: usize,
    pointer: HostPointer,
) -> Result<Command> {
    let (buffer, extent) = (buffer.buffer_on(queue)?, region(size)?);
    let endpoint = buffer_rect(&buffer, buffer_origin, buffer_row_pitch, buffer_slice_pitch, extent)?;
    let (layout, _) = rect(host_origin, host_row_pitch, host_slice_pitch, extent)?;
    Ok(host_copy(KIND, queue, (&buffer, endpoint), (pointer, layout), extent)?.blocking(blocking))
}

pub fn copy_rect(
    queue: &Ref<Queue>,
    source: Handle<Memory>,
    target: Handle<Memory>,
    source_origin: Triple,
    target_origin: Triple,
    size: Triple,
    source_row_pitch: usize,
    source_slice_pitch: usize,
    target_row_pitch: usize,
    target_slice_pitch: usize,
) -> Result<Command> {
    let (source, target, extent) = (source.buffer_on(queue)?, target.buffer_on(queue)?, region(size)?);
    let from = buffer_rect(&source, source_origin, source_row_pitch, source_slice_pitch, extent)?;
    let to = buffer_rect(&target, target_origin, target_row_pitch, target_slice_pitch, extent)?;
    if let (Endpoint::Buffer(_, a), Endpoint::Buffer(_, b)) = (&from, &to)
        && source == target
        && a.row_pitch != b.row_pitch
        && a.slice_pitch != b.slice_pitch
    {
        fail!(CL_INVALID_VALUE, "a copy within one buffer has other pitches on each side");
    }
    device_copy(CL_COMMAND_COPY_BUFFER_RECT, queue, from, (&target, to), extent)
}

/// Checks a fill's pattern, and that it divides the fill's start and size.
pub fn pattern(pointer: &In<u8>, length: usize, start: u64, size: usize) -> Result<&[u8]> {
    ensure!(!pointer.is_null(), CL_INVALID_VALUE, "the pattern is null");
    ensure!(length.is_power_of_two() && length <= 128, CL_INVALID_VALUE, "{length} is not the size of a pattern");
    let divides = start.is_multiple_of(length as u64) && size.is_multiple_of(length);
    ensure!(divides, CL_INVALID_VALUE, "the fill's start and size are not multiples of its pattern's {length} bytes");
    // SAFETY: the application gave this count with `pointer`.
    Ok(unsafe { pointer.slice(length) })
}

pub fn fill(
    queue: &Ref<Queue>,
    buffer: Handle<Memory>,
    bytes: In<u8>,
    length: usize,
    offset: usize,
    size: usize,
) -> Result<Command> {
    let buffer = buffer.buffer_on(queue)?;
    let pattern = pattern(&bytes, length, offset as u64, size)?;
    flags::take_as_target(&buffer)?;
    if size == 0 && offset as u64 <= buffer.size {
        return Ok(Command::new(CL_COMMAND_FILL_BUFFER, Action::Marker));
    }
    let (endpoint, extent) = line(&buffer, offset, size)?;
    Ok(Command::new(CL_COMMAND_FILL_BUFFER, Action::Fill(Fill::new(endpoint, extent, pattern, queue.device)?)))
}
