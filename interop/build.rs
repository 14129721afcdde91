//! Compiles the shaders of the `shared_texture` example.

use std::error::Error;
use std::path::Path;

use naga::back::spv;
use naga::valid::{Capabilities, ValidationFlags, Validator};

const SHADERS: &str = "examples/shared_texture/screen.wgsl";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={SHADERS}");
    let module = naga::front::wgsl::parse_str(&std::fs::read_to_string(SHADERS)?)?;
    let info = Validator::new(ValidationFlags::all(), Capabilities::empty()).validate(&module)?;
    let words = spv::write_vec(&module, &info, &spv::Options::default(), None)?;
    let bytes: Vec<u8> = words.into_iter().flat_map(u32::to_le_bytes).collect();
    Ok(std::fs::write(Path::new(&std::env::var("OUT_DIR")?).join("screen.spv"), bytes)?)
}
