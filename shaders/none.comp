#version 450
// The empty workload's state: a hash of the steps that its frames read.
#include "frame.glsl"

layout(local_size_x = 1) in;
layout(set = 1, binding = 0) buffer State {
    uint hash;
};

void main() {
    hash = (hash ^ (uniforms.step + 1)) * 16777619u;
}
