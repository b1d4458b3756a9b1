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
    let snow = frame.snow > 0.0;
    let drop = i32(number / 3u);
    let home = chance(vec2i(drop, 0), 1u) + chance(vec2i(drop, 1), 1u) / 255.0;
    let fall = select(vec3f(0.75, -12.0, 0.0), vec3f(0.375, -1.5, 0.1875), snow);
    let sway = frame.snow * 0.3 * sin(frame.time_s * 1.5 + home.w * 40.0);
    let centre = (fract(home.xyz + (fall * frame.time_s + sway - frame.eye) / BOX_M) - 0.5) * BOX_M;

    let in_cell = centre.xz - draw.anchor.xz;
    let weather = textureSampleLevel(maps, map_sampler, in_cell * draw.map.z + draw.map.xy, i32(draw.map.w) + 1, 0.0).rg;
    let falling = all(in_cell >= vec2f(0.0)) && all(in_cell < vec2f(draw.step_m)) && centre.y + frame.eye.y > cover_m(weather);

    // Never thinner than a pixel: a far drop gets fainter instead.
    let half_m = select(0.006, 0.03, snow);
    let drawn_m = max(half_m, length(centre) * frame.pixel * 0.8);
    let along = select(normalize(fall) * 0.4, normalize(frame.up) * drawn_m, snow);
    var corners = array(vec2f(0.0, 2.0), vec2f(-1.732, -1.0), vec2f(1.732, -1.0));
    let corner = corners[number % 3u] * f32(falling);
    let position = centre + normalize(frame.right) * corner.x * drawn_m + along * corner.y;
    let near = smoothstep(0.5, 1.5, length(centre)) * (1.0 - smoothstep(0.35, 0.5, length(centre) / BOX_M));
    let opacity = near * sqrt(half_m / drawn_m) * select(0.55, 1.0, snow);
    return VertexOutput(frame.clip_from_eye * vec4f(position, 1.0), corner, opacity);
}

@fragment
fn fragment(in: VertexOutput) -> @location(0) vec4f {
    let colour = finish((frame.horizon * mix(1.5, 2.4, frame.snow) + LAMP * frame.night * 0.06) * frame.exposure);
    return vec4f(colour, in.opacity * (1.0 - smoothstep(0.4, 1.0, length(in.across))));
}
