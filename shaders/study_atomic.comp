#version 450
// Atomic adds: to one counter if `mask` is 0, else to as many as the mask allows.
layout(local_size_x = 64) in;
layout(set = 0, binding = 0) buffer Counters { uint counters[]; };
layout(push_constant) uniform Push {
    uint adds; // By each thread.
    uint mask;
};

void main() {
    uint thread = gl_GlobalInvocationID.y * gl_NumWorkGroups.x * gl_WorkGroupSize.x + gl_GlobalInvocationID.x;
    for (uint i = 0; i < adds; i++) {
        atomicAdd(counters[thread & mask], 1);
    }
}
