// Whatever the city does not cover: the sky, and the open sea. Each is a grid over its side of the horizon, at the far
// end of reversed depth, with rows that crowd toward the horizon as the colours do.

// Its own switch, IS_SEA, says which.

// As in src/render/passes.rs.
const COLUMNS = 24u;
const ROWS = 16u;
// From the middle of the view to just past its corners.
const REACH = 1.42;
// Round a town with no coast. They are `wild`, `meadow`, `field` and `stubble` of assets/materials.toml.
const FIELDS = mat4x3f(0.164, 0.259, 0.096, 0.23, 0.33, 0.1, 0.339, 0.359, 0.139, 0.45, 0.36, 0.16);

struct VertexOutput {
    @builtin(position) clip: vec4f,
    // For the sea, on its surface. For the sky, the way to it.
    @location(0) position: vec3f,
    // The sea's `Lighting`. The sky has its own colour in `air`, and in `mirror` the way to the sun and a pixel's angle.
    @location(1) sun: vec3f,
    @location(2) ambient: vec3f,
    @location(3) air: vec4f,
    @location(4) mirror: vec4f,
    @location(5) in_near_shadow: vec3f,
    @location(6) in_middle_shadow: vec3f,
    @location(7) in_far_shadow: vec3f,
}

// Where a corner of the grid is on the screen.
fn on_screen_at(corner: vec2u) -> vec2f {
    let share = vec2f(corner) / vec2f(f32(COLUMNS), f32(ROWS));
    let rise = vec2f(frame.right.y, frame.up.y + 1e-9) * select(1.0, -1.0, IS_SEA);
    let outward = normalize(rise);
    let horizon = clamp(select(-frame.ahead.y, frame.ahead.y, IS_SEA) / length(rise), -REACH, REACH);
    return outward * mix(horizon, REACH, share.y * share.y * (0.3 + 0.7 * share.y))
        + vec2f(-outward.y, outward.x) * (share.x * 2.0 - 1.0) * REACH;
}

fn toward_at(on_screen: vec2f) -> vec3f {
    return frame.ahead + frame.right * on_screen.x + frame.up * on_screen.y;
}

fn depth_of_sea(toward: vec3f) -> f32 {
    return share_to_sea(vec3f(toward.x, min(toward.y, -1e-3), toward.z));
}

// Whether the city hides the sea at a corner of the grid.
fn is_covered(corner: vec2u) -> bool {
    let toward = toward_at(on_screen_at(corner));
    return frame.eye.y > frame.sea_level_m && length(toward) * depth_of_sea(toward) < frame.open_sea_m;
}

@vertex
fn vertex(@builtin(vertex_index) number: u32) -> VertexOutput {
    let square = vec2u(number / 6u % COLUMNS, number / 6u / COLUMNS);
    var corner = vec2u(0x34u >> (number % 6u), 0x16u >> (number % 6u)) & vec2u(1u);
    if IS_SEA && !FLAT && is_covered(square) && is_covered(square + vec2u(1u, 0u)) && is_covered(square + vec2u(0u, 1u))
        && is_covered(square + 1u) {
        corner = vec2u(0u);
    }
    let on_screen = on_screen_at(square + corner);
    let toward = toward_at(on_screen);

    var lighting: Lighting;
    var depth = 1.0;
    if IS_SEA {
        depth = depth_of_sea(toward);
        lighting = lighting_at(toward * depth, vec3f(0.0, 1.0, 0.0), true);
    } else {
        lighting.air = vec4f(sky_colour(normalize(toward)) * frame.exposure, 0.0);
        lighting.sun = frame.light * frame.exposure * (1.0 - frame.rain - frame.snow);
        lighting.mirror = vec4f(frame.toward_light, frame.pixel);
    }
    return VertexOutput(
        vec4f(on_screen, 0.0, 1.0) * depth,
        toward * depth,
        lighting.sun, lighting.ambient, lighting.air, lighting.mirror,
        lighting.in_shadow[0], lighting.in_shadow[1], lighting.in_shadow[2],
    );
}

// With clouds, and at night stars.
fn clouded(sky: vec3f, way: vec3f) -> vec3f {
    let clear = 1.0 - frame.rain - frame.snow;
    var colour = sky;
    let spot = way.xz / (way.y + 0.12) * 110.0 + frame.time_s * 0.3;
    let shape = noise(spot, 64.0).x * 0.55 + noise(spot, 32.0).y * 0.27
        + noise(spot, 16.0).z * 0.12 + noise(spot, 4.0).w * 0.06;
    let cloud = smoothstep(0.3 + 0.25 * clear, 0.8, shape) * smoothstep(0.01, 0.16, way.y);
    let lit = frame.horizon * 0.7 + frame.glow * 0.2 + frame.light * 0.3 * clear;
    if EFFECTS {
        let cell = way.xz / (way.y + 1.0) * 260.0;
        let star = chance(vec2i(floor(cell)), 5u);
        let point = 1.0 - smoothstep(0.0, 0.3, length(fract(cell) - 0.5));
        colour += step(0.994, star.x) * star.y * point * smoothstep(0.9, 1.0, frame.night) * way.y * clear * 0.6
            * frame.exposure;
    }
    return mix(colour, lit * frame.exposure, cloud * 0.85);
}

// A patchwork, which blends into its mean where the fields are too small to see.
fn fields(position: vec3f) -> vec3f {
    let spot = position.xz + frame.eye.xz;
    // Eight fields each way are the ground's period, so the pattern does not jump when that wraps.
    let at = spot / 128.0 + 0.3 * abs(fract(spot.yx / 512.0) - 0.5) * vec2f(4.0, 2.0);
    let row = i32(floor(at.y)) & 7;
    let own = scramble(vec2i(i32(floor(at.x + 0.37 * f32(row))) & 7, row), 4u);
    let blur = dot(position, position) * frame.pixel / max(-position.y, 0.5) / 128.0;
    let weights = mix(vec4f(vec4u(own & 3u) == vec4u(0u, 1u, 2u, 3u)), vec4f(0.25), saturate(blur));
    return FIELDS * weights;
}

@fragment
fn fragment(in: VertexOutput) -> @location(0) vec4f {
    if FLAT {
        return vec4f(1.0, 0.0, 1.0, 1.0);
    }
    if IS_SEA {
        let lighting = Lighting(in.sun, in.ambient, in.air, in.mirror, array(in.in_near_shadow, in.in_middle_shadow, in.in_far_shadow));
        if frame.inland > 0.0 {
            let land = Surface(in.position, vec3f(0.0, 1.0, 0.0), mix(fields(in.position), vec3f(0.8), frame.snow), 0.0, vec3f(0.0), 1.0, 0.0);
            return vec4f(shade(land, lighting, false), 1.0);
        }
        return vec4f(shade(water(in.position, 7.0), lighting, true), 1.0);
    }
    let way = normalize(in.position);
    let off_sun = distance(way, in.mirror.xyz);
    let disc = 1.0 - smoothstep(0.011, 0.011 + 2.0 * in.mirror.w, off_sun);
    var colour = in.air.rgb + in.sun * (disc * 14.0 + 0.16 / (1.0 + off_sun * off_sun * 300.0));
    if FINE {
        colour = clouded(colour, way);
    }
    return vec4f(finish(colour), 1.0);
}
