#version 450
// The added GPU load: arithmetic whose time grows in a straight line with `units`.
#define ECHO_ACCESS writeonly
#include "frame.glsl"

layout(local_size_x = 64) in;
layout(push_constant) uniform Push {
    uint units; // Loop iterations, shared out over the workgroups.
};

void main() {
    uint iterations = (units + gl_WorkGroupID.x) / gl_NumWorkGroups.x;
    vec4 value = fract(float(gl_GlobalInvocationID.x) * vec4(0.113, 0.271, 0.419, 0.613));
    for (uint i = 0; i < iterations; i++) {
        // A chaotic map that stays within -1 to 1, so no compiler can take a short cut.
        value = 1.0 - 1.7 * value * value;
        value = 1.0 - 1.7 * value * value;
        value = 1.0 - 1.7 * value * value;
        value = 1.0 - 1.7 * value * value;
    }
    // Never true, but it keeps the loop alive.
    if (dot(value, value) > 5.0) {
        echo.unused = value.x;
    }
}
