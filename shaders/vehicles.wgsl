// The players' vehicles. Each vertex moves with one joint: the body, a wheel or a rotor.

struct VehicleInstance {
    eye_from_joint: array<mat4x4f, 6>,
    model: u32,
    braking: f32,
    in_a_tunnel: f32,
}

@group(0) @binding(3) var<storage> vehicles: array<VehicleInstance>;

fn moved(vertex: ModelVertex, vehicle: u32, by: vec4f) -> vec3f {
    return (vehicles[vehicle].eye_from_joint[u32(vertex.normal.w * 127.0 + 0.5)] * by).xyz;
}

@vertex
fn depth(vertex: ModelVertex, @builtin(instance_index) vehicle: u32) -> @builtin(position) vec4f {
    return frame.clip_from_eye * vec4f(moved(vertex, vehicle, vec4f(vertex.position, 1.0)), 1.0);
}

@vertex
fn vertex(vertex: ModelVertex, @builtin(instance_index) vehicle: u32) -> VertexOutput {
    let position = moved(vertex, vehicle, vec4f(vertex.position, 1.0));
    let normal = moved(vertex, vehicle, vec4f(vertex.normal.xyz, 0.0));
    let state = vec3f(vehicles[vehicle].braking, 1.0, vehicles[vehicle].in_a_tunnel);
    return finished(vertex, position, normalize(normal), vec4f(1.0, 1.0, 1.0, 0.15), state);
}

@fragment
fn fragment(in: VertexOutput) -> @location(0) vec4f {
    return vec4f(shade(surface_of(in), lighting_of(in), true), 1.0);
}
