#version 450
// y = a x + y. An element of the part is four floats.
#include "uniforms.glsl"

layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint EACH = 1;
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
    uint index = (backwards ? last - group_index() : group_index()) * gl_WorkGroupSize.x * EACH + gl_LocalInvocationID.x;
    float a = uniforms.dt * cos(uniforms.time * radians(360.0) / 6.0);
    vec4 r[EACH];
    for (uint i = 0; i < EACH; i++) { uint at = index + i * gl_WorkGroupSize.x; if (at < part.count) r[i] = a * x[at] + y[at]; }
    for (uint i = 0; i < EACH; i++) { uint at = index + i * gl_WorkGroupSize.x; if (at < part.count) y[at] = r[i]; }
}
