// From a surface to a pixel: sun, sky, shadows, water, haze and tone mapping.

@group(1) @binding(0) var shadow_maps: texture_depth_2d_array;
@group(1) @binding(1) var shadow_sampler: sampler_comparison;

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
    let horizon = mix(frame.horizon.rgb, frame.glow.rgb, sunward * sunward * sunward);
    return mix(frame.zenith.rgb, horizon, low2 * low2 * low);
}

fn sunlit(surface: Surface) -> f32 {
    if !SHADOWS {
        let below = frame.blob.xyz - surface.position;
        let inside = 1.0 - smoothstep(0.3, 1.0, dot(below.xz, below.xz) / (frame.blob.w * frame.blob.w));
        return 1.0 - inside * step(0.5, below.y) * step(0.7, surface.normal.y) * clamp(1.0 - below.y / 80.0, 0.0, 1.0);
    }
    // The finest map that holds the spot. The surface is pushed out by a texel or two, so as not to shade itself.
    var spot = vec3f(2.0);
    var map = 0;
    for (var number = i32(frame.cascades) - 1; number >= 0; number--) {
        let lifted = surface.position + surface.normal * frame.shadow_texel_m[number] * 1.6;
        let clip = (frame.shadow_from_eye[number] * vec4f(lifted, 1.0)).xyz;
        if max(abs(clip.x), abs(clip.y)) < 0.99 && clip.z < 1.0 {
            spot = clip;
            map = number;
        }
    }
    let step = 0.6 / f32(textureDimensions(shadow_maps).x);
    let at = spot.xy * vec2f(0.5, -0.5) + 0.5;
    var lit = 0.0;
    for (var tap = 0; tap < 4; tap++) {
        let offset = vec2f(f32(tap & 1), f32(tap >> 1u)) * 2.0 - 1.0;
        lit += 0.25 * textureSampleCompareLevel(shadow_maps, shadow_sampler, at + offset * step, map, spot.z);
    }
    let has_coarser = spot.x < 1.5 && map + 1 < i32(frame.cascades);
    let edge = select(smoothstep(0.8, 0.99, max(abs(spot.x), abs(spot.y))), 0.0, has_coarser);
    return mix(lit, 1.0, edge);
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

// Haze thins with height, and is light enough that a change of level can still be seen through it.
fn hazed(colour: vec3f, position: vec3f) -> vec3f {
    let distance = length(position);
    let thin = 1.0 / (1.0 + max(frame.eye.y + position.y * 0.5, 0.0) / 400.0);
    let way = position / distance;
    return mix(sky_colour(vec3f(way.x, max(way.y, 0.0), way.z)), colour, exp(-distance * frame.haze_per_m * thin));
}

// Tone maps, and applies the display's gamma: the target is never an sRGB view, so every surface shows the same.
fn finish(colour: vec3f) -> vec4f {
    let exposed = colour * (1.12 + 1.1 * frame.night);
    let toned = exposed * (exposed + 0.12) / (exposed * (exposed + 0.42) + 0.17);
    return vec4f(pow(toned, vec3f(1.0 / 2.2)) * (1.0 - frame.blackout), 1.0);
}

fn shade(surface: Surface) -> vec4f {
    let way = normalize(surface.position);
    let facing = max(dot(surface.normal, frame.toward_light), 0.0);
    let sun = frame.light * sunlit(surface);
    let sky = mix(frame.horizon.rgb, frame.zenith.rgb, 0.4) * select(0.74, 1.25, RAIN || SNOW)
        + vec3f(0.014, 0.013, 0.016) * frame.night;
    let bounce = sky * 0.5 + frame.light * max(frame.toward_light.y, 0.0) * vec3f(0.15, 0.14, 0.11);
    var light = sun * facing * (0.6 + 0.4 * surface.open)
        + mix(bounce, sky, surface.normal.y * 0.5 + 0.5) * surface.open;
    if NIGHT {
        light += (LAMP * surface.lamp * 0.9 + vec3f(1.0, 0.95, 0.85) * headlights(surface)) * frame.night;
    }
    let mirrored = reflect(way, surface.normal);
    let grazing = 1.0 - clamp(-dot(way, surface.normal), 0.0, 1.0);
    let fresnel = surface.gloss * (0.1 + 0.8 * grazing * grazing * grazing * grazing);
    let glint = pow(max(dot(mirrored, frame.toward_light), 0.0), 160.0) * step(0.001, facing) * f32(!(RAIN || SNOW));
    let mirror = sky_colour(vec3f(mirrored.x, abs(mirrored.y), mirrored.z)) * surface.open + sun * glint * 5.0;
    return finish(hazed(mix(surface.albedo * light, mirror, fresnel) + surface.emission, surface.position));
}

// Rain darkens a surface and pools on it; snow lies on it. `exposed` is 0 under cover.
fn weathered(dry: Surface, exposed: f32, puddle: f32, snow_share: f32) -> Surface {
    var surface = dry;
    let upward = smoothstep(0.3, 0.7, surface.normal.y) * exposed;
    if RAIN {
        surface.albedo *= 1.0 - upward * (0.3 + 0.45 * puddle);
        surface.gloss = max(surface.gloss, upward * (0.22 + 1.1 * puddle));
        surface.emission += LAMP * surface.lamp * frame.night * upward * puddle * 0.12;
    }
    if SNOW {
        surface.albedo = mix(surface.albedo, vec3f(0.84, 0.87, 0.92), upward * snow_share);
        surface.gloss *= 1.0 - upward * snow_share;
    }
    return surface;
}
