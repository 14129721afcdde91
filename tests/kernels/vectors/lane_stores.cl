// Work-items store different lanes of private arrays of three-element vectors.
//! run test global=3
//! out float 9 2 3 _ 4 9 6 _ 7 8 9 _

kernel void test(global float3 *out)
{
    size_t i = get_global_id(0);
    float3 rows[3] = {(float3)(1, 2, 3), (float3)(4, 5, 6), (float3)(7, 8, 0)};
    ((float *)&rows[i])[i] = 9;
    out[i] = rows[i];
}
