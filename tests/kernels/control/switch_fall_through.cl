// Cases fall through each other and through a default in the middle.
//! run test global=9
//! out int 12 2 2 345 45 5 45 0 6

kernel void test(global int *out)
{
    int trace = 0;
    switch (get_global_id(0)) {
    case 0: trace = 1;
    case 1:
    case 2: trace = trace * 10 + 2; break;
    case 3: trace = 3;
    default: trace = trace * 10 + 4;
    case 5: trace = trace * 10 + 5;
    case 7: break;
    case 8: trace = 6;
    }
    out[get_global_id(0)] = trace;
}
