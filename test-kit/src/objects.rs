//! OpenCL objects that release themselves. Their methods panic on any error.

use std::ffi::{CString, c_void};
use std::ptr::{null, null_mut};

use bytemuck::Pod;
use opencl_sys::*;

use crate::{Code, check, cl, create, info, ok};

macro_rules! objects {
    ($($name:ident $release:ident,)*) => {$(
        #[derive(Debug)]
        pub struct $name(*mut c_void);

        // SAFETY: OpenCL's calls are thread-safe, apart from setting one kernel's arguments from two threads.
        unsafe impl Send for $name {}
        // SAFETY: as for `Send`.
        unsafe impl Sync for $name {}

        impl $name {
            /// # Safety
            /// `handle` is an object of this type, and one reference to it passes to the result.
            pub unsafe fn from_raw(handle: *mut c_void) -> Self {
                Self(handle)
            }

            pub fn raw(&self) -> *mut c_void {
                self.0
            }
        }

        impl Drop for $name {
            fn drop(&mut self) {
                // SAFETY: this value owns one reference.
                let result = check(unsafe { cl!($release(self.0)) });
                assert!(result.is_ok() || std::thread::panicking(), "{}: {result:?}", stringify!($release));
            }
        }
    )*};
}

objects! {
    Event clReleaseEvent,
    Kernel clReleaseKernel,
    Mem clReleaseMemObject,
    Program clReleaseProgram,
    Queue clReleaseCommandQueue,
}

/// What can be a kernel's argument: a [`Mem`], a [`Local`], or the bytes of a plain value.
pub trait Arg {
    fn size_and_value(&self) -> (usize, *const c_void);
}

/// This many bytes of local memory.
pub struct Local(pub usize);

impl Arg for Local {
    fn size_and_value(&self) -> (usize, *const c_void) {
        (self.0, null())
    }
}

impl Arg for Mem {
    fn size_and_value(&self) -> (usize, *const c_void) {
        (size_of::<cl_mem>(), (&raw const self.0).cast())
    }
}

impl<T: Pod> Arg for T {
    fn size_and_value(&self) -> (usize, *const c_void) {
        (size_of::<T>(), (self as *const T).cast())
    }
}

impl Program {
    #[track_caller]
    pub fn kernel(&self, name: &str) -> Kernel {
        let c_name = CString::new(name).expect("a name without NUL");
        // SAFETY: the program is live and the name is terminated.
        let kernel = unsafe { create!(clCreateKernel(self.0, c_name.as_ptr())) };
        Kernel(kernel.unwrap_or_else(|code| panic!("clCreateKernel `{name}`: {code:?}")))
    }
}

impl Kernel {
    pub fn try_set(&self, index: usize, arg: &dyn Arg) -> Result<(), Code> {
        let (size, value) = arg.size_and_value();
        // SAFETY: `value` is null or points at `size` bytes.
        check(unsafe { cl!(clSetKernelArg(self.0, index as u32, size, value)) })
    }

    /// Sets the arguments from the first on: `kernel.set(&[&buffer, &7u32, &Local(64)])`.
    #[track_caller]
    pub fn set(&self, args: &[&dyn Arg]) -> &Self {
        for (index, arg) in args.iter().enumerate() {
            if let Err(code) = self.try_set(index, *arg) {
                panic!("clSetKernelArg {index}: {code:?}");
            }
        }
        self
    }
}

impl Mem {
    pub fn size(&self) -> usize {
        // SAFETY: the object is live.
        unsafe { info!(usize, clGetMemObjectInfo(self.0, CL_MEM_SIZE)) }.expect("CL_MEM_SIZE")[0]
    }
}

impl Event {
    pub fn wait(&self) -> Result<(), Code> {
        // SAFETY: the list is one live event.
        check(unsafe { cl!(clWaitForEvents(1, &self.0)) })
    }

    pub fn status(&self) -> cl_int {
        // SAFETY: the event is live.
        unsafe { info!(cl_int, clGetEventInfo(self.0, CL_EVENT_COMMAND_EXECUTION_STATUS)) }.expect("event status")[0]
    }

    /// One of the `CL_PROFILING_COMMAND_*` times, in nanoseconds.
    pub fn time(&self, name: cl_profiling_info) -> u64 {
        // SAFETY: the event is live.
        unsafe { info!(u64, clGetEventProfilingInfo(self.0, name)) }.expect("clGetEventProfilingInfo")[0]
    }
}

impl Queue {
    /// Enqueues a kernel. An empty `offset` or `local` is passed as null.
    pub fn try_launch(
        &self,
        kernel: &Kernel,
        offset: &[usize],
        global: &[usize],
        local: &[usize],
        event: Option<&mut Option<Event>>,
    ) -> Result<(), Code> {
        let optional = |sizes: &[usize]| {
            assert!(sizes.is_empty() || sizes.len() == global.len(), "the ranges differ in dimensions");
            if sizes.is_empty() { null() } else { sizes.as_ptr() }
        };
        let (dimensions, offset, local) = (global.len() as u32, optional(offset), optional(local));
        let mut raw = null_mut();
        let out = if event.is_some() { &raw mut raw } else { null_mut() };
        // SAFETY: each array is null or has `dimensions` entries.
        check(unsafe {
            cl!(clEnqueueNDRangeKernel(self.0, kernel.0, dimensions, offset, global.as_ptr(), local, 0, null(), out))
        })?;
        if let Some(event) = event {
            *event = Some(Event(raw));
        }
        Ok(())
    }

    /// Enqueues a kernel with no event. An empty `local` leaves the work-group size to the driver.
    #[track_caller]
    pub fn enqueue(&self, kernel: &Kernel, global: &[usize], local: &[usize]) {
        self.try_launch(kernel, &[], global, local, None).expect("clEnqueueNDRangeKernel");
    }

    /// Enqueues a kernel and gives its event.
    #[track_caller]
    pub fn launch(&self, kernel: &Kernel, global: &[usize], local: &[usize]) -> Event {
        let mut event = None;
        self.try_launch(kernel, &[], global, local, Some(&mut event)).expect("clEnqueueNDRangeKernel");
        event.expect("a launch that succeeds has an event")
    }

    /// Runs a kernel to its end.
    #[track_caller]
    pub fn run(&self, kernel: &Kernel, global: &[usize], local: &[usize]) {
        self.launch(kernel, global, local).wait().expect("the kernel's event");
    }

    /// Reads a whole buffer, and blocks.
    #[track_caller]
    pub fn read<T: Pod>(&self, buffer: &Mem) -> Vec<T> {
        let mut values = bytemuck::zeroed_vec(buffer.size() / size_of::<T>());
        self.read_into(buffer, 0, &mut values);
        values
    }

    /// Reads from a byte offset, and blocks.
    #[track_caller]
    pub fn read_into<T: Pod>(&self, buffer: &Mem, offset: usize, values: &mut [T]) {
        let (bytes, to) = (size_of_val(values), values.as_mut_ptr().cast());
        // SAFETY: the call blocks, and `values` has room.
        unsafe { ok!(clEnqueueReadBuffer(self.0, buffer.0, CL_TRUE, offset, bytes, to, 0, null(), null_mut())) }
    }

    /// Writes at a byte offset, and blocks.
    #[track_caller]
    pub fn write<T: Pod>(&self, buffer: &Mem, offset: usize, values: &[T]) {
        let (bytes, from) = (size_of_val(values), values.as_ptr().cast());
        // SAFETY: the call blocks, and reads only `values`.
        unsafe { ok!(clEnqueueWriteBuffer(self.0, buffer.0, CL_TRUE, offset, bytes, from, 0, null(), null_mut())) }
    }

    #[track_caller]
    pub fn finish(&self) {
        // SAFETY: the queue is live.
        unsafe { ok!(clFinish(self.0)) }
    }
}
