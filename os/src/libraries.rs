//! The shared libraries that the process has loaded.

use std::ffi::{CStr, c_void};
use std::mem::MaybeUninit;
use std::ops::Range;
use std::path::PathBuf;

/// One library, or the program itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Library {
    /// From its first segment to its last.
    pub addresses: Range<usize>,
    /// The variables that have initial values.
    pub(crate) data: Vec<Range<usize>>,
}

pub fn loaded() -> Vec<Library> {
    unsafe extern "C" fn add(info: *mut libc::dl_phdr_info, _: usize, list: *mut c_void) -> libc::c_int {
        // SAFETY: the C library passes a valid description, with that many headers, and the list from below.
        let (base, headers, list) = unsafe {
            let headers = std::slice::from_raw_parts((*info).dlpi_phdr, (*info).dlpi_phnum.into());
            ((*info).dlpi_addr as usize, headers, &mut *list.cast::<Vec<Library>>())
        };
        let mut addresses = Range { start: usize::MAX, end: 0 };
        let mut data = Vec::new();
        for segment in headers.iter().filter(|header| header.p_type == libc::PT_LOAD) {
            let start = base.wrapping_add(segment.p_vaddr as usize);
            addresses = addresses.start.min(start)..addresses.end.max(start + segment.p_memsz as usize);
            if segment.p_flags & libc::PF_W != 0 {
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

/// Runs `work`, and also returns the libraries that were loaded meanwhile.
pub fn loaded_by<T>(work: impl FnOnce() -> T) -> (T, Vec<Library>) {
    let before = loaded();
    let result = work();
    (result, loaded().into_iter().filter(|library| !before.contains(library)).collect())
}

/// The library or the program that this code is part of, with links resolved.
pub fn own_path() -> Option<PathBuf> {
    let address = own_path as *const c_void;
    // The program comes first. The loader knows it only by the name that it was started under.
    if loaded().first()?.addresses.contains(&address.addr()) {
        return std::env::current_exe().ok();
    }
    let mut info = MaybeUninit::<libc::Dl_info>::zeroed();
    // SAFETY: `info` is valid to write, and zero is a valid value of it. A name lasts as long as its library.
    let name = unsafe {
        libc::dladdr(address, info.as_mut_ptr());
        CStr::from_ptr(Some(info.assume_init().dli_fname).filter(|name| !name.is_null())?)
    };
    PathBuf::from(crate::files::name_from_bytes(name.to_bytes())).canonicalize().ok()
}
