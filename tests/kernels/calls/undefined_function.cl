// A function with no body is refused, by name.
//! rejected `nowhere` is used but never defined, at <source>:8:15

int nowhere(int n);

kernel void test(global int *values)
{
    *values = nowhere(*values);
}
