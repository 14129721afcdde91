// Scalars and vectors of mixed sizes arrive intact.
//! run test
//! value char -1
//! value long -5000000000
//! value ushort 65535
//! value uchar 1 2 3 _
//! value float 0.5
//! value short 0..16
//! value uchar 200
//! value float 1 2 3 _
//! value ulong 10..26
//! value char -7 -8
//! out long -1 -5000000000 65535 3 2 15 200 3 25 -8

kernel void test(char a, long b, ushort c, uchar3 d, float e, short16 f, uchar g, float3 h, ulong16 i, char2 j,
                 global long *out)
{
    long all[] = {a, b, c, d.z, e * 4, f.sf, g, h.z, i.sf, j.y};
    for (int k = 0; k < 10; k++)
        out[k] = all[k];
}
