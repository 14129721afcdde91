//! Where the driver and the test data are. Each place can be overridden, so the test programs run on a machine that
//! did not build them.

use std::env;
use std::path::{Path, PathBuf};

/// A product of the build, such as `libclvk.so`, or without its suffix a program such as `clvk` or `examples/shared_texture`: beside the running program, or
/// in the folder above it.
pub fn built(name: &str) -> PathBuf {
    let program = env::current_exe().expect("the program's own path");
    let file = if name.contains('.') { name.into() } else { format!("{name}{}", env::consts::EXE_SUFFIX) };
    let mut places = program.ancestors().skip(1).take(2).map(|folder| folder.join(&file));
    places.find(|path| path.is_file()).unwrap_or_else(|| {
        panic!("{name} is not beside {}: run `cargo build --workspace --bins --lib --examples`", program.display())
    })
}

/// Whether this is a product of the same build as the running program, and so is for the same processor.
pub(crate) fn is_built(file: &Path) -> bool {
    env::current_exe().is_ok_and(|program| program.ancestors().nth(2).is_some_and(|folder| file.starts_with(folder)))
}

/// The library of the driver under test: `CLVK_TEST_ICD`, or else the one that was built.
pub fn icd() -> PathBuf {
    env::var_os("CLVK_TEST_ICD").map_or_else(|| built(&os::places::library_file("clvk")), PathBuf::from)
}

/// The root of the checkout: `CLVK_TEST_ROOT`, the nearest folder above the current one that has the kernel tests, or
/// where this program was built.
pub fn repository() -> PathBuf {
    let above = || {
        let here = env::current_dir().ok()?;
        here.ancestors().find(|folder| folder.join("tests/kernels").is_dir()).map(Path::to_owned)
    };
    let at_build = || Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    env::var_os("CLVK_TEST_ROOT").map(PathBuf::from).or_else(above).unwrap_or_else(at_build)
}
