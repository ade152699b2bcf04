#version 450
// y = a x + y. An element of the part is four floats.
#include "uniforms.glsl"

layout(local_size_x = 128) in;
#include "part.glsl"

layout(set = 1, binding = 0) readonly restrict buffer X {
    vec4 x[];
};

layout(set = 1, binding = 1) restrict buffer Y {
    vec4 y[];
};

void main() {
    // Every other step runs backwards, and so starts on what the last one left in the cache.
    bool backwards = part.argument != 0;
    uint last = gl_NumWorkGroups.x * gl_NumWorkGroups.y - 1;
    uint index = (backwards ? last - group_index() : group_index()) * gl_WorkGroupSize.x + gl_LocalInvocationID.x;
    if (index < part.count) {
        y[index] += uniforms.dt * cos(uniforms.time * radians(360.0) / 6.0) * x[index];
    }
}
