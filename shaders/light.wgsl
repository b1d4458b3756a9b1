// From a surface to a pixel: sun, sky, shadows, water, haze and tone mapping.

@group(1) @binding(0) var shadow_maps: texture_depth_2d_array;
@group(1) @binding(1) var shadow_sampler: sampler_comparison;

// As in src/draw/shadows.rs.
const SHADOW_REACH_M = 4000.0;
const SHADOW_DEPTH_M = 6000.0;
const LAMP = vec3f(1.0, 0.66, 0.34);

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

fn sky_colour(way: vec3f) -> vec3f {
    let sunward = max(dot(way, frame.toward_light), 0.0);
    let low = 1.0 - clamp(way.y, 0.0, 1.0);
    let low2 = low * low;
    let horizon = mix(frame.horizon, frame.glow, sunward * sunward * sunward);
    return mix(frame.zenith, horizon, low2 * low2 * low);
}

// With no shadow maps, the player's vehicle has a blob under it.
fn outside_blob(surface: Surface) -> f32 {
    let below = frame.blob.xyz - surface.position;
    let inside = 1.0 - smoothstep(0.3, 1.0, dot(below.xz, below.xz) * frame.blob.w);
    return 1.0 - inside * step(0.5, below.y) * step(0.7, surface.normal.y) * saturate(1.0 - below.y / 80.0);
}

fn sunlit(surface: Surface) -> f32 {
    // The finest map that holds the spot.
    let turned = frame.light_from_eye * surface.position;
    var cascade = frame.cascades[2];
    var map = 2;
    let middle = turned - frame.cascades[1].xyz;
    if max(abs(middle.x), abs(middle.y)) * frame.cascades[1].w < 0.99 && middle.z > -frame.cascade_beyond_m.y {
        cascade = frame.cascades[1];
        map = 1;
    }
    let near = turned - frame.cascades[0].xyz;
    if max(abs(near.x), abs(near.y)) * frame.cascades[0].w < 0.99 && near.z > -frame.cascade_beyond_m.x {
        cascade = frame.cascades[0];
        map = 0;
    }
    // The surface is pushed out by a texel or two, so as not to shade itself.
    let spot = turned - cascade.xyz + frame.light_from_eye * surface.normal * (3.2 * frame.shadow_texel / cascade.w);
    let at = spot.xy * cascade.w;
    let depth = (SHADOW_REACH_M - spot.z) / SHADOW_DEPTH_M;
    let lit = textureSampleCompareLevel(shadow_maps, shadow_sampler, at * vec2f(0.5, -0.5) + 0.5, map, depth);
        let is_outside = map >= frame.cascade_count || spot.z < -frame.cascade_beyond_m.z;
    let edge = select(0.0, smoothstep(0.8, 0.99, max(abs(at.x), abs(at.y))), map + 1 == frame.cascade_count);
    return select(mix(lit, 1.0, edge), 1.0, is_outside);
}

// Whatever is under the sea is drawn as the water over it, so the sea needs no triangles and meets every shore.
fn water(toward: vec3f, depth_m: f32) -> Surface {
    let position = toward * (frame.sea_level_m - frame.eye.y) / min(toward.y, -1e-5);
    var normal = vec3f(0.0, 1.0, 0.0);
    if FINE {
        let spot = position.xz + frame.eye.xz;
        let drift = frame.time_s * vec2f(0.5, 0.25);
        let blur_m = dot(position, position) * frame.pixel / max(-position.y, 0.5);
        let ripples = (noise(spot + drift * 2.0, 2.0).xy - 0.5) / (1.0 + blur_m);
        let swell = (noise(spot - drift * 4.0, 16.0).zw - 0.5) / (1.0 + blur_m / 16.0);
        let slope = ripples * 0.22 + swell * 0.12;
        normal = normalize(vec3f(slope.x, 1.0, slope.y));
    }
    let body = mix(vec3f(0.07, 0.25, 0.26), vec3f(0.01, 0.06, 0.115), smoothstep(0.0, 6.5, depth_m));
    let albedo = mix(vec3f(0.6, 0.64, 0.6), body, smoothstep(0.0, 0.45, depth_m));
    return Surface(position, normal, albedo, 0.75, vec3f(0.0), 1.0, 0.0);
}

fn headlights(surface: Surface) -> f32 {
    let offset = surface.position - frame.headlights.xyz;
    let way = normalize(offset);
    let beam = smoothstep(0.8, 0.97, dot(way, frame.headlights_ahead.xyz)) * (1.0 - smoothstep(0.0, 0.2, way.y));
    let facing = 0.3 + max(-dot(way, surface.normal), 0.0);
    return frame.headlights.w * beam * facing * 6.0 / (1.0 + dot(offset, offset) / 160.0);
}

// The light that the air in front of a spot adds, and the share of the spot's own that gets through. Haze thins with
// height, and is light enough that a change of level can still be seen through it.
fn air_before(position: vec3f) -> vec4f {
    let distance = length(position) + 1e-6;
    let thin = 1.0 / (1.0 + max(frame.eye.y + position.y * 0.5, 0.0) / 400.0);
    let way = position / distance;
    let clear = exp(-distance * frame.haze_per_m * thin);
    return vec4f(sky_colour(vec3f(way.x, max(way.y, 0.0), way.z)) * (1.0 - clear), clear) * frame.exposure;
}

// Tone maps, and applies the display's gamma: the target is never an sRGB view, so every surface shows the same. The
// roots come within one level in 255 of a power of 1 / 2.2, for a fraction of the work.
fn finish(exposed: vec3f) -> vec3f {
    let toned = max(exposed * (exposed + 0.12) / (exposed * (exposed + 0.42) + 0.17), vec3f(0.0));
    let root = sqrt(toned);
    return 0.99 * root + 0.075 * sqrt(root) - 0.065 * toned;
}

fn direct_light(surface: Surface, sun_share: f32) -> vec3f {
    let facing = max(dot(surface.normal, frame.toward_light), 0.0);
    var light = frame.light * (sun_share * facing * (0.6 + 0.4 * surface.open))
        + (frame.ambient + frame.ambient_up * surface.normal.y) * surface.open;
    if EFFECTS {
        light += (LAMP * surface.lamp * 0.9 + vec3f(1.0, 0.95, 0.85) * headlights(surface)) * frame.night;
    }
    return light;
}

// `air` is from `air_before`. What is not `glossy` skips its reflections, and what `takes_blob` may lie under the
// player's vehicle.
fn shade(surface: Surface, air: vec4f, glossy: bool, takes_blob: bool) -> vec3f {
    var sun_share = 1.0;
    if SHADOWS {
        sun_share = sunlit(surface);
    } else if takes_blob {
        sun_share = outside_blob(surface);
    }
    var colour = surface.albedo * direct_light(surface, sun_share);
    if glossy {
        let way = normalize(surface.position);
        let mirrored = reflect(way, surface.normal);
        let grazing = 1.0 - saturate(-dot(way, surface.normal));
        let fresnel = surface.gloss * (0.1 + 0.8 * (grazing * grazing) * (grazing * grazing));
        // About the 160th power of the cosine.
        let off_sun = saturate(1.0 - 20.0 * (1.0 - dot(mirrored, frame.toward_light)));
        let narrowed = (off_sun * off_sun) * (off_sun * off_sun);
        let glint = narrowed * narrowed * step(0.001, dot(surface.normal, frame.toward_light)) * frame.glint * sun_share;
        let mirror = sky_colour(vec3f(mirrored.x, abs(mirrored.y), mirrored.z)) * surface.open + frame.light * glint;
        colour = mix(colour, mirror, fresnel);
    }
    return finish((colour + surface.emission) * air.a + air.rgb);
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
