#version 450
// One triangle that covers the viewport.

layout(location = 0) out vec2 share;

void main() {
    share = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 2.0;
    gl_Position = vec4(share * 2.0 - 1.0, 0.0, 1.0);
}
