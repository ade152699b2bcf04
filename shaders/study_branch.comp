#version 450
// Each element's low two bits choose one of four loops. Mirrored in src/studies/launch_shape.rs.
#include "study_mix.glsl"

layout(local_size_x_id = 0) in;
layout(set = 0, binding = 0) readonly buffer Inputs { uint inputs[]; };
layout(set = 0, binding = 1) writeonly buffer Outputs { uint outputs[]; };
layout(push_constant) uniform Push {
    uint count;
    uint rounds;
};

void main() {
    uint index = gl_GlobalInvocationID.y * gl_NumWorkGroups.x * gl_WorkGroupSize.x + gl_GlobalInvocationID.x;
    if (index >= count) {
        return;
    }
    uint value = inputs[index];
    uint kind = value & 3;
    if (kind == 0) {
        for (uint i = 0; i < rounds; i++) { MIX(value); value += value << 3; }
    } else if (kind == 1) {
        for (uint i = 0; i < rounds; i++) { MIX(value); value ^= value << 7; }
    } else if (kind == 2) {
        for (uint i = 0; i < rounds; i++) { MIX(value); value -= value >> 5; }
    } else {
        for (uint i = 0; i < rounds; i++) { MIX(value); value ^= value >> 11; }
    }
    outputs[index] = value;
}
