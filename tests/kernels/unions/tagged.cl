// A tagged union holds numbers or a pointer.
//! run test global=3
//! in int 70 80
//! out int 5 6 80

typedef struct {
    char tag;
    union { int number; float real; global const int *pointer; };
} Value;

static int evaluate(const Value *value)
{
    switch (value->tag) {
    case 0: return value->number;
    case 1: return value->real * 4;
    default: return *value->pointer;
    }
}

kernel void test(global const int *in, global int *out)
{
    Value values[3] = {{0, .number = 5}, {1, .real = 1.5f}, {2, .pointer = in + 1}};
    out[get_global_id(0)] = evaluate(&values[get_global_id(0)]);
}
