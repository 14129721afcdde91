// Every kind of 64-bit atomic on local memory, contended by several sub-groups. Some devices need a lock for these.
//! requires cl_khr_int64_base_atomics cl_khr_int64_extended_atomics
//! run test global=100 local=100
//! inout long 0 0 0 0 0 0 -> long 429496729700 -108851651149824 1099511627775 21260088120150 21260088120150 300

#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable

kernel void test(global long *values)
{
    local long sum, least, bits, swapped;
    local union { long whole; int halves[2]; } mixed;
    const long step = 0x100000001;
    long i = get_local_id(0);
    if (i == 0)
        sum = least = bits = swapped = mixed.whole = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    // Each work-item must see a different old value.
    atom_add(values + 3, atom_add(&sum, step));
    atom_min(&least, -i * (1L << 40));
    if (i < 40)
        atom_or(&bits, 1L << i);
    for (long seen = 0, found; (found = atom_cmpxchg(&swapped, seen, seen + i * step)) != seen;)
        seen = found;
    atom_inc(&mixed.whole);
    atomic_add(&mixed.halves[0], 2);
    barrier(CLK_LOCAL_MEM_FENCE);

    if (i == 0) {
        values[0] = sum;
        values[1] = least;
        values[2] = bits;
        values[4] = swapped;
        values[5] = atom_xchg(&mixed.whole, 0);
    }
}
