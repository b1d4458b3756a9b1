// The levels of the LOD tree: the skyline, districts, blocks and cells all share this.

@group(0) @binding(2) var<uniform> materials: array<Material, 256>;

const UV_STEPS = 64.0;

struct Vertex {
    // As src/pack/vertex.rs describes.
    @location(0) packed: vec2i,
    // w is how much of the ground map's light it takes: 1 all, 0.5 only lamps, 0 as a wall does.
    @location(1) normal: vec4f,
    @location(2) uv: vec2i,
    @location(3) material_seed: vec2u,
}

// A `Draw`, as attributes. A software adapter fetches those several times faster than it reads storage.
struct Tile {
    @location(4) anchor: vec3f,
    @location(5) layer: u32,
    @location(6) map_step: vec4f,
    @location(7) words: vec4u,
    @location(8) dither: vec2f,
}

struct VertexOutput {
    @builtin(position) clip: vec4f,
    @location(0) position: vec3f,
    @location(1) normal: vec4f,
    // The pattern's coordinates, and the ground map's.
    @location(2) uv: vec4f,
    @location(3) @interpolate(flat) colour_gloss: vec4f,
    @location(4) @interpolate(flat) accent: vec3f,
    @location(5) @interpolate(flat) sizes: vec4f,
    @location(6) @interpolate(flat) pattern_seed_layer: vec3u,
    @location(7) @interpolate(flat) map_word_steps_levels: vec3u,
    @location(8) @interpolate(flat) dither: vec2f,
}

fn unpacked(vertex: Vertex, draw: Tile) -> vec3f {
    let y = ((vertex.packed.y << 21u) >> 10u) | (vertex.packed.x & 0x7ff);
    return vec3f(vec3i(vertex.packed.x >> 11u, y, vertex.packed.y >> 11u)) * draw.map_step.w;
}

@vertex
fn depth(vertex: Vertex, draw: Tile) -> @builtin(position) vec4f {
    return frame.clip_from_eye * vec4f(draw.anchor + unpacked(vertex, draw), 1.0);
}

@vertex
fn vertex(vertex: Vertex, draw: Tile) -> VertexOutput {
    let material = materials[vertex.material_seed.x];
    let seed = vertex.material_seed.y;
    let local = unpacked(vertex, draw);
    let position = draw.anchor + local;
    let own = chance(vec2i(0), seed);
    let weathering = select(own.xyz * 0.08 + own.w * 0.26 - 0.17, vec3f(0.0), seed == 0u);
    // A wall takes the light of the ground just in front of it.
    let on_map = (local.xz + vertex.normal.xz * (1.0 - vertex.normal.w) - draw.map_step.xy) / draw.map_step.z;
    return VertexOutput(
        frame.clip_from_eye * vec4f(position, 1.0),
        position,
        vertex.normal,
        vec4f(vec2f(vertex.uv) / UV_STEPS, on_map),
        vec4f(material.colour * (1.0 + weathering), material.gloss),
        material.accent,
        material.sizes,
        vec3u(material.pattern, seed, draw.layer),
        draw.words.xyz,
        draw.dither,
    );
}

fn ground_map(map: vec3u, at: vec2f, blur: f32) -> vec4f {
    let level = clamp(log2(blur * f32(map.y)), 0.0, f32(max(map.z, 1u) - 1u));
    if !FINE {
        return map_level(map.x, map.y, u32(level + 0.4), at);
    }
    return mix(map_level(map.x, map.y, u32(level), at), map_level(map.x, map.y, u32(ceil(level)), at), fract(level));
}

@fragment
fn fragment(in: VertexOutput) -> @location(0) vec4f {
    let blur = max(abs(dpdx(in.uv)) + abs(dpdy(in.uv)), vec4f(1e-4));
    if DISCARDS && dithered_out(in.clip.xy, in.dither) {
        discard;
    }
    let layer = in.pattern_seed_layer.z;
    if LEVELS {
        return level_colour(layer);
    }
    let material = Material(in.colour_gloss.rgb, in.pattern_seed_layer.x, in.accent, in.colour_gloss.a, in.sizes);
    let texel = ground_map(in.map_word_steps_levels, in.uv.zw, sqrt(blur.z * blur.w) * 0.8);
    // Blocks and cells have maps of light and weather. The coarser two have a picture of the ground.
    let painted = layer != 1u && layer != 2u;
    let mapped = select(vec4f(1.0, 0.0, 0.0, 0.0), texel, in.map_word_steps_levels.y > 0u);
    let light = select(mapped, vec4f(1.0, texel.a, 0.0, 0.0), painted);
    let height_m = in.position.y + frame.eye.y;

    let normal = normalize(in.normal.xyz);
    var surface = Surface(in.position, normal, material.colour, material.gloss, vec3f(0.0), 1.0, light.g);
    if material.pattern == PAINTED {
        surface.albedo = pow(texel.rgb, vec3f(2.2));
    } else if in.normal.w > 0.75 {
        surface.open = light.r;
    } else if in.normal.w < 0.25 {
        let upright = abs(in.normal.y) < 0.3;
        let unit_m = select(1.0, material.sizes.y, material.pattern == WINDOWS || material.pattern == SHOPS);
        let above_m = select(50.0, in.uv.y * unit_m, upright);
        surface.open = 1.0 - 0.35 / (1.0 + max(above_m, 0.0) / 5.0);
        surface.lamp *= 1.0 / (1.0 + above_m * above_m / 40.0);
    }
    surface = patterned(surface, material, in.uv.xy, blur.xy, in.pattern_seed_layer.y);
    if RAIN || SNOW {
        let on_map = all(in.uv.zw > vec2f(-0.01)) && all(in.uv.zw < vec2f(1.01));
        let exposed = 1.0 - f32(on_map) * smoothstep(0.9, 2.4, cover_m(light) * 0.985 - max(height_m, 0.0));
        // Traffic keeps the dark surfaces, which are the roads, mostly clear.
        let lying = select(0.93, mix(0.3, 0.93, smoothstep(0.1, 0.16, surface.albedo.g)), in.normal.w > 0.25);
        surface = weathered(surface, exposed, light.a * step(0.75, in.normal.w), lying);
    }
    if height_m < frame.sea_level_m {
        surface = water(in.position, frame.sea_level_m - height_m + 3.0 * (1.0 - abs(in.normal.y)));
    }
    return shade(surface);
}
