// The interface of a shader given to --shader. `#include "inflight.glsl"` needs no file.
#include "uniforms.glsl"

// The cells as the step before left them; at first all are zero. The picture shows their rgb.
layout(set = 1, binding = 0) readonly buffer Previous {
    vec4 previous[];
};

// Each step writes every cell.
layout(set = 1, binding = 1) writeonly buffer Next {
    vec4 next[];
};

layout(push_constant) uniform Grid {
    uvec2 size; // Columns and rows. Invocation (x, y) has cell y * size.x + x.
    uint step;  // From 0. Unlike the uniforms, it never races.
} grid;
