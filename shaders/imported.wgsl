// People's own models. Their vertices, materials and textures all lie in the page, as src/pack/imported.rs describes.

@group(3) @binding(0) var<storage> page: array<u32>;

const VERTEX_WORDS = 8u;
const SKIN_WORDS = 6u;
// A material's fourth word has a byte for each axis's wrapping, and then these.
const NEAREST = 1u << 16u;
const UNLIT = 2u << 16u;
const BLENDED = 4u << 16u;
// An index from this up is a corner of a point's square, which is from the first of these to the second in pixels.
const POINT = 1u << 22u;
const POINT_PX = vec2f(1.5, 10.0);
// What is pushed back goes at least this share of its distance.
const PUSHED_MIN = 0.004;

struct VertexOutput {
    @builtin(position) clip: vec4f,
    @location(0) position: vec3f,
    @location(1) normal: vec3f,
    @location(2) uv: vec2f,
    @location(3) colour: vec4f,
    // Where its texels begin, its width and height, and its wrapping and flags.
    @location(4) @interpolate(flat) material: vec4u,
    @location(5) @interpolate(flat) cutoff_gloss_dither: vec4f,
    @location(6) @interpolate(flat) flat_colour: u32,
}

fn two_floats(word: u32) -> vec2f {
    return bitcast<vec2f>(vec2u(page[word], page[word + 1u]));
}

fn word_of(number: u32, tile: u32) -> u32 {
    return draws[tile].words[0] + select(number, (number - POINT) / 4u, number >= POINT) * VERTEX_WORDS;
}

fn position_at(word: u32, tile: u32) -> vec3f {
    return draws[tile].anchor + vec3f(two_floats(word), bitcast<f32>(page[word + 2u]));
}

fn colour_at(word: u32) -> vec4f {
    let colour = unpack4x8unorm(page[word]);
    return vec4f(linear(colour.rgb), colour.a);
}

@vertex
fn depth(@builtin(vertex_index) number: u32, @builtin(instance_index) tile: u32) -> @builtin(position) vec4f {
    return frame.clip_from_eye * vec4f(position_at(word_of(number, tile), tile), 1.0);
}

@vertex
fn vertex(@builtin(vertex_index) number: u32, @builtin(instance_index) tile: u32) -> VertexOutput {
    let draw = draws[tile];
    let word = word_of(number, tile);
    let material = draw.words[1] + page[word + 7u] * SKIN_WORDS;
    var position = position_at(word, tile);
    if number >= POINT {
        let pixel_m = frame.pixel * length(position);
        let side_m = clamp(two_floats(word + 4u).x, POINT_PX.x * pixel_m, POINT_PX.y * pixel_m);
        let corner = (vec2f(vec2u(number, number >> 1u) & vec2u(1u)) - 0.5) * side_m;
        position += normalize(frame.right) * corner.x + normalize(frame.up) * corner.y;
    }
    // It goes along its own ray, and so keeps its pixels, but loses them to whatever is finer.
    let pushed = min(max(draw.map.x / length(position), PUSHED_MIN), draw.map.y);
    return VertexOutput(
        frame.clip_from_eye * vec4f(position * (1.0 + pushed), 1.0),
        position,
        unpack4x8snorm(page[word + 3u]).xyz,
        two_floats(word + 4u),
        colour_at(word + 6u),
        vec4u(draw.words[2] + page[material], page[material + 1u], page[material + 2u], page[material + 3u]),
        vec4f(two_floats(material + 4u), draw.dither),
        draw.flat_colour,
    );
}

fn texel(first_word: u32, size: vec2f, wrap: vec2u, at: vec2f) -> vec4f {
    let repeated = at - size * floor((at + 0.5) / size);
    let twice = at - 2.0 * size * floor((at + 0.5) / (2.0 * size));
    let mirrored = min(twice, 2.0 * size - 1.0 - twice);
    let wrapped = select(select(repeated, at, wrap == vec2u(1u)), mirrored, wrap == vec2u(2u));
    let place = vec2u(clamp(wrapped, vec2f(0.0), size - 1.0));
    return colour_at(first_word + place.y * u32(size.x) + place.x);
}

fn material_level(material: vec4u, level: u32, uv: vec2f) -> vec4f {
    var first_word = material.x;
    var whole = material.yz;
    for (var skipped = 0u; skipped < level; skipped++) {
        first_word += whole.x * whole.y;
        whole = max(whole / 2u, vec2u(1u));
    }
    let size = vec2f(whole);
    let wrap = vec2u(material.w, material.w >> 8u) & vec2u(255u);
    let at = floor(uv * size - 0.5);
    var share = uv * size - 0.5 - at;
    if level == 0u && (material.w & NEAREST) != 0u {
        share = step(vec2f(0.5), share);
    }
    let top = mix(texel(first_word, size, wrap, at), texel(first_word, size, wrap, at + vec2f(1.0, 0.0)), share.x);
    let below = at + vec2f(0.0, 1.0);
    let bottom = mix(texel(first_word, size, wrap, below), texel(first_word, size, wrap, at + 1.0), share.x);
    return mix(top, bottom, share.y);
}

@fragment
fn fragment(in: VertexOutput) -> @location(0) vec4f {
    let size = vec2f(in.material.yz);
    let blur = max(length(dpdx(in.uv) * size), length(dpdy(in.uv) * size));
    let level = clamp(log2(max(blur, 1.0)), 0.0, f32(firstLeadingBit(max(in.material.y, in.material.z))));
    var face = normalize(cross(dpdx(in.position), dpdy(in.position)));
    face = select(face, -face, dot(face, in.position) > 0.0);

    var colour = material_level(in.material, u32(level + select(0.5, 0.0, FINE)), in.uv);
    if FINE {
        colour = mix(colour, material_level(in.material, u32(ceil(level)), in.uv), fract(level));
    }
    colour *= in.colour;
    let cutoff = select(in.cutoff_gloss_dither.x, dither(in.clip.yx), (in.material.w & BLENDED) != 0u);
    if DISCARDS && (colour.a < cutoff || dithered_out(in.clip.xy, in.cutoff_gloss_dither.zw)) {
        discard;
    }
    if FLAT {
        return unpack4x8unorm(in.flat_colour);
    }
    // A face with no normals is flat, and the back of a two-sided one has the front's, turned round.
    let along = dot(in.normal, face);
    let normal = select(face, normalize(in.normal) * sign(along), abs(along) > 0.01);
    var surface = Surface(in.position, normal, colour.rgb, in.cutoff_gloss_dither.y, vec3f(0.0), 1.0, 0.15);
    if (in.material.w & UNLIT) != 0u {
        surface = Surface(in.position, normal, vec3f(0.0), 0.0, colour.rgb * 0.8, 1.0, 0.0);
    }
    return vec4f(shade(weathered(surface, 1.0, 0.0, 0.9), lighting_at(in.position, normal, true), true), 1.0);
}
