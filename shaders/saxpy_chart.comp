#version 450
#include "chart.glsl"

layout(local_size_x = 64) in;
#include "part.glsl"

layout(set = 1, binding = 0) readonly buffer X {
    vec4 x[];
};

layout(set = 1, binding = 1) readonly buffer Y {
    vec4 y[];
};

void main() {
    uint column = gl_GlobalInvocationID.x;
    uint floats = part.argument;
    uint place = floats / COLUMNS * column + floats % COLUMNS * column / COLUMNS;
    uint index = place / 4 - part.first;
    if (index < part.count) {
        columns[column] = 0.5 + 0.5 * vec2(y[index][place % 4], x[index][place % 4]);
    }
}
