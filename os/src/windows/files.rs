//! Names and statuses of files.

use std::ffi::OsString;
use std::fs::File;
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::{AsRawHandle, RawHandle};
use std::path::Path;

use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, FILE_BASIC_INFO, FILE_FLAG_BACKUP_SEMANTICS, FILE_FLAG_OPEN_REPARSE_POINT,
    FileBasicInfo, GetFileInformationByHandle, GetFileInformationByHandleEx,
};

use super::checked;
use super::clock::since_1970;
use crate::files::{Identity, Status};

pub fn name_from_bytes(bytes: Vec<u8>) -> OsString {
    String::from_utf8_lossy(&bytes).into_owned().into()
}

pub fn status(path: &Path, follows_link: bool) -> Option<Status> {
    // The first flag lets a folder be opened.
    let flags = FILE_FLAG_BACKUP_SEMANTICS | if follows_link { 0 } else { FILE_FLAG_OPEN_REPARSE_POINT };
    let file = File::options().access_mode(0).custom_flags(flags).open(path).ok()?;
    let (handle, mut times) = (file.as_raw_handle(), FILE_BASIC_INFO::default());
    let room = size_of_val(&times) as u32;
    // SAFETY: the handle is open, and `times` is the structure of that class.
    checked(unsafe { GetFileInformationByHandleEx(handle, FileBasicInfo, (&raw mut times).cast(), room) }).ok()?;
    // FAT keeps no time of change.
    let changed = since_1970(if times.ChangeTime > 0 { times.ChangeTime } else { times.LastWriteTime } as u64);
    Some(Status { identity: identity(handle)?, bytes: file.metadata().ok()?.len(), changed })
}

pub fn standard_error() -> Option<Identity> {
    identity(std::io::stderr().as_raw_handle())
}

fn identity(handle: RawHandle) -> Option<Identity> {
    let mut file = BY_HANDLE_FILE_INFORMATION::default();
    // SAFETY: the system checks the handle, and `file` is valid to write.
    checked(unsafe { GetFileInformationByHandle(handle, &mut file) }).ok()?;
    Some((file.dwVolumeSerialNumber.into(), u64::from(file.nFileIndexHigh) << 32 | u64::from(file.nFileIndexLow)))
}
