// A value that is loaded inside a loop and used after it stays the one of the round in which its work-item left.
//! run test global=8 local=8
//! in int 0 0 0 7 0 9 0 0 0 0 11
//! out int 7 7 7 7 9 9 11 11
//! run nested global=8 local=8
//! in int 0 0 0 7 0 9 0 0 0 0 11
//! out int 7 14 7 14 9 20 11 22

kernel void test(global const int *in, global int *out)
{
    int i = get_global_id(0), found;
    do
        found = in[i++];
    while (found == 0);
    out[get_global_id(0)] = found;
}

kernel void nested(global const int *in, global int *out)
{
    int id = get_global_id(0), round = 0, sum = 0;
    do {
        int i = id + (id == 5 ? round : 0), found;
        do
            found = in[i++];
        while (found == 0);
        sum += found;
    } while (round++ < id % 2);
    out[id] = sum;
}
