#version 450
// The cells of a user's shader.

layout(set = 0, binding = 0) readonly buffer Cells {
    vec4 cells[];
};

layout(push_constant) uniform Push {
    uvec2 size;
};

layout(location = 0) in vec2 share;
layout(location = 0) out vec4 color;

void main() {
    uvec2 cell = min(uvec2(share * size), size - 1);
    color = vec4(cells[cell.y * size.x + cell.x].rgb, 1.0);
}
