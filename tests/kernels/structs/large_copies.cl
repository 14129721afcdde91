// Large structs are zeroed, initialised in part, and copied between address spaces.
//! run test global=2 local=2
//! in int 0..300 1000..1300
//! out int 1000..1299 7 0..299 9

typedef struct { int values[300]; } Large;

kernel void test(global const Large *in, global Large *out)
{
    local Large shared[2];
    size_t i = get_local_id(0);
    Large zeros = {{0}}, partial = {{9, 7}}, mine = in[i];
    mine.values[299] = zeros.values[mine.values[5] % 300] + partial.values[i] + partial.values[i + 200];
    shared[i] = mine;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = shared[1 - i];
}
