// `-cl-opt-disable` keeps inline functions, structs and loops working.
//! options -cl-opt-disable
//! run test global=3
//! out int 0 1 5

typedef struct { int sum; } Total;

inline Total add_square(Total total, int x) { return (Total){total.sum + x * x}; }

kernel void test(global int *out)
{
    Total total = {0};
    for (int i = 0; i <= get_global_id(0); i++)
        total = add_square(total, i);
    out[get_global_id(0)] = total.sum;
}
