// A galaxy. Each star swings round the centre on an ellipse, and each ellipse is turned a little
// further than the one inside it. Where they crowd, spiral arms appear and stay.
struct Star {
    vec3 position;
    float frequency; // Radians a second.
    vec3 velocity;
    float kind;      // From 0 to 1; it picks colour and brightness.
};

layout(local_size_x = 64) in;
layout(set = 1, binding = 0) buffer State {
    Star stars[];
};
layout(push_constant) uniform Push {
    uint count;
};

// A dispatch may be only 65,535 groups wide, so large ones come in rows.
uint star_index() {
    return gl_GlobalInvocationID.y * gl_NumWorkGroups.x * gl_WorkGroupSize.x + gl_GlobalInvocationID.x;
}
