// A batch of 1024-point transforms, one for each work-group: Stockham's radix-4 passes in local memory.
#define N 1024

static float2 multiply(float2 a, float2 b)
{
    return (float2)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

kernel void fft(global const float2 *in, global float2 *out)
{
    local float2 data[N];
    int i = get_local_id(0);
    in += get_group_id(0) * N;
    out += get_group_id(0) * N;
    float2 v[4];
    for (int r = 0; r < 4; r++)
        v[r] = in[i + r * N / 4];

    for (int span = 1; span < N; span *= 4) {
        int k = i & (span - 1);
        float angle = -2.0f * M_PI_F * k / (4 * span);
        float2 w = (float2)(cos(angle), sin(angle)), w2 = multiply(w, w);
        float2 a = v[0], b = multiply(v[1], w), c = multiply(v[2], w2), d = multiply(v[3], multiply(w2, w));
        float2 turned = (float2)(b.y - d.y, d.x - b.x);
        int j = (i - k) * 4 + k;
        data[j] = (a + c) + (b + d);
        data[j + span] = (a - c) + turned;
        data[j + 2 * span] = (a + c) - (b + d);
        data[j + 3 * span] = (a - c) - turned;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int r = 0; r < 4; r++)
            v[r] = data[i + r * N / 4];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (int r = 0; r < 4; r++)
        out[i + r * N / 4] = v[r];
}
