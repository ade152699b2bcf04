#version 450
#include "frame.glsl"
#include "tear.glsl"

layout(location = 0) in vec4 position; // The two halves of a `Star`.
layout(location = 1) in vec4 velocity;
layout(location = 0) flat out vec4 light;
layout(push_constant) uniform Push {
    float point_size;
    float brightness;
    uint frame;
};

// The bands of a tear in half the view, and how far they slide.
const float BANDS = 5.0;
const float SLIDE = 0.6;

void main() {
    gl_Position = uniforms.view_projection * vec4(position.xyz, 1.0);
    int band = int(floor(BANDS * gl_Position.y / gl_Position.w));
    gl_Position.x += SLIDE * tear(frame, band) * gl_Position.w;
    gl_PointSize = point_size;
    float radius = length(position.xyz);
    float kind = velocity.w;
    // Stars crowd into an arm while they climb outward fastest, and there they shine.
    float arm = smoothstep(-0.1, 0.24, dot(position.xyz / radius, normalize(velocity.xyz)));
    vec3 disc = mix(vec3(0.16, 0.17, 0.5), vec3(0.4, 0.72, 1.25), arm);
    disc = mix(disc, vec3(1.9, 0.5, 1.0), step(0.93, kind) * arm);
    vec3 color = mix(vec3(1.0, 0.56, 0.22), disc, smoothstep(0.1, 0.42, radius));
    light = vec4(color * brightness * (0.45 + 1.1 * kind * kind), 0.0);
}
