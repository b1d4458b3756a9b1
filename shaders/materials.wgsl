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
    // And then its cladding, from bit 4.
    looks: u32,
    accent: vec3f,
    gloss: f32,
    sizes: vec4f,
}

fn pattern_of(material: Material) -> u32 {
    return material.looks & 15u;
}

fn cladding_of(material: Material) -> u32 {
    return material.looks >> 4u;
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

// What most patterns are made of: a rectangle of `width` in the middle of each square of a grid.
struct Grid {
    per_unit: vec2f,
    offset: vec2f,
    width: vec2f,
}

fn has_windows(material: Material) -> bool {
    return HAS_BUILDINGS && (pattern_of(material) == WINDOWS || pattern_of(material) == SHOPS);
}

fn is_shop_front(material: Material, uv: vec2f) -> bool {
    return pattern_of(material) == SHOPS && abs(uv.y - 0.5) < 0.5;
}

// `uv` is in bays and floors on a facade, and otherwise in metres: across from the centre line, and along.
fn grid_of(material: Material, uv: vec2f) -> Grid {
    let sizes = material.sizes;
    var grid = Grid(vec2f(1.0), vec2f(0.0), vec2f(0.0));
    if has_windows(material) {
        let shop = is_shop_front(material, uv);
        grid = Grid(vec2f(1.0), vec2f(0.0, select(-0.03, 0.08, shop)), select(sizes.zw, vec2f(0.84, 0.68), shop));
    } else if pattern_of(material) == STRIPES {
        // The rectangles are what lies between the joints.
        let jointed = sizes.xy > vec2f(1e-3);
        grid = Grid(1.0 / select(vec2f(1.0), sizes.xy, jointed), vec2f(0.0), select(vec2f(1.0), vec2f(0.93), jointed));
    } else if HAS_PAVING && pattern_of(material) == ROAD {
        grid = Grid(vec2f(1.0 / sizes.z, 1.0 / 9.0), vec2f(0.5 - sizes.x / sizes.z, 0.0), vec2f(0.14 / sizes.z, 0.36));
    } else if HAS_PAVING && pattern_of(material) == CROSSING {
        grid = Grid(vec2f(1.0 / 1.1), vec2f(0.0), vec2f(0.5, 1.0));
    }
    return grid;
}

// No two panes lie quite alike, so each gives back a little more or less of the sky.
fn glass_gloss(material: Material, own: f32) -> f32 {
    return material.gloss * (1.1 + 1.3 * own);
}

// Which windows are lit depends only on `uv` and the seed, so it is the same at every level.
fn facade(plain: Surface, material: Material, glass: f32, uv: vec2f, blur: vec2f, seed: u32) -> Surface {
    var surface = plain;
    // When a window is smaller than a pixel, a stretch of them stands in, and after that the building's average.
    let far = max(blur.x, blur.y);
    let own = chance(vec2i(floor(uv)), seed);
    let sharp = 1.0 - smoothstep(0.4, 1.0, far);
    surface.albedo = mix(surface.albedo, material.accent * (1.0 + (own.y - 0.5) * 0.6 * sharp), glass);
    surface.gloss = glass_gloss(material, mix(0.5, own.y, sharp)) * glass;
    var lamp = vec3f(0.0);
    if EFFECTS {
        let stretch = chance(vec2i(floor(uv / vec2f(4.0, 2.0))), seed + 1u);
        // They come on one by one as dusk falls.
        let busy = select(0.16 + 0.3 * f32(seed & 7u) / 7.0, 0.85, is_shop_front(material, uv)) * min(frame.night * 2.5, 1.0);
        let share = busy * mix(2.0 * stretch.x * stretch.x + 0.33, 1.0, smoothstep(1.0, 2.5, far));
        let lit = mix(share, f32(own.x < share) * (0.5 + own.z), sharp);
        let tone = mix(vec3f(1.0, 0.62, 0.28), vec3f(0.85, 0.85, 0.8), material.gloss * f32((seed >> 3u) & 3u) / 3.0);
        lamp = tone * (lit * (0.9 - 0.5 * frame.night));
        surface.emission = lamp * glass;
    }
    if !DISTANT && is_shop_front(material, uv) {
        if blur.y < SHOP_BLUR_MAX {
            surface = shop_front(surface, material.sizes.xy, glass, uv, blur, seed);
        }
    } else if !DISTANT && blur.y < FACADE_BLUR_MAX {
        var wall = plain;
        if cladding_of(material) % SHUTTERS != 0u {
            wall.albedo *= 1.0 + courses(cladding_of(material), uv * material.sizes.xy, blur * material.sizes.xy);
        }
        wall.albedo *= 1.0 - 0.35 * band(uv.y + 0.41, 1.18, blur.y);
        let detailed = bay(wall, material, lamp, own, uv, blur, seed);
        let near = 1.0 - smoothstep(0.45, 1.0, blur.y / FACADE_BLUR_MAX);
        surface.albedo = mix(surface.albedo, detailed.albedo, near);
        surface.gloss = mix(surface.gloss, detailed.gloss, near);
        surface.emission = mix(surface.emission, detailed.emission, near);
    }
    return surface;
}

// How much of the pixel is paint.
fn road_markings(sizes: vec4f, dashes: f32, across: f32, blur: f32) -> f32 {
    let one_lane = sizes.y - sizes.x < sizes.z * 1.5;
    let between = step(select(0.5, -0.5, one_lane) * sizes.z, across - sizes.x) * step(across, sizes.y - sizes.z / 2.0);
    let inner = band(across - sizes.x - 0.16, 0.12, blur) * f32(!one_lane);
    return dashes * between + inner + band(across - sizes.y, 0.12, blur) * 0.7;
}

// How much lighter or darker a road is: where wheels run, where it has been dug up and mended, and along its cracks.
fn wear(sizes: vec4f, uv: vec2f, blur: vec2f) -> f32 {
    let from_track = abs(fract((abs(uv.x) - sizes.x) / sizes.z * 2.0) - 0.5) * 2.0;
    let on_grid = uv / vec2f(2.3, 4.5);
    let own = chance(vec2i(floor(on_grid)), 9u);
    let within = fract(on_grid) - 0.5;
    let mended = step(own.x, 0.07) * band(within.x, 0.4 + 0.55 * own.y, blur.x / 2.3) * band(within.y, 0.3 + 0.65 * own.z, blur.y / 4.5);
    let zigzag = abs(fract(uv.y * 0.9 + own.y) - 0.5) * 0.1 + abs(fract(uv.y * 2.3) - 0.5) * 0.04;
    let crack = step(0.86, own.x) * band(within.x + zigzag - 0.07 + within.y * (own.z - 0.5), 0.014, (blur.x + blur.y) / 2.3);
    return (from_track * from_track * 0.16 - 0.05 + mended * (own.w * 0.5 - 0.36) - crack * 0.6) / (1.0 + blur.y);
}

fn runway_markings(sizes: vec4f, uv: vec2f, blur: vec2f) -> f32 {
    let across = abs(uv.x);
    let stripes = bands(uv / vec2f(3.6, 50.0), vec2f(0.5, 0.6), blur / vec2f(3.6, 50.0));
    let keys = band(uv.y - sizes.y + 21.0, 30.0, blur.y) * stripes.x * band(across - 12.0, 18.0, blur.x);
    let aim = band(uv.y - sizes.y + 200.0, 45.0, blur.y) * band(across - 11.0, 6.0, blur.x);
    let centre = band(uv.x, 0.9, blur.x) * stripes.y * step(uv.y, sizes.y - 50.0);
    return keys + aim + centre + band(across - sizes.x + 1.0, 0.9, blur.x);
}

fn helipad_markings(uv: vec2f, blur: vec2f) -> f32 {
    let legs = band(abs(uv.x) - 3.0, 1.2, blur.x) * band(uv.y, 10.0, blur.y);
    let bar = band(uv.x, 6.0, blur.x) * band(uv.y, 1.2, blur.y);
    return max(legs, bar) + band(length(uv) - 11.0, 1.0, max(blur.x, blur.y));
}

fn patterned(plain: Surface, material: Material, uv: vec2f, blur: vec2f, seed: u32) -> Surface {
    var surface = plain;
    let pattern = pattern_of(material);
    let grid = grid_of(material, uv);
    let inside = bands(vec2f(abs(uv.x), uv.y) * grid.per_unit + grid.offset, grid.width, blur * grid.per_unit);
    let share = inside.x * inside.y;
    var paint = 0.0;
    if has_windows(material) {
        // The floor under the ground floor is blank. On a hillside more may show, and those have windows.
        surface = facade(surface, material, share * step(0.5, abs(uv.y + 0.5)), uv, blur, seed);
    } else if pattern == STRIPES {
        surface.albedo *= 1.0 - material.sizes.z * 2.0 * (1.0 - min(inside.x, inside.y));
        if FINE {
            // No two slabs or stones are quite alike.
            let own = chance(vec2i(floor(uv * grid.per_unit * step(vec2f(1e-3), material.sizes.xy))), 6u);
            let sharp = saturate(1.0 - 2.0 * max(blur.x * grid.per_unit.x, blur.y * grid.per_unit.y));
            surface.albedo *= 1.0 + ((own.x - 0.5) * 0.2 + (own.yzw - 0.5) * 0.04) * sharp;
        }
    } else if HAS_PAVING && pattern == ROAD {
        paint = road_markings(material.sizes, share, abs(uv.x), blur.x);
        surface.albedo *= 1.0 + wear(material.sizes, uv, blur);
    } else if HAS_PAVING && pattern == CROSSING {
        paint = share * 0.85;
    } else if IS_MIXED && pattern == RUNWAY {
        paint = runway_markings(material.sizes, uv, blur);
    } else if IS_MIXED && pattern == HELIPAD {
        paint = helipad_markings(uv, blur);
    } else if IS_MIXED && pattern == WILD {
        paint = 1.0 - smoothstep(-0.9, -0.1, surface.position.y + frame.eye.y);
    } else if HAS_BUILDINGS && EFFECTS && pattern == SHINING {
        surface.emission = material.colour * frame.night * 1.6;
    }
    if HAS_PAVING {
        surface.albedo = mix(surface.albedo, material.accent, min(paint, 1.0));
    }
    if FINE && (pattern == MOTTLED || (pattern >= ROAD && pattern <= WILD)) {
        let spot = surface.position.xz + frame.eye.xz;
        let far_m = length(surface.position);
        var grain = (noise(spot, 8.0).y - 0.5) * 0.22 / (1.0 + far_m / 600.0);
        if HAS_PAVING {
            grain += (noise(spot, 1.0).x - 0.5) * 0.14 / (1.0 + far_m / 30.0);
        }
        surface.albedo *= 1.0 + grain;
    }
    return surface;
}
