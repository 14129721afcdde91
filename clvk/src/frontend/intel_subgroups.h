// The functions of Intel's sub-group extensions, which Clang does not declare by itself.

#define __CLVK_BUILTIN __attribute__((overloadable, convergent))

#ifdef cl_intel_subgroups
#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define __CLVK_HALF(declare) declare(half)
#else
#define __CLVK_HALF(declare)
#endif
#if defined(cl_khr_fp64) && (defined(__OPENCL_CPP_VERSION__) || __OPENCL_C_VERSION__ >= 120)
#define __CLVK_DOUBLE(declare) declare(double)
#else
#define __CLVK_DOUBLE(declare)
#endif
#define __CLVK_WIDTHS(declare, T) declare(T) declare(T##2) declare(T##3) declare(T##4) declare(T##8) declare(T##16)
#define __CLVK_SCANS(prefix, op, T) \
    T __CLVK_BUILTIN prefix##reduce_##op(T); \
    T __CLVK_BUILTIN prefix##scan_exclusive_##op(T); \
    T __CLVK_BUILTIN prefix##scan_inclusive_##op(T);
#define __CLVK_COLLECTIVES(prefix, T) \
    __CLVK_SCANS(prefix, add, T) __CLVK_SCANS(prefix, min, T) __CLVK_SCANS(prefix, max, T)

#define __CLVK_SHUFFLES(T) \
    T __CLVK_BUILTIN intel_sub_group_shuffle(T, uint); \
    T __CLVK_BUILTIN intel_sub_group_shuffle_down(T, T, uint); \
    T __CLVK_BUILTIN intel_sub_group_shuffle_up(T, T, uint); \
    T __CLVK_BUILTIN intel_sub_group_shuffle_xor(T, uint);
__CLVK_WIDTHS(__CLVK_SHUFFLES, float)
__CLVK_WIDTHS(__CLVK_SHUFFLES, int)
__CLVK_WIDTHS(__CLVK_SHUFFLES, uint)
__CLVK_SHUFFLES(long)
__CLVK_SHUFFLES(ulong)
// The extension has only scalar halves, but CLBlast shuffles their vectors.
#ifdef cl_khr_fp16
__CLVK_WIDTHS(__CLVK_SHUFFLES, half)
#endif
__CLVK_DOUBLE(__CLVK_SHUFFLES)

#if !defined(__IMAGE_SUPPORT__)
#define __CLVK_IMAGE_BLOCK(read, write, V)
#elif defined(__opencl_c_read_write_images)
#define __CLVK_IMAGE_BLOCK(read, write, V) \
    V __CLVK_BUILTIN read(__read_only image2d_t, int2); \
    V __CLVK_BUILTIN read(__read_write image2d_t, int2); \
    void __CLVK_BUILTIN write(__write_only image2d_t, int2, V); \
    void __CLVK_BUILTIN write(__read_write image2d_t, int2, V);
#else
#define __CLVK_IMAGE_BLOCK(read, write, V) \
    V __CLVK_BUILTIN read(__read_only image2d_t, int2); \
    void __CLVK_BUILTIN write(__write_only image2d_t, int2, V);
#endif
#define __CLVK_BLOCK(suffix, T, V) \
    V __CLVK_BUILTIN intel_sub_group_block_read##suffix(const __global T *); \
    void __CLVK_BUILTIN intel_sub_group_block_write##suffix(__global T *, V); \
    __CLVK_IMAGE_BLOCK(intel_sub_group_block_read##suffix, intel_sub_group_block_write##suffix, V)
#define __CLVK_BLOCKS(suffix, T) \
    __CLVK_BLOCK(suffix, T, T) __CLVK_BLOCK(suffix##2, T, T##2) \
    __CLVK_BLOCK(suffix##4, T, T##4) __CLVK_BLOCK(suffix##8, T, T##8)
#define __CLVK_BROADCAST(T) T __CLVK_BUILTIN intel_sub_group_broadcast(T, uint);
#define __CLVK_NARROW(T) \
    __CLVK_WIDTHS(__CLVK_SHUFFLES, T) __CLVK_WIDTHS(__CLVK_BROADCAST, T) __CLVK_COLLECTIVES(intel_sub_group_, T)

__CLVK_BLOCKS(, uint)
#if defined(cl_intel_subgroups_char) || defined(cl_intel_subgroups_short)
__CLVK_BLOCKS(_ui, uint)
#endif
#ifdef cl_intel_subgroups_short
__CLVK_NARROW(short)
__CLVK_NARROW(ushort)
__CLVK_BLOCKS(_us, ushort)
#endif
#ifdef cl_intel_subgroups_char
__CLVK_NARROW(char)
__CLVK_NARROW(uchar)
__CLVK_BLOCKS(_uc, uchar)
__CLVK_BLOCK(_uc16, uchar, uchar16)
#endif

#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : disable
#endif
#endif
