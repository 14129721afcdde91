//! Opens the ICD loader by name, and looks its entry points up.

use std::ffi::OsString;

use libloading::Library;
use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::cl_platform_id;
use test_kit::Cl;

use crate::sandbox;

macro_rules! entry_points {
    ($($name:ident)*; $($sharing:ident)*) => {
        /// The name of every core entry point of OpenCL 1.0 to 3.0.
        pub const ENTRY_POINTS: &[&str] = &[$(stringify!($name)),*];

        fn look_up(library: &Library) -> cl_icd_dispatch {
            // SAFETY: the table holds only optional function pointers and integers, and each symbol is read with the
            // type that the OpenCL headers give it.
            unsafe {
                let mut table: cl_icd_dispatch = std::mem::zeroed();
                $(table.$name = library.get(stringify!($name).as_bytes()).ok().map(|symbol| *symbol);)*
                $(table.$sharing = library.get(stringify!($sharing).as_bytes()).ok().map(|symbol| *symbol);)*
                table
            }
        }
    };
}

entry_points! {
    clGetPlatformIDs clGetPlatformInfo clGetDeviceIDs clGetDeviceInfo clCreateContext clCreateContextFromType
    clRetainContext clReleaseContext clGetContextInfo clCreateCommandQueue clRetainCommandQueue
    clReleaseCommandQueue clGetCommandQueueInfo clSetCommandQueueProperty clCreateBuffer clCreateImage2D
    clCreateImage3D clRetainMemObject clReleaseMemObject clGetSupportedImageFormats clGetMemObjectInfo
    clGetImageInfo clCreateSampler clRetainSampler clReleaseSampler clGetSamplerInfo clCreateProgramWithSource
    clCreateProgramWithBinary clRetainProgram clReleaseProgram clBuildProgram clUnloadCompiler clGetProgramInfo
    clGetProgramBuildInfo clCreateKernel clCreateKernelsInProgram clRetainKernel clReleaseKernel clSetKernelArg
    clGetKernelInfo clGetKernelWorkGroupInfo clWaitForEvents clGetEventInfo clRetainEvent clReleaseEvent
    clGetEventProfilingInfo clFlush clFinish clEnqueueReadBuffer clEnqueueWriteBuffer clEnqueueCopyBuffer
    clEnqueueReadImage clEnqueueWriteImage clEnqueueCopyImage clEnqueueCopyImageToBuffer
    clEnqueueCopyBufferToImage clEnqueueMapBuffer clEnqueueMapImage clEnqueueUnmapMemObject
    clEnqueueNDRangeKernel clEnqueueTask clEnqueueNativeKernel clEnqueueMarker clEnqueueWaitForEvents
    clEnqueueBarrier clGetExtensionFunctionAddress clSetEventCallback clCreateSubBuffer
    clSetMemObjectDestructorCallback clCreateUserEvent clSetUserEventStatus clEnqueueReadBufferRect
    clEnqueueWriteBufferRect clEnqueueCopyBufferRect clCreateSubDevices clRetainDevice clReleaseDevice
    clCreateImage clCreateProgramWithBuiltInKernels clCompileProgram clLinkProgram clUnloadPlatformCompiler
    clGetKernelArgInfo clEnqueueFillBuffer clEnqueueFillImage clEnqueueMigrateMemObjects
    clEnqueueMarkerWithWaitList clEnqueueBarrierWithWaitList clGetExtensionFunctionAddressForPlatform
    clCreateCommandQueueWithProperties clCreatePipe clGetPipeInfo clSVMAlloc clSVMFree clEnqueueSVMFree
    clEnqueueSVMMemcpy clEnqueueSVMMemFill clEnqueueSVMMap clEnqueueSVMUnmap clCreateSamplerWithProperties
    clSetKernelArgSVMPointer clSetKernelExecInfo clCloneKernel clCreateProgramWithIL clEnqueueSVMMigrateMem
    clGetDeviceAndHostTimer clGetHostTimer clGetKernelSubGroupInfo clSetDefaultDeviceCommandQueue
    clSetProgramReleaseCallback clSetProgramSpecializationConstant clCreateBufferWithProperties
    clCreateImageWithProperties clSetContextDestructorCallback;
    clCreateFromGLBuffer clCreateFromGLTexture clCreateFromGLTexture3D clCreateFromGLRenderbuffer clGetGLObjectInfo
    clGetGLTextureInfo clEnqueueAcquireGLObjects clEnqueueReleaseGLObjects clCreateEventFromGLsyncKHR
}

/// Opens `CLVK_TEST_LOADER`, or else the first of `names` that is there.
fn open_loader(names: Vec<OsString>) -> cl_icd_dispatch {
    let names = std::env::var_os("CLVK_TEST_LOADER").map_or(names, |name| vec![name]);
    // SAFETY: an OpenCL library's initialisers are fit to run in any process.
    let library = os::places::open_first(&names, |name| unsafe { Library::new(name) });
    let library = library.unwrap_or_else(|error| panic!("cannot open OpenCL: {error}"));
    look_up(Box::leak(Box::new(library)))
}

fn usual_loaders() -> Vec<OsString> {
    os::places::NAMES.opencl.iter().map(OsString::from).collect()
}

/// Opens OpenCL with the environment as it stands, for programs that want no sandbox.
pub fn load() {
    test_kit::connect(|| open_loader(usual_loaders()));
}

/// Puts the process in its sandbox and opens OpenCL, unless it is open already.
pub fn load_in_sandbox() {
    test_kit::connect(|| {
        sandbox::enter();
        // Elsewhere there may be no loader, or none that can be kept from the machine's other drivers.
        open_loader(if cfg!(target_os = "linux") { usual_loaders() } else { vec![crate::icd().into()] })
    });
}

/// The first platform, which in a sandbox is the only one.
pub fn platform() -> cl_platform_id {
    load_in_sandbox();
    test_kit::first_platform()
}

/// The first device of the driver under test. Dropping it fails the test if validation has complained.
pub fn open() -> Cl {
    load_in_sandbox();
    let mut cl = Cl::open(0);
    cl.after_release = sandbox::check_process;
    cl
}
