// Neighbours store the elements of one vector at the same time, and none may undo another's. Each row is then read whole.
//! run words global=16 local=16
//! out uint 30*4 70*4 110*4 150*4
//! run longs global=16 local=16
//! out ulong 30*4 70*4 110*4 150*4

#define ROWS(name, T)                                                                                                  \
    kernel void name(global T *out) {                                                                                  \
        local T tile[4][4];                                                                                            \
        uint id = get_local_id(0), row = id / 4;                                                                       \
        tile[row][id % 4] = id + 1;                                                                                    \
        barrier(CLK_LOCAL_MEM_FENCE);                                                                                  \
        T total = 0, sum = 0;                                                                                          \
        for (int i = 0; i < 16; i++) total += tile[i / 4][i % 4];                                                      \
        for (int i = 0; i < 4; i++) sum += tile[row][i] * (i + 1);                                                     \
        out[id] = sum + total - 136;                                                                                   \
    }

ROWS(words, uint)
ROWS(longs, ulong)
