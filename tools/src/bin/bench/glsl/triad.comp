#version 450
layout(local_size_x = 256) in;
layout(binding = 0) writeonly buffer A { float a[]; };
layout(binding = 1) readonly buffer B { float b[]; };
layout(binding = 2) readonly buffer C { float c[]; };
layout(push_constant) uniform Constants { float scalar; };

void main()
{
    uint i = gl_GlobalInvocationID.x;
    a[i] = b[i] + scalar * c[i];
}
