// Shuffles within segments of four lanes, which every sub-group holds.
//! requires cl_khr_subgroup_shuffle
//! run shuffles global=4 local=4
//! out uint 12 11 11 10  12 12 10 10  12 13 13 11  12 13 12 12

kernel void shuffles(global uint4 *out) {
    uint lane, a, b, c, d;
    asm("mov.u32 %0, %%laneid;" : "=r"(lane));
    asm("shfl.sync.idx.b32 %0, %1, 2, 0x1c1f, 0xffffffff;" : "=r"(a) : "r"(lane + 10));
    asm("shfl.sync.down.b32 %0, %1, 1, 0x1c1f, 0xffffffff;" : "=r"(b) : "r"(lane + 10));
    asm("shfl.bfly.b32 %0, %1, 1, 0x1c1f;" : "=r"(c) : "r"(lane + 10));
    asm("shfl.sync.up.b32 %0, %1, 1, 0x1c00, -1;" : "=r"(d) : "r"(lane + 10));
    out[lane] = (uint4)(a, b, c, d);
}
