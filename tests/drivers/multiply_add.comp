#version 450
// The chain of multiply_add.cl, in the driver's own multiply-add, whether or not that rounds once.
#define TWICE(code) code code
#define THIRTY_TWO_TIMES(code) TWICE(TWICE(TWICE(TWICE(TWICE(code)))))
layout(local_size_x = 64) in;
layout(binding = 0) buffer Values { float values[]; };

void main()
{
    float x = values[gl_GlobalInvocationID.x], y = x;
    THIRTY_TWO_TIMES(x = fma(x, y, 0.25); y = fma(y, x, 0.5);)
    values[gl_GlobalInvocationID.x] = y;
}
