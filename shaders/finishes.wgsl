// What props and vehicles share: small models whose vertices the shader fetches itself.

const TINTED = 1u;
const GLOSS = 2u;
const LAMP_FINISH = 3u;
const BRAKE = 4u;
const FLAME = 5u;
const TRAFFIC_LIGHT = 6u;

struct ModelVertex {
    position: array<f32, 3>,
    // Three signed bytes, and the joint.
    normal: u32,
    // Three sRGB bytes, and the finish.
    colour: u32,
}

@group(0) @binding(3) var<storage> model_vertices: array<ModelVertex>;

struct VertexOutput {
    @builtin(position) clip: vec4f,
    @location(0) position: vec3f,
    @location(1) @interpolate(flat) normal_lamp: vec4f,
    @location(2) @interpolate(flat) albedo_gloss: vec4f,
    @location(3) @interpolate(flat) emission: vec3f,
    @location(4) @interpolate(flat) dither: vec2f,
}

fn position_of(vertex: ModelVertex) -> vec3f {
    return vec3f(vertex.position[0], vertex.position[1], vertex.position[2]);
}

// `tint` is an sRGB colour and the lamp light.
fn finished(vertex: ModelVertex, position: vec3f, normal: vec3f, tint: vec4f, braking: f32, dither: vec2f) -> VertexOutput {
    let finish = vertex.colour >> 24u;
    let paint = select(vec3f(1.0), tint.rgb, finish == TINTED || finish == TRAFFIC_LIGHT);
    let albedo = pow(unpack4x8unorm(vertex.colour).rgb * paint, vec3f(2.2));
    var shine = 0.0;
    switch finish {
        case LAMP_FINISH: { shine = frame.night * 3.0; }
        case BRAKE: { shine = frame.night * 0.3 + braking * 3.0; }
        case FLAME, TRAFFIC_LIGHT: { shine = 2.0; }
        default: {}
    }
    let surface = vec4f(albedo * select(1.0, 0.3, finish == BRAKE), f32(finish == GLOSS) * 0.6);
    let clip = frame.clip_from_eye * vec4f(position, 1.0);
    return VertexOutput(clip, position, vec4f(normalize(normal), tint.a), surface, albedo * shine, dither);
}

fn surface_of(in: VertexOutput) -> Surface {
    let look = in.albedo_gloss;
    return Surface(in.position, in.normal_lamp.xyz, look.rgb, look.a, in.emission, 1.0, in.normal_lamp.w);
}
