// A page of ground maps, whose contents src/pack/ground_map.rs describes.

@group(2) @binding(0) var maps: texture_2d_array<f32>;
@group(2) @binding(1) var map_sampler: sampler;

// The height of whatever keeps the rain off, from the second plane of a map of light.
fn cover_m(weather: vec2f) -> f32 {
    return weather.x * weather.x * 400.0;
}
