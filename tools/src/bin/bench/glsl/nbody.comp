#version 450
#define SIZE 256
layout(local_size_x = SIZE) in;
layout(binding = 0) readonly buffer Bodies { vec4 bodies[]; };
layout(binding = 1) writeonly buffer Accelerations { vec4 accelerations[]; };
layout(push_constant) uniform Constants { uint n; float softening; };
shared vec4 tile[SIZE];

void main()
{
    uint lid = gl_LocalInvocationID.x;
    vec3 position = bodies[gl_GlobalInvocationID.x].xyz, acceleration = vec3(0);
    for (uint base = 0; base < n; base += SIZE) {
        tile[lid] = bodies[base + lid];
        barrier();
        for (uint j = 0; j < SIZE; j++) {
            vec4 other = tile[j];
            vec3 d = other.xyz - position;
            float inverse = inversesqrt(dot(d, d) + softening);
            acceleration += d * (other.w * inverse * inverse * inverse);
        }
        barrier();
    }
    accelerations[gl_GlobalInvocationID.x] = vec4(acceleration, 0);
}
