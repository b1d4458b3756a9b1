// What every pass is given. Positions are in eye space: the world's axes, measured from the camera.

// Before this, src/render/pipelines.rs puts each pipeline's switches as constants, so that what is not in use costs
// nothing: DISCARDS, DISTANT, FLAT, MULTISAMPLED, SHADOWS, FINE, and EFFECTS. The last stands for lamps, rain and snow together,
// so that there are few pipelines to compile.

struct Frame {
    clip_from_eye: mat4x4f,
    // The finest shadow map, the middle one and the coarsest.
    shadow_from_eye: array<mat4x4f, 3>,
    shadow_texel_m: vec3f,
    last_shadow_map: i32,
    // The camera's axes, scaled so that ahead + right + up points at the top right corner.
    right: vec3f,
    time_s: f32,
    up: vec3f,
    exposure: f32,
    ahead: vec3f,
    // The angle that one pixel spans.
    pixel: f32,
    // The camera's true height, and its x and z within the period of the ground's patterns.
    eye: vec3f,
    sea_level_m: f32,
    toward_light: vec3f,
    night: f32,
    light: vec3f,
    haze_per_m: f32,
    zenith: vec3f,
    // 1 or 0, as is the snow.
    rain: f32,
    horizon: vec3f,
    snow: f32,
    glow: vec3f,
    // How much the sun glints: not at all through cloud.
    glint: f32,
    // The light on what faces sideways.
    ambient: vec3f,
    // 1 if what lies round the city is land, and 0 if it is sea.
    inland: f32,
    // How much more light there is on what faces up.
    ambient_up: vec3f,
    // How far off a prop of full size loses its fine parts.
    fine_m: f32,
    // w is 0 for a vehicle with no headlights.
    headlights: vec4f,
    headlights_ahead: vec4f,
    // The error that cannot be seen, for each metre of distance.
    error_per_m: f32,
    // The city covers all the ground in view that is nearer than this.
    open_sea_m: f32,
}

// As src/render/scene/list.rs describes.
struct Draw {
    anchor: vec3f,
    step_m: f32,
    map: vec4f,
    dither: vec2f,
    per_error_m: f32,
    is_pictured: u32,
    words: vec3u,
    flat_colour: u32,
}

@group(0) @binding(0) var<uniform> frame: Frame;
@group(0) @binding(1) var<storage> draws: array<Draw>;

// From 0 to 1, spread evenly over any small patch of pixels.
fn dither(pixel: vec2f) -> f32 {
    let cell = vec2u(pixel) & vec2u(7u);
    let mixed = cell.x ^ cell.y;
    let order = ((mixed & 1u) << 5u) | ((cell.y & 1u) << 4u) | ((mixed & 2u) << 2u) | ((cell.y & 2u) << 1u)
        | ((mixed & 4u) >> 1u) | (cell.y >> 2u);
    return (f32(order) + 0.5) / 64.0;
}

// Whether this pixel is another level's. Two levels in a fade have ranges that meet, so exactly one keeps each pixel.
fn dithered_out(pixel: vec2f, range: vec2f) -> bool {
    return dither(pixel) < range.x || dither(pixel) >= range.y;
}

fn scramble(cell: vec2i, salt: u32) -> u32 {
    var bits = u32(cell.x) * 0x9e3779b1u + u32(cell.y) * 0x85ebca77u + salt * 0xc2b2ae3du;
    bits = (bits ^ (bits >> 15u)) * 0x2c1b3c6du;
    bits = (bits ^ (bits >> 12u)) * 0x297a2d39u;
    return bits ^ (bits >> 15u);
}

// Four independent numbers from 0 to 1 for a cell.
fn chance(cell: vec2i, salt: u32) -> vec4f {
    return unpack4x8unorm(scramble(cell, salt));
}

// From what a texture or a vertex stores to linear light: within 1% of a power of 2.2.
fn linear(colour: vec3f) -> vec3f {
    return colour * colour * (0.75 + 0.25 * colour);
}

// Smooth noise from 0 to 1 with features `size_m` across. For a power of two, it repeats with the ground's period.
fn noise(spot: vec2f, size_m: f32) -> vec4f {
    let cell = vec2i(floor(spot / size_m));
    let share = smoothstep(vec2f(0.0), vec2f(1.0), fract(spot / size_m));
    let wrap = vec2i(i32(1024.0 / size_m) - 1);
    let north = mix(chance(cell & wrap, 0u), chance((cell + vec2i(1, 0)) & wrap, 0u), share.x);
    let south = mix(chance((cell + vec2i(0, 1)) & wrap, 0u), chance((cell + vec2i(1, 1)) & wrap, 0u), share.x);
    return mix(north, south, share.y);
}
