//! The list of all entry points. `boundary` explains the kinds, which add C's closing arguments.

use std::ffi::{c_char, c_void};

use opencl_sys::*;

use super::args::{Callback, Handle, In, Out, UserData};
use super::boundary::{self, entry_point, entry_points};
use super::{context, device, platform, program};
use crate::object::Ref;
use crate::runtime::context::Context;
use crate::runtime::device::Device;
use crate::runtime::platform::Platform;
use crate::runtime::program::Program;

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

        clCreateProgramWithSource(Handle<Context>, cl_uint, In<In<c_char>>, In<usize>)
            create<Program> = program::create_with_source;
        clCreateProgramWithIL(Handle<Context>, In<u8>, usize) create<Program> = program::create_with_il;
        clCreateProgramWithBinary(Handle<Context>, cl_uint, In<Handle<Device>>, In<usize>, In<In<u8>>, Out<cl_int>)
            create<Program> = program::create_with_binary;
        clCreateProgramWithBuiltInKernels(Handle<Context>, cl_uint, In<Handle<Device>>, In<c_char>)
            create<Program> = program::create_with_built_in_kernels;
        clRetainProgram(Handle<Program>) status = Handle::retain;
        clReleaseProgram(Handle<Program>) status = Handle::release;
        clBuildProgram(Handle<Program>, cl_uint, In<Handle<Device>>, In<c_char>, Callback<Program>, UserData)
            status = program::build;
        clCompileProgram(
            Handle<Program>, cl_uint, In<Handle<Device>>, In<c_char>, cl_uint, In<Handle<Program>>, In<In<c_char>>,
            Callback<Program>, UserData
        ) status = program::compile;
        clLinkProgram(
            Handle<Context>, cl_uint, In<Handle<Device>>, In<c_char>, cl_uint, In<Handle<Program>>, Callback<Program>,
            UserData, Out<cl_int>
        ) raw<Handle<Program>> = program::link;
        clSetProgramSpecializationConstant(Handle<Program>, cl_uint, usize, In<u8>)
            status = program::set_specialization_constant;
        clSetProgramReleaseCallback(Handle<Program>, Callback<Program>, UserData) status = program::on_release;
        clGetProgramInfo(Handle<Program>, cl_uint, usize, Out<u8>, Out<usize>) status = program::get_info;
        clGetProgramBuildInfo(Handle<Program>, Handle<Device>, cl_uint) info = program::get_build_info;
    }
    named {
        clCreateProgramWithILKHR(Handle<Context>, In<u8>, usize) create<Program> = program::create_with_il;
        clIcdGetPlatformIDsKHR(cl_uint, Out<Handle<Platform>>, Out<cl_uint>) status = platform::get_ids;
    }
}
