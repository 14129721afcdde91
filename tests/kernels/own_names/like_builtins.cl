// Names that start as a family of builtins does, or that only a later version of the language has, are the program's.
//! options -cl-std=CL1.2 -Werror
//! run test global=2 local=2
//! value uint 5
//! inout float 1 -> float 6
//! out uint 250 10 6 7 8 9 10 41 12 13 3

#define OVERLOAD __attribute__((overloadable))
OVERLOAD uint convert_pixel(uint x) { return 255 - x; }
OVERLOAD uint convert_pixel(float x) { return x * 2; }
OVERLOAD uint vload_row(uint x) { return x + 1; }
OVERLOAD uint read_image_size(uint x) { return x + 2; }
OVERLOAD uint work_group_reduce_add(uint x) { return x + 3; }
OVERLOAD uint sub_group_total(uint x) { return x + 4; }
uint ctz(uint x) { return x + 5; }
uint get_sub_group_id(void) { return 41; }
uint atomic_load(uint x) { return x + 7; }
uint to_global(uint x) { return x + 8; }
enum { MAX_WORK_DIM = 3 };

OVERLOAD void atomic_add(volatile global float *sum, float x) { *sum += x; }

kernel void test(uint x, global float *sum, global uint *out)
{
    if (get_global_id(0) > 0)
        return;
    atomic_add(sum, (float)x);
    out[0] = convert_pixel(x);
    out[1] = convert_pixel((float)x);
    out[2] = vload_row(x);
    out[3] = read_image_size(x);
    out[4] = work_group_reduce_add(x);
    out[5] = sub_group_total(x);
    out[6] = ctz(x);
    out[7] = get_sub_group_id();
    out[8] = atomic_load(x);
    out[9] = to_global(x);
    out[10] = 0;
    atomic_add(out + 10, MAX_WORK_DIM);
}
