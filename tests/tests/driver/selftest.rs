//! `clvk selftest`, on slices of its checks.

use tests::{Sandbox, icd, repository, require};

use crate::command::clvk;

#[test]
fn a_check_of_each_group_passes_or_says_why_it_skipped() {
    let sandbox = Sandbox::checked();
    let slice = ["transfers/fills", "maps/device", "queues/relay", "images/shapes", "/sqrt", "control/duffs_device"];
    let output = clvk(&sandbox, &[&["selftest"], &slice[..]].concat(), &[("CLVK_FP64", "off")]);
    let report = output.expect_success().stdout;
    let parts = [
        "OpenCL 3.1 clvk-rs",
        "CLVK_FP64=off",
        "Device 0: ",
        "Fused multiply-add: ",
        "skipped math/double/sqrt: the device lacks cl_khr_fp64",
        "\n6 passed, 0 failed, 1 skipped",
    ];
    assert!(parts.iter().all(|part| report.contains(part)), "{report}");
    sandbox.check();
}

/// Both runs use one disk cache, so the second would pass if it were given the shaders of the first.
#[test]
fn it_fails_without_the_workarounds_that_a_driver_needs() {
    let sandbox = Sandbox::plain(&icd());
    // SwiftShader and older lavapipes get the first wrong, and newer lavapipes the second.
    let arguments = ["selftest", "kernels/control/loaded_in_loop", "images/samplers"];
    let report = clvk(&sandbox, &arguments, &[]).expect_success().stdout;
    require!(report.contains("llvmpipe") || report.contains("SwiftShader"), "the driver has neither fault");
    assert!(report.contains("Workaround in use: ") && report.contains("\n2 passed"), "{report}");

    let output = clvk(&sandbox, &arguments, &[("CLVK_WORKAROUNDS", "off")]);
    let report = &output.stdout;
    assert_eq!(output.status.and_then(|status| status.code()), Some(1), "{report}");
    assert!(report.contains("Workaround switched off: ") && report.contains("FAILED "), "{report}");
    assert!(report.lines().any(|line| line.contains("value ") && line.contains(", not ")), "{report}");
}

#[cfg(unix)]
#[test]
fn a_check_that_hangs_is_reported_and_the_next_one_runs() {
    use std::fs;
    use std::os::unix::fs::PermissionsExt;

    let sandbox = Sandbox::plain(&icd());
    let clang = sandbox.path("clang-15");
    fs::write(&clang, "#!/bin/sh\nwhile kill -0 $PPID; do sleep 1; done\n").unwrap();
    fs::set_permissions(&clang, fs::Permissions::from_mode(0o755)).unwrap();
    // The second check skips before it compiles anything.
    let arguments = ["selftest", "--time-limit", "5", "math/float/sqrt", "math/double/sqrt"];
    let output = clvk(&sandbox, &arguments, &[("CLVK_CLANG", clang.to_str().unwrap()), ("CLVK_FP64", "off")]);
    let report = &output.stdout;
    assert!(!output.succeeded() && report.contains("FAILED math/float/sqrt\n      stopped at its limit"), "{report}");
    assert!(report.contains("\n0 passed, 1 failed, 1 skipped"), "{report}");
}

#[test]
fn it_does_not_succeed_by_running_nothing() {
    let sandbox = Sandbox::plain(&icd());
    let mistyped = clvk(&sandbox, &["selftest", "maps/", "mapz/"], &[]);
    assert!(!mistyped.succeeded() && mistyped.stderr.contains("`mapz/`"), "{}", mistyped.stderr);
    let no_device = clvk(&sandbox, &["selftest"], &[("CLVK_DEVICE", "abacus")]);
    assert!(!no_device.succeeded() && no_device.stderr.contains("no usable device"), "{}", no_device.stderr);
}

#[test]
fn every_kernel_file_is_built_in() {
    let files = tests::kernel_file::files_under(&repository().join("tests/kernels")).unwrap();
    let expected: String = files.iter().map(|(name, _)| format!("kernels/{name}\n")).collect();
    let listed = clvk(&Sandbox::plain(&icd()), &["selftest", "--list", "kernels/"], &[]).expect_success().stdout;
    assert_eq!(listed, expected);
}
