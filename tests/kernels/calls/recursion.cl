// Recursion is refused, by name.
//! rejected is recursive, at <source>:6:

int is_odd(int n);
int is_even(int n) { return n == 0 || is_odd(n - 1); }
int is_odd(int n) { return n != 0 && is_even(n - 1); }

kernel void test(global int *values)
{
    *values = is_even(*values);
}
