// The players' vehicles. Each vertex moves with one joint: the body, a wheel or a rotor.

struct VehicleInstance {
    eye_from_joint: array<mat4x4f, 6>,
    model: u32,
    braking: f32,
}

@group(0) @binding(4) var<storage> vehicles: array<VehicleInstance>;

fn moved(vertex: ModelVertex, vehicle: u32, by: vec4f) -> vec3f {
    return (vehicles[vehicle].eye_from_joint[vertex.normal >> 24u] * by).xyz;
}

@vertex
fn depth(@builtin(vertex_index) number: u32, @builtin(instance_index) vehicle: u32) -> @builtin(position) vec4f {
    let vertex = model_vertices[number];
    return frame.clip_from_eye * vec4f(moved(vertex, vehicle, vec4f(position_of(vertex), 1.0)), 1.0);
}

@vertex
fn vertex(@builtin(vertex_index) number: u32, @builtin(instance_index) vehicle: u32) -> VertexOutput {
    let vertex = model_vertices[number];
    let position = moved(vertex, vehicle, vec4f(position_of(vertex), 1.0));
    let normal = moved(vertex, vehicle, vec4f(unpack4x8snorm(vertex.normal).xyz, 0.0));
    return finished(vertex, position, normal, vec4f(1.0, 1.0, 1.0, 0.15), vehicles[vehicle].braking, vec2f(0.0, 1.0));
}

@fragment
fn fragment(in: VertexOutput) -> @location(0) vec4f {
    return shade(surface_of(in));
}
