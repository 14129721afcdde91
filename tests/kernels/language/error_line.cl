// Clang's diagnostics have the line and column of the user's own source.
//! rejected :6:12: error: use of undeclared identifier 'missing'

kernel void test(global int *out)
{
    *out = missing;
}
