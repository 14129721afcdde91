#define AT(x, y, z) (((z) * n + (y)) * n + (x))

kernel void stencil(global float *out, global const float *in, int n, float centre, float side)
{
    int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    if (x == 0 || y == 0 || z == 0 || x == n - 1 || y == n - 1 || z == n - 1) {
        out[AT(x, y, z)] = in[AT(x, y, z)];
        return;
    }
    float around = in[AT(x - 1, y, z)] + in[AT(x + 1, y, z)] + in[AT(x, y - 1, z)] + in[AT(x, y + 1, z)] +
                   in[AT(x, y, z - 1)] + in[AT(x, y, z + 1)];
    out[AT(x, y, z)] = centre * in[AT(x, y, z)] + side * around;
}
