//! Running Clang from applications that make it hard, and what the log says when there is none.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use tests::sys::*;
use tests::{Child, in_child};

use super::{result_of, storing};

/// A shell script that stands in for a tool.
pub fn write_script(path: &Path, body: &str) {
    fs::write(path, format!("#!/bin/sh\n{body}\n")).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

fn builds_and_reports_errors(cl: &tests::Cl) {
    assert_eq!(result_of(cl, &cl.build(storing("11"), "")), 11);
    assert!(cl.try_build(storing("typo"), "").unwrap_err().1.contains("undeclared identifier 'typo'"));
}

#[test]
fn with_sigchld_ignored() {
    in_child(&[], || {
        // SAFETY: this process has no other children to wait for.
        unsafe { libc::signal(libc::SIGCHLD, libc::SIG_IGN) };
        builds_and_reports_errors(&tests::open());
    });
}

#[test]
fn with_the_standard_streams_closed() {
    in_child(&[], || {
        let cl = tests::open();
        for fd in 0..3 {
            // SAFETY: nothing in this process owns these, and Rust's streams ignore a closed descriptor.
            unsafe { libc::close(fd) };
        }
        builds_and_reports_errors(&cl);
    });
}

#[test]
fn with_no_path_and_no_temporary_folder() {
    let is_installed = ["15", "19"].iter().any(|version| Path::new(&format!("/usr/bin/llvm-spirv-{version}")).exists());
    tests::require!(is_installed || std::env::var_os("CLVK_CLANG").is_some(), "the toolchain is only in PATH");
    in_child(&[("PATH", ""), ("TMPDIR", "/nonexistent")], || builds_and_reports_errors(&tests::open()));
}

#[test]
fn a_missing_or_broken_tool_is_explained() {
    let child = Child::of(|| {
        // SAFETY: this restores the default, as in a C program, so that a write to a dead tool would be fatal.
        unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
        let (code, log) = tests::open().try_build(" ".repeat(1 << 20) + &storing("1"), "").unwrap_err();
        assert_eq!(code, CL_BUILD_PROGRAM_FAILURE);
        println!("{log}");
    });
    let log = child.run(&[("CLVK_CLANG", "/nonexistent/clang")]).stdout;
    assert!(log.contains("/nonexistent/clang") && log.contains("apt install clang-15 llvm-spirv-15"), "{log}");

    let dir = tempfile::tempdir().unwrap();
    let broken = dir.path().join("tool-15");
    write_script(&broken, "echo cannot open libLLVM >&2; exit 127");
    for setting in ["CLVK_CLANG", "CLVK_LLVM_SPIRV"] {
        let log = child.run(&[(setting, broken.to_str().unwrap())]).stdout;
        assert!(log.contains("cannot open libLLVM") && log.contains("gave no SPIR-V"), "{log}");
    }
}
