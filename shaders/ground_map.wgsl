// Reading a tile's ground map, which lies in the same page of memory as its triangles.

@group(2) @binding(0) var<storage> page: array<u32>;

// `at` runs from 0 to 1 across the map. Each level has half the steps of the one before, and follows it in memory.
fn map_level(first_word: u32, full_steps: u32, level: u32, at: vec2f) -> vec4f {
    let steps = full_steps >> level;
    let skipped = (full_steps * full_steps - steps * steps) / 3u * 4u + 4u * (full_steps - steps) + level;
    let scaled = clamp(at, vec2f(0.0), vec2f(0.99999)) * f32(steps);
    let word = first_word + skipped + u32(scaled.y) * (steps + 1u) + u32(scaled.x);
    let share = fract(scaled);
    let north = mix(unpack4x8unorm(page[word]), unpack4x8unorm(page[word + 1u]), share.x);
    let south = mix(unpack4x8unorm(page[word + steps + 1u]), unpack4x8unorm(page[word + steps + 2u]), share.x);
    return mix(north, south, share.y);
}

// The height of whatever keeps the rain off, from a texel of light and weather.
fn cover_m(texel: vec4f) -> f32 {
    return texel.b * texel.b * 400.0;
}
