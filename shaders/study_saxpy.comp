#version 450
// y = a x + y, on a grid of any size: each thread strides over its share of the elements.
layout(local_size_x = 64) in;
layout(set = 0, binding = 0) readonly buffer X { float x[]; };
layout(set = 0, binding = 1) buffer Y { float y[]; };
layout(push_constant) uniform Push { float a; };

void main() {
    uint row = gl_NumWorkGroups.x * gl_WorkGroupSize.x;
    uint first = gl_GlobalInvocationID.y * row + gl_GlobalInvocationID.x;
    for (uint i = first; i < y.length(); i += row * gl_NumWorkGroups.y) {
        y[i] += a * x[i];
    }
}
