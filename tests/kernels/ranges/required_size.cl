// `reqd_work_group_size` holds for its own kernel and not for its neighbour.
//! run fixed global=4,2 local=2,2
//! out int 22*8
//! run free global=3 local=3
//! out int 31*3

static void report(global int *out)
{
    out[get_global_id(1) * get_global_size(0) + get_global_id(0)] = get_local_size(0) * 10 + get_local_size(1);
}

kernel __attribute__((reqd_work_group_size(2, 2, 1))) void fixed(global int *out) { report(out); }
kernel __attribute__((work_group_size_hint(8, 1, 1))) void free(global int *out) { report(out); }
