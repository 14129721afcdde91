// Intel's sub-group block reads and writes of images. They address a row in bytes and convert nothing, so the channels
// that Vulkan converts are turned back into the texel's bits. A texel has at most four bytes.
#include <prelude.h>

int __prim_imageextent_(ulong image, uint axis);
uint __prim_imageorder_(ulong image);
uint __prim_imagetype_(ulong image);
uint4 __prim_imageread_(ulong image, int x, int y, int z, int level);
void __prim_imagewrite_(ulong image, int x, int y, int z, int level, uint4 texel);

static bool is_packed_type(uint type) { return type >= CLK_UNORM_SHORT_565 && type <= CLK_UNORM_INT_101010; }

// The bits of each channel, in memory order. A channel that the image lacks has none.
static uint4 channel_widths(ulong image) {
    uint type = __prim_imagetype_(image), order = __prim_imageorder_(image);
    if (type == CLK_UNORM_SHORT_565) return (uint4)(5, 6, 5, 0);
    if (is_packed_type(type)) return type == CLK_UNORM_SHORT_555 ? (uint4)(5, 5, 5, 0) : (uint4)(10, 10, 10, 0);
    bool narrow =
        type == CLK_SNORM_INT8 || type == CLK_UNORM_INT8 || type == CLK_SIGNED_INT8 || type == CLK_UNSIGNED_INT8;
    bool wide = type == CLK_SIGNED_INT32 || type == CLK_UNSIGNED_INT32 || type == CLK_FLOAT;
    bool single =
        order == CLK_R || order == CLK_A || order == CLK_INTENSITY || order == CLK_LUMINANCE || order == CLK_DEPTH;
    uint width = narrow ? 8 : wide ? 32 : 16;
    return single ? (uint4)(width, 0, 0, 0) : order == CLK_RG || order == CLK_RA ? (uint4)(width, width, 0, 0) : width;
}

static uint4 channel_shifts(ulong image) {
    uint4 widths = channel_widths(image);
    if (is_packed_type(__prim_imagetype_(image))) return (uint4)(widths.y + widths.z, widths.z, 0, 0);
    return (uint4)(0, 1, 2, 3) * widths.x;
}

// The base-2 logarithm of a texel's bytes.
static int texel_shift(ulong image) {
    uint4 widths = channel_widths(image);
    uint total = widths.x + widths.y + widths.z + widths.w;
    return total <= 8 ? 0 : total <= 16 ? 1 : 2;
}

static uint low_mask(uint width) { return width < 32 ? (1u << width) - 1 : ~0u; }
static bool is_snorm_type(uint type) { return type == CLK_SNORM_INT8 || type == CLK_SNORM_INT16; }
static bool is_unorm_type(uint type) { return type >= CLK_UNORM_INT8 && type <= CLK_UNORM_INT_101010; }

static uint channel_bits(ulong image, uint channel, uint width, bool is_color) {
    uint type = __prim_imagetype_(image), order = __prim_imageorder_(image);
    float value = as_float(channel);
    if (is_color && order >= CLK_sRGB && order <= CLK_sBGRA)
        value = value <= 0.0031308f ? 12.92f * value : 1.055f * native_powr(value, 1 / 2.4f) - 0.055f;
    if (is_snorm_type(type) || is_unorm_type(type))
        channel = (int)rint(value * (float)(low_mask(width) >> is_snorm_type(type)));
    return (type == CLK_HALF_FLOAT ? __clvk_f32_to_half_bits(value, TO_NEAREST) : channel) & low_mask(width);
}

static uint channel_of_bits(ulong image, uint texel, uint width) {
    uint type = __prim_imagetype_(image), field = texel & low_mask(width);
    int extended = (int)(field << (32 - width)) >> (32 - width);
    if (type == CLK_HALF_FLOAT) return as_uint(__clvk_half_bits_to_f32(field));
    if (is_unorm_type(type)) return as_uint((float)field / (float)low_mask(width));
    if (is_snorm_type(type)) return as_uint((float)extended / (float)(low_mask(width) >> 1));
    return type >= CLK_SIGNED_INT8 && type <= CLK_SIGNED_INT32 ? extended : field;
}

// The byte at `x` of a row. Outside the image it comes from the nearest texel.
static uint image_byte(ulong image, int x, int y) {
    int shift = texel_shift(image), column = clamp(x >> shift, 0, __prim_imageextent_(image, 0) - 1);
    uint4 t = __prim_imageread_(image, column, clamp(y, 0, __prim_imageextent_(image, 1) - 1), 0, 0);
    uint4 widths = channel_widths(image);
    t = (uint4)(channel_bits(image, t.x, widths.x, true), channel_bits(image, t.y, widths.y, true),
                channel_bits(image, t.z, widths.z, true), channel_bits(image, t.w, widths.w, false))
        << channel_shifts(image);
    return (t.x | t.y | t.z | t.w) >> 8 * (x & low_mask(shift)) & 0xff;
}

uint __clvk_image_block_read(ulong image, int x, int y, uint bytes) {
    x += get_sub_group_local_id() * bytes;
    uint value = image_byte(image, x, y);
    if (bytes > 1) value |= image_byte(image, x + 1, y) << 8;
    if (bytes > 2) value |= image_byte(image, x + 2, y) << 16 | image_byte(image, x + 3, y) << 24;
    return value;
}

void __clvk_image_block_write(ulong image, int x, int y, uint bytes, uint value) {
    uint lane = get_sub_group_local_id(), shift = texel_shift(image), texel_bytes = 1u << shift;
    // Where a texel is wider than the values, the lane that has its first byte collects the rest.
    for (uint held = bytes; held < texel_bytes; held *= 2)
        value |= __clvk_shuffle_i32(value, lane + held / bytes) << 8 * held;
    x += lane * bytes;
    if (x & (texel_bytes - 1) || (uint)y >= __prim_imageextent_(image, 1)) return;

    uint4 widths = channel_widths(image);
    for (uint offset = 0; offset < bytes; offset += texel_bytes) {
        uint4 t = (uint4)(value >> 8 * offset) >> channel_shifts(image);
        t = (uint4)(channel_of_bits(image, t.x, widths.x), channel_of_bits(image, t.y, widths.y),
                    channel_of_bits(image, t.z, widths.z), channel_of_bits(image, t.w, widths.w));
        int column = (x + (int)offset) >> shift;
        if ((uint)column < __prim_imageextent_(image, 0)) __prim_imagewrite_(image, column, y, 0, 0, t);
    }
}
