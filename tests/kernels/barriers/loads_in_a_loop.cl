// In the specialised tier, a GPU loads each round's data a round early. Nothing may be read that the source does not
// read, so what would come next lies far outside the buffer.
//! run tiles global=4 local=4
//! in int 1..41
//! value int 10
//! out int 30 26 32 23
//! run tiles global=4 local=4
//! null
//! value int 0
//! out int 0*4
//! run stops global=4 local=4
//! in int 1..41
//! value int 5
//! out int 95 152 77 128

#define FAR_IF(condition) ((long)(condition) << 36)

kernel void tiles(global const int *in, int n, global int *out)
{
    local int tile[4];
    int x = get_local_id(0), sum = 0;
    for (int t = 0; t < n; t += 4) {
        tile[x] = t + x < n ? in[t + x + FAR_IF(t + x >= n)] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        sum = sum * 2 + tile[(x + 1) % 4];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[x] = sum;
}

// The loop ends in its middle, and one counter steps the other.
kernel void stops(global const int *in, int last, global int *out)
{
    local int tile[4];
    int x = get_local_id(0), sum = 0;
    for (int i = 0, row = 0;; row += ++i) {
        tile[x] = (x + i) & 1 ? in[row + x + FAR_IF(i > last)] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        sum += tile[3 - x] * (i + 1);
        if (i == last)
            break;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[x] = sum;
}
