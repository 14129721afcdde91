// Local arguments of odd sizes do not overlap, keep their alignment, and change size between launches.
//! run test global=3 local=3
//! local 3
//! local 48
//! local 6
//! out int 222 111 0
//! run test global=5 local=5
//! local 5
//! local 80
//! local 10
//! out int 444 333 222 111 0

kernel void test(local char *ones, local float4 *tens, local short *hundreds, global int *out)
{
    int i = get_local_id(0), other = get_local_size(0) - 1 - i;
    ones[i] = i;
    tens[i] = i * 10;
    hundreds[i] = i * 100;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = ones[other] + tens[other].w + hundreds[other] + (size_t)tens % 16;
}
