// A program's overloads of builtins are called for its own types, and the builtins for theirs.
//! run test
//! value float 3
//! value int -7
//! out float 11 25 12 18 9 7 5 100

#define OVERLOAD __attribute__((overloadable))
typedef struct { float re, im; } Complex;

// Each of these calls the builtin that it shares a name with.
OVERLOAD float dot(Complex a, Complex b) { return dot((float2)(a.re, a.im), (float2)(b.re, b.im)); }
OVERLOAD Complex mad(Complex a, float b, float c) { return (Complex){mad(a.re, b, c), mad(a.im, b, c)}; }
OVERLOAD float fabs(Complex a) { return sqrt(dot(a, a)); }
// Were the builtins hidden, an `int` argument would silently be converted to reach this.
OVERLOAD float abs(float x) { return 100; }

kernel void test(float x, int n, global float *out)
{
    Complex z = {x, x + 1};
    out[0] = mad(z, 2, 3).im;
    out[1] = dot(z, z);
    out[2] = mad(x, x, x);
    out[3] = dot((float2)x, (float2)x);
    out[4] = fabs(-x * x);
    out[5] = abs(n);
    out[6] = round(fabs(z));
    out[7] = abs(x);
}
