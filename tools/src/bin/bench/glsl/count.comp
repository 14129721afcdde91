#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer V { uint v[]; };
layout(push_constant) uniform Constants { uint step; };

void main()
{
    v[gl_GlobalInvocationID.x] += step;
}
