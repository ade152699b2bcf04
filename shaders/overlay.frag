#version 450
// egui wants its colours multiplied and blended as they are, in gamma space.

layout(set = 0, binding = 0) uniform sampler2D atlas;
layout(location = 0) in vec2 uv;
layout(location = 1) in vec4 tint;
layout(location = 0) out vec4 color;

void main() {
    color = tint * textureLod(atlas, uv, 0.0).r;
}
