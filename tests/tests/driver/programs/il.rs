//! Programs from SPIR-V, and their specialisation constants.

use std::io::Write;
use std::process::{Command, Stdio};

use tests::sys::*;
use tests::{Cl, Code, Program, check, cl, create, have_tool, info, repository};

use super::binaries::binary_of;
use super::link::{compile, link};
use super::{compile_with_command, result_of};

fn from_il(cl: &Cl, bytes: &[u8]) -> Result<Program, Code> {
    // SAFETY: the module has the length given, and the new program's reference is ours.
    unsafe {
        create!(clCreateProgramWithIL(cl.context, bytes.as_ptr().cast(), bytes.len())).map(|raw| Program::from_raw(raw))
    }
}

fn specialize(program: &Program, id: u32, value: &[u8]) -> Result<(), Code> {
    // SAFETY: the value has the size given.
    check(unsafe { cl!(clSetProgramSpecializationConstant(program.raw(), id, value.len(), value.as_ptr().cast())) })
}

/// A module whose kernel stores `constant 1 ? constant 2 + (constant 3 >> 32) : 0`, which by default is 0.
fn module(kernel: &str, version: &str) -> Vec<u8> {
    let text = format!(
        r#"OpCapability Addresses
        OpCapability Kernel
        OpCapability Int64
        OpMemoryModel Physical64 OpenCL
        OpEntryPoint Kernel %k "{kernel}"
        OpDecorate %on SpecId 1
        OpDecorate %low SpecId 2
        OpDecorate %wide SpecId 3
        %void = OpTypeVoid
        %bool = OpTypeBool
        %int = OpTypeInt 32 0
        %long = OpTypeInt 64 0
        %pointer = OpTypePointer CrossWorkgroup %int
        %signature = OpTypeFunction %void %pointer
        %zero = OpConstant %int 0
        %shift = OpConstant %long 32
        %on = OpSpecConstantFalse %bool
        %low = OpSpecConstant %int 5
        %wide = OpSpecConstant %long 0
        %k = OpFunction %void None %signature
        %out = OpFunctionParameter %pointer
        %entry = OpLabel
        %shifted = OpShiftRightLogical %long %wide %shift
        %high = OpUConvert %int %shifted
        %sum = OpIAdd %int %low %high
        %result = OpSelect %int %on %sum %zero
        OpStore %out %result
        OpReturn
        OpFunctionEnd"#
    );
    assemble(&text, version)
}

fn assemble(text: &str, version: &str) -> Vec<u8> {
    let mut assembler = Command::new("spirv-as");
    assembler.args(["--target-env", &format!("spv{version}"), "-o", "-", "-"]);
    let mut child = assembler.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
    child.wait_with_output().unwrap().stdout
}

#[test]
fn every_version_and_byte_order_runs() {
    if !have_tool("spirv-as") {
        return;
    }
    let cl = tests::open();
    let mut modules = ["1.0", "1.1", "1.2", "1.3", "1.4", "1.5", "1.6"].map(|version| module("k", version));
    modules[2].chunks_mut(4).for_each(<[u8]>::reverse);
    for bytes in modules {
        let program = from_il(&cl, &bytes).unwrap();
        specialize(&program, 1, &[1]).unwrap();
        cl.build_program(&program, "").unwrap();
        assert_eq!(result_of(&cl, &program), 5);
        // SAFETY: the program is live.
        assert_eq!(unsafe { info!(u8, clGetProgramInfo(program.raw(), CL_PROGRAM_IL)) }.unwrap(), bytes);
    }
}

#[test]
fn constants_stay_with_their_module() {
    if !have_tool("spirv-as") {
        return;
    }
    let cl = tests::open();
    let [ours, other] = [("k", 100_u32), ("other", 7)].map(|(kernel, value)| {
        let program = from_il(&cl, &module(kernel, "1.2")).unwrap();
        specialize(&program, 1, &[1]).unwrap();
        specialize(&program, 2, &value.to_ne_bytes()).unwrap();
        specialize(&program, 3, &(20_u64 << 32).to_ne_bytes()).unwrap();
        assert_eq!(specialize(&program, 4, &[0]).unwrap_err(), CL_INVALID_SPEC_ID);
        assert_eq!(specialize(&program, 2, &[0]).unwrap_err(), CL_INVALID_VALUE);
        compile(&cl, program, c"", &[]).unwrap()
    });
    let program = cl.try_binary(&binary_of(&link(&cl, &[&other, &ours], c"").unwrap())).unwrap();
    cl.build_program(&program, "").unwrap();
    assert_eq!(result_of(&cl, &program), 120);
    assert_eq!(specialize(&program, 1, &[0]).unwrap_err(), CL_INVALID_PROGRAM);
}

/// Two modules define the same function, which adds without wrapping and carries branch hints.
#[test]
fn spirv_extensions_are_listed_and_run() {
    if !have_tool("spirv-as") {
        return;
    }
    const EXTENSIONS: [&str; 3] =
        ["SPV_KHR_expect_assume", "SPV_KHR_linkonce_odr", "SPV_KHR_no_integer_wrap_decoration"];
    let cl = tests::open();
    let listed = |query| -> Vec<String> {
        let names = cl.try_device_info::<usize>(query).unwrap().into_iter();
        // SAFETY: these queries give pointers to terminated text that the driver keeps.
        names.map(|name| unsafe { std::ffi::CStr::from_ptr(name as *const _) }.to_str().unwrap().into()).collect()
    };
    // The three queries of `cl_khr_spirv_queries`, and the capabilities Kernel and Float64.
    let (sets, extensions, capabilities) = (listed(0x12B9), listed(0x12BA), cl.try_device_info::<u32>(0x12BB).unwrap());
    assert_eq!(sets, ["OpenCL.std"]);
    assert!(EXTENSIONS.iter().all(|name| extensions.iter().any(|listed| listed == name)), "{extensions:?}");
    assert_eq!([6, 10].map(|capability| capabilities.contains(&capability)), [true, cl.has("cl_khr_fp64")]);

    let declarations = EXTENSIONS.map(|name| format!("OpExtension \"{name}\"\n")).concat();
    let [ours, other] = ["k", "other"].map(|kernel| {
        let text = format!(
            r#"OpCapability Addresses
            OpCapability Kernel
            OpCapability Linkage
            OpCapability ExpectAssumeKHR
            {declarations}
            OpMemoryModel Physical64 OpenCL
            OpEntryPoint Kernel %k "{kernel}"
            OpDecorate %shared LinkageAttributes "shared" LinkOnceODR
            OpDecorate %sum NoSignedWrap
            %void = OpTypeVoid
            %bool = OpTypeBool
            %int = OpTypeInt 32 0
            %pointer = OpTypePointer CrossWorkgroup %int
            %signature = OpTypeFunction %void %pointer
            %seven = OpConstant %int 7
            %shared = OpFunction %void None %signature
            %cell = OpFunctionParameter %pointer
            %start = OpLabel
            %old = OpLoad %int %cell
            %small = OpULessThan %bool %old %seven
            OpAssumeTrueKHR %small
            %hinted = OpExpectKHR %int %old %seven
            %sum = OpIAdd %int %hinted %seven
            OpStore %cell %sum
            OpReturn
            OpFunctionEnd
            %k = OpFunction %void None %signature
            %out = OpFunctionParameter %pointer
            %entry = OpLabel
            %call = OpFunctionCall %void %shared %out
            OpReturn
            OpFunctionEnd"#
        );
        compile(&cl, from_il(&cl, &assemble(&text, "1.0")).unwrap(), c"", &[]).unwrap()
    });
    assert_eq!(result_of(&cl, &link(&cl, &[&other, &ours], c"").unwrap()), 7);
}

#[test]
fn damaged_modules_are_refused() {
    let cl = tests::open();
    let bytes = compile_with_command(&repository().join("tests/data/version-1.cl"), &["--emit", "spirv"]);
    for damaged in [&bytes[..0], &bytes[..7], &bytes[..16], &bytes[4..], b"kernel void k(void) { }\n"] {
        assert_eq!(from_il(&cl, damaged).unwrap_err(), CL_INVALID_VALUE);
    }
    if let Ok(cut) = from_il(&cl, &bytes[..bytes.len() - 12]) {
        let (code, log) = cl.build_program(&cut, "").unwrap_err();
        assert!(code == CL_BUILD_PROGRAM_FAILURE && log.contains("invalid SPIR-V"), "{code:?}: {log}");
    }
    let whole = from_il(&cl, &bytes).unwrap();
    cl.build_program(&whole, "").unwrap();
    assert_eq!(result_of(&cl, &whole), 25);
}
