#version 450
// Rain on water: `inflight run --shader examples/ripple.comp`. Edit and save it while it runs.
#include "inflight.glsl"

layout(local_size_x = 16, local_size_y = 8) in;

// Alpha holds the water's height, and red its speed, scaled so far down that it does not show.
const float SPEED_IN_RED = 1e-3;

vec4 cell(ivec2 at) {
    uvec2 inside = uvec2(clamp(at, ivec2(0), ivec2(grid.size) - 1));
    return previous[inside.y * grid.size.x + inside.x];
}

void main() {
    if (any(greaterThanEqual(gl_GlobalInvocationID.xy, grid.size))) {
        return;
    }
    ivec2 at = ivec2(gl_GlobalInvocationID.xy);
    vec4 around = vec4(cell(at + ivec2(1, 0)).a, cell(at - ivec2(1, 0)).a, cell(at + ivec2(0, 1)).a, cell(at - ivec2(0, 1)).a);
    float speed = 0.99 * cell(at).r / SPEED_IN_RED + 0.4 * (dot(around, vec4(1.0)) - 4.0 * cell(at).a);
    float height = 0.995 * (cell(at).a + speed);

    if (grid.step % 20 == 0) {
        vec2 drop = fract(float(grid.step / 20 + 1) * vec2(0.618, 0.382 * 0.382));
        float away = distance(vec2(at), drop * grid.size) / (0.03 * grid.size.y);
        height += exp(-away * away);
    }

    float light = 0.05 * grid.size.y * (around.x - around.y + around.z - around.w);
    next[at.y * grid.size.x + at.x] = vec4(speed * SPEED_IN_RED, 0.14 + 0.5 * light, 0.26 + 0.6 * light, height);
}
