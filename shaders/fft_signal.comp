#version 450
// Three gliding tones over noise.
#include "random.glsl"
#include "uniforms.glsl"

layout(local_size_x = 128) in;
#include "rows.glsl"

layout(set = 1, binding = 0) writeonly buffer Signal {
    vec2 signal[];
};

layout(push_constant) uniform Push {
    uint count;
    uint seeding; // The seed is the signal at time zero.
};

void main() {
    uint index = invocation_index();
    if (index < count) {
        seed_with(index);
        vec2 sum = 0.1 * vec2(scatter(), scatter());
        float glide = seeding != 0 ? 0.0 : uniforms.time * radians(360.0) / 20.0;
        for (uint tone = 1; tone <= 3; tone++) {
            float turns_a_sample = 0.29 * tone - 0.22 + 0.02 * tone * sin(glide * tone);
            // In whole numbers, which wrap round exactly however long the signal is.
            float angle = float(int(index * uint(turns_a_sample * 4294967296.0))) * radians(360.0) / 4294967296.0;
            sum += vec2(cos(angle), sin(angle)) / float(tone * tone);
        }
        signal[index] = sum;
    }
}
