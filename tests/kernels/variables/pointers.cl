// Program-scope variables point at each other, and those pointers change.
//! options -cl-std=CL3.0
//! requires __opencl_c_program_scope_global_variables
//! run step
//! out int 20 4
//! run step
//! out int 31 4

global int table[3] = {10, 20, 30};
constant int fixed[2] = {3, 4};
global struct { char tag; global int *cursor; constant int *other; } state = {1, &table[1], fixed + 1};

kernel void step(global int *out)
{
    out[0] = *state.cursor++;
    out[1] = *state.other;
    table[2]++;
}
