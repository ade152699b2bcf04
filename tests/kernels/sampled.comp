#version 450
// Needs a sampler, which inflight does not supply.
layout(binding = 0) uniform sampler2D photo;
layout(binding = 1) buffer Out { vec4 color; };

void main() {
    color = textureLod(photo, vec2(0.5), 0.0);
}
