// With no -cl-std, a pointer with no address space may lead into global, local or private memory.
//! requires __opencl_c_generic_address_space
//! run test
//! inout int 1 2 -> int 1 13

int first(const int *values) { return *values; }

kernel void test(global int *values)
{
    local int shared;
    int own = 4, *second = values + 1;
    shared = 7;
    *second = first(values) + first(&shared) + first(&own);
    atomic_inc(second);
}
