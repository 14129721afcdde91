constant sampler_t sampler = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;

kernel void convolution(read_only image2d_t in, write_only image2d_t out, constant float *weights, int radius)
{
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    float4 sum = 0.0f;
    int k = 0;
    for (int dy = -radius; dy <= radius; dy++)
        for (int dx = -radius; dx <= radius; dx++)
            sum += weights[k++] * read_imagef(in, sampler, at + (int2)(dx, dy));
    write_imagef(out, at, sum);
}
