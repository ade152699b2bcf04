// The grid interface, inside naga's wrapper structures.
struct Grid { size: vec2u, step: u32 }
var<immediate> grid: Grid;
@group(1) @binding(0) var<storage, read> previous: array<vec4f>;
@group(1) @binding(1) var<storage, read_write> next: array<vec4f>;

@compute @workgroup_size(7, 3)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if all(id.xy < grid.size) {
        let cell = id.y * grid.size.x + id.x;
        next[cell] = vec4f(previous[cell].r + 1.0 / 255.0, f32(grid.step) / 255.0, 0.0, 1.0);
    }
}
