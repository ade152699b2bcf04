// shaders/example_step.comp again. The declarations of `seed` and `values` differ by library.
@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    values[id.x] = values[id.x] * 1664525u + seed + id.x;
}
