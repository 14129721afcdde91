//! Gives the link options that an installable client driver needs, and a hash of the driver's sources, by which the
//! disk cache tells one build's entries from another's.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::{env, fs, io};

/// Everything that a cached value can depend on. The compiled builtin library has a hash of its own.
const SOURCES: &[&str] = &[
    "src",
    "../llvm-to-spirv/src",
    "../os/src",
    "../shader-target/src",
    "../spirv-lowering/src",
    "../vk-backend/src",
    "../Cargo.lock",
];

fn main() -> io::Result<()> {
    for option in os::libraries::link_options(&env::var("CARGO_CFG_TARGET_OS").unwrap_or_default()) {
        println!("cargo::rustc-cdylib-link-arg={option}");
    }

    let mut hasher = DefaultHasher::new();
    // A debug build verifies what it compiles, so it must not be served by a release build's entries.
    (env::var_os("TARGET"), env::var_os("PROFILE")).hash(&mut hasher);
    for source in SOURCES {
        println!("cargo::rerun-if-changed={source}");
        hash_tree(Path::new(source), &mut hasher)?;
    }
    println!("cargo::rustc-env=CLVK_SOURCE_HASH={:016x}", hasher.finish());
    Ok(())
}

fn hash_tree(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    if !path.is_dir() {
        (path, fs::read(path)?).hash(hasher);
        return Ok(());
    }
    let mut entries = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    entries.sort();
    // Editors leave hidden files, some of them links that lead nowhere.
    entries.retain(|entry| !entry.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".")));
    entries.iter().try_for_each(|entry| hash_tree(entry, hasher))
}
