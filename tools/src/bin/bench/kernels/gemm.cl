// C = A B, for square row-major matrices of `real`.
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define TILE 16

kernel void tiled(int n, global const real *a, global const real *b, global real *c)
{
    local real as[TILE][TILE], bs[TILE][TILE];
    int x = get_local_id(0), y = get_local_id(1);
    int col = get_global_id(0), row = get_global_id(1);
    real sum = 0;
    for (int t = 0; t < n; t += TILE) {
        as[y][x] = a[row * n + t + x];
        bs[y][x] = b[(t + y) * n + col];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < TILE; k++)
            sum += as[y][k] * bs[k][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    c[row * n + col] = sum;
}

// Each work-item computes WORK by WORK results.
#define BLOCK (TILE * WORK)

kernel __attribute__((reqd_work_group_size(TILE, TILE, 1)))
void blocked(int n, global const real *restrict a, global const real *restrict b, global real *restrict c)
{
    local real as[TILE][BLOCK + 1], bs[TILE][BLOCK];
    int x = get_local_id(0), y = get_local_id(1);
    int col = get_group_id(0) * BLOCK, row = get_group_id(1) * BLOCK;
    real sum[WORK][WORK];
    for (int i = 0; i < WORK; i++)
        for (int j = 0; j < WORK; j++)
            sum[i][j] = 0;

    for (int t = 0; t < n; t += TILE) {
        for (int w = 0; w < WORK; w++) {
            as[x][y + w * TILE] = a[(row + y + w * TILE) * n + t + x];
            bs[y][x + w * TILE] = b[(t + y) * n + col + x + w * TILE];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < TILE; k++) {
            real right[WORK];
            #pragma unroll
            for (int j = 0; j < WORK; j++)
                right[j] = bs[k][x + j * TILE];
            #pragma unroll
            for (int i = 0; i < WORK; i++) {
                real left = as[k][y + i * TILE];
                #pragma unroll
                for (int j = 0; j < WORK; j++)
                    sum[i][j] += left * right[j];
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (int i = 0; i < WORK; i++)
        for (int j = 0; j < WORK; j++)
            c[(row + y + i * TILE) * n + col + x + j * TILE] = sum[i][j];
}
