#version 450
#include "random.glsl"

layout(local_size_x = 128) in;
#include "part.glsl"

layout(set = 1, binding = 0) writeonly buffer Values {
    uint values[];
};

void main() {
    uint index = invocation_index();
    if (index < part.count) {
        seed_with(part.first + index);
        bool contends = random() < uintBitsToFloat(part.argument);
        values[index] = contends ? 128 : uint(128.0 + 127.99 * scatter());
    }
}
