//! The text of the report. Each part is printed as soon as it is known, so that it survives a machine that locks up.

use std::env::consts::{ARCH, OS};
use std::io::{IsTerminal, stderr};
use std::process::ExitCode;
use std::time::Instant;

use clvk::runtime::device::{Device, platform};
use test_kit::Verdict;
use vk_backend::vk;

use crate::cli::{Outcome, describe};

/// How much of a failure's text is shown. A driver that goes wrong can print megabytes.
const MAX_LINES: usize = 20;
const MAX_COLUMNS: usize = 300;

pub struct Report {
    started: Instant,
    passed: usize,
    failed: usize,
    skipped: usize,
}

impl Report {
    /// Prints what does not depend on the device. It fails if there is no Clang, which nearly every check needs.
    pub fn start(filters: &[String]) -> Outcome<Self> {
        println!("{}, build {}, on {ARCH} {OS}", platform::VERSION, env!("CLVK_SOURCE_HASH"));
        if !filters.is_empty() {
            println!("Only the checks that match: {}", filters.join(" "));
        }
        describe::print_toolchain()?;
        describe::print_settings();
        Ok(Self { started: Instant::now(), passed: 0, failed: 0, skipped: 0 })
    }

    pub fn add(&mut self, name: &str, verdict: &Verdict) {
        match verdict {
            Verdict::Passed => self.passed += 1,
            Verdict::Skipped(reason) => {
                self.skipped += 1;
                println!("  skipped {name}: {reason}");
            }
            Verdict::Failed(reason) => {
                self.failed += 1;
                println!("  FAILED {name}");
                print_shortened(reason.trim());
            }
        }
    }

    pub fn finish(self) -> ExitCode {
        let Self { started, passed, failed, skipped } = self;
        println!("\n{passed} passed, {failed} failed, {skipped} skipped, in {} s", started.elapsed().as_secs());
        if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    }
}

pub fn print_device(device: &Device) {
    let identity = &device.adapter.identity;
    let (major, minor) = (vk::api_version_major(identity.api_version), vk::api_version_minor(identity.api_version));
    println!("\nDevice {}: {}", device.index, identity.name);
    println!("     Vulkan {major}.{minor}, vendor {:#06x}, {:?}", identity.vendor_id, identity.kind);
    println!("     Driver: {}, version {:#x}", identity.driver.trim(), identity.driver_version);
    describe::print_quirks(device);
}

/// Names the running check on a terminal, in a line that the next call erases.
pub fn show_progress(name: &str) {
    const ERASE_LINE: &str = "\r\x1b[K";
    if stderr().is_terminal() {
        eprint!("{ERASE_LINE}{name}");
    }
}

fn print_shortened(text: &str) {
    let mut lines = text.lines();
    for line in lines.by_ref().take(MAX_LINES) {
        println!("      {line:.MAX_COLUMNS$}");
    }
    match lines.count() {
        0 => {}
        more => println!("      and {more} more lines"),
    }
}
