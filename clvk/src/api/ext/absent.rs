//! Entry points of optional features that no device has. The loader calls through their places in the dispatch table
//! whatever the device advertises, so each answers with the code that the specification gives.

use opencl_sys::*;

use crate::api::ffi::args::{Handle, HostPointer as Any, In, Out};
use crate::api::ffi::info::Info;
use crate::error::{Result, fail};
use crate::object::Ref;
use crate::runtime::command::Command;
use crate::runtime::context::Context;
use crate::runtime::device::Device;
use crate::runtime::device::platform::Platform;
use crate::runtime::memory::Memory;
use crate::runtime::schedule::queue::Queue;

pub fn create_pipe(
    context: Handle<Context>,
    _: cl_mem_flags,
    _: cl_uint,
    _: cl_uint,
    _: In<isize>,
) -> Result<Ref<Memory>> {
    context.get()?;
    fail!(CL_INVALID_OPERATION, "pipes are not supported")
}

pub fn pipe_info(_: Handle<Memory>, _: cl_uint) -> Result<Info> {
    fail!(CL_INVALID_MEM_OBJECT, "pipes are not supported")
}

pub fn set_default_device_queue(context: Handle<Context>, _: Handle<Device>, _: Handle<Queue>) -> Result<()> {
    context.get()?;
    fail!(CL_INVALID_OPERATION, "device-side queues are not supported")
}

fn no_direct3d<T>(code: cl_int) -> Result<T> {
    fail!(code, "sharing with Direct3D is not supported")
}

pub fn direct3d_devices(
    _: Handle<Platform>,
    _: cl_uint,
    _: Any,
    _: cl_uint,
    _: cl_uint,
    _: Any,
    count: Out<cl_uint>,
) -> Result<()> {
    count.set(0);
    no_direct3d(CL_DEVICE_NOT_FOUND)
}

#[allow(clippy::too_many_arguments, reason = "OpenCL's signature")]
pub fn media_adapter_devices(
    _: Handle<Platform>,
    _: cl_uint,
    _: Any,
    _: Any,
    _: cl_uint,
    _: cl_uint,
    _: Any,
    count: Out<cl_uint>,
) -> Result<()> {
    count.set(0);
    no_direct3d(CL_DEVICE_NOT_FOUND)
}

pub fn direct3d_buffer(_: Handle<Context>, _: cl_mem_flags, _: Any) -> Result<Ref<Memory>> {
    no_direct3d(CL_INVALID_CONTEXT)
}

pub fn direct3d_texture(_: Handle<Context>, _: cl_mem_flags, _: Any, _: cl_uint) -> Result<Ref<Memory>> {
    no_direct3d(CL_INVALID_CONTEXT)
}

pub fn media_surface(_: Handle<Context>, _: cl_mem_flags, _: cl_uint, _: Any, _: cl_uint) -> Result<Ref<Memory>> {
    no_direct3d(CL_INVALID_CONTEXT)
}

pub fn direct3d_handover(_: &Ref<Queue>, _: cl_uint, _: In<Handle<Memory>>) -> Result<Command> {
    no_direct3d(CL_INVALID_CONTEXT)
}
