//! The list of all entry points. `boundary` explains the kinds, which add C's closing arguments.

use std::ffi::{c_char, c_void};

use opencl_sys::cl_egl::*;
use opencl_sys::*;

use crate::api::device;
use crate::api::device::context;
use crate::api::device::platform;
use crate::api::ext::absent;
use crate::api::ext::command_buffer;
use crate::api::ext::command_buffer::Recorded;
use crate::api::ext::egl;
use crate::api::ext::external;
use crate::api::ext::gl;
use crate::api::ext::image_requirements;
use crate::api::ext::motion;
use crate::api::ext::motion::Accelerator;
use crate::api::ext::mutable_dispatch;
use crate::api::ext::semaphore;
use crate::api::ext::usm;
use crate::api::ffi::args::{Callback, Handle, HostPointer, In, Out, UserData};
use crate::api::ffi::boundary::{self, entry_point, entry_points};
use crate::api::memory;
use crate::api::memory::image;
use crate::api::memory::image::{Description, RawFormat};
use crate::api::memory::image_transfer;
use crate::api::memory::sampler;
use crate::api::memory::svm;
use crate::api::memory::transfer;
use crate::api::memory::transfer::Triple;
use crate::api::program;
use crate::api::program::kernel;
use crate::api::program::kernel_info;
use crate::api::queue;
use crate::api::queue::event;
use crate::api::queue::event::Events;
use crate::api::queue::launch;
use crate::object::Ref;
use crate::runtime::context::Context;
use crate::runtime::device::Device;
use crate::runtime::device::platform::Platform;
use crate::runtime::memory::Memory;
use crate::runtime::memory::sampler::Sampler;
use crate::runtime::program::Program;
use crate::runtime::program::kernel::Kernel;
use crate::runtime::schedule::command_buffer::{CommandBuffer, KernelCommand};
use crate::runtime::schedule::event::Event;
use crate::runtime::schedule::queue::Queue;
use crate::runtime::sharing::semaphore::Semaphore;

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
        clGetDeviceAndHostTimer(Handle<Device>, Out<u64>, Out<u64>) status = device::both_timers;
        clGetHostTimer(Handle<Device>, Out<u64>) status = device::host_timer;

        clCreateContext(In<isize>, cl_uint, In<Handle<Device>>, context::Notify, UserData)
            create<Context> = context::create;
        clCreateContextFromType(In<isize>, cl_device_type, context::Notify, UserData)
            create<Context> = context::create_from_type;
        clRetainContext(Handle<Context>) status = Handle::retain;
        clReleaseContext(Handle<Context>) status = context::release;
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

        clCreateKernel(Handle<Program>, In<c_char>) create<Kernel> = kernel::create;
        clCreateKernelsInProgram(Handle<Program>, cl_uint, Out<Handle<Kernel>>, Out<cl_uint>)
            status = kernel::create_all;
        clCloneKernel(Handle<Kernel>) create<Kernel> = kernel::duplicate;
        clRetainKernel(Handle<Kernel>) status = Handle::retain;
        clReleaseKernel(Handle<Kernel>) status = Handle::release;
        clSetKernelArg(Handle<Kernel>, cl_uint, usize, In<u8>) status = kernel::set_arg;
        clSetKernelArgSVMPointer(Handle<Kernel>, cl_uint, HostPointer) status = kernel::set_svm_pointer;
        clSetKernelExecInfo(Handle<Kernel>, cl_uint, usize, In<u8>) status = kernel::set_exec_info;
        clGetKernelInfo(Handle<Kernel>, cl_uint) info = kernel_info::get_info;
        clGetKernelArgInfo(Handle<Kernel>, cl_uint, cl_uint) info = kernel_info::get_arg_info;
        clGetKernelWorkGroupInfo(Handle<Kernel>, Handle<Device>, cl_uint) info = kernel_info::get_work_group_info;
        clGetKernelSubGroupInfo(Handle<Kernel>, Handle<Device>, cl_uint, usize, In<usize>, usize, Out<u8>, Out<usize>)
            status = kernel_info::get_sub_group_info;
        clGetKernelSubGroupInfoKHR(
            Handle<Kernel>, Handle<Device>, cl_uint, usize, In<usize>, usize, Out<u8>, Out<usize>
        ) status = kernel_info::get_sub_group_info;
        clGetKernelSuggestedLocalWorkSize(Handle<Queue>, Handle<Kernel>, cl_uint, In<usize>, In<usize>, Out<usize>)
            status = kernel_info::suggested_local_size;
        clEnqueueNDRangeKernel(Handle<Queue>, Handle<Kernel>, cl_uint, In<usize>, In<usize>, In<usize>)
            command = launch::nd_range_kernel;
        clEnqueueTask(Handle<Queue>, Handle<Kernel>) command = launch::task;
        clEnqueueNativeKernel(
            Handle<Queue>, launch::NativeFunction, In<u8>, usize, cl_uint, In<Handle<Memory>>, In<HostPointer>
        ) command = launch::native_kernel;

        clCreateCommandQueue(Handle<Context>, Handle<Device>, cl_command_queue_properties)
            create<Queue> = queue::create;
        clCreateCommandQueueWithProperties(Handle<Context>, Handle<Device>, In<u64>)
            create<Queue> = queue::create_with_properties;
        clSetCommandQueueProperty(Handle<Queue>, cl_command_queue_properties, cl_bool, Out<u64>)
            status = queue::set_property;
        clRetainCommandQueue(Handle<Queue>) status = Handle::retain;
        clReleaseCommandQueue(Handle<Queue>) status = queue::release;
        clGetCommandQueueInfo(Handle<Queue>, cl_uint) info = queue::get_info;
        clFlush(Handle<Queue>) status = queue::flush;
        clFinish(Handle<Queue>) status = queue::finish;
        clEnqueueMarkerWithWaitList(Handle<Queue>) command = queue::marker;
        clEnqueueBarrierWithWaitList(Handle<Queue>) command = queue::barrier;
        clEnqueueMarker(Handle<Queue>, Out<Handle<Event>>) status = queue::old_marker;
        clEnqueueBarrier(Handle<Queue>) status = queue::old_barrier;
        clEnqueueWaitForEvents(Handle<Queue>, cl_uint, In<Handle<Event>>) status = queue::wait_for_events;

        clCreateUserEvent(Handle<Context>) create<Event> = event::create_user;
        clSetUserEventStatus(Handle<Event>, cl_int) status = event::set_user_status;
        clRetainEvent(Handle<Event>) status = Handle::retain;
        clReleaseEvent(Handle<Event>) status = Handle::release;
        clWaitForEvents(cl_uint, In<Handle<Event>>) status = event::wait;
        clSetEventCallback(Handle<Event>, cl_int, event::Notify, UserData) status = event::set_callback;
        clGetEventInfo(Handle<Event>, cl_uint) info = event::get_info;
        clGetEventProfilingInfo(Handle<Event>, cl_uint) info = event::get_profiling_info;

        clCreateBuffer(Handle<Context>, cl_mem_flags, usize, HostPointer) create<Memory> = memory::create_buffer;
        clCreateBufferWithProperties(Handle<Context>, In<u64>, cl_mem_flags, usize, HostPointer)
            create<Memory> = memory::create_buffer_with_properties;
        clCreateSubBuffer(Handle<Memory>, cl_mem_flags, cl_uint, In<[usize; 2]>)
            create<Memory> = memory::create_sub_buffer;
        clRetainMemObject(Handle<Memory>) status = Handle::retain;
        clReleaseMemObject(Handle<Memory>) status = Handle::release;
        clGetMemObjectInfo(Handle<Memory>, cl_uint) info = memory::get_info;
        clSetMemObjectDestructorCallback(Handle<Memory>, Callback<Memory>, UserData) status = memory::on_destruction;
        clEnqueueMigrateMemObjects(Handle<Queue>, cl_uint, In<Handle<Memory>>, cl_mem_migration_flags)
            command = memory::migrate;
        clEnqueueMapBuffer(Handle<Queue>, Handle<Memory>, cl_bool, cl_map_flags, usize, usize) map = memory::map_buffer;
        clEnqueueUnmapMemObject(Handle<Queue>, Handle<Memory>, HostPointer) enqueue = memory::unmap;
        clEnqueueReadBuffer(Handle<Queue>, Handle<Memory>, cl_bool, usize, usize, HostPointer)
            command = transfer::read_or_write::<CL_COMMAND_READ_BUFFER>;
        clEnqueueWriteBuffer(Handle<Queue>, Handle<Memory>, cl_bool, usize, usize, HostPointer)
            command = transfer::read_or_write::<CL_COMMAND_WRITE_BUFFER>;
        clEnqueueReadBufferRect(
            Handle<Queue>, Handle<Memory>, cl_bool, Triple, Triple, Triple, usize, usize, usize, usize, HostPointer
        ) command = transfer::read_or_write_rect::<CL_COMMAND_READ_BUFFER_RECT>;
        clEnqueueWriteBufferRect(
            Handle<Queue>, Handle<Memory>, cl_bool, Triple, Triple, Triple, usize, usize, usize, usize, HostPointer
        ) command = transfer::read_or_write_rect::<CL_COMMAND_WRITE_BUFFER_RECT>;
        clEnqueueCopyBuffer(Handle<Queue>, Handle<Memory>, Handle<Memory>, usize, usize, usize)
            command = transfer::copy;
        clEnqueueCopyBufferRect(
            Handle<Queue>, Handle<Memory>, Handle<Memory>, Triple, Triple, Triple, usize, usize, usize, usize
        ) command = transfer::copy_rect;
        clEnqueueFillBuffer(Handle<Queue>, Handle<Memory>, In<u8>, usize, usize, usize) command = transfer::fill;

        clGetSupportedImageFormats(Handle<Context>, cl_mem_flags, cl_uint, cl_uint, Out<RawFormat>, Out<cl_uint>)
            status = image::supported_formats;
        clCreateImage(Handle<Context>, cl_mem_flags, In<RawFormat>, In<Description>, HostPointer)
            create<Memory> = image::create;
        clCreateImageWithProperties(Handle<Context>, In<u64>, cl_mem_flags, In<RawFormat>, In<Description>, HostPointer)
            create<Memory> = image::create_with_properties;
        clCreateImage2D(Handle<Context>, cl_mem_flags, In<RawFormat>, usize, usize, usize, HostPointer)
            create<Memory> = image::create_2d;
        clCreateImage3D(Handle<Context>, cl_mem_flags, In<RawFormat>, usize, usize, usize, usize, usize, HostPointer)
            create<Memory> = image::create_3d;
        clGetImageInfo(Handle<Memory>, cl_uint) info = image::get_info;
        clEnqueueReadImage(Handle<Queue>, Handle<Memory>, cl_bool, Triple, Triple, usize, usize, HostPointer)
            command = image_transfer::read_or_write::<CL_COMMAND_READ_IMAGE>;
        clEnqueueWriteImage(Handle<Queue>, Handle<Memory>, cl_bool, Triple, Triple, usize, usize, HostPointer)
            command = image_transfer::read_or_write::<CL_COMMAND_WRITE_IMAGE>;
        clEnqueueCopyImage(Handle<Queue>, Handle<Memory>, Handle<Memory>, Triple, Triple, Triple)
            command = image_transfer::copy;
        clEnqueueCopyImageToBuffer(Handle<Queue>, Handle<Memory>, Handle<Memory>, Triple, Triple, usize)
            command = image_transfer::copy_to_buffer;
        clEnqueueCopyBufferToImage(Handle<Queue>, Handle<Memory>, Handle<Memory>, usize, Triple, Triple)
            command = image_transfer::copy_from_buffer;
        clEnqueueFillImage(Handle<Queue>, Handle<Memory>, In<u32>, Triple, Triple) command = image_transfer::fill;
        clEnqueueMapImage(Handle<Queue>, Handle<Memory>, cl_bool, cl_map_flags, Triple, Triple, Out<usize>, Out<usize>)
            map = image_transfer::map;

        clCreateSampler(Handle<Context>, cl_bool, cl_uint, cl_uint) create<Sampler> = sampler::create;
        clCreateSamplerWithProperties(Handle<Context>, In<u64>) create<Sampler> = sampler::create_with_properties;
        clRetainSampler(Handle<Sampler>) status = Handle::retain;
        clReleaseSampler(Handle<Sampler>) status = Handle::release;
        clGetSamplerInfo(Handle<Sampler>, cl_uint) info = sampler::get_info;

        clSVMAlloc(Handle<Context>, cl_svm_mem_flags, usize, cl_uint) pointer = svm::allocate;
        clSVMFree(Handle<Context>, HostPointer) void = svm::free;
        clEnqueueSVMFree(Handle<Queue>, cl_uint, In<HostPointer>, svm::FreeFunction, UserData)
            command = svm::free_later;
        clEnqueueSVMMemcpy(Handle<Queue>, cl_bool, HostPointer, HostPointer, usize) command = svm::copy;
        clEnqueueSVMMemFill(Handle<Queue>, HostPointer, In<u8>, usize, usize) command = svm::fill;
        clEnqueueSVMMap(Handle<Queue>, cl_bool, cl_map_flags, HostPointer, usize) enqueue = svm::map;
        clEnqueueSVMUnmap(Handle<Queue>, HostPointer) enqueue = svm::unmap;
        clEnqueueSVMMigrateMem(Handle<Queue>, cl_uint, In<HostPointer>, In<usize>, cl_mem_migration_flags)
            command = svm::migrate;

        clCreatePipe(Handle<Context>, cl_mem_flags, cl_uint, cl_uint, In<isize>) create<Memory> = absent::create_pipe;
        clGetPipeInfo(Handle<Memory>, cl_uint) info = absent::pipe_info;
        clSetDefaultDeviceCommandQueue(Handle<Context>, Handle<Device>, Handle<Queue>)
            status = absent::set_default_device_queue;

        clGetGLContextInfoKHR(In<isize>, cl_uint) info = gl::context_info;
        clCreateFromGLBuffer(Handle<Context>, cl_mem_flags, cl_uint) create<Memory> = gl::from_buffer;
        clCreateFromGLRenderbuffer(Handle<Context>, cl_mem_flags, cl_uint) create<Memory> = gl::from_renderbuffer;
        clCreateFromGLTexture(Handle<Context>, cl_mem_flags, cl_uint, cl_int, cl_uint)
            create<Memory> = gl::from_texture::<0>;
        clCreateFromGLTexture2D(Handle<Context>, cl_mem_flags, cl_uint, cl_int, cl_uint)
            create<Memory> = gl::from_texture::<2>;
        clCreateFromGLTexture3D(Handle<Context>, cl_mem_flags, cl_uint, cl_int, cl_uint)
            create<Memory> = gl::from_texture::<3>;
        clGetGLObjectInfo(Handle<Memory>, Out<cl_uint>, Out<cl_uint>) status = gl::object_info;
        clGetGLTextureInfo(Handle<Memory>, cl_uint) info = gl::texture_info;
        clEnqueueAcquireGLObjects(Handle<Queue>, cl_uint, In<Handle<Memory>>)
            enqueue = gl::hand_over::<CL_COMMAND_ACQUIRE_GL_OBJECTS>;
        clEnqueueReleaseGLObjects(Handle<Queue>, cl_uint, In<Handle<Memory>>)
            enqueue = gl::hand_over::<CL_COMMAND_RELEASE_GL_OBJECTS>;
        clCreateEventFromGLsyncKHR(Handle<Context>, HostPointer) create<Event> = gl::event_from_sync;
        clCreateEventFromEGLSyncKHR(Handle<Context>, HostPointer, HostPointer) create<Event> = egl::event_from_sync;
        clCreateFromEGLImageKHR(Handle<Context>, HostPointer, HostPointer, cl_mem_flags, In<isize>)
            create<Memory> = egl::from_image;
        clEnqueueAcquireEGLObjectsKHR(Handle<Queue>, cl_uint, In<Handle<Memory>>)
            enqueue = gl::hand_over::<CL_COMMAND_ACQUIRE_EGL_OBJECTS_KHR>;
        clEnqueueReleaseEGLObjectsKHR(Handle<Queue>, cl_uint, In<Handle<Memory>>)
            enqueue = gl::hand_over::<CL_COMMAND_RELEASE_EGL_OBJECTS_KHR>;
    }
    absent {
        clRetainDeviceEXT(Handle<Device>) status = device::retain_or_release;
        clReleaseDeviceEXT(Handle<Device>) status = device::retain_or_release;
        clCreateSubDevicesEXT(Handle<Device>, In<isize>, cl_uint, Out<Handle<Device>>, Out<cl_uint>)
            status = device::partition;
        clGetDeviceIDsFromD3D10KHR(Handle<Platform>, cl_uint, HostPointer, cl_uint, cl_uint, HostPointer, Out<cl_uint>)
            status = absent::direct3d_devices;
        clCreateFromD3D10BufferKHR(Handle<Context>, cl_mem_flags, HostPointer) create<Memory> = absent::direct3d_buffer;
        clCreateFromD3D10Texture2DKHR(Handle<Context>, cl_mem_flags, HostPointer, cl_uint)
            create<Memory> = absent::direct3d_texture;
        clCreateFromD3D10Texture3DKHR(Handle<Context>, cl_mem_flags, HostPointer, cl_uint)
            create<Memory> = absent::direct3d_texture;
        clGetDeviceIDsFromD3D11KHR(Handle<Platform>, cl_uint, HostPointer, cl_uint, cl_uint, HostPointer, Out<cl_uint>)
            status = absent::direct3d_devices;
        clCreateFromD3D11BufferKHR(Handle<Context>, cl_mem_flags, HostPointer) create<Memory> = absent::direct3d_buffer;
        clCreateFromD3D11Texture2DKHR(Handle<Context>, cl_mem_flags, HostPointer, cl_uint)
            create<Memory> = absent::direct3d_texture;
        clCreateFromD3D11Texture3DKHR(Handle<Context>, cl_mem_flags, HostPointer, cl_uint)
            create<Memory> = absent::direct3d_texture;
        clGetDeviceIDsFromDX9MediaAdapterKHR(
            Handle<Platform>, cl_uint, HostPointer, HostPointer, cl_uint, cl_uint, HostPointer, Out<cl_uint>
        ) status = absent::media_adapter_devices;
        clCreateFromDX9MediaSurfaceKHR(Handle<Context>, cl_mem_flags, cl_uint, HostPointer, cl_uint)
            create<Memory> = absent::media_surface;
        clEnqueueAcquireD3D10ObjectsKHR(Handle<Queue>, cl_uint, In<Handle<Memory>>) command = absent::direct3d_handover;
        clEnqueueReleaseD3D10ObjectsKHR(Handle<Queue>, cl_uint, In<Handle<Memory>>) command = absent::direct3d_handover;
        clEnqueueAcquireD3D11ObjectsKHR(Handle<Queue>, cl_uint, In<Handle<Memory>>) command = absent::direct3d_handover;
        clEnqueueReleaseD3D11ObjectsKHR(Handle<Queue>, cl_uint, In<Handle<Memory>>) command = absent::direct3d_handover;
        clEnqueueAcquireDX9MediaSurfacesKHR(Handle<Queue>, cl_uint, In<Handle<Memory>>) command = absent::direct3d_handover;
        clEnqueueReleaseDX9MediaSurfacesKHR(Handle<Queue>, cl_uint, In<Handle<Memory>>) command = absent::direct3d_handover;
    }
    named {
        clCreateCommandQueueWithPropertiesKHR(Handle<Context>, Handle<Device>, In<u64>)
            create<Queue> = queue::create_with_properties;
        clGetKernelSuggestedLocalWorkSizeKHR(Handle<Queue>, Handle<Kernel>, cl_uint, In<usize>, In<usize>, Out<usize>)
            status = kernel_info::suggested_local_size;
        clSetKernelArgDevicePointerEXT(Handle<Kernel>, cl_uint, u64) status = kernel::set_device_pointer;
        clCreateProgramWithILKHR(Handle<Context>, In<u8>, usize) create<Program> = program::create_with_il;
        clGetImageRequirementsInfoEXT(Handle<Context>, In<u64>, cl_mem_flags, In<RawFormat>, In<Description>, cl_uint)
            info = image_requirements::get_info;
        clIcdGetPlatformIDsKHR(cl_uint, Out<Handle<Platform>>, Out<cl_uint>) status = platform::get_ids;

        clCreateSemaphoreWithPropertiesKHR(Handle<Context>, In<u64>) create<Semaphore> = semaphore::create;
        clRetainSemaphoreKHR(Handle<Semaphore>) status = Handle::retain;
        clReleaseSemaphoreKHR(Handle<Semaphore>) status = Handle::release;
        clGetSemaphoreInfoKHR(Handle<Semaphore>, cl_uint) info = semaphore::get_info;
        clEnqueueWaitSemaphoresKHR(Handle<Queue>, cl_uint, In<Handle<Semaphore>>, In<u64>) enqueue = semaphore::wait;
        clEnqueueSignalSemaphoresKHR(Handle<Queue>, cl_uint, In<Handle<Semaphore>>, In<u64>)
            enqueue = semaphore::signal;
        clGetSemaphoreHandleForTypeKHR(Handle<Semaphore>, Handle<Device>, cl_uint, usize, Out<u8>, Out<usize>)
            status = semaphore::export;
        clReImportSemaphoreSyncFdKHR(Handle<Semaphore>, In<u64>, cl_int) status = semaphore::import_again;

        clEnqueueAcquireExternalMemObjectsKHR(Handle<Queue>, cl_uint, In<Handle<Memory>>) command = external::acquire;
        clEnqueueReleaseExternalMemObjectsKHR(Handle<Queue>, cl_uint, In<Handle<Memory>>) command = external::release;
        clImportMemoryARM(Handle<Context>, cl_mem_flags, In<isize>, HostPointer, usize)
            create<Memory> = external::import_arm;

        clCreateAcceleratorINTEL(Handle<Context>, cl_uint, usize, In<[cl_uint; 4]>) create<Accelerator> = motion::create;
        clRetainAcceleratorINTEL(Handle<Accelerator>) status = Handle::retain;
        clReleaseAcceleratorINTEL(Handle<Accelerator>) status = Handle::release;
        clGetAcceleratorInfoINTEL(Handle<Accelerator>, cl_uint) info = motion::get_info;

        clHostMemAllocINTEL(Handle<Context>, In<u64>, usize, cl_uint) allocate = usm::allocate_host;
        clDeviceMemAllocINTEL(Handle<Context>, Handle<Device>, In<u64>, usize, cl_uint) allocate = usm::allocate_device;
        clSharedMemAllocINTEL(Handle<Context>, Handle<Device>, In<u64>, usize, cl_uint) allocate = usm::allocate_shared;
        clMemFreeINTEL(Handle<Context>, HostPointer) status = usm::free::<false>;
        clMemBlockingFreeINTEL(Handle<Context>, HostPointer) status = usm::free::<true>;
        clGetMemAllocInfoINTEL(Handle<Context>, HostPointer, cl_uint) info = usm::get_info;
        clSetKernelArgMemPointerINTEL(Handle<Kernel>, cl_uint, HostPointer) status = kernel::set_svm_pointer;
        clEnqueueMemFillINTEL(Handle<Queue>, HostPointer, In<u8>, usize, usize) command = usm::fill;
        clEnqueueMemsetINTEL(Handle<Queue>, HostPointer, cl_int, usize) command = usm::set_bytes;
        clEnqueueMemcpyINTEL(Handle<Queue>, cl_bool, HostPointer, HostPointer, usize) command = usm::copy;
        clEnqueueMigrateMemINTEL(Handle<Queue>, HostPointer, usize, cl_mem_migration_flags) command = usm::migrate;
        clEnqueueMemAdviseINTEL(Handle<Queue>, HostPointer, usize, cl_uint) command = usm::advise;

        clCreateCommandBufferKHR(cl_uint, In<Handle<Queue>>, In<u64>) create<CommandBuffer> = command_buffer::create;
        clRetainCommandBufferKHR(Handle<CommandBuffer>) status = Handle::retain;
        clReleaseCommandBufferKHR(Handle<CommandBuffer>) status = Handle::release;
        clFinalizeCommandBufferKHR(Handle<CommandBuffer>) status = command_buffer::finalize;
        clEnqueueCommandBufferKHR(cl_uint, In<Handle<Queue>>, Handle<CommandBuffer>) enqueue = command_buffer::enqueue;
        clGetCommandBufferInfoKHR(Handle<CommandBuffer>, cl_uint) info = command_buffer::get_info;
        clCommandBarrierWithWaitListKHR() recorded = command_buffer::barrier;
        clCommandCopyBufferKHR(Handle<Memory>, Handle<Memory>, usize, usize, usize) recorded = transfer::copy;
        clCommandCopyBufferRectKHR(Handle<Memory>, Handle<Memory>, Triple, Triple, Triple, usize, usize, usize, usize)
            recorded = transfer::copy_rect;
        clCommandFillBufferKHR(Handle<Memory>, In<u8>, usize, usize, usize) recorded = transfer::fill;
        clCommandCopyImageKHR(Handle<Memory>, Handle<Memory>, Triple, Triple, Triple) recorded = image_transfer::copy;
        clCommandCopyBufferToImageKHR(Handle<Memory>, Handle<Memory>, usize, Triple, Triple)
            recorded = image_transfer::copy_from_buffer;
        clCommandCopyImageToBufferKHR(Handle<Memory>, Handle<Memory>, Triple, Triple, usize)
            recorded = image_transfer::copy_to_buffer;
        clCommandFillImageKHR(Handle<Memory>, In<u32>, Triple, Triple) recorded = image_transfer::fill;
        clCommandSVMMemcpyKHR(HostPointer, HostPointer, usize) recorded = command_buffer::svm_copy;
        clCommandSVMMemFillKHR(HostPointer, In<u8>, usize, usize) recorded = svm::fill;
        clCommandNDRangeKernelKHR(Handle<Kernel>, cl_uint, In<usize>, In<usize>, In<usize>)
            mutable = command_buffer::kernel;
        clUpdateMutableCommandsKHR(Handle<CommandBuffer>, cl_uint, In<cl_uint>, In<In<mutable_dispatch::Config>>)
            status = mutable_dispatch::update;
        clGetMutableCommandInfoKHR(Handle<KernelCommand>, cl_uint) info = mutable_dispatch::get_info;
    }
}
