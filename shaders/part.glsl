// One binding's worth of an array. Mirrors `Parts` in src/workloads/parts.rs.
#include "rows.glsl"

layout(push_constant) uniform Part {
    uint first; // Where the part starts in the array.
    uint count;
    uint total;
    uint argument; // The workload's own.
} part;
