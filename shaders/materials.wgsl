// The patterns of assets/materials.toml. Each is filtered over the pixel's own footprint, so none shimmers.

const MOTTLED = 1u;
const STRIPES = 2u;
const WINDOWS = 3u;
const SHOPS = 4u;
const ROAD = 5u;
const CROSSING = 6u;
const RUNWAY = 7u;
const HELIPAD = 8u;
const WILD = 9u;
const PAINTED = 10u;
const SHINING = 11u;

struct Material {
    colour: vec3f,
    pattern: u32,
    accent: vec3f,
    gloss: f32,
    sizes: vec4f,
}

// The share of a pixel `blur` wide at `at` that is within a band of `width` around zero.
fn band(at: f32, width: f32, blur: f32) -> f32 {
    return clamp((min(at + blur / 2.0, width / 2.0) - max(at - blur / 2.0, -width / 2.0)) / blur, 0.0, 1.0);
}

// The same for bands of `width` in the middle of every unit.
fn bands(at: vec2f, width: vec2f, blur: vec2f) -> vec2f {
    let low = at - blur / 2.0 - (0.5 - width / 2.0);
    let high = low + blur;
    return ((floor(high) - floor(low)) * width + min(fract(high), width) - min(fract(low), width)) / blur;
}

// `uv` is in bays and floors. Which windows are lit depends only on them and the seed, so it is the same at every level.
fn facade(wall: Surface, material: Material, uv: vec2f, blur: vec2f, seed: u32) -> Surface {
    var surface = wall;
    let shop = material.pattern == SHOPS && uv.y < 1.0;
    let size = select(material.sizes.zw, vec2f(0.84, 0.68), shop);
    let panes = bands(uv + vec2f(0.0, select(-0.03, 0.08, shop)), size, blur);
    let glass = panes.x * panes.y * step(0.0, uv.y);
    // When a window is smaller than a pixel, a stretch of them stands in, and after that the building's average.
    let far = max(blur.x, blur.y);
    let stretch = chance(vec2i(floor(uv / vec2f(4.0, 2.0))), seed + 1u);
    let own = chance(vec2i(floor(uv)), seed);
    let busy = select(0.16 + 0.3 * f32(seed & 7u) / 7.0, 0.85, shop);
    let share = busy * mix(2.0 * stretch.x * stretch.x + 0.33, 1.0, smoothstep(1.0, 2.5, far));
    let sharp = 1.0 - smoothstep(0.4, 1.0, far);
    surface.albedo = mix(surface.albedo, material.accent * (1.0 + (own.y - 0.5) * 0.6 * sharp), glass);
    surface.gloss = material.gloss * glass;
    if NIGHT {
        let lit = mix(share, step(own.x, share) * (0.5 + own.z), sharp);
        let tone = mix(vec3f(1.0, 0.62, 0.28), vec3f(0.85, 0.85, 0.8), material.gloss * f32((seed >> 3u) & 3u) / 3.0);
        surface.emission = tone * lit * glass * frame.night * 0.42;
    }
    return surface;
}

// How much of the pixel is paint. `uv` is in metres: across from the centre line, and along.
fn markings(material: Material, uv: vec2f, blur: vec2f) -> f32 {
    let across = abs(uv.x);
    let sizes = material.sizes;
    switch material.pattern {
        case ROAD: {
            let lane = (across - sizes.x) / sizes.z;
            let dashes = bands(vec2f(lane + 0.5, uv.y / 9.0), vec2f(0.14 / sizes.z, 0.36), blur / vec2f(sizes.z, 9.0));
            let one_lane = sizes.y - sizes.x < sizes.z * 1.5;
            let between = step(select(0.5, -0.5, one_lane), lane) * step(across, sizes.y - sizes.z / 2.0);
            let inner = band(across - sizes.x - 0.16, 0.12, blur.x) * f32(!one_lane);
            return dashes.x * dashes.y * between + inner + band(across - sizes.y, 0.12, blur.x) * 0.7;
        }
        case CROSSING: {
            return bands(uv / 1.1, vec2f(0.5), blur / 1.1).x * 0.85;
        }
        case RUNWAY: {
            let stripes = bands(uv / vec2f(3.6, 50.0), vec2f(0.5, 0.6), blur / vec2f(3.6, 50.0));
            let keys = band(uv.y - sizes.y + 21.0, 30.0, blur.y) * stripes.x * band(across - 12.0, 18.0, blur.x);
            let aim = band(uv.y - sizes.y + 200.0, 45.0, blur.y) * band(across - 11.0, 6.0, blur.x);
            let centre = band(uv.x, 0.9, blur.x) * stripes.y * step(uv.y, sizes.y - 50.0);
            return keys + aim + centre + band(across - sizes.x + 1.0, 0.9, blur.x);
        }
        case HELIPAD: {
            let legs = band(across - 3.0, 1.2, blur.x) * band(uv.y, 10.0, blur.y);
            let bar = band(uv.x, 6.0, blur.x) * band(uv.y, 1.2, blur.y);
            return max(legs, bar) + band(length(uv) - 11.0, 1.0, max(blur.x, blur.y));
        }
        default: {
            return 0.0;
        }
    }
}

fn patterned(plain: Surface, material: Material, uv: vec2f, blur: vec2f, seed: u32) -> Surface {
    var surface = plain;
    let pattern = material.pattern;
    if pattern == WINDOWS || pattern == SHOPS {
        return facade(surface, material, uv, blur, seed);
    } else if pattern == STRIPES {
        let spacing = max(material.sizes.xy, vec2f(1e-3));
        let joints = bands(uv / spacing + 0.5, vec2f(0.07), blur / spacing) * step(vec2f(1e-3), material.sizes.xy);
        surface.albedo *= 1.0 - material.sizes.z * 2.0 * max(joints.x, joints.y);
    } else if pattern == WILD {
        surface.albedo = mix(material.accent, surface.albedo, smoothstep(-0.9, -0.1, surface.position.y + frame.eye.y));
    } else if pattern == SHINING {
        surface.emission = material.colour * frame.night * 1.6;
    } else {
        surface.albedo = mix(surface.albedo, material.accent, min(markings(material, uv, blur), 1.0));
    }
    if FINE && (pattern == MOTTLED || (pattern >= ROAD && pattern <= WILD)) {
        let spot = surface.position.xz + frame.eye.xz;
        let far_m = length(surface.position);
        let grain = (noise(spot, 1.0).x - 0.5) * 0.14 / (1.0 + far_m / 30.0)
            + (noise(spot, 8.0).y - 0.5) * 0.22 / (1.0 + far_m / 600.0);
        surface.albedo *= 1.0 + grain;
    }
    return surface;
}
