#version 450
// Evenly spaced elements of a user's buffer, scaled to the chart's height. It is one workgroup.
#include "chart.glsl"

// Each invocation has two neighbouring columns.
layout(local_size_x = COLUMNS / 2) in;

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

// The least and the greatest value, as far as each invocation knows them.
shared vec2 ranges[COLUMNS / 2];

float value_of(uint column) {
    uint index = count / COLUMNS * column + count % COLUMNS * column / COLUMNS;
    float value = number_at(first + index * stride, code);
    return isnan(value) || isinf(value) ? 0.0 : value;
}

void main() {
    uint own = gl_LocalInvocationID.x;
    vec2 values = vec2(value_of(2 * own), value_of(2 * own + 1));
    ranges[own] = vec2(min(min(values.x, values.y), 0.0), max(max(values.x, values.y), 0.0));
    for (uint apart = COLUMNS / 4; apart > 0; apart /= 2) {
        barrier();
        if (own < apart) {
            ranges[own] = vec2(min(ranges[own].x, ranges[own + apart].x), max(ranges[own].y, ranges[own + apart].y));
        }
    }
    barrier();
    vec2 range = ranges[0];
    vec2 levels = range.y > range.x ? (values - range.x) / (range.y - range.x) : vec2(0.0);
    columns[2 * own] = levels.xx;
    columns[2 * own + 1] = levels.yy;
}
