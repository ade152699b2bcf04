#version 450
// Adds up a hash of each word. Mirrored in src/studies/split/job.rs.
#include "study_mix.glsl"

layout(local_size_x = 64) in;
layout(constant_id = 0) const uint ROUNDS = 1;
layout(set = 0, binding = 0) readonly buffer Words { uvec4 words[]; };
layout(set = 0, binding = 1) buffer Sum { uint sum; };
layout(push_constant) uniform Push {
    uint begin; // The range of vectors.
    uint end;
};

void main() {
    uint row = gl_NumWorkGroups.x * gl_WorkGroupSize.x;
    uint first = gl_GlobalInvocationID.y * row + gl_GlobalInvocationID.x;
    uvec4 own = uvec4(0);
    for (uint i = begin + first; i < end; i += row * gl_NumWorkGroups.y) {
        uvec4 value = words[i];
        for (uint pass = 0; pass < ROUNDS; pass++) { MIX(value); }
        own += value;
    }
    atomicAdd(sum, own.x + own.y + own.z + own.w);
}
