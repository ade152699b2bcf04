#version 450
// A low-pass filter with a triangular window, over each block of samples by itself.

layout(local_size_x = 128) in;
#include "part.glsl"

const int BLOCK = 1024;
const int REACH = 8;

layout(set = 1, binding = 0) readonly restrict buffer Raw {
    float raw[];
};

layout(set = 1, binding = 1) writeonly restrict buffer Filtered {
    float filtered[];
};

void main() {
    int index = int(invocation_index());
    if (index < part.count) {
        int first = index - index % BLOCK;
        int last = min(first + BLOCK, int(part.count)) - 1;
        float sum = 0.0;
        for (int offset = 1 - REACH; offset < REACH; offset++) {
            sum += float(REACH - abs(offset)) * raw[clamp(index + offset, first, last)];
        }
        filtered[index] = sum / (REACH * REACH);
    }
}
