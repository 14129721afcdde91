//! Embeds the files of `tests/kernels/`, so that an installed `clvk selftest` needs no checkout.

use std::path::PathBuf;
use std::{env, fs, io};

const KERNELS: &str = "../tests/kernels";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed={KERNELS}");
    let mut rows = String::new();
    for (name, path) in test_kit::kernel_file::files_under(KERNELS.as_ref())? {
        rows += &format!("({name:?}, {:?}),\n", fs::read_to_string(path)?);
    }
    let folder = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    fs::write(folder.join("kernel_files.rs"), format!("&[\n{rows}]\n"))
}
