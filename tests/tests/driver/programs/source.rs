//! Building from source: diagnostics, options, includes and the forms in which people save files.

use std::ffi::c_void;
use std::fs;
use std::ptr::{null, null_mut};

use tests::sys::*;
use tests::{Program, cl, create, info, ok, require, text};

use super::{build_info, result_of, storing};

#[test]
fn diagnostics_have_the_users_line_numbers() {
    let cl = tests::open();
    let program = cl.source("kernel void k(global int *out)\n{\n    *out = missing;\n}\n");
    let (code, log) = cl.build_program(&program, "").unwrap_err();
    assert_eq!(code, CL_BUILD_PROGRAM_FAILURE);
    assert!(log.starts_with("<source>:3:12: error: use of undeclared identifier 'missing'"), "{log}");
    assert_eq!(build_info::<cl_build_status>(&cl, &program, CL_PROGRAM_BUILD_STATUS), CL_BUILD_ERROR);

    cl.build_program(&program, "-Dmissing=__LINE__").unwrap();
    assert_eq!((result_of(&cl, &program), cl.build_log(&program)), (3, String::new()));
}

#[test]
fn warnings_are_logged_silenced_or_fatal() {
    let cl = tests::open();
    let source = format!("#warning careful\n{}", storing("1"));
    // The second build comes from the cache.
    for _ in 0..2 {
        assert!(cl.build_log(&cl.build(&source, "")).contains("warning: careful"));
    }
    assert_eq!(cl.build_log(&cl.build(&source, "-w")), "");
    assert_eq!(cl.try_build(&source, "-Werror").unwrap_err().0, CL_BUILD_PROGRAM_FAILURE);
}

#[test]
fn undefined_functions_and_recursion_are_named() {
    let cl = tests::open();
    let undefined = format!("int absent(int);\n{}", storing("absent(1)"));
    let recursive = format!("int again(int n) {{ return n ? again(n - 1) * n : 1; }}\n{}", storing("again(*out)"));
    for (source, name) in [(undefined, "absent"), (recursive, "again")] {
        let (code, log) = cl.try_build(source, "").unwrap_err();
        assert!(code == CL_BUILD_PROGRAM_FAILURE && log.contains(name), "{code:?}: {log}");
    }
}

#[test]
fn an_array_may_be_used_before_its_size_is_known() {
    let cl = tests::open();
    let kernel = storing(r#"later[*out + 2] + ("[0 x "[*out + 1] - '0')"#);
    let source = format!("extern constant int later[];\n{kernel}constant int later[] = {{4, 5, 6}};");
    assert_eq!(result_of(&cl, &cl.build(source, "")), 6);
}

#[test]
fn tables_may_be_longer_than_one_spirv_instruction() {
    let cl = tests::open();
    let entry = |index: i32| index * 4051 % 65521;
    let entries: String = (0..200_000).map(|index| format!("{},", entry(index))).collect();
    let table = format!("constant ushort table[] = {{{entries}}};\n");
    let source = table + &storing("table[*out + 65536] * 3 + table[*out + 199999]");
    assert_eq!(result_of(&cl, &cl.build(source, "")), entry(65536) * 3 + entry(199_999));
}

#[test]
fn headers_may_have_zero_length_arrays() {
    let cl = tests::open();
    let dir = tempfile::tempdir().unwrap();
    let source = format!("#include <padded.h>\n{}", storing("sizeof(Padded) + __LINE__"));
    // The second build shows that the cache knows the header itself, and not what Clang was given in its place.
    for (members, size) in [("int a; char pad[PAD];", 4), ("int a; char pad[PAD]; int b, c;", 12)] {
        fs::write(dir.path().join("padded.h"), format!("typedef struct {{ {members} }} Padded;\n")).unwrap();
        let program = cl.build(&source, &format!("-DPAD=0 -I \"{}\"", dir.path().display()));
        assert_eq!(result_of(&cl, &program), size + 2);
    }
}

#[test]
fn a_kernel_past_the_devices_resources_fails_only_its_own_launch() {
    let cl = tests::open();
    let large = "kernel void of_private(global int *p) { int a[1 << 24]; a[*p] = 1; *p = a[p[1]]; }
        kernel void of_local(global int *p) { local int a[1 << 26]; a[*p] = 1; *p = a[p[1]]; }\n";
    let (program, buffer) = (cl.build(large.to_owned() + &storing("7"), ""), cl.zeros::<i32>(2));
    for name in ["of_private", "of_local"] {
        let refusal = cl.try_launch(program.kernel(name).set(&[&buffer]), &[], &[1], &[], None);
        assert_eq!(refusal.unwrap_err(), CL_OUT_OF_RESOURCES, "{name}");
    }
    assert_eq!(result_of(&cl, &program), 7);
}

#[test]
fn type_hints_keep_their_sign() {
    let cl = tests::open();
    let types = ["uint4", "int4", "uchar", "float2", "ulong16"];
    let source = types.map(|name| format!("kernel __attribute__((vec_type_hint({name}))) void of_{name}(void) {{}}\n"));
    let program = cl.build(source.concat(), "");
    for name in types {
        let kernel = program.kernel(&format!("of_{name}"));
        // SAFETY: the kernel is live.
        let attributes = unsafe { info!(u8, clGetKernelInfo(kernel.raw(), CL_KERNEL_ATTRIBUTES)) };
        assert_eq!(text(attributes.unwrap()), format!("vec_type_hint({name})"));
    }
}

#[test]
fn quoted_paths_and_macro_values() {
    let cl = tests::open();
    let dir = tempfile::Builder::new().prefix("with space é").tempdir().unwrap();
    fs::write(dir.path().join("my header.h"), "#define FROM_HEADER 100\n").unwrap();
    let source = format!("#include \"my header.h\"\n{}", storing("FROM_HEADER + (SUM) * sizeof(TEXT) + TWICE(FLAG)"));
    let options = format!(r#"-I "{}" -D SUM="1 + 2" -DTEXT=\"abc\" -D FLAG '-DTWICE(x)=2 * x'"#, dir.path().display());
    assert_eq!(result_of(&cl, &cl.build(source, &options)), 100 + 3 * 4 + 2);
}

#[test]
fn character_constants_and_odd_paths_are_text() {
    let cl = tests::open();
    let root = tempfile::tempdir().unwrap();
    let dir = root.path().join(r"o'brien#1\new");
    fs::create_dir_all(&dir).unwrap();
    fs::write(dir.join("h.h"), "#if TRANS == 'T'\n#define FROM_HEADER 1000\n#endif\n").unwrap();
    let source = format!("#include <h.h>\n{}", storing("FROM_HEADER + GAP + END"));
    let options = format!(r"-I {0} -DTRANS='T' -I{0} -D GAP=' ' -DEND='\n'", dir.display());
    assert_eq!(result_of(&cl, &cl.build(source, &options)), 1000 + 32 + 10);
}

#[test]
fn every_standard_option_builds() {
    let cl = tests::open();
    let source =
        format!("inline int half_of(int n) {{ return n / 2; }}\n{}", storing("half_of(14) + (int)(*out * 0.5)"));
    let options = "-cl-single-precision-constant -cl-denorms-are-zero -cl-opt-disable -cl-strict-aliasing \
                   -cl-uniform-work-group-size -cl-no-subgroup-ifp -cl-mad-enable -cl-no-signed-zeros -g -w -Werror \
                   -cl-unsafe-math-optimizations -cl-finite-math-only -cl-fast-relaxed-math -cl-kernel-arg-info";
    assert_eq!(result_of(&cl, &cl.build(source, options)), 7);
    let source = storing("__FAST_RELAXED_MATH__ + sizeof(1.0)");
    assert_eq!(result_of(&cl, &cl.build(source, "-cl-fast-relaxed-math -cl-single-precision-constant")), 5);
}

#[test]
fn other_options_are_refused_by_name() {
    let cl = tests::open();
    for option in ["-load", "-cl-std=CL4.5", "-emit-obj", "@options.txt"] {
        let (code, log) = cl.try_build(storing("1"), option).unwrap_err();
        assert!(code == CL_INVALID_BUILD_OPTIONS && log.contains(option), "{code:?}: {log}");
    }
}

#[test]
fn files_as_people_save_them() {
    let cl = tests::open();
    let clean = b"#define A \\\n  40\n// caf\xe9\nkernel void k(global int *out) { *out = A + __LINE__; } // end";
    let with_line_ends = |end: &[u8]| clean.split(|&byte| byte == b'\n').collect::<Vec<_>>().join(end);
    let with_mark = [b"\xef\xbb\xbf", &clean[..]].concat();
    let with_terminator = [&clean[..], b"\0"].concat();
    for source in [clean.to_vec(), with_line_ends(b"\r\n"), with_line_ends(b"\r"), with_mark, with_terminator] {
        assert_eq!(result_of(&cl, &cl.build(source, "-Werror")), 44);
    }
}

#[test]
fn read_write_images_get_opencl_c_3() {
    let cl = tests::open();
    require!(cl.has("__opencl_c_read_write_images"), "no read-write images");
    let invert = "kernel void invert(read_write image2d_t image) {
        write_imagef(image, (int2)0, 1 - read_imagef(image, (int2)0));
    }\n";
    let source = format!("{invert}{}", storing("__OPENCL_C_VERSION__"));
    let program = cl.build(&source, "");
    assert!(cl.build_log(&program).starts_with("warning: the program is not valid OpenCL C 1.2"));
    assert_eq!(result_of(&cl, &program), 300);
    assert_eq!(cl.try_build(&source, "-cl-std=CL1.2").unwrap_err().0, CL_BUILD_PROGRAM_FAILURE);
    assert!(cl.try_build(format!("{invert}{}", storing("typo")), "").unwrap_err().1.contains("'typo'"));
}

#[test]
fn cxx_constructors_run_once_and_are_hidden() {
    let cl = tests::open();
    let source = "
        template <class T> T square(T x) { return x * x; }
        int made;
        struct Counter { int value; Counter(int n) : value(square(n) + made++) {} ~Counter() {} };
        Counter counter(6);
        kernel void k(global int *out) { *out = counter.value++; }";
    for options in ["-cl-std=CLC++", "-cl-std=CLC++2021"] {
        let program = cl.build(source, options);
        assert_eq!([result_of(&cl, &program), result_of(&cl, &program)], [36, 37]);
        // SAFETY: the program is live.
        unsafe {
            assert_eq!(text(info!(u8, clGetProgramInfo(program.raw(), CL_PROGRAM_KERNEL_NAMES)).unwrap()), "k");
            assert_eq!(
                info!(u32, clGetProgramInfo(program.raw(), CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT)).unwrap(),
                [1]
            );
        }
    }
}

#[test]
fn strings_are_joined_and_reported() {
    let cl = tests::open();
    let mut strings = [c"kernel void k(global int *out)IGNORED".as_ptr(), c"{ *out = 5; }".as_ptr()];
    // SAFETY: the lists have two entries, and the program is ours.
    unsafe {
        let raw = create!(clCreateProgramWithSource(cl.context, 2, strings.as_mut_ptr(), [30, 0].as_ptr())).unwrap();
        let program = Program::from_raw(raw);
        let source = text(info!(u8, clGetProgramInfo(raw, CL_PROGRAM_SOURCE)).unwrap());
        assert_eq!(source, "kernel void k(global int *out){ *out = 5; }");
        assert_eq!(
            info!(usize, clGetProgramInfo(raw, CL_PROGRAM_NUM_KERNELS)).unwrap_err(),
            CL_INVALID_PROGRAM_EXECUTABLE
        );
        cl.build_program(&program, " -w ").unwrap();
        assert_eq!(text(info!(u8, clGetProgramBuildInfo(raw, cl.device, CL_PROGRAM_BUILD_OPTIONS)).unwrap()), " -w ");
        assert_eq!(result_of(&cl, &program), 5);

        strings[1] = null();
        assert_eq!(
            create!(clCreateProgramWithSource(cl.context, 2, strings.as_mut_ptr(), null())).unwrap_err(),
            CL_INVALID_VALUE
        );
    }
}

#[test]
fn a_program_with_kernels_is_not_rebuilt() {
    let cl = tests::open();
    let program = cl.build(storing("N"), "-DN=1");
    let kernel = program.kernel("k");
    assert_eq!(cl.build_program(&program, "-DN=2").unwrap_err().0, CL_INVALID_OPERATION);
    drop(kernel);
    assert_eq!(result_of(&cl, &program), 1);
    cl.build_program(&program, "-DN=2").unwrap();
    assert_eq!(result_of(&cl, &program), 2);
}

#[test]
fn the_callback_follows_success_and_failure() {
    unsafe extern "C" fn count(_: cl_program, calls: *mut c_void) {
        // SAFETY: the pointer is the test's counter.
        unsafe { *calls.cast::<u32>() += 1 };
    }
    let cl = tests::open();
    let mut calls = 0_u32;
    let (good, bad, data) = (cl.source(storing("1")), cl.source("}"), (&raw mut calls).cast());
    // SAFETY: the handles are live, and builds end before they return.
    unsafe {
        ok!(clBuildProgram(good.raw(), 0, null(), null(), Some(count), data));
        assert_eq!(cl!(clBuildProgram(bad.raw(), 0, null(), null(), Some(count), data)), CL_BUILD_PROGRAM_FAILURE);
        assert_eq!(cl!(clBuildProgram(good.raw(), 0, null(), null(), None, data)), CL_INVALID_VALUE);
        assert_eq!(cl!(clBuildProgram(good.raw(), 1, null(), null(), None, null_mut())), CL_INVALID_VALUE);
    }
    assert_eq!(calls, 2);
}
