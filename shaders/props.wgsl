// Instances of props: the `detail` layer, and all that moves.

const SCALE_MAX = 8.0;
// As in src/sim/traffic/junctions.rs.
const PHASE_S = 8.0;
const AMBER_S = 1.0;
// From nearer than this a post looks no wider, so that none fills the picture.
const POST_NEAREST_M = 7.0;

struct Instance {
    @location(3) position: vec3f,
    @location(4) turn_scale: vec4f,
    @location(5) tint: vec4f,
    // Its opacity, and whether it is in a tunnel.
    @location(6) look: vec4f,
}

// Rotates by modified Rodrigues parameters.
fn turned(instance: Instance, offset: vec3f) -> vec3f {
    let turn = instance.turn_scale.xyz;
    let size = dot(turn, turn);
    let once = cross(turn, offset);
    return offset + (4.0 * (1.0 - size) * once + 8.0 * cross(turn, once)) / ((1.0 + size) * (1.0 + size));
}

fn placed(vertex: ModelVertex, instance: Instance) -> vec3f {
    let scale = instance.turn_scale.w * SCALE_MAX;
    // A fine part is drawn in toward the axis before it is left out.
    let going = smoothstep(0.75, 1.0, length(instance.position) / (frame.fine_m * scale + 1e-6)) * step(vertex.normal.w, -0.005);
    return instance.position + turned(instance, vertex.position * scale * (1.0 - vec3f(0.2, 0.0, 0.2) * going));
}

fn traffic_light(instance: Instance) -> vec3f {
    let way = abs(turned(instance, vec3f(0.0, 0.0, 1.0)));
    let has_turn = (way.x > way.z) == (u32(frame.time_s / PHASE_S) % 2u == 1u);
    let going = select(vec3f(0.25, 1.0, 0.56), vec3f(1.0, 0.7, 0.1), frame.time_s % PHASE_S > PHASE_S - AMBER_S);
    return select(vec3f(1.0, 0.22, 0.16), going, has_turn);
}

@vertex
fn depth(vertex: ModelVertex, instance: Instance) -> @builtin(position) vec4f {
    // A shadow cannot fade, and so spreads from the foot.
    return frame.clip_from_eye * vec4f(mix(instance.position, placed(vertex, instance), instance.look.x), 1.0);
}

@vertex
fn vertex(vertex: ModelVertex, instance: Instance) -> VertexOutput {
    let colour = select(instance.tint.rgb, traffic_light(instance), !FLAT && finish_of(vertex) == TRAFFIC_LIGHT);
    let tint = vec4f(colour, instance.tint.a * 0.6);
    var slim = vertex;
    if finish_of(vertex) == POST && length(vertex.position.xz) < 0.4 {
        slim.position *= mix(vec3f(0.0, 1.0, 0.0), vec3f(1.0), min(length(instance.position.xz) / POST_NEAREST_M, 1.0));
    }
    return finished(vertex, placed(slim, instance), turned(instance, vertex.normal.xyz), tint, vec3f(0.0, instance.look.xy));
}

@fragment
fn fragment(in: VertexOutput) -> @location(0) vec4f {
    let opacity = in.emission_opacity.a;
    if opacity < select(dither(in.clip.yx), 0.1, MULTISAMPLED) {
        discard;
    }
    if FLAT {
        return vec4f(in.emission_opacity.rgb, 1.0);
    }
    // Only in a tunnel is nothing mirrored.
    return vec4f(shade(weathered(surface_of(in), step(1e-3, in.mirror.a), 0.0, 0.8), lighting_of(in), true), select(1.0, opacity, MULTISAMPLED));
}
