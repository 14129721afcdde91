// Shows an NV12 frame in colour, with a line from the centre of each macroblock to where it was in the frame before.

kernel void draw(read_only image2d_t frame, global const short2 *vectors, write_only image2d_t picture)
{
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    // An NV12 image gives V, Y and U. The factors are those of BT.601.
    float3 vyu = read_imagef(frame, at).xyz - (float3)(0.5f, 0.0625f, 0.5f);
    float3 colour = 1.164f * vyu.y + (float3)(1.596f, -0.813f, 0) * vyu.x + (float3)(0, -0.392f, 2.017f) * vyu.z;

    int2 blocks = (get_image_dim(frame) + 15) / 16;
    for (int y = max(at.y / 16 - 1, 0); y <= min(at.y / 16 + 1, blocks.y - 1); y++) {
        for (int x = max(at.x / 16 - 1, 0); x <= min(at.x / 16 + 1, blocks.x - 1); x++) {
            float2 line = convert_float2(vectors[y * blocks.x + x]) / 4;
            float2 here = convert_float2(at - 16 * (int2)(x, y) - 8);
            float along = clamp(dot(here, line) / max(dot(line, line), 1.0f), 0.0f, 1.0f);
            if (distance(here, along * line) < 0.7f) colour = (float3)(1, along, 0);
        }
    }
    write_imagef(picture, at, (float4)(colour, 1));
}
