// Every work-item function, in three dimensions with an offset.
//! run test global=4,2,2 local=2,1,2 offset=10,20,30
//! out int 102030 0 0 112030 10000 0 122030 0 10000 132030 10000 10000 102130 0 100 112130 10000 100 122130 0 10100
//!   132130 10000 10100 102031 1 0 112031 10001 0 122031 1 10000 132031 10001 10000 102131 1 100 112131 10001 100
//!   122131 1 10100 132131 10001 10100
//! out int 3 40202 20102 20201 102030

#define PACK(f) (f(0) * 10000 + f(1) * 100 + f(2))

kernel void test(global int *ids, global int *sizes)
{
    size_t index = 0;
    for (int d = get_work_dim() - 1; d >= 0; d--)
        index = index * get_global_size(d) + get_global_id(d) - get_global_offset(d);
    vstore3((int3)(PACK(get_global_id), PACK(get_local_id), PACK(get_group_id)), index, ids);
    if (index == 15) {
        sizes[0] = get_work_dim();
        vstore4((int4)(PACK(get_global_size), PACK(get_local_size), PACK(get_num_groups), PACK(get_global_offset)), 0,
                sizes + 1);
    }
}
