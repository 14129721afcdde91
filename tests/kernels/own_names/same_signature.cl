// A function with a body is the program's, even with a builtin's name and parameters. The other overloads stay.
//! run test
//! value float 3
//! value uint 8
//! out float 9.5 12 44 60 3

__attribute__((overloadable)) float mad(float a, float b, float c) { return a + b + c + 0.5f; }
__attribute__((overloadable)) uint clz(uint x) { return 44; }

kernel void test(float x, uint n, global float *out)
{
    out[0] = mad(x, x, x);
    out[1] = mad((float2)x, (float2)x, (float2)x).y;
    out[2] = clz(n);
    out[3] = clz((ulong)n);
    // The library's own functions use the real `mad` and `clz`.
    out[4] = round(exp(log(x)));
}
