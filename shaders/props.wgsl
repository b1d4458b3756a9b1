// The `detail` layer: instances of the atlas's props. The vertex's number holds the draw's in its high half.

const STEPS = 2048.0;

struct Instance {
    @location(0) position: vec3f,
    @location(1) scale_heading: vec4i,
    @location(2) tint: vec4f,
}

fn turned(instance: Instance, offset: vec3f) -> vec3f {
    let heading = f32(instance.scale_heading.w) / STEPS;
    let way = vec2f(cos(heading), sin(heading));
    return vec3f(offset.x * way.x - offset.z * way.y, offset.y, offset.x * way.y + offset.z * way.x);
}

fn placed(instance: Instance, number: u32) -> vec3f {
    let offset = position_of(model_vertices[number & 0xffffu]) * vec3f(instance.scale_heading.xyz) / STEPS;
    return draws[number >> 16u].anchor + instance.position + turned(instance, offset);
}

@vertex
fn depth(instance: Instance, @builtin(vertex_index) number: u32) -> @builtin(position) vec4f {
    return frame.clip_from_eye * vec4f(placed(instance, number), 1.0);
}

@vertex
fn vertex(instance: Instance, @builtin(vertex_index) number: u32) -> Between {
    let vertex = model_vertices[number & 0xffffu];
    let normal = turned(instance, unpack4x8snorm(vertex.normal).xyz);
    let tint = instance.tint * vec4f(1.0, 1.0, 1.0, 0.6);
    return finished(vertex, placed(instance, number), normal, tint, 0.0, draws[number >> 16u].dither);
}

@fragment
fn fragment(in: Between) -> @location(0) vec4f {
    if FADING && dithered_out(in.clip.xy, in.dither) {
        discard;
    }
    if RUNGS {
        return rung_colour(3u);
    }
    return shade(weathered(surface_of(in), 1.0, 0.0, 0.8));
}
