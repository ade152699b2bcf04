#version 450
// One step of diffusion from one storage image to another.
layout(local_size_x = 8, local_size_y = 8) in;

layout(binding = 0, rgba8) readonly uniform image2D before;
layout(binding = 1, rgba8) writeonly uniform image2D after;

void main() {
    ivec2 at = ivec2(gl_GlobalInvocationID.xy), size = imageSize(before);
    if (all(lessThan(at, size))) {
        vec4 right = imageLoad(before, ivec2((at.x + 1) % size.x, at.y));
        imageStore(after, at, mix(imageLoad(before, at), right, 0.25));
    }
}
