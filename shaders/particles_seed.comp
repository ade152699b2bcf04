#version 450
#include "particles.glsl"

const float BULGE_SHARE = 0.14;
// Radians by which the outermost ellipse is turned.
const float TWIST = 6.2;

uint seed;

// From 0 to 1, by a PCG hash.
float random() {
    seed = seed * 747796405u + 2891336453u;
    uint word = ((seed >> ((seed >> 28) + 4)) ^ seed) * 277803737u;
    return float((word ^ (word >> 22)) >> 8) / 16777216.0;
}

// Bell-shaped, from -1 to 1.
float scatter() {
    return (random() + random() + random()) / 1.5 - 1.0;
}

void main() {
    uint index = star_index();
    if (index >= count) {
        return;
    }
    seed = index * 2654435761u;
    bool bulge = random() < BULGE_SHARE;
    float radius = bulge ? 0.02 + 0.3 * abs(scatter()) : 0.1 + 0.9 * pow(random(), 0.9) + 0.1 * scatter();
    float turn = TWIST * pow(radius, 0.75) + 0.3 * scatter();
    float height = scatter() * (bulge ? 0.9 * radius : 0.035);
    vec3 major = vec3(radius * cos(turn), height, radius * sin(turn));
    vec3 minor = vec3(-0.78 * major.z, height * scatter(), 0.78 * major.x);
    float phase = random() * radians(360.0);
    float frequency = 0.3 / (0.12 + radius);
    stars[index] = Star(
        major * cos(phase) + minor * sin(phase),
        frequency,
        frequency * (minor * cos(phase) - major * sin(phase)),
        random());
}
