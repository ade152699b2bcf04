// A product of square matrices, with its side as a parameter of the entry point.
StructuredBuffer<float> left;
StructuredBuffer<float> right;
RWStructuredBuffer<float> product;
struct Tuning { float4x4 mix; float scale[2]; }
ConstantBuffer<Tuning> tuning;

[shader("compute")]
[numthreads(8, 8, 1)]
void multiply(uint3 id: SV_DispatchThreadID, uniform uint side) {
    if (any(id.xy >= side)) return;
    float sum = 0;
    for (uint k = 0; k < side; k++) sum += left[id.y * side + k] * right[k * side + id.x];
    product[id.y * side + id.x] = sum * tuning.scale[1] * tuning.mix[2][2] + tuning.mix[0][1];
}
