// The levels of the LOD tree: the skyline, districts, blocks and cells all share this. Each kind of surface has a
// pipeline of its own, with only the code that it needs.

// Its own switches say what its kind of surface may have: HAS_BUILDINGS, HAS_PAVING, HAS_PICTURE and HAS_WATER.
const IS_WATER = HAS_WATER && !HAS_PAVING;
const IS_MIXED = HAS_BUILDINGS && HAS_PAVING;

@group(0) @binding(2) var<uniform> materials: array<Material, 256>;

const UV_STEPS = 64.0;
// The colour of what shows through the hairlines between polygons.
const UNDERLAY = vec3f(0.15, 0.18, 0.12);
// As in src/render/scene/runs.rs.
const DISSOLVE_SHARE = 0.15;
// The ground is seen at a slant, where a level that suits its depth would blur it sideways.
const MAP_LEVEL_BIAS = -1.5;

// What triangles.wgsl or parts.wgsl makes of a vertex.
struct Corner {
    // From the tile's anchor.
    position: vec3f,
    // w is how much of the ground map's light it takes: 1 all, 0.5 only lamps, 0 as a wall does, -1 none, in a tunnel.
    normal: vec4f,
    uv: vec2f,
    material: u32,
    seed: u32,
    // How far it is from each end of its wall, where that is known.
    from_ends_m: vec2f,
}

// A `Draw`, as attributes. A software adapter fetches those several times faster than it reads storage.
struct Tile {
    @location(0) anchor_step: vec4f,
    @location(1) map: vec4f,
    @location(2) dither_error: vec3f,
    @location(3) is_pictured: u32,
    @location(4) flat_colour: u32,
}

struct VertexOutput {
    @builtin(position) clip: vec4f,
    // w is its distance, as a share of that at which it has dissolved.
    @location(0) position: vec4f,
    @location(1) normal: vec4f,
    // The pattern's coordinates, and the ground map's.
    @location(2) uv: vec4f,
    // How far it is under the sea, and how much deeper its slope makes it look. Then its `from_ends_m`.
    @location(3) depth_m: vec4f,
    @location(4) @interpolate(flat) colour_gloss: vec4f,
    @location(5) @interpolate(flat) accent_layer: vec4f,
    @location(6) @interpolate(flat) sizes: vec4f,
    // Its looks, seed and whether its map is a picture, in 8, 16 and 8 bits; its flat colour; and its dither.
    @location(7) @interpolate(flat) packed: vec4u,
    // Its `Lighting`.
    @location(8) sun: vec3f,
    @location(9) ambient: vec3f,
    @location(10) air: vec4f,
    @location(11) mirror: vec4f,
    @location(12) in_near_shadow: vec3f,
    @location(13) in_middle_shadow: vec3f,
    @location(14) in_far_shadow: vec3f,
}

fn shaded(vertex: Corner, draw: Tile) -> VertexOutput {
    var material = Material(UNDERLAY, 0u, vec3f(0.0), 0.0, vec4f(0.0));
    if HAS_BUILDINGS || HAS_PAVING {
        material = materials[vertex.material];
    }
    let seed = vertex.seed;
    let local = vertex.position;
    let position = draw.anchor_step.xyz + local;
    let own = chance(vec2i(0), seed);
    let weathering = select(own.xyz * 0.08 + own.w * 0.26 - 0.17, vec3f(0.0), !HAS_BUILDINGS || seed == 0u);
    // A wall takes the light of the ground just in front of it.
    let on_map = (local.xz + vertex.normal.xz * (1.0 - vertex.normal.w)) * draw.map.z + draw.map.xy;
    // Water is lit at its surface. Moving a vertex there changes how its values are interpolated, but not its depth.
    let share = select(1.0, min(share_to_sea(position), 1.0), IS_WATER);
    var lighting = lighting_at(position * share, select(vertex.normal.xyz, vec3f(0.0, 1.0, 0.0), IS_WATER), IS_WATER);
    if HAS_BUILDINGS != HAS_PAVING {
        lighting = underground(lighting, vertex.normal.xyz, vertex.normal.w < -0.5);
        // Its lamps hang at the middle of each 9 m of its pattern.
        let along_m = select(vertex.uv.y, vertex.uv.x, abs(vertex.normal.y) < 0.3);
        let pool = select(1.7 - 2.6 * abs(along_m / 9.0 - 0.5), 60.0, pattern_of(material) == SHINING);
        lighting.ambient *= select(1.0, pool, vertex.normal.w < -0.5);
    }
    let tint = unpack4x8unorm(draw.flat_colour);
    lighting.air = mix(lighting.air, vec4f(linear(tint.rgb) * min(frame.exposure, 0.7), 0.0), tint.a);
    let depth_m = frame.sea_level_m - position.y - frame.eye.y;
    return VertexOutput(
        frame.clip_from_eye * vec4f(position, 1.0) * share,
        vec4f(position * share, length(position) * draw.dither_error.z * frame.error_per_m),
        vertex.normal,
        vec4f(vertex.uv, on_map),
        vec4f(depth_m, 3.0 * (1.0 - abs(vertex.normal.y)), vertex.from_ends_m),
        vec4f(material.colour * (1.0 + weathering), material.gloss),
        vec4f(material.accent, draw.map.w),
        material.sizes,
        vec4u(material.looks | (seed << 8u) | (draw.is_pictured << 24u), draw.flat_colour, bitcast<vec2u>(draw.dither_error.xy)),
        lighting.sun, lighting.ambient, lighting.air, lighting.mirror,
        lighting.in_shadow[0], lighting.in_shadow[1], lighting.in_shadow[2],
    );
}

// All but water.
fn land(in: VertexOutput) -> Surface {
    let blur = max(abs(dpdx(in.uv.xy)) + abs(dpdy(in.uv.xy)), vec2f(1e-4));
    let layer = i32(in.accent_layer.w);
    let is_pictured = (HAS_PICTURE && !HAS_PAVING) || (HAS_BUILDINGS && (in.packed.x >> 24u) != 0u);
    var texel = vec4f(1.0, 0.0, 0.0, 0.0);
    if HAS_PAVING || HAS_PICTURE || EFFECTS {
        texel = textureSampleBias(maps, map_sampler, in.uv.zw, layer, MAP_LEVEL_BIAS);
    }
    let outdoors = step(-0.5, in.normal.w);
    let light = select(texel.rg, vec2f(1.0, texel.a), is_pictured) * vec2f(1.0, outdoors);
    let material =
        Material(in.colour_gloss.rgb, in.packed.x & 255u, in.accent_layer.rgb, in.colour_gloss.a, in.sizes);
    // Faces are flat or nearly so, and their normals need no more than to be interpolated.
    var surface = Surface(in.position.xyz, in.normal.xyz, material.colour, material.gloss, vec3f(0.0), 1.0, light.y);
    if HAS_PICTURE && (!IS_MIXED || pattern_of(material) == PAINTED) {
        surface.albedo = linear(texel.rgb);
    } else if HAS_PAVING && in.normal.w > 0.75 {
        surface.open = light.x;
    } else if HAS_BUILDINGS && (!IS_MIXED || in.normal.w < 0.25) {
        let unit_m = select(1.0, material.sizes.y, has_windows(material));
        let above_m = select(50.0, in.uv.y * unit_m, abs(in.normal.y) < 0.3);
        surface.open = 1.0 - 1.75 / (5.0 + max(above_m, 0.0));
        if !DISTANT {
            surface.open *= min(0.62 + 0.4 * min(in.depth_m.z, in.depth_m.w) + 2.5 * blur.y, 1.0);
        }
        surface.lamp *= 40.0 / (40.0 + above_m * above_m);
    }
    if HAS_BUILDINGS || HAS_PAVING {
        surface = patterned(surface, material, in.uv.xy, blur, (in.packed.x >> 8u) & 0xffffu);
    }
    var weather = vec2f(0.0);
    if EFFECTS && HAS_PAVING {
        weather = select(textureSampleBias(maps, map_sampler, in.uv.zw, layer + 1, MAP_LEVEL_BIAS).rg, weather, is_pictured);
    }
    let exposed = 1.0 - smoothstep(0.9, 2.4, cover_m(weather) * 0.985 - max(frame.sea_level_m - in.depth_m.x, 0.0));
    // Traffic keeps the dark surfaces, which are the roads, mostly clear.
    let lying = select(0.93, mix(0.3, 0.93, smoothstep(0.1, 0.16, surface.albedo.g)), in.normal.w > 0.25);
    return weathered(surface, exposed * outdoors, weather.y * step(0.75, in.normal.w), lying);
}

@fragment
fn fragment(in: VertexOutput) -> @location(0) vec4f {
    var surface: Surface;
    if !FLAT && !IS_WATER {
        surface = land(in);
    }
    // What has grown too small dissolves. With several samples it gives those up one by one, and otherwise whole pixels.
    let left = select(1.0, saturate((1.0 - in.position.w) / DISSOLVE_SHARE), DISCARDS);
    if DISCARDS && (dithered_out(in.clip.xy, bitcast<vec2f>(in.packed.zw)) || left < select(dither(in.clip.yx), 0.1, MULTISAMPLED)) {
        discard;
    }
    if FLAT {
        return unpack4x8unorm(in.packed.y);
    }
    if !(HAS_BUILDINGS || HAS_PAVING || HAS_PICTURE || HAS_WATER) {
        return vec4f(finish(UNDERLAY * (in.sun * 0.5 + in.ambient) * in.air.a + in.air.rgb), 1.0);
    }
    var lighting = Lighting(in.sun, in.ambient, in.air, in.mirror, array(in.in_near_shadow, in.in_middle_shadow, in.in_far_shadow));
    if IS_WATER {
        surface = water(in.position.xyz, in.depth_m.x + in.depth_m.y);
    } else if HAS_WATER && in.depth_m.x > 0.0 {
        surface = water(in.position.xyz * share_to_sea(in.position.xyz), in.depth_m.x + in.depth_m.y);
        let level = lighting_at(surface.position, surface.normal, true);
        lighting = Lighting(level.sun, level.ambient, in.air, level.mirror, lighting.in_shadow);
    }
    let colour = shade(surface, lighting, HAS_BUILDINGS || HAS_WATER || EFFECTS);
    return vec4f(colour, select(1.0, left, MULTISAMPLED));
}
