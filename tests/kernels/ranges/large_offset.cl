// Global ids pass 2^32.
//! run test global=4 offset=4294967294
//! out ulong 4294967294..4294967298

kernel void test(global ulong *out)
{
    out[get_global_id(0) - get_global_offset(0)] = get_global_id(0);
}
