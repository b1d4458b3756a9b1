// Whatever the city does not cover: the sky, and the open sea.

override IS_SEA: bool = false;

struct VertexOutput {
    @builtin(position) clip: vec4f,
    @location(0) toward: vec3f,
}

// One triangle over all of the view that is on its side of the horizon, at the far end of reversed depth.
@vertex
fn vertex(@builtin(vertex_index) number: u32) -> VertexOutput {
    let rise = vec2f(frame.right.y, frame.up.y + 1e-9);
    let upward = normalize(rise);
    let middle = upward * clamp(-frame.ahead.y / length(rise), -2.0, 2.0);
    let outward = select(upward, -upward, IS_SEA);
    var offsets = array(outward * 8.0, vec2f(-outward.y, outward.x) * 8.0, vec2f(outward.y, -outward.x) * 8.0);
    let corner = middle + offsets[number];
    return VertexOutput(vec4f(corner, 0.0, 1.0), frame.ahead + frame.right * corner.x + frame.up * corner.y);
}

@fragment
fn fragment(in: VertexOutput) -> @location(0) vec4f {
    if FLAT {
        return vec4f(1.0, 0.0, 1.0, 1.0);
    }
    let way = normalize(in.toward);
    if IS_SEA {
        let sea = water(way, 7.0);
        return vec4f(shade(sea, air_before(sea.position), true, false), 1.0);
    }
    let off_sun = distance(way, frame.toward_light);
    let clear = 1.0 - frame.rain - frame.snow;
    let disc = 1.0 - smoothstep(0.011, 0.011 + 2.0 * frame.pixel, off_sun);
    var colour = sky_colour(way) + frame.light * (disc * 14.0 + 0.16 / (1.0 + off_sun * off_sun * 300.0)) * clear;
    if FINE {
        let spot = way.xz / (way.y + 0.12) * 110.0 + frame.time_s * 0.3;
        let shape = noise(spot, 64.0).x * 0.55 + noise(spot, 32.0).y * 0.27
            + noise(spot, 16.0).z * 0.12 + noise(spot, 4.0).w * 0.06;
        let cloud = smoothstep(0.3 + 0.25 * clear, 0.8, shape) * smoothstep(0.01, 0.16, way.y);
        let lit = frame.horizon * 0.7 + frame.glow * 0.2 + frame.light * 0.3 * clear;
        if EFFECTS {
            let cell = way.xz / (way.y + 1.0) * 260.0;
            let star = chance(vec2i(floor(cell)), 5u);
            let point = 1.0 - smoothstep(0.0, 0.3, length(fract(cell) - 0.5));
            colour += step(0.994, star.x) * star.y * point * smoothstep(0.9, 1.0, frame.night) * way.y * clear * 0.6;
        }
        colour = mix(colour, lit, cloud * 0.85);
    }
    return vec4f(finish(colour * frame.exposure), 1.0);
}
