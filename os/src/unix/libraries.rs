//! What the dynamic linker tells.

use std::ffi::{CStr, c_void};
use std::mem::MaybeUninit;
use std::path::PathBuf;

use crate::libraries::Library;

#[cfg(target_vendor = "apple")]
pub fn loaded() -> Vec<Library> {
    Vec::new()
}

#[cfg(not(target_vendor = "apple"))]
pub fn loaded() -> Vec<Library> {
    /// The flag of a writable segment, which the libc crate lacks for Android.
    const PF_W: u32 = 2;
    unsafe extern "C" fn add(info: *mut libc::dl_phdr_info, _: usize, list: *mut c_void) -> libc::c_int {
        // SAFETY: the C library passes a valid description, with that many headers, and the list from below.
        let (base, headers, list) = unsafe {
            let headers = std::slice::from_raw_parts((*info).dlpi_phdr, (*info).dlpi_phnum.into());
            ((*info).dlpi_addr as usize, headers, &mut *list.cast::<Vec<Library>>())
        };
        let mut addresses = std::ops::Range { start: usize::MAX, end: 0 };
        let mut data = Vec::new();
        for segment in headers.iter().filter(|header| header.p_type == libc::PT_LOAD) {
            let start = base.wrapping_add(segment.p_vaddr as usize);
            addresses = addresses.start.min(start)..addresses.end.max(start + segment.p_memsz as usize);
            if segment.p_flags & PF_W != 0 {
                data.push(start..start + segment.p_filesz as usize);
            }
        }
        list.push(Library { addresses, data });
        0
    }
    let mut list = Vec::new();
    // SAFETY: the callback is given the list that it expects.
    crate::fork::held_back(|| unsafe { libc::dl_iterate_phdr(Some(add), (&raw mut list).cast()) });
    list
}

pub fn own_path() -> Option<PathBuf> {
    // The program comes first. The linker knows it only by the name that it was started under.
    if loaded().first().is_some_and(|program| program.addresses.contains(&(own_path as *const c_void).addr())) {
        return std::env::current_exe().ok();
    }
    Some(crate::files::name_from_bytes(own_name()?.to_bytes()).into())
}

fn own_name() -> Option<&'static CStr> {
    let mut info = MaybeUninit::<libc::Dl_info>::zeroed();
    // SAFETY: `info` is valid to write, and zero is a valid value of it. A name lasts as long as its library.
    unsafe {
        libc::dladdr(own_name as *const c_void, info.as_mut_ptr());
        Some(CStr::from_ptr(Some(info.assume_init().dli_fname).filter(|name| !name.is_null())?))
    }
}

/// ELF libraries are linked so that they stay.
pub fn keep_loaded() {
    if cfg!(target_vendor = "apple")
        && let Some(name) = own_name()
    {
        // SAFETY: the library is loaded already, so nothing runs.
        unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE) };
    }
}
