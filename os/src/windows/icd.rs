//! Values of a registry key, each named by the path of one driver.

use std::ffi::OsString;
use std::os::windows::ffi::OsStringExt;
use std::path::Path;
use std::process::Command;
use std::{env, fs, io};

use windows_sys::Win32::Foundation::ERROR_FILE_NOT_FOUND;
use windows_sys::Win32::Storage::FileSystem::GetShortPathNameW;
use windows_sys::Win32::System::LibraryLoader::SetDllDirectoryW;
use windows_sys::Win32::System::Registry::{HKEY_LOCAL_MACHINE, REG_DWORD, RegDeleteKeyValueW, RegSetKeyValueW};

use super::hardware::registry_number;
use super::{checked, wide};

const VENDORS: &str = r"SOFTWARE\Khronos\OpenCL\Vendors";

pub fn loader() -> Vec<OsString> {
    // By its bare name, the copy that `choose_for` makes would be found.
    vec![Path::new(&env::var_os("SystemRoot").unwrap_or_default()).join(r"System32\OpenCL.dll").into()]
}

pub fn place() -> String {
    format!(r"HKEY_LOCAL_MACHINE\{VENDORS}")
}

/// The loader reads paths in the system's code page, which may lack their letters. A short name has only ASCII.
fn as_loader_reads(library: &Path) -> OsString {
    if library.as_os_str().is_ascii() {
        return library.into();
    }
    let mut short = vec![0; 1 << 15];
    // SAFETY: the path is terminated, and `short` has that room.
    match unsafe { GetShortPathNameW(wide(library).as_ptr(), short.as_mut_ptr(), short.len() as u32) } {
        0 => library.into(),
        length => OsString::from_wide(&short[..length as usize]),
    }
}

fn outcome(code: u32) -> io::Result<()> {
    if code == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(code as i32)) }
}

/// The value 0 means that the driver is enabled.
pub fn register(library: &Path) -> io::Result<()> {
    let (key, name, enabled) = (wide(VENDORS), wide(as_loader_reads(library)), 0u32);
    // SAFETY: both names are terminated, and the value has 4 bytes.
    outcome(unsafe {
        RegSetKeyValueW(HKEY_LOCAL_MACHINE, key.as_ptr(), name.as_ptr(), REG_DWORD, (&raw const enabled).cast(), 4)
    })
}

pub fn unregister(library: &Path) -> io::Result<bool> {
    let (key, name) = (wide(VENDORS), wide(as_loader_reads(library)));
    // SAFETY: both names are terminated.
    match unsafe { RegDeleteKeyValueW(HKEY_LOCAL_MACHINE, key.as_ptr(), name.as_ptr()) } {
        ERROR_FILE_NOT_FOUND => Ok(false),
        code => outcome(code).map(|()| true),
    }
}

pub fn registration(library: &Path) -> Option<String> {
    (registry_number(VENDORS, &wide(as_loader_reads(library))) == Some(0)).then(place)
}

/// The system may have no loader, and the loader ignores its variables in a process with an administrator's rights. So
/// a copy of the driver beside it takes the loader's name, and children search that folder before the system's. The variable
/// serves the programs that bring a loader of their own.
pub fn choose_for(command: &mut Command, library: &Path) -> io::Result<()> {
    let (folder, copy) = (library.with_file_name(""), library.with_file_name("OpenCL.dll"));
    if fs::read(&copy).ok() != Some(fs::read(library)?) {
        let made = fs::copy(library, &copy);
        made.map_err(|error| io::Error::new(error.kind(), format!("cannot write {}: {error}", copy.display())))?;
    }
    // SAFETY: the path is terminated.
    checked(unsafe { SetDllDirectoryW(wide(&folder).as_ptr()) })?;
    // That folder is lost if the program sets one itself.
    let path = env::join_paths([folder].into_iter().chain(env::split_paths(&env::var_os("PATH").unwrap_or_default())));
    command.env("PATH", path.map_err(io::Error::other)?).env("OCL_ICD_FILENAMES", as_loader_reads(library));
    Ok(())
}
