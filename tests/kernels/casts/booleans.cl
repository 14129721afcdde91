// `bool` lives in memory, in structs and across calls, and converts to and from numbers.
//! run test global=3
//! in float 0 0.25 nan
//! out int 0 1 1 0 1 0 1 2 1 0 0 2

typedef struct { bool set; bool list[3]; } Flags;

static bool differ(bool a, bool b) { return a != b; }

kernel void test(global const float *in, global int4 *out)
{
    size_t i = get_global_id(0);
    Flags flags = {in[i], {true, false, true}};
    flags.list[i] = !flags.list[i] || i == 0;
    bool *chosen = &flags.list[i == 1 ? 2 : i];
    out[i] = (int4)(flags.set, differ(flags.set, flags.list[0]), *chosen, (int)((float)flags.set * 2.5f));
}
