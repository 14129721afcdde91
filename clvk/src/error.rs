//! An OpenCL error code together with its cause in words.

use opencl_sys::{CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY, CL_OUT_OF_RESOURCES, cl_int};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub code: cl_int,
    pub message: String,
}

pub type Result<T> = std::result::Result<T, Error>;

/// Makes an [`Error`] from a code and a format string.
macro_rules! error {
    ($code:expr, $($message:tt)+) => {
        $crate::error::Error { code: $code, message: format!($($message)+) }
    };
}

/// Returns an [`Error`] from the enclosing function.
macro_rules! fail {
    ($($error:tt)+) => {
        return Err($crate::error::error!($($error)+))
    };
}

/// Returns an [`Error`] from the enclosing function unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($error:tt)+) => {
        if !$condition {
            $crate::error::fail!($($error)+);
        }
    };
}

pub(crate) use {ensure, error, fail};

impl From<vk_backend::Error> for Error {
    fn from(error: vk_backend::Error) -> Self {
        let code = match error {
            vk_backend::Error::OutOfHostMemory => CL_OUT_OF_HOST_MEMORY,
            vk_backend::Error::OutOfDeviceMemory => CL_MEM_OBJECT_ALLOCATION_FAILURE,
            _ => CL_OUT_OF_RESOURCES,
        };
        error!(code, "{error}")
    }
}

impl From<os::pages::OutOfMemory> for Error {
    fn from(_: os::pages::OutOfMemory) -> Self {
        error!(CL_OUT_OF_HOST_MEMORY, "the process is out of memory, or of address space")
    }
}

/// Runs `body`, and turns a panic into an error, so that none reaches C code or ends one of the driver's threads.
#[inline]
pub(crate) fn contain<T>(body: impl FnOnce() -> Result<T>) -> Result<T> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(body)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        fail!(CL_OUT_OF_RESOURCES, "internal error in clvk-rs: {}", text.unwrap_or("a panic"))
    })
}
