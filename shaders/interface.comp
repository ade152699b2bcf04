#version 450
// Never run: users' shaders are checked against its reflection.
#include "inflight.glsl"

void main() {}
