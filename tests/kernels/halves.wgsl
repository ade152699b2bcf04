// With f16, naga also declares 16-bit inputs and outputs, which few devices have.
enable f16;
@group(0) @binding(0) var<storage, read_write> values: array<f16>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&values) {
        values[id.x] = values[id.x] * 0.5h + 1.0h;
    }
}
