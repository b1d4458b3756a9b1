// Culls props one by one, and chooses each one's level. src/render/scene/props.rs describes what it is given.

// A prop dissolves over this last share of the distance that it is drawn to.
const DISSOLVE_SHARE = 0.15;
// As in src/pack/detail.rs, which has an instance's layout.
const SCALE_MAX = 8.0;
const INSTANCE_WORDS = 6u;
// A `ShownInstance` has one more.
const SHOWN_WORDS = 7u;
const COMMAND_WORDS = 5u;
const LEVELS_MAX = 6u;
const THREADS = 32u;

struct Culling {
    sides: mat4x4f,
    error_per_m: f32,
    error_min_m: f32,
    first_run: u32,
    runs: u32,
}

struct Run {
    anchor: array<f32, 3>,
    opacity: f32,
    first_word: u32,
    count: u32,
    kind: u32,
    flat_colour: u32,
    distance_m: f32,
}

struct Kind {
    errors_m: array<f32, LEVELS_MAX>,
    gone_m: f32,
    allowed_max_m: f32,
    radius_m: f32,
    first_command: u32,
    first_place: u32,
    places_each: u32,
    prop: u32,
    levels: u32,
}

@group(0) @binding(0) var<uniform> culling: Culling;
@group(0) @binding(1) var<storage> runs: array<Run>;
@group(0) @binding(2) var<storage> kinds: array<Kind>;
@group(0) @binding(3) var<storage, read_write> commands: array<atomic<u32>>;
@group(0) @binding(4) var<storage, read_write> chosen: array<u32>;
@group(1) @binding(0) var<storage> page: array<u32>;

@compute @workgroup_size(THREADS)
fn cull(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let run = runs[culling.first_run + group.x];
    let kind = &kinds[run.kind];
    let moves = run.opacity < 0.0;
    for (var number = thread; number < run.count; number += THREADS) {
        let word = run.first_word + number * select(INSTANCE_WORDS, SHOWN_WORDS, moves);
        let position = vec3f(run.anchor[0], run.anchor[1], run.anchor[2])
            + bitcast<vec3f>(vec3u(page[word], page[word + 1u], page[word + 2u]));
        let scale = unpack2x16snorm(page[word + 4u]).y * SCALE_MAX;
        let allowed_m = max(length(position) * culling.error_per_m, culling.error_min_m) / max(scale, 1e-6);
        let left = (1.0 - allowed_m / kind.gone_m) / DISSOLVE_SHARE;
        if left <= 0.0 || any(culling.sides * vec4f(position, 1.0) < vec4f(-kind.radius_m * scale)) {
            continue;
        }
        var level = 0u;
        for (var coarser = 1u; coarser < LEVELS_MAX; coarser++) {
            level += u32(kind.errors_m[coarser] <= min(allowed_m, kind.allowed_max_m));
        }
        let place = atomicAdd(&commands[(kind.first_command + level) * COMMAND_WORDS + 1u], 1u);
        let to = (kind.first_place + level * kind.places_each + place) * SHOWN_WORDS;
        chosen[to] = bitcast<u32>(position.x);
        chosen[to + 1u] = bitcast<u32>(position.y);
        chosen[to + 2u] = bitcast<u32>(position.z);
        chosen[to + 3u] = page[word + 3u];
        chosen[to + 4u] = page[word + 4u];
        chosen[to + 5u] = select(page[word + 5u], run.flat_colour, run.flat_colour != 0u);
        var look = vec4f(run.opacity, 0.0, 0.0, 0.0);
        if moves {
            look = unpack4x8unorm(page[word + INSTANCE_WORDS]);
        }
        chosen[to + 6u] = pack4x8unorm(look * vec4f(min(left, 1.0), 1.0, 1.0, 1.0));
    }
}
