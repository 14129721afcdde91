// The f32 rate: four independent chains of multiply-adds.
kernel void polynomial(global float *out, global const float *in, float c, int steps)
{
    int i = get_global_id(0);
    float x = in[i];
    float p = 0.0f, q = 1.0f, r = 2.0f, s = 3.0f;
    for (int k = 0; k < steps; k++) {
        p = p * x + c;
        q = q * x - c;
        r = r * x + x;
        s = s * x + 1.0f;
    }
    out[i] = p + 2.0f * q + r + s;
}
