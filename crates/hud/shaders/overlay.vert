#version 450

layout(location = 0) in vec2 position;
layout(location = 1) in vec2 uv;
layout(location = 2) in vec4 tint;
layout(location = 0) out vec2 out_uv;
layout(location = 1) out vec4 out_tint;
layout(push_constant) uniform Push {
    vec2 screen; // In the same points as `position`.
};

void main() {
    gl_Position = vec4(position / screen * 2.0 - 1.0, 0.0, 1.0);
    out_uv = uv;
    out_tint = tint;
}
