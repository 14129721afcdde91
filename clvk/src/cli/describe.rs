//! What `clvk doctor` and `clvk selftest` both say of the toolchain, the devices and the settings.

use clvk::frontend::Toolchain;
use clvk::runtime::device::{Device, FloatSource};
use clvk::settings::{self, DESCRIPTIONS};
use spirv_lowering::PerWidth;

use super::Outcome;

pub fn no_device() -> String {
    format!("there is no usable device. {}, and check CLVK_DEVICE", os::places::NAMES.getting_vulkan)
}

pub fn print_toolchain() -> Outcome<()> {
    println!("\nToolchain");
    let toolchain = Toolchain::get()?;
    println!("  Clang: {}", toolchain.clang.display());
    println!("  LLVM {}", toolchain.version()?);
    Ok(())
}

pub fn print_quirks(device: &Device) {
    let state = if settings::get().workarounds { "in use" } else { "switched off" };
    for reason in &device.adapter.quirks.workaround_reasons {
        println!("     Workaround {state}: {reason}");
    }
    for reason in &device.adapter.quirks.other_reasons {
        println!("     Quirk: {reason}");
    }
}

/// This runs the probes, if their answers are wanted and not cached.
pub fn print_arithmetic(device: &Device) {
    let target = device.environment().target;
    let floats = target.floats;
    let types = |widths: PerWidth| {
        let all = [("half", widths.f16), ("float", widths.f32), ("double", widths.f64)];
        let names: Vec<&str> = all.into_iter().filter(|&(_, has)| has).map(|(name, _)| name).collect();
        if names.is_empty() { "none".into() } else { names.join(", ") }
    };
    let source = match device.float_source() {
        FloatSource::Table => "from the table of quirks",
        FloatSource::Probes => "measured by probes",
    };
    println!("     Arithmetic, {source}");
    println!("       Fused multiply-add: {}", types(floats.fused_fma));
    println!("       Denormals: {}", types([16, 32, 64].map(|bits| target.driver_keeps_denormals(bits)).into()));
    println!("       Exact division and square root: {}", types(floats.exact_divide_sqrt));
    println!("       Precise exp2: {}", types(PerWidth { f32: floats.precise_exp2, ..PerWidth::NONE }));
}

pub fn print_settings() {
    println!("\nSettings");
    let mut given: Vec<_> =
        std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"CLVK_")).collect();
    given.sort();
    for (name, value) in &given {
        let is_known = DESCRIPTIONS.iter().any(|setting| name == setting.name);
        println!(
            "  {}={}{}",
            name.display(),
            value.display(),
            if is_known { "" } else { " (not a setting of the driver)" }
        );
    }
    if given.is_empty() {
        println!("  All have their defaults");
    }
}
