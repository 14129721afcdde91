// With no -cl-std, a constant with no address space may also be used as one in constant memory.
//! run test
//! value uint 1
//! out uint 9 7

const uint STEPS[2] = {5, 9}, OTHERS[2] = {6, 7};

uint pick(constant uint *table, uint index) { return table[index]; }

kernel void test(uint x, global uint *out)
{
    out[0] = pick(STEPS, x);
    out[1] = pick(OTHERS, x);
}
