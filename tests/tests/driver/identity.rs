//! What a device calls itself, and `CLVK_IDENTITY`.

use tests::sys::*;
use tests::{in_child, open};

#[test]
fn the_setting_changes_the_vendor_and_the_name_and_hides_extensions() {
    in_child(&[("CLVK_IDENTITY", "vendor=Intel(R) Corporation; name=Arc, or so;hide=cl_khr_fp16,cl_intel_*")], || {
        let cl = open();
        assert_eq!(
            [CL_DEVICE_VENDOR, CL_DEVICE_NAME].map(|name| cl.device_text(name)),
            ["Intel(R) Corporation", "Arc, or so"]
        );
        assert_eq!(cl.device_info::<u32>(CL_DEVICE_VENDOR_ID), 0x8086);
        assert!(!cl.has("cl_khr_fp16") && !cl.has("cl_intel_subgroups") && cl.has("cl_khr_icd"));
        assert_eq!(cl.device_info::<u64>(CL_DEVICE_HALF_FP_CONFIG), 0);
        assert!(cl.try_device_info::<u32>(CL_DEVICE_WARP_SIZE_NV).is_err());
        cl.build("#if defined cl_khr_fp16 || defined cl_intel_subgroups\n#error\n#endif\nkernel void k() {}", "");
    });
}

#[test]
fn nvidias_name_brings_its_queries_options_and_pragma() {
    in_child(&[("CLVK_IDENTITY", "vendor=NVIDIA Corporation")], || {
        let cl = open();
        assert!(
            cl.has("cl_nv_device_attribute_query") && cl.device_info::<u32>(CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV) >= 5
        );
        let warp = cl.device_info::<u32>(CL_DEVICE_WARP_SIZE_NV);
        assert_eq!(warp as usize, cl.device_info::<usize>(CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE));
        let source = "#pragma OPENCL EXTENSION cl_nv_pragma_unroll : enable
            kernel void sum(global uint *out) {\n#pragma unroll 2\nfor (uint i = 1; i < 6; i++) *out += i; }";
        let out = cl.zeros::<u32>(1);
        cl.run(cl.build(source, "-cl-nv-verbose -cl-nv-maxrregcount=64").kernel("sum").set(&[&out]), &[1], &[]);
        assert_eq!(cl.read::<u32>(&out), [15]);
    });
}
