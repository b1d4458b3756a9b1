// Rain and snow, in a box that wraps around the camera. Each cell draws the drops that are over it, and its ground
// map says which of those are under a roof or a deck.

const BOX_M = 48.0;

struct VertexOutput {
    @builtin(position) clip: vec4f,
    @location(0) across: vec2f,
    @location(1) opacity: f32,
}

@vertex
fn vertex(@builtin(vertex_index) number: u32, @builtin(instance_index) cell: u32) -> VertexOutput {
    let draw = draws[cell];
    let drop = i32(number / 3u);
    let home = chance(vec2i(drop, 0), 1u) + chance(vec2i(drop, 1), 1u) / 255.0;
    let fall = select(vec3f(0.75, -12.0, 0.0), vec3f(0.375, -1.5, 0.1875), SNOW);
    let sway = f32(SNOW) * 0.3 * sin(frame.time_s * 1.5 + home.w * 40.0);
    let centre = (fract(home.xyz + (fall * frame.time_s + sway - frame.eye) / BOX_M) - 0.5) * BOX_M;

    let on_map = (centre.xz - draw.anchor.xz - draw.map.xy) / draw.map.z;
    let cover = select(0.0, cover_m(map_level(draw.words[0], draw.words[1], 0u, on_map)), draw.words[1] > 0u);
    let falling = all(on_map >= vec2f(0.0)) && all(on_map < vec2f(1.0)) && centre.y + frame.eye.y > cover;

    // Never thinner than a pixel: a far drop gets fainter instead.
    let half_m = select(0.006, 0.03, SNOW);
    let drawn_m = max(half_m, length(centre) * frame.pixel * 0.8);
    let along = select(normalize(fall) * 0.4, normalize(frame.up) * drawn_m, SNOW);
    var corners = array(vec2f(0.0, 2.0), vec2f(-1.732, -1.0), vec2f(1.732, -1.0));
    let corner = corners[number % 3u] * f32(falling);
    let position = centre + normalize(frame.right) * corner.x * drawn_m + along * corner.y;
    let near = smoothstep(0.5, 1.5, length(centre)) * (1.0 - smoothstep(0.35, 0.5, length(centre) / BOX_M));
    let opacity = near * sqrt(half_m / drawn_m) * select(0.55, 1.0, SNOW);
    return VertexOutput(frame.clip_from_eye * vec4f(position, 1.0), corner, opacity);
}

@fragment
fn fragment(in: VertexOutput) -> @location(0) vec4f {
    let colour = finish(frame.horizon.rgb * select(1.5, 2.4, SNOW) + LAMP * frame.night * 0.06);
    return vec4f(colour.rgb, in.opacity * (1.0 - smoothstep(0.4, 1.0, length(in.across))));
}
