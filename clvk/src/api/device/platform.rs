//! Entry points of the platform.

use std::ffi::{c_char, c_void};

use opencl_sys::*;

use crate::api::entry_points;
use crate::api::ffi::args::{Handle, In, Out};
use crate::api::ffi::info::Info;
use crate::error::{Result, ensure};
use crate::runtime::device::extensions::version;
use crate::runtime::device::platform::{self, Platform};

/// Refuses the output arguments of a listing call when they leave it nowhere to answer.
pub fn check_listing<T: Copy>(capacity: cl_uint, list: Out<T>, count: Out<cl_uint>) -> Result<()> {
    ensure!(list.is_null() || capacity > 0, CL_INVALID_VALUE, "the list has room for no entry");
    ensure!(!list.is_null() || !count.is_null(), CL_INVALID_VALUE, "both the list and the count are null");
    Ok(())
}

pub fn profile(is_embedded: bool) -> Info {
    Info::text(if is_embedded { "EMBEDDED_PROFILE" } else { "FULL_PROFILE" })
}

pub fn get_ids(capacity: cl_uint, list: Out<Handle<Platform>>, count: Out<cl_uint>) -> Result<()> {
    check_listing(capacity, list, count)?;
    list.set(Handle::of(platform::get()));
    count.set(1);
    Ok(())
}

pub fn get_info(platform: Handle<Platform>, name: cl_uint) -> Result<Info> {
    let platform = platform.platform()?;
    Ok(match name {
        CL_PLATFORM_PROFILE => profile(platform.is_embedded()),
        CL_PLATFORM_VERSION => Info::text(platform::VERSION),
        CL_PLATFORM_NUMERIC_VERSION => Info::of(version(3, 1, 0)),
        CL_PLATFORM_NAME | CL_PLATFORM_VENDOR => Info::text(platform::NAME),
        CL_PLATFORM_EXTENSIONS => Info::names(&platform.extensions()),
        CL_PLATFORM_EXTENSIONS_WITH_VERSION => Info::versioned(&platform.extensions()),
        CL_PLATFORM_HOST_TIMER_RESOLUTION => Info::of(1u64),
        CL_PLATFORM_ICD_SUFFIX_KHR => Info::text("CLVKRS"),
        _ => crate::api::ext::interop_info::of_platform(name).ok_or_else(|| Info::unknown(name))?,
    })
}

pub fn function_address(name: In<c_char>) -> Result<*mut c_void> {
    Ok(entry_points::look_up(name.text().unwrap_or_default().to_bytes()))
}

pub fn function_address_for(platform: Handle<Platform>, name: In<c_char>) -> Result<*mut c_void> {
    platform.platform()?;
    function_address(name)
}

/// Clang is a child process, so there is never a compiler to unload.
pub fn unload_compiler() -> Result<()> {
    Ok(())
}

pub fn unload_platform_compiler(platform: Handle<Platform>) -> Result<()> {
    platform.get().map(drop)
}
