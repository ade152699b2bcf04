#version 450
// Reports whose uniforms the GPU really saw. Validation layers cannot see host writes.
#define ECHO_ACCESS writeonly
#include "frame.glsl"

layout(local_size_x = 1) in;

void main() {
    echo.frame = uniforms.frame;
}
