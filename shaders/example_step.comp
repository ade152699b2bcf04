#version 450
// One step of 64 random number generators. The result depends on every frame's uniforms and on
// their order, so a single stale read or missing barrier changes it.
layout(local_size_x = 64) in;

layout(set = 0, binding = 0) uniform Uniforms { uint seed; };
layout(set = 0, binding = 1) buffer State { uint values[64]; };

void main() {
    uint index = gl_GlobalInvocationID.x;
    values[index] = values[index] * 1664525u + seed + index;
}
