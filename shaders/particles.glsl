// A galaxy. Each star swings round the centre on an ellipse, and each ellipse is turned a little
// further than the one inside it. Where they crowd, spiral arms appear and stay.
struct Star {
    vec3 position;
    float frequency; // Radians a second.
    vec3 velocity;
    float kind;      // From 0 to 1; it picks colour and brightness.
};

layout(local_size_x = 64) in;
#include "part.glsl"

layout(set = 1, binding = 0) readonly buffer Before {
    Star before[];
};

layout(set = 1, binding = 1) writeonly buffer After {
    Star after[];
};
