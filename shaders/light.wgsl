// From a surface to a pixel: sun, sky, shadows, water, haze and tone mapping.
//
// Whatever is the same across a face, or nearly, is worked out at its vertices. That saves a GPU a little, and a
// software adapter a great deal: there, each uniform that a fragment shader reads costs as much as ten sums.

@group(1) @binding(0) var shadow_maps: texture_depth_2d_array;
@group(1) @binding(1) var shadow_sampler: sampler_comparison;

const LAMP = vec3f(1.0, 0.76, 0.48);
const TUNNEL_LAMP = vec3f(1.0, 0.92, 0.76);
// As in src/render/scene/settings.rs.
const SHADOW_TEXELS = 2048.0;

struct Surface {
    position: vec3f,
    normal: vec3f,
    albedo: vec3f,
    gloss: f32,
    emission: vec3f,
    // The share of the sky that it sees.
    open: f32,
    // The lamp light on it, when the lamps are on.
    lamp: f32,
}

// The light at one spot of a face.
struct Lighting {
    sun: vec3f,
    ambient: vec3f,
    // The light that the air in front of it adds, and the share of its own that gets through. Both are exposed.
    air: vec4f,
    // What it reflects, and how much if it is wholly glossy.
    mirror: vec4f,
    // Where it is in each shadow map.
    in_shadow: array<vec3f, 3>,
}

fn sky_colour(way: vec3f) -> vec3f {
    let sunward = max(dot(way, frame.toward_light), 0.0);
    let low = 1.0 - clamp(way.y, 0.0, 1.0);
    let low2 = low * low;
    let horizon = mix(frame.horizon, frame.glow, sunward * sunward * sunward);
    return mix(frame.zenith, horizon, low2 * low2 * low);
}

// Haze thins with height, and is light enough that a change of level can still be seen through it.
fn air_before(position: vec3f) -> vec4f {
    let distance = length(position) + 1e-6;
    let thin = 1.0 / (1.0 + max(frame.eye.y + position.y * 0.5, 0.0) / 400.0);
    let way = position / distance;
    let clear = exp(-distance * frame.haze_per_m * thin);
    return vec4f(sky_colour(vec3f(way.x, max(way.y, 0.0), way.z)) * (1.0 - clear), clear) * frame.exposure;
}

// `sun_share` is how much of the sun it may reflect.
fn mirror_at(position: vec3f, normal: vec3f, sun_share: f32) -> vec4f {
    let way = normalize(position);
    let mirrored = reflect(way, normal);
    let grazing = 1.0 - saturate(-dot(way, normal));
    // About the 160th power of the cosine.
    let off_sun = saturate(1.0 - 20.0 * (1.0 - dot(mirrored, frame.toward_light)));
    let narrowed = (off_sun * off_sun) * (off_sun * off_sun);
    let glint = narrowed * narrowed * step(0.001, dot(normal, frame.toward_light)) * frame.glint * sun_share;
    let colour = sky_colour(vec3f(mirrored.x, abs(mirrored.y), mirrored.z)) + frame.light * glint;
    return vec4f(colour, 0.1 + 0.8 * (grazing * grazing) * (grazing * grazing));
}

// A face that `glints` is small enough for its vertices to catch the sun's reflection.
fn lighting_at(position: vec3f, normal: vec3f, glints: bool) -> Lighting {
    var lighting: Lighting;
    lighting.sun = frame.light * max(dot(normal, frame.toward_light), 0.0);
    lighting.ambient = frame.ambient + frame.ambient_up * normal.y;
    lighting.air = air_before(position);
    lighting.mirror = mirror_at(position, normal, f32(glints));
    if SHADOWS {
        // It is pushed out by a texel or two, so as not to shade itself.
        lighting.in_shadow = array(
            (frame.shadow_from_eye[0] * vec4f(position + normal * frame.shadow_texel_m[0] * 2.0, 1.0)).xyz,
            (frame.shadow_from_eye[1] * vec4f(position + normal * frame.shadow_texel_m[1] * 2.0, 1.0)).xyz,
            (frame.shadow_from_eye[2] * vec4f(position + normal * frame.shadow_texel_m[2] * 2.0, 1.0)).xyz,
        );
    }
    return lighting;
}

// A tunnel has only its lamps, and looks the same at any hour.
fn underground(outside: Lighting, normal: vec3f, is_inside: bool) -> Lighting {
    var lighting = outside;
    lighting.sun *= f32(!is_inside);
    lighting.mirror *= f32(!is_inside);
    lighting.ambient = select(lighting.ambient, TUNNEL_LAMP * (0.42 + 0.3 * normal.y) / max(frame.exposure, 1.0), is_inside);
    return lighting;
}

fn holds(spot: vec3f) -> bool {
    return max(abs(spot.x), abs(spot.y)) < 0.99 && spot.z < 1.0;
}

// By the finest shadow map that holds the spot. The coarsest fades out toward its edge.
fn sunlit(spots: array<vec3f, 3>) -> f32 {
    let spot = select(select(spots[2], spots[1], holds(spots[1])), spots[0], holds(spots[0]));
    let map = select(select(frame.last_shadow_map, 1, holds(spots[1])), 0, holds(spots[0]));
    let at = spot.xy * vec2f(0.5, -0.5) + 0.5;
    // Three filtered samples round the spot hide the steps that one would show.
    let lit = (textureSampleCompareLevel(shadow_maps, shadow_sampler, at + vec2f(0.8, 0.2) / SHADOW_TEXELS, map, spot.z)
        + textureSampleCompareLevel(shadow_maps, shadow_sampler, at + vec2f(-0.6, 0.6) / SHADOW_TEXELS, map, spot.z)
        + textureSampleCompareLevel(shadow_maps, shadow_sampler, at + vec2f(-0.2, -0.8) / SHADOW_TEXELS, map, spot.z)) / 3.0;
    return mix(lit, 1.0, max(smoothstep(0.8, 0.99, max(abs(spots[2].x), abs(spots[2].y))), step(1.0, spot.z)));
}

// How far along the way to a spot under the sea its surface is.
fn share_to_sea(toward: vec3f) -> f32 {
    return max((frame.sea_level_m - frame.eye.y) / min(toward.y, -1e-5), 1e-3);
}

// Whatever is under the sea is drawn as the water over it, so the sea needs no triangles and meets every shore.
// `position` is on the sea's surface.
fn water(position: vec3f, depth_m: f32) -> Surface {
    var normal = vec3f(0.0, 1.0, 0.0);
    var gloss = 0.75;
    let spot = position.xz + frame.eye.xz;
    let drift = frame.time_s * vec2f(0.5, 0.25);
    let blur_m = dot(position, position) * frame.pixel / max(-position.y, 0.5);
    if FINE {
        let ripples = (noise(spot + drift * 2.0, 2.0).xy - 0.5) / (1.0 + blur_m);
        let swell = (noise(spot - drift * 4.0, 16.0).zw - 0.5) / (1.0 + blur_m / 16.0);
        let slope = ripples * 0.22 + swell * 0.12;
        normal = normalize(vec3f(slope.x, 1.0, slope.y));
    } else {
        // Crossed zigzags, which cost far less than noise.
        let swell = abs(fract((spot - drift * 2.0) / vec2f(32.0, 12.8)) - 0.5);
        let ripples = abs(fract((spot.yx + drift * 2.0) / vec2f(3.2, 8.0) + swell * 3.0 + swell.yx * 2.0) - 0.5) - 0.25;
        gloss += (ripples.x + ripples.y * 0.5) * 1.1 / (1.0 + blur_m * 0.6);
    }
    let body = mix(vec3f(0.07, 0.25, 0.26), vec3f(0.01, 0.06, 0.115), smoothstep(0.0, 6.5, depth_m));
    let albedo = mix(vec3f(0.6, 0.64, 0.6), body, smoothstep(0.0, 0.45, depth_m));
    return Surface(position, normal, albedo, gloss, vec3f(0.0), 1.0, 0.0);
}

fn headlights(surface: Surface) -> f32 {
    let offset = surface.position - frame.headlights.xyz;
    let way = normalize(offset);
    let beam = smoothstep(0.8, 0.97, dot(way, frame.headlights_ahead.xyz)) * (1.0 - smoothstep(0.0, 0.2, way.y));
    let facing = 0.3 + max(-dot(way, surface.normal), 0.0);
    return frame.headlights.w * beam * facing * 6.0 / (1.0 + dot(offset, offset) / 160.0);
}

// Tone maps, and applies the display's gamma: the target is never an sRGB view, so every surface shows the same. The
// roots come within one level in 255 of a power of 1 / 2.2, for a fraction of the work.
fn finish(exposed: vec3f) -> vec3f {
    let toned = max(exposed * (exposed + 0.12) / (exposed * (exposed + 0.42) + 0.17), vec3f(0.0));
    let root = sqrt(toned);
    return 0.99 * root + 0.075 * sqrt(root) - 0.065 * toned;
}

// What is not `glossy` skips its reflections.
fn shade(surface: Surface, lighting: Lighting, glossy: bool) -> vec3f {
    var sun_share = 1.0;
    if SHADOWS {
        sun_share = sunlit(lighting.in_shadow);
    }
    var light = lighting.sun * (sun_share * (0.6 + 0.4 * surface.open)) + lighting.ambient * surface.open;
    if EFFECTS {
        light += (LAMP * surface.lamp * 0.7 + vec3f(1.0, 0.95, 0.85) * headlights(surface) * frame.night) * frame.night;
    }
    var colour = surface.albedo * light;
    if glossy {
        var mirror = lighting.mirror;
        if FINE {
            mirror = mirror_at(surface.position, surface.normal, sun_share);
        }
        colour = mix(colour, mirror.rgb * surface.open, min(mirror.a * surface.gloss, 0.9));
    }
    return finish((colour + surface.emission) * lighting.air.a + lighting.air.rgb);
}

// Rain darkens a surface and pools on it; snow lies on it. `exposed` is 0 under cover.
fn weathered(dry: Surface, exposed: f32, puddle: f32, snow_share: f32) -> Surface {
    var surface = dry;
    if EFFECTS {
        let upward = smoothstep(0.3, 0.7, surface.normal.y) * exposed;
        let wet = upward * frame.rain;
        let snow = upward * snow_share * frame.snow;
        surface.albedo = mix(surface.albedo * (1.0 - wet * (0.3 + 0.45 * puddle)), vec3f(0.84, 0.87, 0.92), snow);
        surface.gloss = max(surface.gloss, wet * (0.22 + 1.1 * puddle)) * (1.0 - snow);
        surface.emission += LAMP * (surface.lamp * frame.night * wet * puddle * 0.12);
    }
    return surface;
}
