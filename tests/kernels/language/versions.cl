// OpenCL C 1.1 source builds as such, with macros from the options.
//! options -cl-std=CL1.1 -D SCALE=3 -DFLAG -cl-mad-enable
//! run test
//! out int 110 3 1 8

typedef enum { FIRST = 7, SECOND } Kind;

__kernel void test(__global int *out)
{
    Kind kind = SECOND;
    out[0] = __OPENCL_C_VERSION__;
    out[1] = SCALE;
    out[2] = FLAG * __ENDIAN_LITTLE__;
    out[3] = kind;
}
