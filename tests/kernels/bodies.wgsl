// Two entry points that use different bindings, an array of structures, and atomics.
struct Body { position: vec3f, mass: f32, velocity: vec3f }
struct Params { dt: f32, gravity: vec3f, count: u32 }

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> source: array<Body>;
@group(0) @binding(2) var<storage, read_write> moved: array<Body>;
@group(1) @binding(0) var<storage, read_write> bins: array<atomic<u32>, 16>;

@compute @workgroup_size(64)
fn advance(@builtin(global_invocation_id) id: vec3u) {
    if id.x < params.count {
        var body = source[id.x];
        body.velocity += params.gravity * params.dt;
        body.position += body.velocity * params.dt;
        moved[id.x] = body;
    }
}

@compute @workgroup_size(32)
fn count(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&source) {
        atomicAdd(&bins[u32(source[id.x].mass * 16.0) % 16u], 1u);
    }
}
