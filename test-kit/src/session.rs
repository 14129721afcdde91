//! One device with a context and a queue: where most tests start.

use std::ffi::{CStr, CString};
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::ptr::{null, null_mut};

use bytemuck::Pod;
use opencl_sys::*;

use crate::{Code, Kernel, Mem, Program, Queue, check, cl, create, info, ok, text};

pub fn first_platform() -> cl_platform_id {
    let mut platform = null_mut();
    // SAFETY: there is room for one platform.
    let code = unsafe { cl!(clGetPlatformIDs(1, &mut platform, null_mut())) };
    assert!(code == CL_SUCCESS && !platform.is_null(), "the loader finds no platform: {:?}", Code(code));
    platform
}

/// A device, with a context of its own.
///
/// It dereferences to its in-order queue, so `cl.run(..)` and `cl.read(..)` work.
pub struct Cl {
    pub platform: cl_platform_id,
    pub device: cl_device_id,
    pub context: cl_context,
    /// Called once dropping this has released the context, unless the thread is panicking.
    pub after_release: fn(),
    queue: ManuallyDrop<Queue>,
}

// SAFETY: OpenCL's calls on these handles are thread-safe.
unsafe impl Send for Cl {}
// SAFETY: as for `Send`.
unsafe impl Sync for Cl {}

impl Cl {
    /// Opens the device that has this place in the first platform's list.
    pub fn open(index: usize) -> Self {
        let (platform, mut devices) = (first_platform(), vec![null_mut(); index + 1]);
        // SAFETY: the list has the room that the call is told of, and the handles come from the calls before.
        unsafe {
            ok!(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, devices.len() as u32, devices.as_mut_ptr(), null_mut()));
            let device = devices[index];
            let context = create!(clCreateContext(null(), 1, &device, None, null_mut())).expect("clCreateContext");
            let queue = create!(clCreateCommandQueue(context, device, 0)).expect("clCreateCommandQueue");
            Self { platform, device, context, after_release: || (), queue: ManuallyDrop::new(Queue::from_raw(queue)) }
        }
    }

    /// Goes over to another context of the device, with a new queue.
    ///
    /// # Safety
    /// The caller gives up one reference to the context.
    pub unsafe fn move_to(&mut self, context: cl_context) {
        let old = std::mem::replace(&mut self.context, context);
        *self.queue = self.new_queue(0);
        // SAFETY: this value owned one reference to it.
        unsafe { ok!(clReleaseContext(old)) };
    }

    /// The raw handle of the in-order queue.
    pub fn queue(&self) -> cl_command_queue {
        self.queue.raw()
    }

    #[track_caller]
    pub fn new_queue(&self, properties: cl_command_queue_properties) -> Queue {
        // SAFETY: the handles are live, and the new queue's reference is ours.
        unsafe { Queue::from_raw(create!(clCreateCommandQueue(self.context, self.device, properties)).expect("queue")) }
    }

    pub fn try_device_info<T: Pod>(&self, name: cl_device_info) -> Result<Vec<T>, Code> {
        // SAFETY: the device is live.
        unsafe { info!(T, clGetDeviceInfo(self.device, name)) }
    }

    #[track_caller]
    pub fn device_info<T: Pod>(&self, name: cl_device_info) -> T {
        self.try_device_info(name).expect("clGetDeviceInfo")[0]
    }

    #[track_caller]
    pub fn device_text(&self, name: cl_device_info) -> String {
        text(self.try_device_info(name).expect("clGetDeviceInfo"))
    }

    pub fn platform_text(&self, name: cl_platform_info) -> String {
        // SAFETY: the platform is live.
        text(unsafe { info!(u8, clGetPlatformInfo(self.platform, name)) }.expect("clGetPlatformInfo"))
    }

    pub fn is_clvk(&self) -> bool {
        self.platform_text(CL_PLATFORM_NAME) == "clvk-rs"
    }

    /// Whether the device has an extension (`cl_khr_fp64`) or an OpenCL C feature (`__opencl_c_images`).
    pub fn has(&self, name: &str) -> bool {
        // A `cl_name_version` is a 4-byte version and a 64-byte name.
        let features = self.try_device_info::<[u8; 68]>(CL_DEVICE_OPENCL_C_FEATURES).unwrap_or_default();
        let named = |entry: &[u8; 68]| CStr::from_bytes_until_nul(&entry[4..]).is_ok_and(|n| n.to_str() == Ok(name));
        features.iter().any(named) || self.device_text(CL_DEVICE_EXTENSIONS).split(' ').any(|have| have == name)
    }

    /// Looks up an extension's function.
    ///
    /// # Safety
    /// `F` is the function's pointer type, or an `Option` of it.
    #[track_caller]
    pub unsafe fn extension<F: Copy>(&self, name: &CStr) -> F {
        assert_eq!(size_of::<F>(), size_of::<usize>());
        // SAFETY: the name is terminated, and the caller vouches for the type.
        unsafe {
            let address = cl!(clGetExtensionFunctionAddressForPlatform(self.platform, name.as_ptr()));
            assert!(!address.is_null(), "the platform lacks {name:?}");
            std::mem::transmute_copy(&address)
        }
    }

    /// A read-write buffer that starts with these values.
    #[track_caller]
    pub fn buffer<T: Pod>(&self, values: &[T]) -> Mem {
        let (flags, from) = (CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, values.as_ptr().cast_mut().cast());
        // SAFETY: the call only reads `values`, and the new buffer's reference is ours.
        unsafe {
            Mem::from_raw(create!(clCreateBuffer(self.context, flags, size_of_val(values), from)).expect("buffer"))
        }
    }

    /// A read-write buffer of `count` zeros.
    #[track_caller]
    pub fn zeros<T: Pod>(&self, count: usize) -> Mem {
        self.buffer::<T>(&bytemuck::zeroed_vec(count))
    }

    /// A program that is not built yet.
    #[track_caller]
    pub fn source(&self, source: impl AsRef<[u8]>) -> Program {
        let source = source.as_ref();
        let (mut start, length) = (source.as_ptr().cast(), source.len());
        // SAFETY: the one string has the length given, and the new program's reference is ours.
        unsafe {
            let program = create!(clCreateProgramWithSource(self.context, 1, &raw mut start, &length));
            Program::from_raw(program.expect("clCreateProgramWithSource"))
        }
    }

    pub fn try_binary(&self, bytes: &[u8]) -> Result<Program, Code> {
        let (mut start, mut status) = (bytes.as_ptr(), 1);
        // SAFETY: each list has one entry, and the new program's reference is ours.
        let program = unsafe {
            create!(clCreateProgramWithBinary(self.context, 1, &self.device, &bytes.len(), &raw mut start, &mut status))
                .map(|raw| Program::from_raw(raw))
        };
        assert_eq!(status, program.as_ref().map_or_else(|code| code.0, |_| CL_SUCCESS));
        program
    }

    pub fn build_log(&self, program: &Program) -> String {
        // SAFETY: the handles are live.
        text(
            unsafe { info!(u8, clGetProgramBuildInfo(program.raw(), self.device, CL_PROGRAM_BUILD_LOG)) }.expect("log"),
        )
    }

    /// Builds a program made in any way. A failure comes with the build log.
    pub fn build_program(&self, program: &Program, options: &str) -> Result<(), (Code, String)> {
        let options = CString::new(options).expect("options without NUL");
        // SAFETY: the handles are live and the options are terminated.
        let code = unsafe { cl!(clBuildProgram(program.raw(), 1, &self.device, options.as_ptr(), None, null_mut())) };
        check(code).map_err(|code| (code, self.build_log(program)))
    }

    pub fn try_build(&self, source: impl AsRef<[u8]>, options: &str) -> Result<Program, (Code, String)> {
        let program = self.source(source);
        self.build_program(&program, options).map(|()| program)
    }

    #[track_caller]
    pub fn build(&self, source: impl AsRef<[u8]>, options: &str) -> Program {
        match self.try_build(source, options) {
            Ok(program) => program,
            Err((code, log)) => panic!("clBuildProgram: {code:?}\n{log}"),
        }
    }

    /// Builds with no options and gives one kernel.
    #[track_caller]
    pub fn kernel(&self, source: &str, name: &str) -> Kernel {
        self.build(source, "").kernel(name)
    }
}

impl Deref for Cl {
    type Target = Queue;

    fn deref(&self) -> &Queue {
        &self.queue
    }
}

impl Drop for Cl {
    fn drop(&mut self) {
        // A failed test may have left the queue blocked for good.
        if std::thread::panicking() {
            return;
        }
        // SAFETY: this value owns one reference to each, and neither is used again. A test may have made a command
        // fail on purpose, so the code of `clFinish` says nothing.
        unsafe {
            cl!(clFinish(self.queue()));
            ManuallyDrop::drop(&mut self.queue);
            ok!(clReleaseContext(self.context));
        }
        (self.after_release)();
    }
}
