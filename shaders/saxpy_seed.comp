#version 450

layout(local_size_x = 128) in;
#include "part.glsl"

layout(set = 1, binding = 0) writeonly buffer X {
    vec4 x[];
};

layout(set = 1, binding = 1) writeonly buffer Y {
    vec4 y[];
};

void main() {
    uint index = invocation_index();
    if (index < part.count) {
        vec4 angle = radians(360.0) * (float(part.first + index) + vec4(0.125, 0.375, 0.625, 0.875)) / float(part.total);
        x[index] = 0.62 * sin(7.0 * angle) * sin(0.5 * angle);
        y[index] = 0.36 * sin(2.0 * angle);
    }
}
