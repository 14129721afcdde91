#version 450
layout(local_size_x = 32, local_size_y = 4, local_size_z = 2) in;
layout(binding = 0) writeonly buffer Next { float next[]; };
layout(binding = 1) readonly buffer Grid { float grid[]; };
layout(push_constant) uniform Constants { uint n; float centre, side; };

void main()
{
    uvec3 p = gl_GlobalInvocationID;
    uint i = (p.z * n + p.y) * n + p.x;
    if (any(equal(p, uvec3(0))) || any(equal(p, uvec3(n - 1)))) {
        next[i] = grid[i];
        return;
    }
    float around = grid[i - 1] + grid[i + 1] + grid[i - n] + grid[i + n] + grid[i - n * n] + grid[i + n * n];
    next[i] = centre * grid[i] + side * around;
}
