#version 450
#include "chart.glsl"

layout(local_size_x = 64) in;
#include "part.glsl"

layout(set = 1, binding = 0) readonly buffer Raw {
    float raw[];
};

layout(set = 1, binding = 1) readonly buffer Filtered {
    float filtered[];
};

void main() {
    uint index = gl_GlobalInvocationID.x * min(part.count, COLUMNS) / COLUMNS;
    if (part.first == 0) {
        columns[gl_GlobalInvocationID.x] = 0.5 + 0.5 * vec2(raw[index], filtered[index]);
    }
}
