// A shop front from near: a sign over it, and a lit room behind its glass. Each shop has two bays.

// Their detail has faded into the plain pattern by the time that a pixel is this share of a bay.
const SHOP_BLUR_MAX = 0.1;
const ROOM_DEPTH_M = 5.0;

// Letters of 3 by 5 dots, from the top left, as bits from the highest of 15. A word has them by their places here, in
// 4 bits each from the lowest, and ends at a 0:      A        B        C        D        E        F        H        I
var<private> letters: array<u32, 16> = array(0u, 0x2bedu, 0x6baeu, 0x3923u, 0x6b6eu, 0x79a7u, 0x79a4u, 0x5bedu, 0x7497u,
//  K        L        O        R        S        T        Y
    0x5badu, 0x4927u, 0x2b6au, 0x6badu, 0x388eu, 0x7492u, 0x5a92u);
// CAFE, BAKERY, BOOKS, DELI, SHOES, HOTEL, TOYS, BISTRO
var<private> words: array<u32, 8> = array(0x5613u, 0xfc5912u, 0xd9bb2u, 0x8a54u, 0xd5b7du, 0xa5eb7u, 0xdfbeu, 0xbced82u);

// 1 within a letter of the word, at a place that is in dots from its middle.
fn lettering(word: u32, at: vec2f) -> f32 {
    let count = (firstLeadingBit(word) + 4u) / 4u;
    let dot = floor(vec2f(at.x + f32(count) * 2.0 - 0.5, 2.5 - at.y));
    let cell = vec2u(clamp(dot, vec2f(0.0), vec2f(31.0, 4.0)));
    let is_within = all(dot == vec2f(cell)) && cell.x % 4u < 3u;
    return f32(is_within) * f32((letters[(word >> (cell.x / 4u * 4u)) & 15u] >> (14u - cell.y * 3u - cell.x % 4u % 3u)) & 1u);
}

// The light from a room, to someone who looks in at `at` along `way`. Both are in metres: across, up and inward.
fn room(at: vec2f, way: vec3f, size: vec3f, own: vec4f) -> vec3f {
    let to_sides = (step(vec3f(0.0), way) * size - vec3f(at, 0.0)) / (way + 1e-6);
    let reach = min(to_sides.x, min(to_sides.y, to_sides.z));
    let hit = vec3f(at, 0.0) + way * reach;
    var colour = mix(vec3f(0.6, 0.5, 0.36), own.yzw * 0.6, 0.3);
    if reach == to_sides.y {
        let is_lamp = way.y > 0.0 && all(abs(fract(hit.xz / 2.0) - 0.5) < vec2f(0.2, 0.1));
        colour = select(select(vec3f(0.22, 0.15, 0.1), vec3f(0.42, 0.38, 0.3), way.y > 0.0), vec3f(2.5, 2.2, 1.7), is_lamp);
    } else if hit.y < 2.0 {
        let on_shelves = vec2f((hit.x + hit.z) * 3.0, hit.y * 2.0);
        let goods = chance(vec2i(floor(on_shelves)), 3u);
        let is_goods = fract(on_shelves.y) < goods.w * 0.75 && fract(on_shelves.x) > 0.15;
        colour = select(colour * 0.4, mix(goods.xyz * goods.xyz * 0.7, colour, 0.35), is_goods);
    }
    return colour * (1.0 - 0.09 * hit.z);
}

// `glass` is the share of the pixel that is window.
fn shop_front(plain: Surface, size_m: vec2f, glass: f32, uv: vec2f, blur: vec2f, seed: u32) -> Surface {
    var surface = plain;
    let own = chance(vec2i(i32(floor(uv.x / 2.0)), 0), seed);
    let near = 1.0 - smoothstep(0.4, 1.0, blur.y / SHOP_BLUR_MAX);
    let at = vec2f(fract(uv.x / 2.0) * 2.0, uv.y);
    let way = vec3f(dot(surface.position.xz, vec2f(-surface.normal.z, surface.normal.x)), surface.position.y, -dot(surface.position, surface.normal));
    let inside = room(at * size_m, normalize(way), vec3f(2.0 * size_m.x, 0.85 * size_m.y, ROOM_DEPTH_M), own);
    let open = glass * near * (1.0 - band(fract(uv.x) - 0.36, 0.02, blur.x));
    surface.albedo *= 1.0 - 0.85 * glass * near;
    surface.emission = mix(surface.emission, inside * (0.42 + 0.2 * frame.night), open);

    let board = band(uv.y - 0.87, 0.17, blur.y) * band(at.x - 1.0, 1.9, blur.x) * near;
    let dot_size = 0.024 * vec2f(min(size_m.y / size_m.x, 1.5), 1.0);
    let sharp = 1.0 - smoothstep(0.6, 1.6, max(blur.x / dot_size.x, blur.y / dot_size.y));
    let text = mix(0.1, lettering(words[u32(own.x * 7.99)], (vec2f(1.0 - at.x, at.y) - vec2f(0.5, 0.87)) / dot_size), sharp);
    let paint = own.wyz * own.wyz * own.wyz * 0.22 + 0.012;
    surface.albedo = mix(surface.albedo, mix(paint, vec3f(0.85, 0.8, 0.65), text), board);
    surface.emission += (paint * 0.6 + vec3f(1.0, 0.85, 0.55) * text) * (board * frame.night * 0.7);
    return surface;
}
