#version 450
// One quad an instance: the bars, then the line's segments.
#include "frame.glsl"
#include "tear.glsl"
#define CHART_SET 1
#define CHART_ACCESS readonly
#include "chart.glsl"

layout(push_constant) uniform Push {
    vec2 view; // In pixels.
    float base; // The level that bars start from.
    uint frame;
};

layout(location = 0) out vec4 tint;

// The captions lie above and below.
const vec2 ORIGIN = vec2(0.015, 0.76);
const vec2 SIZE = vec2(0.97, -0.59);
const vec2 CORNERS[6] = {{0, 0}, {1, 0}, {0, 1}, {0, 1}, {1, 0}, {1, 1}};
// The bands of a tear, and how far they slide in shares of the view.
const uint BANDS = 12;
const float SLIDE = 0.3;

vec2 pixel(float column, float level) {
    return (ORIGIN + SIZE * vec2(column / COLUMNS, clamp(level, 0.0, 1.0))) * view;
}

void main() {
    uint column = gl_InstanceIndex % COLUMNS;
    vec2 corner = CORNERS[gl_VertexIndex];
    vec2 position;
    if (gl_InstanceIndex < COLUMNS) {
        float level = mix(base, columns[column].x, corner.y);
        position = pixel(column + corner.x, level);
        float height = abs(level - base) / (1.0 - base);
        tint = vec4(mix(vec3(0.05, 0.16, 0.36), vec3(0.34, 0.75, 1.0), sqrt(min(height, 1.0))), 1.0);
    } else {
        vec2 from = pixel(column + 0.5, columns[column].y);
        vec2 to = pixel(column + 1.5, columns[column + 1].y);
        vec2 along = normalize(to - from) * max(view.x / 1100.0, 0.6);
        position = mix(from - along, to + along, corner.x) + vec2(-along.y, along.x) * (2.0 * corner.y - 1.0);
        tint = vec4(0.96, 0.68, 0.2, 1.0);
    }
    position.y += SLIDE * tear(frame, int(column * BANDS / COLUMNS)) * view.y;
    gl_Position = vec4(position / view * 2.0 - 1.0, 0.0, 1.0);
}
