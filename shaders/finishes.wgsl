// What props and vehicles share: small models.

const TINTED = 1u;
const GLOSS = 2u;
const LAMP_FINISH = 3u;
const BRAKE = 4u;
const FLAME = 5u;
const TRAFFIC_LIGHT = 6u;
const PAINT = 7u;
const POST = 8u;

struct ModelVertex {
    @location(0) position: vec3f,
    // And then the joint, out of 127. It is negative in a fine part.
    @location(1) normal: vec4f,
    // sRGB, and then the finish, out of 255.
    @location(2) colour: vec4f,
}

struct VertexOutput {
    @builtin(position) clip: vec4f,
    @location(0) position: vec3f,
    @location(1) normal_lamp: vec4f,
    @location(2) @interpolate(flat) albedo_gloss: vec4f,
    @location(3) @interpolate(flat) emission_opacity: vec4f,
    // Its `Lighting`.
    @location(4) sun: vec3f,
    @location(5) ambient: vec3f,
    @location(6) air: vec4f,
    @location(7) mirror: vec4f,
    @location(8) in_near_shadow: vec3f,
    @location(9) in_middle_shadow: vec3f,
    @location(10) in_far_shadow: vec3f,
}

fn finish_of(vertex: ModelVertex) -> u32 {
    return u32(vertex.colour.a * 255.0 + 0.5);
}

// `tint` is an sRGB colour and the lamp light. `state` is how hard it brakes, its opacity, and whether it is in a tunnel.
fn finished(vertex: ModelVertex, position: vec3f, normal: vec3f, tint: vec4f, state: vec3f) -> VertexOutput {
    let finish = finish_of(vertex);
    let paint = select(vec3f(1.0), tint.rgb, finish == TINTED || finish == TRAFFIC_LIGHT || finish == PAINT);
    let albedo = linear(vertex.colour.rgb * paint);
    var shine = 0.0;
    switch finish {
        case LAMP_FINISH: { shine = max(frame.night, state.z) * 3.0; }
        case BRAKE: { shine = max(frame.night, state.z) * 0.3 + state.x * 3.0; }
        case FLAME, TRAFFIC_LIGHT: { shine = 2.0; }
        default: {}
    }
    // What is dark and glossy is glass. Paint that reflected as much would lose its colour.
    let gloss = f32(finish == GLOSS || finish == PAINT) * select(0.35, 1.2, finish == GLOSS && albedo.r < 0.05);
    let surface = vec4f(albedo * select(1.0, 0.3, finish == BRAKE), gloss);
    let clip = frame.clip_from_eye * vec4f(position, 1.0);
    let emission = vec4f(select(albedo * shine, tint.rgb, FLAT), state.y);
    let lighting = underground(lighting_at(position, normal, false), normal, state.z > 0.5);
    return VertexOutput(
        clip, position, vec4f(normal, tint.a), surface, emission,
        lighting.sun, lighting.ambient, lighting.air, lighting.mirror,
        lighting.in_shadow[0], lighting.in_shadow[1], lighting.in_shadow[2],
    );
}

fn lighting_of(in: VertexOutput) -> Lighting {
    return Lighting(in.sun, in.ambient, in.air, in.mirror, array(in.in_near_shadow, in.in_middle_shadow, in.in_far_shadow));
}

fn surface_of(in: VertexOutput) -> Surface {
    let look = in.albedo_gloss;
    return Surface(in.position, in.normal_lamp.xyz, look.rgb, look.a, in.emission_opacity.rgb, 1.0, in.normal_lamp.w);
}
