// Work-items print from loops and branches, with a string chosen at run time.
//! prints 1: odd 0
//! prints 2: even 0
//! prints 2: even 1
//! prints 3: odd 0
//! prints 3: odd 1
//! prints 3: odd 2
//! prints nothing
//! run test global=4

kernel void test(void)
{
    int i = get_global_id(0);
    if (i == 0)
        printf("nothing\n");
    for (int k = 0; k < i; k++)
        printf("%d: %s %d\n", i, i & 1 ? "odd" : "even", k);
}
