#version 450
// Never run: reflection on it tells whether a user's shader has the grid's interface.
#include "inflight.glsl"

void main() {
    next[grid.step] = previous[uniforms.step];
}
