#version 450

layout(location = 0) in vec2 ring;
layout(location = 1) flat in vec4 tint;
layout(location = 0) out vec4 color;

void main() {
    color = tint * (1.0 - smoothstep(0.05, 0.12, abs(length(ring) - 0.8)));
}
