// Draws one frame of a moving pattern. `expected_pixel` in pattern.rs is its twin.

uchar4 pattern(uint frame)
{
    uint x = get_global_id(0), y = get_global_id(1);
    return convert_uchar4((uint4)(x + frame, y + (frame >> 8), (x ^ y) + 3 * frame, 255) & 255);
}

kernel void draw_image(write_only image2d_t picture, uint frame)
{
    write_imagef(picture, (int2)(get_global_id(0), get_global_id(1)), convert_float4(pattern(frame)) / 255);
}

kernel void draw_buffer(global uchar4 *picture, uint frame)
{
    picture[get_global_id(1) * get_global_size(0) + get_global_id(0)] = pattern(frame);
}
