// A constant buffer, a byte address buffer and a 3D image, in SPIR-V 1.0's older buffer blocks.
cbuffer Constants : register(b0) { uint width; uint height; uint depth; float time; };
ByteAddressBuffer words : register(t1);
RWTexture3D<float> density : register(u2);
RWStructuredBuffer<int> totals : register(u3);

[numthreads(4, 4, 4)]
void CSMain(uint3 id : SV_DispatchThreadID) {
    if (id.x >= width || id.y >= height || id.z >= depth) return;
    uint index = (id.z * height + id.y) * width + id.x;
    density[id] = 0.5 * density[id] + 0.25 * sin(time + id.x);
    totals[index] += words.Load(4 * index) % 3;
}
