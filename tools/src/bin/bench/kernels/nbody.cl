// Each body is a position and a mass.
kernel void nbody(global const float4 *bodies, global float4 *accelerations, local float4 *tile, int n, float softening)
{
    int lid = get_local_id(0), size = get_local_size(0);
    float3 position = bodies[get_global_id(0)].xyz;
    float3 acceleration = 0.0f;
    for (int base = 0; base < n; base += size) {
        tile[lid] = bodies[base + lid];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int j = 0; j < size; j++) {
            float4 other = tile[j];
            float3 d = other.xyz - position;
            float inverse = rsqrt(dot(d, d) + softening);
            acceleration += d * (other.w * inverse * inverse * inverse);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    accelerations[get_global_id(0)] = (float4)(acceleration, 0.0f);
}
