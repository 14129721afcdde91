// An interpreter's cases continue, break, return and nest.
//! run test global=4
//! in char 1 1 2 0 0 0 1 3 1 2 0 0 1 4 1 2 2 0 1 5 1 5 2 1
//! out int 11 6 -1 -13

static int run(global const char *code)
{
    int value = 0;
    for (int pc = 0; pc < 6; pc++) {
        switch (code[pc]) {
        case 0:
            return value;
        case 1:
            value++;
            continue;
        case 2:
            value *= 5;
            break;
        case 3:
            pc++;
            continue;
        case 4:
            return -1;
        default:
            switch (value) {
            case 1: value = -5; break;
            default: continue;
            }
        }
        value++;
    }
    return value;
}

kernel void test(global const char *code, global int *out)
{
    out[get_global_id(0)] = run(code + 6 * get_global_id(0));
}
