#version 450
#include "chart.glsl"

layout(local_size_x = 64) in;

layout(set = 1, binding = 0) readonly buffer Counts {
    uint counts[COLUMNS];
};

void main() {
    uint most = 1;
    for (uint bin = 0; bin < COLUMNS; bin++) {
        most = max(most, counts[bin]);
    }
    // By the root, so that one crowded bin does not flatten the rest.
    columns[gl_GlobalInvocationID.x] = vec2(sqrt(float(counts[gl_GlobalInvocationID.x]) / float(most)));
}
