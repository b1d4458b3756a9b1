// The city's triangles, from their packed vertices.

// As src/pack/vertex.rs describes.
struct Vertex {
    @location(5) packed: vec2i,
    @location(6) normal: vec4f,
    @location(7) uv: vec2i,
    @location(8) material_seed: vec2u,
}

fn unpacked(vertex: Vertex, draw: Tile) -> vec3f {
    let y = ((vertex.packed.y << 21u) >> 10u) | (vertex.packed.x & 0x7ff);
    return vec3f(vec3i(vertex.packed.x >> 11u, y, vertex.packed.y >> 11u)) * draw.anchor_step.w;
}

@vertex
fn depth(vertex: Vertex, draw: Tile) -> @builtin(position) vec4f {
    return frame.clip_from_eye * vec4f(draw.anchor_step.xyz + unpacked(vertex, draw), 1.0);
}

@vertex
fn vertex(vertex: Vertex, draw: Tile) -> VertexOutput {
    let uv = vec2f(vertex.uv) / UV_STEPS;
    let looks = vertex.material_seed;
    return shaded(Corner(unpacked(vertex, draw), vertex.normal, uv, looks.x, looks.y, vec2f(1.0)), draw);
}
