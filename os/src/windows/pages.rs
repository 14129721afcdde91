//! `VirtualAlloc`, and views of sections.

use std::ffi::c_void;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::ptr::null;

use windows_sys::Win32::Foundation::INVALID_HANDLE_VALUE;
use windows_sys::Win32::System::Memory::{
    CreateFileMappingW, FILE_MAP_WRITE, MEM_COMMIT, MEM_RELEASE, MEM_RESERVE, MEMORY_BASIC_INFORMATION,
    MEMORY_MAPPED_VIEW_ADDRESS, MapViewOfFileEx, PAGE_NOACCESS, PAGE_READWRITE, UnmapViewOfFile, VirtualAlloc,
    VirtualFree, VirtualQuery,
};

use crate::pages::Contents;

/// A section that the paging file backs.
pub type Shareable = OwnedHandle;

/// Committing pages could make the paging file grow.
pub(crate) const CHEAPEST_TEST_OF_ROOM: Contents = Contents::Nothing;

pub fn granularity() -> usize {
    1 << 16
}

pub fn shareable(bytes: u64) -> Option<OwnedHandle> {
    let (high, low) = ((bytes >> 32) as u32, bytes as u32);
    // SAFETY: the section has no file and no name, and a handle that the call returns is ours alone.
    unsafe {
        let section = CreateFileMappingW(INVALID_HANDLE_VALUE, null(), PAGE_READWRITE, high, low, null());
        (!section.is_null()).then(|| OwnedHandle::from_raw_handle(section))
    }
}

pub(crate) fn map(wanted: *mut c_void, bytes: usize, contents: Contents) -> Option<*mut c_void> {
    // SAFETY: each of these fails where something is mapped already.
    let pointer = unsafe {
        match contents {
            Contents::Nothing => VirtualAlloc(wanted, bytes, MEM_RESERVE, PAGE_NOACCESS),
            Contents::Private => VirtualAlloc(wanted, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE),
            Contents::Shared(section) => {
                MapViewOfFileEx(section.as_raw_handle(), FILE_MAP_WRITE, 0, 0, bytes, wanted).Value
            }
        }
    };
    (!pointer.is_null()).then_some(pointer)
}

/// # Safety
/// This is a whole mapping, which is not used again.
pub unsafe fn unmap(pointer: *mut c_void, _bytes: usize, is_shared: bool) {
    // SAFETY: by the caller's promise.
    unsafe {
        match is_shared {
            true => UnmapViewOfFile(MEMORY_MAPPED_VIEW_ADDRESS { Value: pointer }),
            false => VirtualFree(pointer, 0, MEM_RELEASE),
        }
    };
}

pub fn is_mapped(pointer: *mut u8, bytes: usize) -> bool {
    let (mut next, mut region) = (pointer.addr(), MEMORY_BASIC_INFORMATION::default());
    while next < pointer.addr() + bytes {
        // SAFETY: the call only describes the address, and `region` has that room.
        let written = unsafe { VirtualQuery(pointer.with_addr(next).cast(), &mut region, size_of_val(&region)) };
        if written == 0 || region.State != MEM_COMMIT {
            return false;
        }
        next = region.BaseAddress.addr() + region.RegionSize;
    }
    true
}
