// Cell bounds and the region's outline, over everything else.

struct VertexOutput {
    @builtin(position) clip: vec4f,
    @location(0) colour: vec4f,
}

@vertex
fn vertex(@location(0) position: vec3f, @location(1) colour: vec4f) -> VertexOutput {
    return VertexOutput(frame.clip_from_eye * vec4f(position, 1.0), colour);
}

@fragment
fn fragment(in: VertexOutput) -> @location(0) vec4f {
    return in.colour;
}
