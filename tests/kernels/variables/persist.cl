// Program-scope and static variables start initialised, and keep their values between launches and kernels.
//! options -cl-std=CL3.0
//! requires __opencl_c_program_scope_global_variables
//! run bump
//! out int 6 1
//! run bump
//! out int 7 2
//! run peek
//! out int 7 0 2

global int counter = 5;
global char zeros[7];

kernel void bump(global int *out)
{
    static global short calls;
    out[0] = ++counter;
    out[1] = ++calls;
    zeros[3]++;
}

kernel void peek(global int *out)
{
    out[0] = counter;
    out[1] = zeros[2];
    out[2] = zeros[3];
}
