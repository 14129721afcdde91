// With each operation rounded on its own, every device gives the same picture.
#pragma OPENCL FP_CONTRACT OFF

kernel void mandelbrot(global uchar *counts, float2 corner, float step, uint limit)
{
    size_t x = get_global_id(0), y = get_global_id(1);
    float2 c = corner + (float2)(x, y) * step, z = c;
    uint count = 0;
    for (; count < limit && z.x * z.x + z.y * z.y < 4.0f; count++)
        z = (float2)(z.x * z.x - z.y * z.y, 2.0f * z.x * z.y) + c;
    counts[y * get_global_size(0) + x] = count;
}
