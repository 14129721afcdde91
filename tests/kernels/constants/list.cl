// Constant structs point at each other.
//! run test global=3
//! out int 123 23 3

typedef struct Node { int digit; constant struct Node *next; } Node;

constant Node last = {3, 0};
constant Node middle = {2, &last};
constant Node first = {1, &middle};
constant Node *constant starts[] = {&first, &middle, &last};

kernel void test(global int *out)
{
    int number = 0;
    for (constant Node *node = starts[get_global_id(0)]; node; node = node->next)
        number = number * 10 + node->digit;
    out[get_global_id(0)] = number;
}
