// The city's boxes, houses and tree crowns, each from a few numbers in its page. A vertex's index says which part and
// which corner of it. src/pack/part.rs describes both, and works the same corners out.

@group(3) @binding(0) var<storage> page: array<u32>;

const PART_WORDS = 8u;
const BOTTOM = 0u;
const EAVES = 8u;
const PEAK = 16u;
const WALL = 0u;
const FLAT_ROOF = 32u;
const PITCHED_ROOF = 64u;
const OVERHANG_M = 0.35;
const RIDGE_M = 0.05;

// It is seen from `viewer`, which is a place from the tile's anchor if its z is 1, and a direction if that is 0.
fn corner_of(number: u32, first_word: u32, viewer: vec3f) -> Corner {
    let word = first_word + (number >> 7u) * PART_WORDS;
    let middle = bitcast<vec2f>(vec2u(page[word], page[word + 1u]));
    let datum_m = bitcast<f32>(page[word + 2u]);
    let top_m = bitcast<f32>(page[word + 3u]);
    let ahead = unpack2x16snorm(page[word + 4u]);
    let sizes = page[word + 5u];
    let heights = page[word + 6u];
    let looks = page[word + 7u];
    let half = vec2f(vec2u(sizes & 0xffffu, sizes >> 16u)) / 256.0;
    let pitch_m = f32(heights >> 16u) / 256.0;
    let bottom_m = datum_m + f32(bitcast<i32>(heights << 16u) >> 16u) / 64.0;
    let eaves_m = top_m - pitch_m;

    let height = number & 24u;
    let face = number & 96u;
    let turn = mat2x2f(vec2f(-ahead.y, ahead.x), ahead);
    // Of two opposite walls only one is drawn, which is the one on the viewer's side.
    let to_viewer = (viewer.xy - middle * viewer.z) * turn;
    let is_opposite = face == WALL && select(to_viewer.y, to_viewer.x, (number & 1u) == 1u) < 0.0;
    let side = (number & 3u) | select(0u, 2u, is_opposite);
    // These are to its right and ahead of it.
    let outward = select(vec2f(0.0, 1.0), vec2f(1.0, 0.0), (side & 1u) == 1u) * select(1.0, -1.0, side >= 2u);
    let along = vec2f(outward.y, -outward.x);
    let end = select(-1.0, 1.0, (number & 4u) != 0u);
    var y = select(select(top_m, eaves_m, height == EAVES), bottom_m, height == BOTTOM);
    var spot = (outward + along * end) * half;
    var normal = vec3f(0.0, 0.0, 1.0);
    var uv = spot;
    var from_ends_m = vec2f(1.0);
    if face == WALL {
        let material = materials[looks & 255u];
        let unit_m = select(vec2f(1.0), material.sizes.xy, has_windows(material));
        let bays = max(floor(2.0 * abs(dot(along, half)) / unit_m.x + 0.5), 1.0);
        let aside = select(end, 0.0, height == PEAK);
        spot = (outward + along * aside) * half;
        normal = vec3f(outward, 0.0);
        from_ends_m = select(from_ends_m, abs(dot(along, half)) * (1.0 + vec2f(aside, -aside)), has_windows(material));
        uv = vec2f(f32(side) * 24.0 + bays * (1.0 + aside) / 2.0, (min(y, eaves_m) - datum_m) / unit_m.y);
    } else if face == PITCHED_ROOF {
        let low_m = top_m - pitch_m * (1.0 + OVERHANG_M / half.y);
        y = select(low_m, top_m + RIDGE_M, height == PEAK);
        spot = (select(outward, vec2f(0.0), height == PEAK) + along * end) * (half + OVERHANG_M);
        normal = vec3f(outward * (top_m + RIDGE_M - low_m), half.y + OVERHANG_M);
        uv = spot;
    } else if face != FLAT_ROOF {
        spot = select(vec2f(0.0), outward * half.x, height == EAVES);
        normal = vec3f(spot, y - eaves_m + 0.4 * half.x - 1e-6);
        uv = vec2f(0.0, 8.0);
    }
    return Corner(
        vec3f(middle + turn * spot, y).xzy,
        vec4f(normalize(vec3f(turn * normal.xy, normal.z)).xzy, 0.0),
        round(uv * UV_STEPS) / UV_STEPS,
        select(looks, looks >> 8u, face == FLAT_ROOF || face == PITCHED_ROOF) & 255u,
        looks >> 16u,
        from_ends_m,
    );
}

@vertex
fn depth(@builtin(vertex_index) number: u32, draw: Tile, @location(5) first_word: u32) -> @builtin(position) vec4f {
    let corner = corner_of(number, first_word, vec3f(frame.toward_light.xz, 0.0));
    return frame.clip_from_eye * vec4f(draw.anchor_step.xyz + corner.position, 1.0);
}

@vertex
fn vertex(@builtin(vertex_index) number: u32, draw: Tile, @location(5) first_word: u32) -> VertexOutput {
    return shaded(corner_of(number, first_word, vec3f(-draw.anchor_step.xz, 1.0)), draw);
}
