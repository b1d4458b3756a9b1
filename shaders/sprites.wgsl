// As src/render/scene/sprites.rs describes.

const GLOW = 1u;
const PATCH = 2u;
const STRIPE = 3u;
const CHEVRON = 4u;
const HALO = 5u;
const RING = 6u;
const FLASH = 7u;
const DISC = 8u;
const CLOUD = 9u;
// Each is drawn a little nearer along the line of sight, so that one that lies on the ground is not lost in it.
const NEARER = 0.97;

struct Sprite {
    @location(0) centre: vec3f,
    @location(1) across: vec3f,
    @location(2) along: vec3f,
    @location(3) colour: vec4f,
    @location(4) style: u32,
}

struct VertexOutput {
    @builtin(position) clip: vec4f,
    @location(0) corner: vec2f,
    @location(1) colour: vec4f,
    @location(2) @interpolate(flat) style: u32,
}

@vertex
fn vertex(@builtin(vertex_index) number: u32, sprite: Sprite) -> VertexOutput {
    let corner = vec2f(vec2u(0x16u >> number, 0x34u >> number) & vec2u(1u)) * 2.0 - 1.0;
    let position = sprite.centre + sprite.across * corner.x + sprite.along * corner.y;
    let shines = sprite.style == GLOW || (sprite.style >= CHEVRON && sprite.style <= FLASH);
    // A cloud has the sun on its top, and is in its own shade below.
    let sunlit = select(0.5, 0.42 + 0.5 * corner.y, sprite.style == CLOUD);
    let light = select(frame.ambient * select(1.0, 1.7, sprite.style == CLOUD) + frame.light * sunlit, vec3f(2.5 / max(frame.exposure, 1.0)), shines);
    let air = air_before(sprite.centre);
    let colour = finish(linear(sprite.colour.rgb) * light * air.a + air.rgb);
    return VertexOutput(frame.clip_from_eye * vec4f(position * NEARER, 1.0), corner, vec4f(colour, sprite.colour.a), sprite.style);
}

@fragment
fn fragment(in: VertexOutput) -> @location(0) vec4f {
    let squares = in.corner * in.corner;
    var out = squares.x + squares.y;
    switch in.style {
        case PATCH: { out = dot(squares, squares); }
        case STRIPE: { out = squares.x; }
        case CHEVRON: { out = pow(abs(in.corner.y + abs(in.corner.x) - 0.5) * 2.0, 6.0); }
        case HALO: { out = sqrt(sqrt(out)); }
        case RING: { out = abs(out - 0.85) / 0.15; }
        case FLASH: { out = 0.6 * step(max(squares.x, squares.y), 0.7); }
        case DISC: { out = max(0.45 * step(out, 0.86), (out - 0.94) / 0.06); }
        case CLOUD: { out = 1.25 * out + 0.1 * (sin(in.corner.x * 8.0) * sin(in.corner.y * 7.0 + in.corner.x * 3.0) - 1.5); }
        default: {}
    }
    return vec4f(in.colour.rgb, in.colour.a * (1.0 - smoothstep(0.0, 1.0, out)));
}
