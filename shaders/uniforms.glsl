// A frame's uniform buffer. Mirrors `Uniforms` in src/engine/slot.rs.
// Under shared-uniform these values race, so none may feed an index or a loop bound.
layout(set = 0, binding = 0) uniform Uniforms {
    mat4 view_projection;
    vec2 cursor; // In shares of the target; negative when there is none.
    float time;  // Seconds, wrapping at 600.
    float dt;
    uint frame;
    uint step;
} uniforms;
