#version 450
// The cells of a user's grid, or the texels of a user's image.

layout(set = 0, binding = 0) readonly buffer Cells {
    uint words[];
};
#include "number.glsl"

layout(push_constant) uniform Push {
    uvec2 size;
    uint channels;
    uint code;
};

layout(location = 0) in vec2 share;
layout(location = 0) out vec4 color;

void main() {
    uvec2 cell = min(uvec2(share * size), size - 1);
    uint first = (cell.y * size.x + cell.x) * channels;
    // One channel is grey, and two are red and cyan.
    uvec3 places = (first + min(uvec3(0, 1, 2), channels - 1)) * bytes_of(code);
    vec3 value = vec3(number_at(places.r, code), number_at(places.g, code), number_at(places.b, code));
    bool is_integer = class_of(code) == UNSIGNED || class_of(code) == SIGNED;
    color = vec4(is_integer ? mod(value, 256.0) / 255.0 : value, 1.0);
}
