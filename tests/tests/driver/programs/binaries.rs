//! Program binaries: round trips, the stored format, and refusals.

use std::fs;
use std::ptr::null_mut;

use tests::sys::*;
use tests::{Program, in_child, info, ok, repository};

use super::{compile_with_command, result_of, storing};

pub fn binary_of(program: &Program) -> Vec<u8> {
    // SAFETY: the program is live and has one device, whose binary has the size that was reported.
    unsafe {
        let mut bytes = vec![0; info!(usize, clGetProgramInfo(program.raw(), CL_PROGRAM_BINARY_SIZES)).unwrap()[0]];
        let mut list = [bytes.as_mut_ptr()];
        ok!(clGetProgramInfo(
            program.raw(),
            CL_PROGRAM_BINARIES,
            size_of_val(&list),
            list.as_mut_ptr().cast(),
            null_mut()
        ));
        bytes
    }
}

fn stored() -> Vec<u8> {
    fs::read(repository().join("tests/data/version-1.bin")).unwrap()
}

#[test]
fn a_binary_survives_a_round_trip() {
    let cl = tests::open();
    let bytes = binary_of(&cl.build(storing("N"), "-DN=9"));
    let program = cl.try_binary(&bytes).unwrap();
    cl.build_program(&program, "").unwrap();
    assert_eq!((result_of(&cl, &program), binary_of(&program)), (9, bytes));
}

#[test]
fn a_stored_version_1_binary_runs_without_clang() {
    in_child(&[("CLVK_CLANG", "/nonexistent/clang")], || {
        let cl = tests::open();
        let program = cl.try_binary(&stored()).unwrap();
        cl.build_program(&program, "").unwrap();
        assert_eq!(result_of(&cl, &program), 2 + 3 + 5 + 7 + 8);
    });
}

#[test]
fn the_command_makes_a_binary() {
    let cl = tests::open();
    let program = cl.try_binary(&compile_with_command(&repository().join("tests/data/version-1.cl"), &[])).unwrap();
    cl.build_program(&program, "").unwrap();
    assert_eq!(result_of(&cl, &program), 25);
}

#[test]
fn any_damage_is_refused() {
    let cl = tests::open();
    let good = stored();
    for at in 1..good.len() {
        let mut flipped = good.clone();
        flipped[at] ^= 1 << (at % 8);
        assert_eq!(cl.try_binary(&flipped).unwrap_err(), CL_INVALID_BINARY);
        assert_eq!(cl.try_binary(&good[..at]).unwrap_err(), CL_INVALID_BINARY);
    }
    assert_eq!(cl.try_binary(&[]).unwrap_err(), CL_INVALID_VALUE);
}

#[test]
fn refusals_name_the_feature_or_the_version() {
    let output = in_child(&[("CLVK_FP64", "off"), ("CLVK_LOG", "info")], || {
        let cl = tests::open();
        let needs_doubles = fs::read(repository().join("tests/data/version-1-fp64.bin")).unwrap();
        let mut from_the_future = stored();
        from_the_future[8] = 77;
        for bytes in [needs_doubles, from_the_future] {
            assert_eq!(cl.try_binary(&bytes).unwrap_err(), CL_INVALID_BINARY);
        }
    });
    assert!(output.stderr.contains("needs cl_khr_fp64, which this device lacks"), "{}", output.stderr);
    assert!(output.stderr.contains("format version 77"), "{}", output.stderr);
}
