#version 450
// A group a column: the strongest of the first transform's bins that fall in it.
#include "chart.glsl"

layout(local_size_x = 32) in;

layout(set = 1, binding = 0) readonly buffer Spectrum {
    vec2 spectrum[];
};

layout(push_constant) uniform Push {
    uint points;
};

shared uint strongest;

void main() {
    uint column = gl_WorkGroupID.x;
    uint bins = max(points / COLUMNS, 1);
    uint first = points < COLUMNS ? column * points / COLUMNS : column * bins;
    if (gl_LocalInvocationID.x == 0) {
        strongest = 0;
    }
    barrier();
    float power = 0.0;
    for (uint bin = gl_LocalInvocationID.x; bin < bins; bin += gl_WorkGroupSize.x) {
        vec2 amplitude = spectrum[first + bin] / float(points);
        power = max(power, dot(amplitude, amplitude));
    }
    // The bits of positive floats sort as the floats do.
    atomicMax(strongest, floatBitsToUint(power));
    barrier();
    if (gl_LocalInvocationID.x == 0) {
        // The scale reaches just below the noise, which sinks as the transform grows.
        columns[column] = vec2(1.0 + log2(uintBitsToFloat(strongest) + 1e-30) / (log2(float(points)) + 12.0));
    }
}
