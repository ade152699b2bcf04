#version 450
// The marks that make timing visible, one quad an instance: the cursor's ring, the four sides of
// the stale-uniform border, and the bar.
#include "frame.glsl"

layout(push_constant) uniform Push {
    vec4 view; // The scene's corners, in pixels.
    vec2 target;
    uint frame; // Recorded with the commands, so unlike the uniforms it cannot go stale.
};
layout(location = 0) out vec2 ring;
layout(location = 1) flat out vec4 tint;

const int RING = 0;
const int BAR = 5;
const float BAR_SECONDS = 3.0;
const vec2 CORNERS[6] = {{0, 0}, {1, 0}, {0, 1}, {0, 1}, {1, 0}, {1, 1}};

void main() {
    float point = max(min(target.x / 1280.0, target.y / 720.0), 0.5);
    vec2 corner = CORNERS[gl_VertexIndex];
    vec2 low = view.xy;
    vec2 high = view.zw;
    bool shown = true;
    ring = vec2(0.8, 0.0); // On the ring itself, so that other quads are solid.
    if (gl_InstanceIndex == BAR) {
        vec2 size = vec2(8.0, 28.0) * point;
        low = vec2(mix(view.x, view.z - size.x, fract(uniforms.time / BAR_SECONDS)), view.w - size.y);
        high = low + size;
        tint = vec4(0.92, 0.94, 0.97, 1.0);
    } else if (gl_InstanceIndex == RING) {
        low = uniforms.cursor * target - 16.0 * point;
        high = low + 32.0 * point;
        ring = corner * 2.0 - 1.0;
        tint = vec4(0.94, 0.89, 0.26, 1.0);
        shown = uniforms.cursor.x >= 0.0;
    } else {
        int axis = gl_InstanceIndex & 1;
        if (gl_InstanceIndex <= 2) {
            high[axis] = low[axis] + 6.0 * point;
        } else {
            low[axis] = high[axis] - 6.0 * point;
        }
        tint = vec4(1.0, 0.36, 0.27, 1.0);
        shown = echo.frame != frame;
    }
    gl_Position = vec4(shown ? mix(low, high, corner) / target * 2.0 - 1.0 : vec2(-2.0), 0.0, 1.0);
}
