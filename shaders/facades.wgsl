// A facade from near: what its wall is clad in, its doors, and its windows, which are set back and have rooms behind them.

// All this has faded into the plain pattern by the time that a pixel is this share of a floor.
const FACADE_BLUR_MAX = 0.07;

// As `Cladding` in src/pack/metadata.rs.
const BRICK = 1u;
const STONE = 2u;
const BOARDS = 3u;
const SHUTTERS = 4u;

// The line of sight in a wall's own axes: across, up and inward.
fn into_wall(surface: Surface) -> vec3f {
    let across = vec2f(-surface.normal.z, surface.normal.x);
    return vec3f(dot(surface.position.xz, across), surface.position.y, -dot(surface.position, surface.normal));
}

// The share of a pixel that is in a rectangle round zero.
fn within(at: vec2f, size: vec2f, blur: vec2f) -> f32 {
    return band(at.x, size.x, blur.x) * band(at.y, size.y, blur.y);
}

// Where a line of sight from `at` meets a room's walls. w is 1 on its floor, 2 on its ceiling, 3 on its back and else 0.
fn meet_room(at: vec2f, way: vec3f, size: vec3f) -> vec4f {
    let to_sides = (step(vec3f(0.0), way) * size - vec3f(at, 0.0)) / (way + 1e-6);
    let reach = min(to_sides.x, min(to_sides.y, to_sides.z));
    let side = select(select(0.0, 3.0, reach == to_sides.z), select(1.0, 2.0, way.y > 0.0), reach == to_sides.y);
    return vec4f(vec3f(at, 0.0) + way * reach, side);
}

// How much of a room's light comes back from it. It has something against its back wall, and a picture over that.
fn home(at: vec2f, way: vec3f, size: vec2f, own: vec4f) -> f32 {
    let hit = meet_room(at, way, vec3f(size, 3.5));
    let along = fract((hit.x + hit.z) / size.x + own.x);
    let furniture = step(hit.y, 0.8 + own.w) * step(along, 0.55) + step(abs(hit.y - 2.0), 0.3) * step(0.75, along);
    let wall = select(0.8, 1.05, hit.w == 3.0) - 0.65 * furniture;
    return select(select(wall, 0.35, hit.w == 1.0), 1.5 - 0.25 * hit.z, hit.w == 2.0);
}

// How much lighter or darker its courses make a wall.
fn courses(cladding: u32, at_m: vec2f, blur_m: vec2f) -> f32 {
    let size_m = select(select(vec2f(3.6, 0.2), vec2f(1.0, 0.44), cladding == STONE), vec2f(0.34, 0.115), cladding == BRICK);
    let at = vec2f(at_m.x / size_m.x + 0.5 * floor(at_m.y / size_m.y), at_m.y / size_m.y);
    let blur = blur_m / size_m;
    let face = 1.0 - 0.02 / size_m;
    let inside = bands(at, face, blur);
    let tone = (chance(vec2i(floor(at)), 2u).x - 0.5) * saturate(1.3 - max(blur.x, blur.y));
    let joint = face.x * face.y - inside.x * inside.y;
    return select(tone * 0.12 - joint * 0.4, tone * 0.42 + joint * 0.55, cladding == BRICK);
}

// `lamp` is the light in the room, and `own` is the window's chance.
fn bay(wall: Surface, material: Material, lamp: vec3f, own: vec4f, uv: vec2f, blur: vec2f, seed: u32) -> Surface {
    var surface = wall;
    let size_m = material.sizes.xy;
    let blur_m = blur * size_m;
    let is_masonry = material.sizes.z < 0.64;
    let is_door = floor(uv.y) == 0.0 && (u32(uv.x) + seed) % 4u == 1u && is_masonry;
    let opening = select(material.sizes.zw * size_m, vec2f(1.1, 2.2), is_door);
    let at = vec2f(fract(uv.x) - 0.5, select(fract(uv.y), uv.y, floor(uv.y) == -1.0)) * size_m - vec2f(0.0, select(0.53 * size_m.y, 1.1, is_door));
    let building = chance(vec2i(1), seed);
    let paint = mix(vec3f(0.04, 0.11, 0.07), vec3f(0.1, 0.16, 0.24), building.x) + step(0.75, building.y) * vec3f(0.12, -0.04, -0.08);

    let over_sill = at.y + opening.y / 2.0;
    let ledge = band(at.x, opening.x + 0.26, blur_m.x) * f32(is_masonry);
    let trim = ledge * (band(over_sill + 0.05, 0.1, blur_m.y) + band(over_sill - opening.y - 0.1, 0.2, blur_m.y));
    surface.albedo = mix(surface.albedo * (1.0 - 0.45 * ledge * band(over_sill + 0.17, 0.14, blur_m.y)), vec3f(0.62, 0.59, 0.52), trim * 0.8);
    let shutters = f32(cladding_of(material) == SHUTTERS && !is_door) * within(vec2f(abs(at.x) - 0.75 * opening.x, at.y), opening * vec2f(0.46, 1.0), blur_m);
    surface.albedo = mix(surface.albedo, max(paint, vec3f(0.02)) * (1.2 + 0.7 * step(0.5, fract(at.y * 8.0)) * saturate(1.0 - blur_m.y * 16.0)), shutters);

    let way = normalize(into_wall(wall));
    let back = at + way.xy / max(way.z, 0.1) * select(0.06, 0.2, is_masonry);
    let hole = within(at, opening, blur_m);
    let reaches_back = min(hole, within(back, opening, blur_m));
    let bars = max(band(back.x, 0.06, blur_m.x), band(back.y - 0.2 * opening.y, 0.05, blur_m.y) * step(0.4, building.z));
    let glazed = select(within(back, opening - 0.16, blur_m) * (1.0 - bars), within(back - vec2f(0.0, 0.55), vec2f(0.6), blur_m), is_door);
    let pane = reaches_back * glazed;
    let under_head = 1.0 - 0.55 * smoothstep(0.45, 0.0, opening.y / 2.0 - back.y);
    let joinery = select(select(vec3f(0.72, 0.7, 0.64), vec3f(0.07), !is_masonry || building.w < 0.25), max(paint, vec3f(0.02)), is_door);

    var room = 0.8 + 0.3 * back.y;
    if FINE {
        room = home(back + size_m * vec2f(0.5, 0.53), way, size_m, own);
    }
    let blind = band(back.y - opening.y / 2.0, opening.y * max(own.w * 3.2 - 1.7, 0.0), blur_m.y);
    let curtains = (1.0 - band(back.x, opening.x * 0.5, blur_m.x)) * step(own.w, 0.22) * f32(is_masonry);
    let cloth = max(blind, curtains);
    let behind = mix(material.accent * (0.25 + 0.75 * room) * (0.6 + 0.6 * own.y), mix(material.accent, vec3f(0.5, 0.46, 0.38), 0.75), cloth * select(0.3, 1.0, is_masonry));
    let reveal = wall.albedo * select(0.62, 0.35, back.y > opening.y / 2.0);
    surface.albedo = surface.albedo * (1.0 - hole) + reveal * (hole - reaches_back) + mix(joinery, behind, glazed) * (reaches_back * under_head);
    surface.gloss = glass_gloss(material, own.y) * pane;
    surface.emission = lamp * (pane * mix(room, 0.75, cloth) + 0.25 * (hole - reaches_back));
    return surface;
}
