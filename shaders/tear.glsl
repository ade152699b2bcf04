// Makes a race on the uniform buffer visible. Include "frame.glsl" first.
#include "random.glsl"

float band_shift(uint frame, int band) {
    seed_with(frame * 64u + uint(band));
    return random();
}

// The commands shift each band of the picture by an amount that depends on the frame, and the uniform
// buffer shifts it back. The result is 0 if both are of one frame, and otherwise from -1 to 1.
float tear(uint recorded_frame, int band) {
    return band_shift(recorded_frame, band) - band_shift(uniforms.frame, band);
}
