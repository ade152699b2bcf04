#version 450
// Each group counts in shared memory, and only then adds to the bins that all groups contend for.

layout(local_size_x = 128) in;
#include "part.glsl"

const uint BINS = 256;
// Loads of four values, for each invocation.
const uint LOADS = 16;

layout(set = 1, binding = 0) readonly restrict buffer Values {
    uvec4 values[];
};

layout(set = 1, binding = 1) restrict buffer Counts {
    uint counts[BINS];
};

shared uint own[BINS];

void main() {
    uint thread = gl_LocalInvocationID.x;
    for (uint bin = thread; bin < BINS; bin += gl_WorkGroupSize.x) {
        own[bin] = 0;
    }
    barrier();
    uint start = group_index() * gl_WorkGroupSize.x * LOADS + thread;
    uint shift = part.argument;
    for (uint batch = 0; batch < LOADS; batch += 4) {
        // All loads first, so that they are under way together.
        uvec4 loaded[4];
        for (uint i = 0; i < 4; i++) {
            loaded[i] = values[min(start + (batch + i) * gl_WorkGroupSize.x, (part.count - 1) / 4)];
        }
        for (uint i = 0; i < 4; i++) {
            for (uint lane = 0; lane < 4; lane++) {
                if (4 * (start + (batch + i) * gl_WorkGroupSize.x) + lane < part.count) {
                    atomicAdd(own[(loaded[i][lane] + shift) % BINS], 1);
                }
            }
        }
    }
    barrier();
    for (uint bin = thread; bin < BINS; bin += gl_WorkGroupSize.x) {
        if (own[bin] > 0) {
            atomicAdd(counts[bin], own[bin]);
        }
    }
}
