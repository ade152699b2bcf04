#version 450
// egui's colours are premultiplied and in gamma space. Other targets get them converted.

layout(set = 0, binding = 0) uniform sampler2D atlas;
layout(location = 0) in vec2 uv;
layout(location = 1) in vec4 tint;
layout(location = 0) out vec4 color;
// These mirror `Encoding`.
const uint GAMMA = 0, LINEAR = 1, SCRGB = 2, PQ = 3;
layout(constant_id = 0) const uint ENCODING = GAMMA;

// The white of graphics in HDR (ITU-R BT.2408), and what 1.0 means in scRGB and in PQ.
const float WHITE_NITS = 203.0, SCRGB_NITS = 80.0, PQ_NITS = 10000.0;
const mat3 BT709_TO_BT2020 = mat3(0.6274, 0.0691, 0.0164, 0.3293, 0.9195, 0.0880, 0.0433, 0.0114, 0.8956);

vec3 srgb_to_linear(vec3 c) {
    return mix(c / 12.92, pow((c + 0.055) / 1.055, vec3(2.4)), step(0.04045, c));
}

// SMPTE ST 2084.
vec3 linear_to_pq(vec3 c) {
    const float M1 = 0.1593017578, M2 = 78.84375, C1 = 0.8359375, C2 = 18.8515625, C3 = 18.6875;
    vec3 y = pow(c, vec3(M1));
    return pow((C1 + C2 * y) / (1.0 + C3 * y), vec3(M2));
}

void main() {
    color = tint * textureLod(atlas, uv, 0.0).r;
    if (ENCODING != GAMMA && color.a > 0.0) {
        vec3 light = srgb_to_linear(color.rgb / color.a);
        if (ENCODING == SCRGB) light *= WHITE_NITS / SCRGB_NITS;
        if (ENCODING == PQ) light = linear_to_pq(BT709_TO_BT2020 * light * (WHITE_NITS / PQ_NITS));
        color.rgb = light * color.a;
    }
}
