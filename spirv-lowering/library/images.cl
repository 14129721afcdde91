// Image reads and writes: addressing, filtering, channel order and saturation, as chapter 8 of the OpenCL
// specification defines them. The sampler and the format are constants in each variant, so most of this folds away.
//
// Vulkan samples with unnormalised coordinates only in special cases, and may pick the wrong texel next to an edge.
// So an unfiltered read computes its texel here and fetches it, and only linear filtering of an image with one level uses
// a Vulkan sampler.
#include <prelude.h>

bool __fact_coarse_byte_filter(void);
int __prim_imageextent_(ulong image, uint axis);
uint __prim_imageorder_(ulong image);
uint __prim_imagetype_(ulong image);
uint __prim_imageinbuffer_(ulong image);
int __prim_imagelevels_(ulong image);
uint4 __prim_imageread_(ulong image, int x, int y, int z, int level);
uint4 __prim_imagesample_(ulong image, uint sampler, float x, float y, float z);
void __prim_imagewrite_(ulong image, int x, int y, int z, int level, uint4 texel);

// The bits of a sampler, as `Sampler::bits` packs them.
#define SAMPLER_NORMALIZED 1u
#define SAMPLER_LINEAR 2u
#define SAMPLER_ADDRESSING(sampler) ((sampler) >> 2 & 7)
#define SAMPLER_MIP_LINEAR 32u
#define SAMPLER_LOD_MIN(sampler) ((float)((sampler) >> 6 & 0x1fff) / 256)
#define SAMPLER_LOD_MAX(sampler) ((float)(~(sampler) >> 19) / 256)
enum { ADDRESS_NONE, ADDRESS_CLAMP_TO_EDGE, ADDRESS_CLAMP, ADDRESS_REPEAT, ADDRESS_MIRRORED_REPEAT };

// Clang declares these for OpenCL C 2.0 only.
enum { ORDER_DEPTH = 0x10BD, ORDER_DEPTH_STENCIL, ORDER_SRGB, ORDER_SRGBX, ORDER_SRGBA, ORDER_SBGRA, ORDER_ABGR };
enum { ORDER_NV12 = 0x410E };

static bool image_holds_integers(ulong image) {
    uint type = __prim_imagetype_(image);
    return type >= CLK_SIGNED_INT8 && type <= CLK_UNSIGNED_INT32;
}

// Turns a texel in memory order into RGBA.
static uint4 image_to_rgba(ulong image, uint4 t) {
    uint one = image_holds_integers(image) ? 1u : as_uint(1.0f);
    switch (__prim_imageorder_(image)) {
    case CLK_R:
    case ORDER_DEPTH:
    case ORDER_DEPTH_STENCIL: return (uint4)(t.x, 0, 0, one);
    case CLK_A: return (uint4)(0, 0, 0, t.x);
    case CLK_RG: return (uint4)(t.xy, 0, one);
    case CLK_RA: return (uint4)(t.x, 0, 0, t.y);
    case CLK_RGB:
    case ORDER_SRGB: return (uint4)(t.xyz, one);
    case CLK_BGRA:
    case ORDER_SBGRA: return t.zyxw;
    case CLK_ARGB: return t.yzwx;
    case ORDER_ABGR: return t.wzyx;
    case CLK_INTENSITY: return t.xxxx;
    case CLK_LUMINANCE: return (uint4)(t.xxx, one);
    default: return t;
    }
}

static uint4 image_from_rgba(ulong image, uint4 c) {
    switch (__prim_imageorder_(image)) {
    case CLK_A: return c.wwww;
    case CLK_RA: return c.xwww;
    case CLK_BGRA:
    case ORDER_SBGRA: return c.zyxw;
    case CLK_ARGB: return c.wxyz;
    case ORDER_ABGR: return c.wzyx;
    default: return c;
    }
}

// An array has all of its layers at every level.
static int image_size(ulong image, uint axis, uint dimensions, int level) {
    int size = __prim_imageextent_(image, axis);
    return level == 0 || axis >= dimensions ? size : max(size >> level, 1);
}

// An NV12 image is bound as one channel: the rows of Y, then half as many rows of pairs of U and V.
static uint4 image_read_nv12(ulong image, int x, int y) {
    int row = __prim_imageextent_(image, 1) + (y >> 1);
    return (uint4)(__prim_imageread_(image, x | 1, row, 0, 0).x, __prim_imageread_(image, x, y, 0, 0).x,
                   __prim_imageread_(image, x & ~1, row, 0, 0).x, as_uint(1.0f));
}

// The coordinate to fetch along one axis. `inside` is cleared where the border is read instead.
static int image_clamp(ulong image, uint axis, uint sampler, uint dimensions, uint is_array, int level, int i,
                       private int *inside) {
    if (axis >= dimensions + is_array) return 0;
    uint addressing = axis < dimensions ? SAMPLER_ADDRESSING(sampler) : ADDRESS_CLAMP_TO_EDGE;
    int size = image_size(image, axis, dimensions, level);
    if (addressing == ADDRESS_CLAMP) *inside &= (uint)i < (uint)size;
    // Where the result is undefined or the border, the fetch still has to stay inside the image.
    if (addressing == ADDRESS_NONE || addressing == ADDRESS_CLAMP) return (int)min((uint)i, (uint)(size - 1));
    return min(max(i, 0), size - 1);
}

uint4 __clvk_read_image_i32(ulong image, uint sampler, uint dimensions, uint is_array, int level, int x, int y, int z) {
    int inside = 1;
    x = image_clamp(image, 0, sampler, dimensions, is_array, level, x, &inside);
    y = image_clamp(image, 1, sampler, dimensions, is_array, level, y, &inside);
    z = image_clamp(image, 2, sampler, dimensions, is_array, level, z, &inside);
    uint4 texel =
        __prim_imageorder_(image) == ORDER_NV12 ? image_read_nv12(image, x, y) : __prim_imageread_(image, x, y, z, level);
    return image_to_rgba(image, inside ? texel : (uint4)(0));
}

static int image_nearest(ulong image, uint axis, uint sampler, uint dimensions, uint is_array, int level, float s) {
    if (axis >= dimensions + is_array) return 0;
    int size = image_size(image, axis, dimensions, level);
    uint addressing = SAMPLER_ADDRESSING(sampler);
    float u;
    if (axis >= dimensions) {
        u = rint(s);
    } else if (addressing == ADDRESS_REPEAT) {
        int i = (int)floor((s - floor(s)) * (float)size);
        return i >= size ? i - size : i;
    } else if (addressing == ADDRESS_MIRRORED_REPEAT) {
        u = floor(fabs(s - 2.0f * rint(0.5f * s)) * (float)size);
    } else {
        u = floor(sampler & SAMPLER_NORMALIZED ? s * (float)size : s);
    }
    // A float outside the range of int converts to anything.
    return (int)fmin(fmax(u, -1.0f), 0x1p30f);
}

static float image_normalize(ulong image, uint axis, uint dimensions, float u) {
    return axis < dimensions ? u / (float)__prim_imageextent_(image, axis) : u;
}

// Along one axis: the two texels that a linear filter mixes, and the weight of the second.
static float image_neighbours(ulong image, uint axis, uint sampler, uint dimensions, uint is_array, int level, float s,
                              private int2 *texels) {
    if (axis >= dimensions) {
        *texels = image_nearest(image, axis, sampler, dimensions, is_array, level, s);
        return 0.0f;
    }
    int size = image_size(image, axis, dimensions, level);
    uint addressing = SAMPLER_ADDRESSING(sampler);
    if (addressing == ADDRESS_REPEAT) s -= floor(s);
    if (addressing == ADDRESS_MIRRORED_REPEAT) s = fabs(s - 2.0f * rint(0.5f * s));
    float u = fmin(fmax(sampler & SAMPLER_NORMALIZED ? s * (float)size : s, -1.0f), 0x1p30f) - 0.5f;
    int first = (int)floor(u), second = first + 1;
    if (addressing == ADDRESS_REPEAT) {
        first = first < 0 ? first + size : first;
        second = second >= size ? second - size : second;
    }
    *texels = (int2)(addressing == ADDRESS_NONE ? max(first, 0) : first, second);
    return u - floor(u);
}

// Unlike `mix`, this takes no difference, which could overflow.
static float4 image_mix(float4 first, float4 second, float weight) { return mad(second, weight, first * (1 - weight)); }

static float4 image_mix_row(ulong image, uint sampler, uint dimensions, uint is_array, int level, int2 x, float a,
                            int y, int z) {
    return image_mix(as_float4(__clvk_read_image_i32(image, sampler, dimensions, is_array, level, x.s0, y, z)),
                     as_float4(__clvk_read_image_i32(image, sampler, dimensions, is_array, level, x.s1, y, z)), a);
}

static float4 image_mix_slice(ulong image, uint sampler, uint dimensions, uint is_array, int level, int2 x, float a,
                              int2 y, float b,
                              int z) {
    float4 row = image_mix_row(image, sampler, dimensions, is_array, level, x, a, y.s0, z);
    return dimensions < 2 ? row : image_mix(row, image_mix_row(image, sampler, dimensions, is_array, level, x, a, y.s1, z), b);
}

// A linear filter that does without the driver's.
static uint4 image_filter(ulong image, uint sampler, uint dimensions, uint is_array, int level, float s, float t,
                          float r) {
    int2 x, y, z;
    float a = image_neighbours(image, 0, sampler, dimensions, is_array, level, s, &x);
    float b = image_neighbours(image, 1, sampler, dimensions, is_array, level, t, &y);
    float c = image_neighbours(image, 2, sampler, dimensions, is_array, level, r, &z);
    float4 slice = image_mix_slice(image, sampler, dimensions, is_array, level, x, a, y, b, z.s0);
    if (dimensions < 3) return as_uint4(slice);
    return as_uint4(image_mix(slice, image_mix_slice(image, sampler, dimensions, is_array, level, x, a, y, b, z.s1), c));
}

uint4 __clvk_read_image_f32(ulong image, uint sampler, uint dimensions, uint is_array, int level, float x, float y,
                            float z) {
    if (!(sampler & SAMPLER_LINEAR) || image_holds_integers(image)) {
        return __clvk_read_image_i32(image, sampler, dimensions, is_array, level,
                                     image_nearest(image, 0, sampler, dimensions, is_array, level, x),
                                     image_nearest(image, 1, sampler, dimensions, is_array, level, y),
                                     image_nearest(image, 2, sampler, dimensions, is_array, level, z));
    }
    if (__prim_imageinbuffer_(image) || __prim_imagelevels_(image) > 1 || __prim_imageorder_(image) == ORDER_NV12)
        return image_filter(image, sampler, dimensions, is_array, level, x, y, z);
    uint type = __prim_imagetype_(image);
    if (__fact_coarse_byte_filter() && (type == CLK_UNORM_INT8 || type == CLK_UNORM_SHORT_565 || type == CLK_UNORM_SHORT_555))
        return image_filter(image, sampler, dimensions, is_array, level, x, y, z);
    if (!(sampler & SAMPLER_NORMALIZED) && (is_array || dimensions == 3 || SAMPLER_ADDRESSING(sampler) > ADDRESS_CLAMP)) {
        // Dividing moves a coordinate off a texel's centre. A GPU rounds its weights, which moves it back.
        if (__fact_software()) return image_filter(image, sampler, dimensions, is_array, level, x, y, z);
        x = image_normalize(image, 0, dimensions, x);
        y = image_normalize(image, 1, dimensions, y);
        z = image_normalize(image, 2, dimensions, z);
        sampler |= SAMPLER_NORMALIZED;
    }
    // Vulkan lets a driver round a layer's halves either way.
    if (is_array && dimensions == 1) y = rint(y);
    if (is_array && dimensions == 2) z = rint(z);
    return image_to_rgba(image, __prim_imagesample_(image, sampler, x, y, z));
}

// A read at a level of detail, from the nearest level or from a mix of two.
uint4 __clvk_read_image_lod(ulong image, uint sampler, uint dimensions, uint is_array, float lod, float x, float y,
                            float z) {
    int last = __prim_imagelevels_(image) - 1;
    if (last == 0) return __clvk_read_image_f32(image, sampler, dimensions, is_array, 0, x, y, z);
    lod = fmin(fmin(fmax(lod, SAMPLER_LOD_MIN(sampler)), SAMPLER_LOD_MAX(sampler)), (float)last);
    if (!(sampler & SAMPLER_MIP_LINEAR) || image_holds_integers(image))
        return __clvk_read_image_f32(image, sampler, dimensions, is_array, (int)ceil(lod - 0.5f), x, y, z);
    uint4 finer = __clvk_read_image_f32(image, sampler, dimensions, is_array, (int)lod, x, y, z);
    uint4 coarser = __clvk_read_image_f32(image, sampler, dimensions, is_array, (int)ceil(lod), x, y, z);
    return lod == floor(lod) ? finer : as_uint4(image_mix(as_float4(finer), as_float4(coarser), lod - floor(lod)));
}

// The level of detail for the gradients of normalised coordinates, by "Scale Factor and Level-of-Detail" of OpenGL 4.6.
float __clvk_image_lod(ulong image, float3 along_x, float3 along_y) {
    float3 size = (float3)(__prim_imageextent_(image, 0), __prim_imageextent_(image, 1), __prim_imageextent_(image, 2));
    along_x *= size;
    along_y *= size;
    return 0.5f * log2(fmax(dot(along_x, along_x), dot(along_y, along_y)));
}

void __clvk_write_image(ulong image, int x, int y, int z, int level, uint4 color) {
    switch (__prim_imagetype_(image)) {
    case CLK_SIGNED_INT8: color = as_uint4(min(max(as_int4(color), CHAR_MIN), CHAR_MAX)); break;
    case CLK_SIGNED_INT16: color = as_uint4(min(max(as_int4(color), SHRT_MIN), SHRT_MAX)); break;
    case CLK_UNSIGNED_INT8: color = min(color, (uint)UCHAR_MAX); break;
    case CLK_UNSIGNED_INT16: color = min(color, (uint)USHRT_MAX); break;
    }
    __prim_imagewrite_(image, x, y, z, level, image_from_rgba(image, color));
}
