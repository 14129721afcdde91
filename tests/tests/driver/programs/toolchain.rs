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

/// The path of the Clang that the driver finds.
pub fn clang_in_use() -> String {
    let doctor = tests::Sandbox::plain(&tests::icd()).command(tests::built("clvk")).arg("doctor").output().unwrap();
    let report = String::from_utf8(doctor.stdout).unwrap();
    report.lines().find_map(|line| line.trim().strip_prefix("Clang:")).unwrap().trim().to_owned()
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
    let is_installed = (15..40).any(|version| Path::new(&format!("/usr/bin/clang-{version}")).exists());
    // A bare name would be looked for in PATH.
    let chosen = std::env::var("CLVK_CLANG").ok().filter(|clang| clang.contains('/'));
    tests::require!(is_installed || chosen.is_some(), "the toolchain is only in PATH");
    let settings = [("PATH", ""), ("TMPDIR", "/nonexistent"), ("CLVK_CLANG", chosen.as_deref().unwrap_or_default())];
    in_child(&settings, || builds_and_reports_errors(&tests::open()));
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
    assert!(log.contains("/nonexistent/clang") && log.contains(os::places::NAMES.getting_clang), "{log}");

    let dir = tempfile::tempdir().unwrap();
    let broken = dir.path().join("tool-15");
    write_script(&broken, "echo cannot open libLLVM >&2; exit 127");
    let log = child.run(&[("CLVK_CLANG", broken.to_str().unwrap())]).stdout;
    assert!(log.contains("cannot open libLLVM") && log.contains("tool-15 gave no result"), "{log}");

    let report = "clang: Sema.cpp:7: Assertion `0 failed.\\nStack dump:\\n1.\\t<source>:3:9: current parser token";
    write_script(&broken, &format!("printf '{report}' >&2; kill -ABRT $$"));
    let log = child.run(&[("CLVK_CLANG", broken.to_str().unwrap())]).stdout;
    assert!(log.contains("<source>:3:9: error: ") && log.contains("crashed") && !log.contains("Assertion"), "{log}");

    write_script(&broken, "echo not bitcode");
    let log = child.run(&[("CLVK_CLANG", broken.to_str().unwrap())]).stdout;
    assert!(log.contains("Clang's output cannot be read"), "{log}");
}

/// A wrapper's name does not tell its version. Clang 15 and 16 then pass images, samplers and events as plain pointers.
#[test]
fn a_wrapper_serves_with_or_without_clangs_headers() {
    let child = Child::of(|| {
        let cl = tests::open();
        let source = "
            float4 first(read_only image2d_t image, sampler_t sampler) { return read_imagef(image, sampler, (int2)0); }
            kernel void sample(read_only image2d_t image, sampler_t sampler, global float4 *out) {
                *out = first(image, sampler) + first(image, CLK_FILTER_NEAREST | CLK_ADDRESS_CLAMP);
            }
            __attribute__((overloadable)) float abs(float x) { return 0; }
            kernel void k(global int *out) {
                local int tile[1];
                event_t copied = async_work_group_copy(tile, out, 1, 0);
                wait_group_events(1, &copied);
                *out = tile[0] + abs(-as_uchar4(INT_MAX).w) + (int)(M_PI_F * 1000);
            }";
        for options in ["-Werror", "-Werror -cl-std=CL3.0", "-Werror -cl-std=CLC++2021"] {
            let program = cl.build(source, options);
            assert_eq!(result_of(&cl, &program), 127 + 3141);
            // Each is refused unless the argument has that type.
            let (kernel, buffer) = (program.kernel("sample"), cl.zeros::<f32>(4));
            for (index, refusal) in [(0, CL_INVALID_MEM_OBJECT), (1, CL_INVALID_SAMPLER)] {
                // SAFETY: the kernel is live, and the value is a handle.
                let code = unsafe {
                    tests::cl!(clSetKernelArg(
                        kernel.raw(),
                        index,
                        size_of::<cl_mem>(),
                        (&buffer.raw() as *const cl_mem).cast()
                    ))
                };
                assert_eq!(code, refusal);
            }
        }
    });
    let dir = tempfile::tempdir().unwrap();
    let wrapper = dir.path().join("cc");
    for flags in ["", "-nobuiltininc"] {
        write_script(&wrapper, &format!("exec '{}' \"$@\" {flags}", clang_in_use()));
        child.run(&[("CLVK_CLANG", wrapper.to_str().unwrap())]);
    }
}
