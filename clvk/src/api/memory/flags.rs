//! The rules for `cl_mem_flags`: which go together, what a child inherits, and what the host may then do.

use std::sync::atomic::Ordering::Relaxed;

use opencl_sys::*;

use crate::api::ffi::args::HostPointer;
use crate::error::{Result, ensure};
use crate::runtime::memory::Memory;

pub const NO_ACCESS: cl_mem_flags = CL_MEM_NO_ACCESS_INTEL as cl_mem_flags;
/// The object's access flags neither bind nor pass to the objects that are made from it.
const UNRESTRICTED: cl_mem_flags = CL_MEM_ACCESS_FLAGS_UNRESTRICTED_INTEL as cl_mem_flags;
pub const KERNEL_ACCESS: cl_mem_flags = CL_MEM_READ_WRITE | CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY | NO_ACCESS;
const HOST_ACCESS: cl_mem_flags = CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS;
const FROM_HOST: cl_mem_flags = CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR;
const PLACEMENT: cl_mem_flags = FROM_HOST | CL_MEM_ALLOC_HOST_PTR;
const WRITABLE: cl_mem_flags = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_HOST_WRITE_ONLY;

/// Refuses unknown flags, and those that exclude each other.
pub fn check(flags: cl_mem_flags) -> Result<()> {
    // Programs also create objects with `CL_MEM_KERNEL_READ_AND_WRITE`, which is meant for the query of image formats.
    let others = CL_MEM_IMMUTABLE_EXT | UNRESTRICTED | CL_MEM_KERNEL_READ_AND_WRITE;
    let unknown = flags & !(KERNEL_ACCESS | HOST_ACCESS | PLACEMENT | others);
    ensure!(unknown == 0, CL_INVALID_VALUE, "{unknown:#x} is not a memory flag");
    let excludes = |flag, others| flags & flag != 0 && flags & others != 0;
    let clash = (flags & KERNEL_ACCESS).count_ones() > 1
        || (flags & HOST_ACCESS).count_ones() > 1
        || excludes(CL_MEM_USE_HOST_PTR, CL_MEM_COPY_HOST_PTR | CL_MEM_ALLOC_HOST_PTR)
        || excludes(CL_MEM_IMMUTABLE_EXT, WRITABLE);
    ensure!(!clash, CL_INVALID_VALUE, "the memory flags {flags:#x} contradict each other");
    Ok(())
}

/// Checks the flags of an object with storage of its own, and returns them as the object reports them.
pub fn for_new(flags: cl_mem_flags, host: HostPointer) -> Result<cl_mem_flags> {
    check(flags)?;
    let has_contents = flags & FROM_HOST != 0;
    ensure!(has_contents || flags & CL_MEM_IMMUTABLE_EXT == 0, CL_INVALID_VALUE, "an immutable object needs contents");
    ensure!(
        has_contents || host.is_null(),
        CL_INVALID_HOST_PTR,
        "there is a host pointer, but no flag to use or copy it"
    );
    ensure!(!has_contents || !host.is_null(), CL_INVALID_HOST_PTR, "the flags need a host pointer, but it is null");
    Ok(if flags == 0 { CL_MEM_READ_WRITE } else { flags })
}

/// As [`for_new`], for an object whose memory is imported.
pub fn for_import(flags: cl_mem_flags, host: HostPointer) -> Result<cl_mem_flags> {
    check(flags)?;
    ensure!(flags & PLACEMENT == 0, CL_INVALID_VALUE, "imported memory takes no host pointer flags");
    ensure!(host.is_null(), CL_INVALID_HOST_PTR, "imported memory takes no host pointer");
    Ok(if flags == 0 { CL_MEM_READ_WRITE } else { flags })
}

/// Checks the flags of a sub-buffer or of an image made from another object, and adds those that it inherits.
pub fn for_child(flags: cl_mem_flags, parent: &Memory) -> Result<cl_mem_flags> {
    check(flags)?;
    ensure!(flags & PLACEMENT == 0, CL_INVALID_VALUE, "host pointer flags are inherited, and cannot be given");
    let inherited = match parent.flags & UNRESTRICTED {
        0 => parent.flags,
        _ => parent.flags & (PLACEMENT | CL_MEM_IMMUTABLE_EXT),
    };
    let forbidden = [
        (NO_ACCESS, KERNEL_ACCESS & !NO_ACCESS),
        (CL_MEM_WRITE_ONLY, CL_MEM_READ_WRITE | CL_MEM_READ_ONLY),
        (CL_MEM_READ_ONLY, CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY),
        (CL_MEM_HOST_WRITE_ONLY, CL_MEM_HOST_READ_ONLY),
        (CL_MEM_HOST_READ_ONLY, CL_MEM_HOST_WRITE_ONLY),
        (CL_MEM_HOST_NO_ACCESS, CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_WRITE_ONLY),
        (CL_MEM_IMMUTABLE_EXT, WRITABLE),
    ];
    let widens = forbidden.iter().any(|(had, asked)| inherited & had != 0 && flags & asked != 0);
    ensure!(!widens, CL_INVALID_VALUE, "the flags {flags:#x} allow what the parent's {:#x} do not", parent.flags);
    let groups = [KERNEL_ACCESS, HOST_ACCESS, PLACEMENT, CL_MEM_IMMUTABLE_EXT];
    Ok(groups.iter().filter(|&group| flags & group == 0).fold(flags, |all, group| all | inherited & group))
}

/// Every command but a launch calls this for an object that it writes.
pub fn take_as_target(memory: &Memory) -> Result<()> {
    ensure!(memory.flags & CL_MEM_IMMUTABLE_EXT == 0, CL_INVALID_OPERATION, "the memory object is immutable");
    memory.storage.has_been_target.store(true, Relaxed);
    Ok(())
}

pub fn check_host_access(memory: &Memory, writes: bool) -> Result<()> {
    let (only_other, verb) = if writes { (CL_MEM_HOST_READ_ONLY, "write") } else { (CL_MEM_HOST_WRITE_ONLY, "read") };
    let allowed = memory.flags & (only_other | CL_MEM_HOST_NO_ACCESS) == 0;
    ensure!(allowed, CL_INVALID_OPERATION, "the memory object's flags do not let the host {verb} it");
    if writes { take_as_target(memory) } else { Ok(()) }
}

pub fn check_map(flags: cl_map_flags) -> Result<()> {
    let valid = flags == CL_MAP_WRITE_INVALIDATE_REGION || flags & !(CL_MAP_READ | CL_MAP_WRITE) == 0;
    ensure!(valid, CL_INVALID_VALUE, "{flags:#x} is not a valid set of map flags");
    Ok(())
}

pub fn check_map_of(memory: &Memory, flags: cl_map_flags) -> Result<()> {
    check_map(flags)?;
    let kinds = [(CL_MAP_READ, false), (CL_MAP_WRITE | CL_MAP_WRITE_INVALIDATE_REGION, true)];
    kinds.iter().filter(|(asked, _)| flags & asked != 0).try_for_each(|&(_, writes)| check_host_access(memory, writes))
}
