#version 450
#include "particles.glsl"
#include "random.glsl"

const float BULGE_SHARE = 0.14;
// Radians by which the outermost ellipse is turned.
const float TWIST = 6.2;

void main() {
    uint index = invocation_index();
    if (index >= part.count) {
        return;
    }
    seed_with(part.first + index);
    bool bulge = random() < BULGE_SHARE;
    float radius = bulge ? 0.02 + 0.3 * abs(scatter()) : 0.1 + 0.9 * pow(random(), 0.9) + 0.1 * scatter();
    float turn = TWIST * pow(radius, 0.75) + 0.3 * scatter();
    float height = scatter() * (bulge ? 0.9 * radius : 0.035);
    vec3 major = vec3(radius * cos(turn), height, radius * sin(turn));
    vec3 minor = vec3(-0.78 * major.z, height * scatter(), 0.78 * major.x);
    float phase = random() * radians(360.0);
    float frequency = 0.3 / (0.12 + radius);
    after[index] = Star(
        major * cos(phase) + minor * sin(phase),
        frequency,
        frequency * (minor * cos(phase) - major * sin(phase)),
        random());
}
