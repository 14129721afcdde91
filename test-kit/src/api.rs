//! The raw entry points, macros that call them, and error codes.

use std::ffi::c_void;
use std::sync::OnceLock;
use std::{fmt, ptr};

use bytemuck::Pod;
use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::*;

static API: OnceLock<cl_icd_dispatch> = OnceLock::new();

/// Chooses the entry points that this process calls: an ICD loader's, or a driver's own. Only the first call counts.
pub fn connect(entry_points: impl FnOnce() -> cl_icd_dispatch) {
    API.get_or_init(entry_points);
}

pub fn api() -> &'static cl_icd_dispatch {
    API.get().expect("OpenCL is called before `connect`")
}

/// Calls an entry point and gives what it returns: `cl!(clFinish(queue))`. Needs `unsafe`.
#[macro_export]
macro_rules! cl {
    ($name:ident($($arg:expr),* $(,)?)) => {
        ($crate::api().$name.expect(concat!("the library lacks ", stringify!($name))))($($arg),*)
    };
}

/// Calls an entry point that returns a code, and panics unless it succeeds. Needs `unsafe`.
#[macro_export]
macro_rules! ok {
    ($name:ident($($arg:expr),* $(,)?)) => {
        $crate::check($crate::cl!($name($($arg),*))).expect(stringify!($name))
    };
}

/// Calls an entry point whose last argument, left out here, is `errcode_ret`, and gives a `Result`. Needs `unsafe`.
#[macro_export]
macro_rules! create {
    ($name:ident($($arg:expr),* $(,)?)) => {{
        let mut code = i32::MAX;
        let object = $crate::cl!($name($($arg,)* &mut code));
        $crate::check(code).map(|()| object)
    }};
}

/// Makes a query whose last three arguments are left out, and gives a `Result<Vec<T>, Code>`:
/// `info!(u32, clGetDeviceInfo(device, CL_DEVICE_VENDOR_ID))`. Read handles as `usize`. Needs `unsafe`.
#[macro_export]
macro_rules! info {
    ($type:ty, $name:ident($($arg:expr),* $(,)?)) => {
        $crate::query::<$type>(|size, value, size_ret| $crate::cl!($name($($arg,)* size, value, size_ret)))
    };
}

/// Makes an enqueue call with no wait list and no event, and gives a `Result`. Needs `unsafe`.
#[macro_export]
macro_rules! enqueue {
    ($name:ident($($arg:expr),* $(,)?)) => {
        $crate::check($crate::cl!($name($($arg,)* 0, std::ptr::null(), std::ptr::null_mut())))
    };
}

/// An error code. It prints by name and compares with the `CL_*` constants.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Code(pub cl_int);

impl PartialEq<cl_int> for Code {
    fn eq(&self, other: &cl_int) -> bool {
        self.0 == *other
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "an OpenCL call gives {self:?}")
    }
}

impl std::error::Error for Code {}

macro_rules! code_names {
    ($($name:ident)*) => {
        impl fmt::Debug for Code {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                match self.0 {
                    $($name => write!(f, "{} ({})", stringify!($name), self.0),)*
                    code => write!(f, "error {code}"),
                }
            }
        }
    };
}

code_names! {
    CL_DEVICE_NOT_FOUND CL_DEVICE_NOT_AVAILABLE CL_COMPILER_NOT_AVAILABLE CL_MEM_OBJECT_ALLOCATION_FAILURE
    CL_OUT_OF_RESOURCES CL_OUT_OF_HOST_MEMORY CL_PROFILING_INFO_NOT_AVAILABLE CL_MEM_COPY_OVERLAP
    CL_IMAGE_FORMAT_MISMATCH CL_IMAGE_FORMAT_NOT_SUPPORTED CL_BUILD_PROGRAM_FAILURE CL_MAP_FAILURE
    CL_MISALIGNED_SUB_BUFFER_OFFSET CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST CL_COMPILE_PROGRAM_FAILURE
    CL_LINKER_NOT_AVAILABLE CL_LINK_PROGRAM_FAILURE CL_DEVICE_PARTITION_FAILED CL_KERNEL_ARG_INFO_NOT_AVAILABLE
    CL_INVALID_VALUE CL_INVALID_DEVICE_TYPE CL_INVALID_PLATFORM CL_INVALID_DEVICE CL_INVALID_CONTEXT
    CL_INVALID_QUEUE_PROPERTIES CL_INVALID_COMMAND_QUEUE CL_INVALID_HOST_PTR CL_INVALID_MEM_OBJECT
    CL_INVALID_IMAGE_FORMAT_DESCRIPTOR CL_INVALID_IMAGE_SIZE CL_INVALID_SAMPLER CL_INVALID_BINARY
    CL_INVALID_BUILD_OPTIONS CL_INVALID_PROGRAM CL_INVALID_PROGRAM_EXECUTABLE CL_INVALID_KERNEL_NAME
    CL_INVALID_KERNEL_DEFINITION CL_INVALID_KERNEL CL_INVALID_ARG_INDEX CL_INVALID_ARG_VALUE CL_INVALID_ARG_SIZE
    CL_INVALID_KERNEL_ARGS CL_INVALID_WORK_DIMENSION CL_INVALID_WORK_GROUP_SIZE CL_INVALID_WORK_ITEM_SIZE
    CL_INVALID_GLOBAL_OFFSET CL_INVALID_EVENT_WAIT_LIST CL_INVALID_EVENT CL_INVALID_OPERATION
    CL_INVALID_GL_OBJECT CL_INVALID_BUFFER_SIZE CL_INVALID_MIP_LEVEL CL_INVALID_GLOBAL_WORK_SIZE
    CL_INVALID_PROPERTY CL_INVALID_IMAGE_DESCRIPTOR CL_INVALID_COMPILER_OPTIONS CL_INVALID_LINKER_OPTIONS
    CL_INVALID_DEVICE_PARTITION_COUNT CL_INVALID_PIPE_SIZE CL_INVALID_DEVICE_QUEUE CL_INVALID_SPEC_ID
    CL_MAX_SIZE_RESTRICTION_EXCEEDED
}

pub fn check(code: cl_int) -> Result<(), Code> {
    if code == CL_SUCCESS { Ok(()) } else { Err(Code(code)) }
}

/// Asks a `clGet*Info` function for the size of a value and then for the value.
pub fn query<T: Pod>(get: impl Fn(usize, *mut c_void, *mut usize) -> cl_int) -> Result<Vec<T>, Code> {
    let mut bytes = 0;
    check(get(0, ptr::null_mut(), &mut bytes))?;
    assert_eq!(bytes % size_of::<T>(), 0, "the value's size does not fit its type");
    let mut values = vec![T::zeroed(); bytes / size_of::<T>()];
    if bytes > 0 {
        check(get(bytes, values.as_mut_ptr().cast(), ptr::null_mut()))?;
    }
    Ok(values)
}

/// A queried string without its terminator.
pub fn text(bytes: Vec<u8>) -> String {
    String::from_utf8_lossy(&bytes).trim_end_matches('\0').to_owned()
}
