//! Tests that cannot run say so, past the test runner's capture of their output.

use std::io::Write;
use std::process::Command;

/// Says that the current test is skipped because the device lacks what it tests.
pub fn skipped(reason: &str) {
    let thread = std::thread::current();
    let line = format!("skipped {}: {reason}\n", thread.name().unwrap_or("a test"));
    std::io::stderr().write_all(line.as_bytes()).expect("writing to standard error");
}

/// Says that the machine lacks a driver or a tool. With `CI` set that is a failure.
#[track_caller]
pub fn missing(what: &str) {
    assert!(std::env::var_os("CI").is_none(), "{what} is missing, and CI must have it");
    skipped(&format!("{what} is missing"));
}

/// Whether a program is installed. If it is not, this reports it as [`missing`].
#[track_caller]
pub fn have_tool(name: &str) -> bool {
    let found = Command::new(name).arg("--version").output().is_ok();
    if !found {
        missing(name);
    }
    found
}

/// Leaves the test, saying why, unless the condition holds: `require!(cl.has("cl_khr_fp64"), "no doubles")`.
#[macro_export]
macro_rules! require {
    ($condition:expr, $($reason:tt)+) => {
        if !$condition {
            return $crate::skipped(&format!($($reason)+));
        }
    };
}
