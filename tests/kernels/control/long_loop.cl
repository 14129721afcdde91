// Loops run past 65,535 iterations, singly and nested.
//! long-loops
//! run test global=2
//! value int 1
//! value int 200000
//! out uint 191834688 3783823169
//! run test global=2
//! value int 400
//! value int 300
//! out uint 868728768 2751095489

kernel void test(int outer, int inner, global uint *out)
{
    uint x = get_global_id(0);
    for (int i = 0; i < outer; i++)
        for (int j = 0; j < inner; j++)
            x = x * 1664525 + 1013904223;
    out[get_global_id(0)] = x;
}
