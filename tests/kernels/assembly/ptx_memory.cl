// PTX's loads, stores, atomic sums and barriers.
//! run exchange global=4 local=4
//! in float 1 2 3 4 5 6 7 8
//! out float 8 7 6 5 4 3 2 1
//! inout float 0.5 -> float 20.5
//! inout int -3 0 -> int -3 -3

kernel void exchange(global const float *in, global float *out, global float *sum, global int *narrow) {
    local float2 pairs[4];
    uint i = get_local_id(0);
    float x, y, old;
    asm("prefetch.global.L1 [%2]; ld.global.nc.v2.f32 {%0, %1}, [%2];" : "=f"(x), "=f"(y) : "l"(in + 2 * i));
    pairs[i] = (float2)(x, y);
    asm volatile("bar.sync 0;" ::: "memory");
    float2 other = pairs[3 - i];
    asm("st.global.cg.v2.f32 [%0], {%2, %1};" :: "l"(out + 2 * i), "f"(other.x), "f"(other.y) : "memory");
    asm volatile("atom.global.add.f32\t%0,[%1],%2;" : "=f"(old) : "l"(sum), "f"(y) : "memory");
    asm("{ .reg .pred p; .reg .s32 t; setp.eq.u32 p, %1, 2; ld.global.s8 t, [%0]; @p st.global.b32 [%0+4], t; }"
        :: "l"((ulong)narrow), "r"(i) : "memory");
}
