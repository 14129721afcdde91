// Lanes are read and written at run-time indices.
//! run test global=4
//! in short 0..16
//! out int 0 1105 50 5 1106 40 10 1107 30 15 1108 50

kernel void test(global const short16 *in, global int *out)
{
    int i = get_global_id(0), sum = 0;
    short16 v = *in;
    float3 f = (float3)(10, 20, 30);
    out[i * 3] = v[i * 5];
    v[15 - i] = 1000;
    for (int k = 0; k < 16; k++)
        sum += v[k];
    out[i * 3 + 1] = sum;
    f[i % 3] = 0;
    out[i * 3 + 2] = f.x + f.y + f.z;
}
