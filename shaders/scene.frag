#version 450
// Copies the scene by drawing: a swapchain image need not allow transfers.

layout(set = 0, binding = 0) uniform sampler2D scene;
layout(location = 0) out vec4 color;

void main() {
    color = texelFetch(scene, ivec2(gl_FragCoord.xy), 0);
}
