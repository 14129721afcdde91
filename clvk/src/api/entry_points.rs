//! The list of all entry points. `boundary` explains the kinds, which add C's closing arguments.

use std::ffi::{c_char, c_void};

use opencl_sys::*;

use super::args::{Callback, Handle, In, Out, UserData};
use super::boundary::{self, entry_point, entry_points};
use super::{context, device, platform};
use crate::object::Ref;
use crate::runtime::context::Context;
use crate::runtime::device::Device;
use crate::runtime::platform::Platform;

entry_points! {
    dispatched {
        clGetPlatformIDs(cl_uint, Out<Handle<Platform>>, Out<cl_uint>) status = platform::get_ids;
        clGetPlatformInfo(Handle<Platform>, cl_uint) info = platform::get_info;
        clGetExtensionFunctionAddress(In<c_char>) pointer = platform::function_address;
        clGetExtensionFunctionAddressForPlatform(Handle<Platform>, In<c_char>) pointer = platform::function_address_for;
        clUnloadCompiler() status = platform::unload_compiler;
        clUnloadPlatformCompiler(Handle<Platform>) status = platform::unload_platform_compiler;

        clGetDeviceIDs(Handle<Platform>, cl_device_type, cl_uint, Out<Handle<Device>>, Out<cl_uint>)
            status = device::get_ids;
        clGetDeviceInfo(Handle<Device>, cl_uint) info = device::get_info;
        clRetainDevice(Handle<Device>) status = device::retain_or_release;
        clReleaseDevice(Handle<Device>) status = device::retain_or_release;
        clCreateSubDevices(Handle<Device>, In<isize>, cl_uint, Out<Handle<Device>>, Out<cl_uint>)
            status = device::partition;

        clCreateContext(In<isize>, cl_uint, In<Handle<Device>>, context::Notify, UserData)
            create<Context> = context::create;
        clCreateContextFromType(In<isize>, cl_device_type, context::Notify, UserData)
            create<Context> = context::create_from_type;
        clRetainContext(Handle<Context>) status = Handle::retain;
        clReleaseContext(Handle<Context>) status = Handle::release;
        clGetContextInfo(Handle<Context>, cl_uint) info = context::get_info;
        clSetContextDestructorCallback(Handle<Context>, Callback<Context>, UserData) status = context::on_destruction;
    }
    named {
        clIcdGetPlatformIDsKHR(cl_uint, Out<Handle<Platform>>, Out<cl_uint>) status = platform::get_ids;
    }
}
