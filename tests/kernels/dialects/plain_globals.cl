// With no -cl-std, constants at program scope need no address space.
//! run test
//! value uint 1
//! out uint 86 2

const uint FACTOR = 77;
static const uint STEPS[2] = {5, 9};
const float2 UNIT = (float2)(1, 2);

kernel void test(uint x, global uint *out)
{
    out[0] = x * FACTOR + STEPS[x];
    out[1] = UNIT.y;
}
