#define TILE 32
#define ROWS 8

kernel void transpose(global float *out, global const float *in, int n)
{
    local float tile[TILE][TILE + 1];
    int lx = get_local_id(0), ly = get_local_id(1);
    int bx = get_group_id(0) * TILE, by = get_group_id(1) * TILE;
    for (int j = 0; j < TILE; j += ROWS)
        tile[ly + j][lx] = in[(by + ly + j) * n + bx + lx];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int j = 0; j < TILE; j += ROWS)
        out[(bx + ly + j) * n + by + lx] = tile[lx][ly + j];
}
