#version 450
// Types that need device features, a workgroup size from a constant, and a gap in the sets.
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_16bit_storage : require
layout(local_size_x = 32, local_size_x_id = 0) in;
layout(constant_id = 1) const float GAIN = 2.0;

layout(set = 0, binding = 3) readonly buffer Weights { float16_t weights[]; };
layout(set = 2, binding = 7) buffer Sums { double sums[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i < sums.length()) {
        sums[i] = double(GAIN * float(weights[i])) + double(int64_t(gl_WorkGroupSize.x) << 33);
    }
}
