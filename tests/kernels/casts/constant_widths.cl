// A constant table and a constant argument are read at other widths than they were declared with.
//! run test global=2
//! in float 1 -2 0.5 4
//! out uint 0x04030201 0x0403 0x3f800000 0x3f 0x08070605 0x0807 0xc0000000 0xc0

constant uchar table[8] __attribute__((aligned(4))) = {1, 2, 3, 4, 5, 6, 7, 8};

kernel void test(constant float *floats, global uint4 *out)
{
    size_t i = get_global_id(0);
    out[i] = (uint4)(((constant uint *)table)[i], ((constant ushort *)table)[2 * i + 1], ((constant uint *)floats)[i],
                     ((constant uchar *)floats)[4 * i + 3]);
}
