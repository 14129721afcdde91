// Applications pass these when they see a vendor's name.
//! options -cl-nv-verbose -cl-nv-maxrregcount 32 -cl-nv-opt-level=3 -cl-intel-greater-than-4GB-buffer-required
//!     -cl-intel-256-GRF-per-thread -fno-bin-llvmir -save-temps=x -O5 -cl-qcom-enable-large-buffer
//!     -qcom-accelerate-16-bit -fregister-allocation=32 -cl-nv-cstd=CL3.0 -cl-arm-non-uniform-work-group-size
//! run test global=3 local=2
//! out int 302 302 301

kernel void test(global int *out) { out[get_global_id(0)] = __OPENCL_C_VERSION__ + get_local_size(0); }
