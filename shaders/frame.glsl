// Set 0 of every pipeline that reads a frame's data.
#include "uniforms.glsl"

// Only compute shaders may write it: other stages would need a device feature.
#ifndef ECHO_ACCESS
#define ECHO_ACCESS readonly
#endif
layout(set = 0, binding = 1) ECHO_ACCESS buffer Echo {
    uint frame;
    float unused;
} echo;
