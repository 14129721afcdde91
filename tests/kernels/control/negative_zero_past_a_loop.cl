// A negative zero keeps its sign when the branch that would replace it is not taken.
//! run test global=4
//! inout float 1..17 -> float 1 0x80000000 3 7 5 0x80000000 7 7 9 0x80000000 11 7 13 0x80000000 15 7
//! value int 2
//! value int 634550574

kernel void test(global float *memory, int few, int bits)
{
    global float *mine = memory + get_global_id(0) * 4;
    float array[4] = {0}, first = mine[0], chosen = -0.0f, third = mine[2];
    if ((int)get_global_size(0) < 3) {
        chosen = as_float(0x3f000000 | (bits & 0xffffff));
        for (int i = 0; i < 9; i++)
            array[get_global_size(0) & 3] = few != 2 ? ldexp((float)i, (int)get_group_id(0) % 7) : i;
    }
    array[get_global_id(0) / few & 3] += 1;
    mine[0] = first;
    mine[1] = chosen;
    mine[2] = third;
    mine[3] = 7;
}
