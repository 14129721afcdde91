//! Files in the loaders' folder of vendors, each with the path of one driver.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

fn vendors() -> PathBuf {
    // Termux's own root.
    let root = env::var_os("PREFIX").filter(|_| cfg!(target_os = "android")).unwrap_or("/".into());
    Path::new(&root).join("etc/OpenCL/vendors")
}

fn own_file() -> PathBuf {
    vendors().join("clvk-rs.icd")
}

pub fn loader() -> Vec<OsString> {
    crate::places::NAMES.opencl.iter().map(OsString::from).collect()
}

pub fn place() -> String {
    own_file().display().to_string()
}

pub fn register(library: &Path) -> io::Result<()> {
    fs::create_dir_all(vendors())?;
    fs::write(own_file(), [library.as_os_str().as_encoded_bytes(), b"\n"].concat())
}

pub fn unregister(library: &Path) -> io::Result<bool> {
    // The file may belong to an installation elsewhere.
    if names(&own_file(), library) { fs::remove_file(own_file()).map(|()| true) } else { Ok(false) }
}

fn names(file: &Path, library: &Path) -> bool {
    let named = |text: Vec<u8>| Path::new(&crate::files::name_from_bytes(text.trim_ascii())).canonicalize();
    fs::read(file).and_then(named).is_ok_and(|path| path == library)
}

pub fn registration(library: &Path) -> Option<String> {
    let mut files = fs::read_dir(vendors()).ok()?.flatten().map(|entry| entry.path());
    files.find(|file| names(file, library)).map(|file| file.display().to_string())
}

pub fn choose_for(command: &mut Command, library: &Path) -> io::Result<()> {
    // ocl-icd takes a library in the first variable. The Khronos loader finds no folder there, and takes the second.
    command.env("OCL_ICD_VENDORS", library).env("OCL_ICD_FILENAMES", library);
    Ok(())
}
