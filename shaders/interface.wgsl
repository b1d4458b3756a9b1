// egui's triangles, already in clip space. Colours have their alpha multiplied in.

@group(0) @binding(0) var picture: texture_2d<f32>;
@group(0) @binding(1) var picture_sampler: sampler;

struct VertexOutput {
    @builtin(position) clip: vec4f,
    @location(0) uv: vec2f,
    @location(1) colour: vec4f,
}

@vertex
fn vertex(@location(0) clip: vec2f, @location(1) uv: vec2f, @location(2) colour: vec4f) -> VertexOutput {
    return VertexOutput(vec4f(clip, 0.0, 1.0), uv, colour);
}

@fragment
fn fragment(in: VertexOutput) -> @location(0) vec4f {
    return in.colour * textureSampleLevel(picture, picture_sampler, in.uv, 0.0);
}
