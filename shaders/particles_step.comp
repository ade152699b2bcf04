#version 450
#include "frame.glsl"
#include "particles.glsl"

void main() {
    uint index = invocation_index();
    if (index >= part.count) {
        return;
    }
    Star star = before[index];
    // The pace changes with time, so a frame that reads the wrong uniforms changes the checksum.
    float dt = uniforms.dt * (1.0 + 0.15 * sin(uniforms.time * radians(360.0) / 20.0));
    // Leapfrog, which keeps each orbit's energy however long it runs.
    vec3 halfway = star.position + 0.5 * dt * star.velocity;
    vec3 velocity = star.velocity - dt * star.frequency * star.frequency * halfway;
    after[index] = Star(halfway + 0.5 * dt * velocity, star.frequency, velocity, star.kind);
}
