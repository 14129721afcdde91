//! A source sees exactly the extensions and features that its device reports.

use super::{result_of, storing};

/// Names that Clang or its header would define unasked, and some that only the driver can.
const NAMES: &str = "cl_khr_fp16 cl_khr_fp64 cl_khr_3d_image_writes cl_khr_depth_images cl_khr_gl_msaa_sharing \
    cl_khr_mipmap_image cl_khr_srgb_image_writes cl_khr_int64_base_atomics cl_khr_subgroups cl_khr_subgroup_ballot \
    cl_khr_subgroup_rotate cl_khr_extended_bit_ops cl_khr_integer_dot_product cl_khr_kernel_clock cl_khr_il_program \
    cl_ext_float_atomics cl_intel_subgroups cl_intel_device_side_avc_motion_estimation cl_amd_media_ops cles_khr_int64";

const FEATURES: &str = "3d_image_writes atomic_order_acq_rel atomic_order_seq_cst atomic_scope_device \
    atomic_scope_all_devices device_enqueue fp64 generic_address_space images int64 pipes \
    program_scope_global_variables read_write_images subgroups work_group_collective_functions \
    integer_dot_product_input_4x8bit ext_fp32_global_atomic_add ext_fp16_local_atomic_add kernel_clock_scope_device";

fn check(cl: &tests::Cl, name: &str) -> String {
    // Mipmaps need OpenCL C 2.0, and Clang rightly warns of their pragmas before it.
    let version = if name.contains("mipmap") { 200 } else { 100 };
    let pragma = format!("#if __OPENCL_C_VERSION__ >= {version}\n#pragma OPENCL EXTENSION {name} : enable\n#endif\n");
    match (cl.has(name), name.starts_with("cl_")) {
        (true, true) => format!("#ifndef {name}\n#error no {name}\n#endif\n{pragma}"),
        (true, false) => format!("#ifndef {name}\n#error no {name}\n#endif\n"),
        (false, _) => format!("#ifdef {name}\n#error stray {name}\n#endif\n"),
    }
}

fn macros_match_the_device() {
    let cl = tests::open();
    let reported = cl.device_text(tests::sys::CL_DEVICE_EXTENSIONS);
    let extensions: String = NAMES.split(' ').chain(reported.split(' ')).map(|name| check(&cl, name)).collect();
    let features: String = FEATURES.split(' ').map(|name| check(&cl, &format!("__opencl_c_{name}"))).collect();
    let body = storing("__OPENCL_VERSION__ * 1000 + __OPENCL_C_VERSION__ + __IMAGE_SUPPORT__ + __ENDIAN_LITTLE__");
    for (options, version, features) in [
        ("", 120, ""),
        ("-cl-std=CL1.1", 110, ""),
        ("-cl-std=CL3.0", 300, &features),
        ("-cl-std=CL3.1", 310, &features),
    ] {
        // Some extensions need OpenCL C 1.2, and Clang rightly warns of their pragmas before it.
        let warnings = if version < 120 { "-Werror -Wno-ignored-pragmas" } else { "-Werror" };
        let program = cl.build(format!("{extensions}{features}{body}"), &format!("{warnings} {options}"));
        assert_eq!(result_of(&cl, &program), 310_002 + version);
    }
    let absent = check(&cl, "__opencl_c_pipes") + &check(&cl, "__opencl_c_device_enqueue");
    assert_eq!(result_of(&cl, &cl.build(absent + &body, "-cl-std=CL2.0")), 310_202);
}

#[test]
fn with_everything() {
    macros_match_the_device();
}

#[test]
fn without_doubles() {
    tests::in_child(&[("CLVK_FP64", "off")], macros_match_the_device);
}
