// A shop front from near: a sign over it, a door, and a lit room behind its glass. Each shop has two bays.

// Their detail has faded into the plain pattern by the time that a pixel is this share of a floor.
const SHOP_BLUR_MAX = 0.1;
const ROOM_DEPTH_M = 4.0;

// These tables are not arrays, since a software adapter copies one of those for each pixel.
fn pick(first: vec4u, second: vec4u, number: u32) -> u32 {
    let four = select(first, second, (number & 4u) != 0u);
    let two = select(four.xy, four.zw, (number & 2u) != 0u);
    return select(two.x, two.y, (number & 1u) != 0u);
}

// A letter is 3 by 5 dots, from the top left, as bits from the highest of 15. They are ABCDEFHIKLORSTY, numbered from 1,
// and lie two to a number with the earlier in the low half.
fn letter(number: u32) -> u32 {
    let pair = pick(vec4u(0x2bed0000u, 0x39236baeu, 0x79a76b6eu, 0x5bed79a4u), vec4u(0x5bad7497u, 0x7b6f4927u, 0x388e6badu, 0x5a927492u), number >> 1u);
    return select(pair, pair >> 16u, (number & 1u) != 0u);
}

// CAFE, BAKERY, BOOKS, DELI, SHOES, FLORIST, TOYS or TAILOR. Each has its word, with a letter in each 4 bits from the
// lowest; the colours of its paint and its goods, as 0xbbggrr; and a byte each for how many of those stand in a metre,
// how many shelves it has, and how much their colours vary.
fn trade_of(number: u32) -> vec4u {
    return vec4u(
        pick(vec4u(0x5613u, 0xfc5912u, 0xd9bb2u, 0x8a54u), vec4u(0xd5b7du, 0xed8cba6u, 0xdfbeu, 0xcba81eu), number),
        pick(vec4u(0x24303cu, 0x28608cu, 0x304824u, 0x242890u), vec4u(0x282424u, 0x506838u, 0x985024u, 0x442450u), number),
        pick(vec4u(0x4070a0u, 0x50a0e0u, 0x707090u, 0x3070e0u), vec4u(0x384860u, 0x50a060u, 0xa0a0a0u, 0x806050u), number),
        pick(vec4u(0x200101u, 0x200403u, 0xc0050cu, 0x700304u), vec4u(0x400402u, 0x900203u, 0xff0302u, 0x600105u), number),
    );
}

// 1 within a letter of the word, at a place that is in dots from its middle.
fn lettering(word: u32, at: vec2f) -> f32 {
    let count = (firstLeadingBit(word) + 4u) / 4u;
    let dot = floor(vec2f(at.x + f32(count) * 2.0 - 0.5, 2.5 - at.y));
    let cell = vec2u(clamp(dot, vec2f(0.0), vec2f(31.0, 4.0)));
    let is_within = all(dot == vec2f(cell)) && cell.x % 4u < 3u;
    return f32(is_within) * f32((letter((word >> (cell.x & 28u)) & 15u) >> (14u - cell.y * 3u - min(cell.x & 3u, 2u))) & 1u);
}

// The light from a shop, to someone who looks in at `at` along `way`. Both are in metres: across, up and inward.
fn shop(at: vec2f, way: vec3f, size: vec3f, trade: vec4u) -> vec3f {
    let hit = meet_room(at, way, size);
    let stock = unpack4x8unorm(trade.w).xyz * vec3f(255.0, 255.0 / 2.0, 1.0);
    var colour = mix(vec3f(0.62, 0.54, 0.42), unpack4x8unorm(trade.y).rgb, 0.3);
    if hit.w == 1.0 || hit.w == 2.0 {
        let is_lamp = hit.w == 2.0 && all(abs(fract(hit.xz / 2.0) - 0.5) < vec2f(0.2, 0.1));
        colour = select(select(vec3f(0.22, 0.15, 0.1), vec3f(0.42, 0.38, 0.3), hit.w == 2.0), vec3f(2.5, 2.2, 1.7), is_lamp);
    } else if hit.y < 2.0 {
        let on_shelves = vec2f(hit.x + hit.z, hit.y) * stock.xy;
        let goods = chance(vec2i(floor(on_shelves)), 3u);
        let is_goods = fract(on_shelves.y) < 0.4 + goods.w * 0.35 && fract(on_shelves.x) > 0.2;
        let own = mix(unpack4x8unorm(trade.z).rgb, goods.xyz, stock.z * 0.7);
        colour = select(colour * 0.4, own * own, is_goods);
    }
    return colour * (1.0 - 0.1 * hit.z);
}

// `glass` is the share of the pixel that is window.
fn shop_front(plain: Surface, size_m: vec2f, glass: f32, uv: vec2f, blur: vec2f, seed: u32) -> Surface {
    var surface = plain;
    let trade = trade_of(u32(uv.x / 2.0) * 3u + seed);
    let paint = linear(unpack4x8unorm(trade.y).rgb);
    let near = 1.0 - smoothstep(0.4, 1.0, blur.y / SHOP_BLUR_MAX);
    let at = vec2f(fract(uv.x / 2.0) * 2.0, uv.y);
    let inside = shop(at * size_m, normalize(into_wall(surface)), vec3f(2.0 * size_m.x, 0.85 * size_m.y, ROOM_DEPTH_M), trade);
    let door = within(at - vec2f(1.72, 0.3), vec2f(0.4, 0.7), blur);
    let in_door = within(at - vec2f(1.72, 0.38), vec2f(0.28, 0.46), blur) * (1.0 - within(at - vec2f(1.62, 0.31), vec2f(0.02, 0.1), blur));
    let pane = mix(glass * (1.0 - band(uv.y - 0.65, 0.02, blur.y)) * (1.0 - band(uv.y, 0.32, blur.y)), in_door, door) * near;
    let front = within(at - vec2f(1.0, 0.48), vec2f(1.92, 0.96), blur) * near;
    surface.albedo = mix(surface.albedo, paint * (1.0 + 0.6 * door), front) * (1.0 - 0.85 * pane);
    surface.gloss = mix(surface.gloss, pane * 0.7, near);
    surface.emission = surface.emission * (1.0 - near) + inside * (0.45 + 0.1 * frame.night) * pane;

    // The word is over the first bay, since a wall may end before the second.
    let dot_size = vec2f(0.033, 0.028);
    let sharp = 1.0 - smoothstep(0.8, 1.8, max(blur.x / dot_size.x, blur.y / dot_size.y));
    let board = within(at - vec2f(1.0, 0.865), vec2f(1.84, 0.19), blur) * near;
    let text = mix(0.1, lettering(trade.x, vec2f(0.53 - at.x, at.y - 0.865) / dot_size), sharp) * board;
    surface.albedo = mix(surface.albedo, vec3f(0.9, 0.84, 0.66), text);
    surface.emission += (paint * 0.5 * board + vec3f(1.0, 0.85, 0.55) * text) * (frame.night * 0.7) + 0.12 * text;
    return surface;
}
