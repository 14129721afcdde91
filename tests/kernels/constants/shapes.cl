// Constant data has vectors, partial initialisers, zeros and tables declared inside a kernel.
//! run test global=2
//! out float 3 0 7 -0.5 15 6 9 0 inf 31

typedef struct { char tag; float3 at; long rest[40]; } Shape;

constant Shape shapes[2] = {{1, (float3)(1, 2, 3)}, {2, (float3)(4, 5, 6), {[39] = 9}}};
constant int sparse[100] = {7};
constant uchar16 wide[2] = {(uchar16)(15), (uchar16)((uchar8)(0), (uchar8)(31))};

kernel void test(global float *out)
{
    constant float inner[2] = {-0.5f, INFINITY};
    size_t i = get_global_id(0);
    out += i * 5;
    out[0] = shapes[i].at.z;
    out[1] = shapes[i].rest[39];
    out[2] = sparse[i * 99];
    out[3] = inner[i];
    out[4] = wide[i].sf;
}
