#version 450
// Evenly spaced elements of a user's buffer, scaled to the chart's height. It is one workgroup.
#include "chart.glsl"

layout(local_size_x = 64) in;

layout(set = 1, binding = 0) readonly buffer Data {
    uint words[];
};
#include "number.glsl"

layout(push_constant) uniform Push {
    uint first; // In bytes, as the stride is.
    uint stride;
    uint count;
    uint code;
};

shared float values[COLUMNS];

void main() {
    for (uint column = gl_LocalInvocationID.x; column < COLUMNS; column += gl_WorkGroupSize.x) {
        uint index = count / COLUMNS * column + count % COLUMNS * column / COLUMNS;
        float value = number_at(first + index * stride, code);
        values[column] = isnan(value) || isinf(value) ? 0.0 : value;
    }
    barrier();
    float least = 0.0, most = 0.0;
    for (uint column = 0; column < COLUMNS; column++) {
        least = min(least, values[column]);
        most = max(most, values[column]);
    }
    for (uint column = gl_LocalInvocationID.x; column < COLUMNS; column += gl_WorkGroupSize.x) {
        columns[column] = vec2(most > least ? (values[column] - least) / (most - least) : 0.0);
    }
}
