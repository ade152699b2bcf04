#version 450
// A triangle that turns, and keeps its shape in any window.
layout(set = 0, binding = 0) uniform Uniforms {
    vec2 scale;
    float angle;
};

layout(location = 0) out vec3 color;

void main() {
    float corner = angle + radians(120.0) * gl_VertexIndex;
    gl_Position = vec4(0.8 * scale * vec2(sin(corner), -cos(corner)), 0.0, 1.0);
    color = mat3(1.0)[gl_VertexIndex];
}
