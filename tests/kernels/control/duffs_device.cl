// A switch jumps into the body of a loop.
//! run test global=11
//! in int 1..12
//! out int 1 3 6 10 15 21 28 36 45 55 66

kernel void test(global const int *in, global int *out)
{
    int count = get_global_id(0) + 1, passes = (count + 3) / 4, sum = 0;
    switch (count % 4) {
    case 0: do { sum += *in++;
    case 3:      sum += *in++;
    case 2:      sum += *in++;
    case 1:      sum += *in++;
            } while (--passes > 0);
    }
    out[count - 1] = sum;
}
