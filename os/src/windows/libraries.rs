//! What the DLL loader tells.

use std::ffi::{CStr, OsString};
use std::os::windows::ffi::OsStringExt;
use std::path::PathBuf;

use windows_sys::Win32::Foundation::HMODULE;
use windows_sys::Win32::System::LibraryLoader::{
    GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, GET_MODULE_HANDLE_EX_FLAG_PIN, GetModuleFileNameW, GetModuleHandleExW,
    GetModuleHandleW, GetProcAddress,
};

use super::{checked, wide};
use crate::libraries::Library;

pub fn loaded() -> Vec<Library> {
    Vec::new()
}

fn pin_own_module() -> Option<HMODULE> {
    let (flags, mut module) =
        (GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN, std::ptr::null_mut());
    // SAFETY: with these flags, the name is an address within the module.
    checked(unsafe { GetModuleHandleExW(flags, pin_own_module as *const u16, &mut module) }).ok()?;
    Some(module)
}

pub fn keep_loaded() {
    pin_own_module();
}

pub fn own_path() -> Option<PathBuf> {
    // No path is longer.
    let mut name = vec![0; 1 << 15];
    // SAFETY: `name` has that room.
    let length = unsafe { GetModuleFileNameW(pin_own_module()?, name.as_mut_ptr(), name.len() as u32) };
    Some(OsString::from_wide(&name[..length as usize]).into())
}

/// A function of each shared C runtime that is loaded, given its names in the Universal CRT and in the old one.
///
/// # Safety
/// `F` is the type of a pointer to those functions.
pub(super) unsafe fn in_c_runtimes<F>(names: [&CStr; 2]) -> impl Iterator<Item = F> {
    // SAFETY: the names are terminated, and the caller vouches for the type.
    ["ucrtbase.dll", "msvcrt.dll"].into_iter().zip(names).filter_map(|(runtime, name)| unsafe {
        let module = Some(GetModuleHandleW(wide(runtime).as_ptr())).filter(|module| !module.is_null())?;
        GetProcAddress(module, name.as_ptr().cast()).map(|function| std::mem::transmute_copy(&function))
    })
}
