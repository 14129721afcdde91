//! Asks the system's OpenCL loader what it offers to programs.

use std::ffi::{CStr, c_void};
use std::ptr::null_mut;

use opencl_sys::*;

use super::Outcome;

type GetIds = unsafe extern "C" fn(cl_uint, *mut cl_platform_id, *mut cl_uint) -> cl_int;
type GetInfo = unsafe extern "C" fn(cl_platform_id, cl_uint, usize, *mut c_void, *mut usize) -> cl_int;

pub fn platform_names() -> Outcome<Vec<String>> {
    // SAFETY: the loader is fit to open in any process and stays open, the types are OpenCL's, and each list has the
    // room that its call is told of.
    unsafe {
        let loader =
            Box::leak(Box::new(os::places::open_first(&os::icd::loader(), |name| libloading::Library::new(name))?));
        let (get_ids, get_info) =
            (loader.get::<GetIds>(b"clGetPlatformIDs")?, loader.get::<GetInfo>(b"clGetPlatformInfo")?);
        let mut count = 0;
        get_ids(0, null_mut(), &mut count);
        let mut platforms = vec![null_mut(); count as usize];
        get_ids(count, platforms.as_mut_ptr(), null_mut());
        let name = |platform| {
            let mut name = [0u8; 1024];
            get_info(platform, CL_PLATFORM_NAME, name.len() - 1, name.as_mut_ptr().cast(), null_mut());
            CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned()
        };
        Ok(platforms.into_iter().map(name).collect())
    }
}
