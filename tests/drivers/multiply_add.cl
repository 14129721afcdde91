// Two chains of 64 multiply-adds, whose instructions scripts/check_drivers.py counts.
#define TWICE(code) code code
#define THIRTY_TWO_TIMES(code) TWICE(TWICE(TWICE(TWICE(TWICE(code)))))

kernel void contracted(global float *values)
{
    float x = values[get_global_id(0)], y = x;
    THIRTY_TWO_TIMES(x = x * y + 0.25f; y = y * x + 0.5f;)
    values[get_global_id(0)] = y;
}

kernel void fused(global float *values)
{
    float x = values[get_global_id(0)], y = x;
    THIRTY_TWO_TIMES(x = fma(x, y, 0.25f); y = fma(y, x, 0.5f);)
    values[get_global_id(0)] = y;
}
