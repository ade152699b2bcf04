#version 450
// SAXPY as a user would write it, with the access pattern of the built-in workload.
layout(local_size_x = 128) in;

layout(set = 0, binding = 0) readonly restrict buffer X { vec4 x[]; };
layout(set = 0, binding = 1) restrict buffer Y { vec4 y[]; };
layout(push_constant) uniform Push { float a; uint n; uint step; };

void main() {
    uint group = step % 2 == 1 ? gl_NumWorkGroups.x - 1 - gl_WorkGroupID.x : gl_WorkGroupID.x;
    uint i = group * gl_WorkGroupSize.x + gl_LocalInvocationID.x;
    if (i < n) {
        y[i] += a * x[i];
    }
}
