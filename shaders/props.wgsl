// Instances of props: the `detail` layer, and all that moves. The vertex's number holds the draw's in its high half.

const SCALE_MAX = 8.0;
// As in src/sim/traffic/junctions.rs.
const PHASE_S = 8.0;
const AMBER_S = 1.0;

struct Instance {
    @location(0) position: vec3f,
    @location(1) turn_scale: vec4f,
    @location(2) tint: vec4f,
}

// Rotates by modified Rodrigues parameters.
fn turned(instance: Instance, offset: vec3f) -> vec3f {
    let turn = instance.turn_scale.xyz;
    let size = dot(turn, turn);
    let once = cross(turn, offset);
    return offset + (4.0 * (1.0 - size) * once + 8.0 * cross(turn, once)) / ((1.0 + size) * (1.0 + size));
}

fn placed(instance: Instance, number: u32) -> vec3f {
    let offset = position_of(model_vertices[number & 0xffffu]) * instance.turn_scale.w * SCALE_MAX;
    return draws[number >> 16u].anchor + instance.position + turned(instance, offset);
}

fn traffic_light(instance: Instance) -> vec3f {
    let way = abs(turned(instance, vec3f(0.0, 0.0, 1.0)));
    let has_turn = (way.x > way.z) == (u32(frame.time_s / PHASE_S) % 2u == 1u);
    let going = select(vec3f(0.25, 1.0, 0.56), vec3f(1.0, 0.7, 0.1), frame.time_s % PHASE_S > PHASE_S - AMBER_S);
    return select(vec3f(1.0, 0.22, 0.16), going, has_turn);
}

@vertex
fn depth(instance: Instance, @builtin(vertex_index) number: u32) -> @builtin(position) vec4f {
    return frame.clip_from_eye * vec4f(placed(instance, number), 1.0);
}

@vertex
fn vertex(instance: Instance, @builtin(vertex_index) number: u32) -> VertexOutput {
    let vertex = model_vertices[number & 0xffffu];
    let normal = turned(instance, unpack4x8snorm(vertex.normal).xyz);
    let colour = select(instance.tint.rgb, traffic_light(instance), vertex.colour >> 24u == TRAFFIC_LIGHT);
    let tint = vec4f(colour, instance.tint.a * 0.6);
    return finished(vertex, placed(instance, number), normal, tint, 0.0, draws[number >> 16u].dither);
}

@fragment
fn fragment(in: VertexOutput) -> @location(0) vec4f {
    if DISCARDS && dithered_out(in.clip.xy, in.dither) {
        discard;
    }
    if LEVELS {
        return level_colour(3u);
    }
    return shade(weathered(surface_of(in), 1.0, 0.0, 0.8));
}
