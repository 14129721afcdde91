// A function with no body is refused, by name.
//! rejected nowhere

int nowhere(int n);

kernel void test(global int *values)
{
    *values = nowhere(*values);
}
