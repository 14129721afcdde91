// The flags of barriers and fences need not be constants.
//! run test global=64 local=64
//! value uint 1
//! out int 1..64 0

void wait(cl_mem_fence_flags flags) { barrier(flags); }

kernel void test(uint choice, global int *out)
{
    local int tile[64];
    int id = get_local_id(0);
    cl_mem_fence_flags flags = choice ? CLK_LOCAL_MEM_FENCE : CLK_GLOBAL_MEM_FENCE;
    tile[id] = id;
    write_mem_fence(flags);
    mem_fence(choice | CLK_GLOBAL_MEM_FENCE);
    wait(flags);
    read_mem_fence(choice);
    out[id] = tile[(id + 1) % 64];
}
