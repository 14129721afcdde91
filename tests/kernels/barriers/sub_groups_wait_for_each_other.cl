// A token passes from the last sub-group down to the first, twice, with a barrier between the rounds.
//! options -cl-std=CL3.0
//! requires cl_khr_subgroups
//! run relay global=200 local=100
//! inout int 0 0 -> int _ _
//! out int 1*200

kernel void relay(global atomic_int *tokens, global int *in_order) {
    local int arrivals[2][100];
    global atomic_int *token = tokens + get_group_id(0);
    int count = get_num_sub_groups(), place = count - 1 - get_sub_group_id(), is_right = 1;
    for (int round = 0; round < 2; round++) {
        if (get_sub_group_local_id() == 0) {
            while (atomic_load(token) != round * count + place) {}
            arrivals[round][place] = round * count + place;
            atomic_fetch_add(token, 1);
        }
        work_group_barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        is_right &= arrivals[round][count - 1] == round * count + count - 1;
    }
    in_order[get_global_id(0)] = is_right;
}
