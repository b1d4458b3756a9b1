//! Cities, runs and traces for the other tests.

use keyhole::game::{Game, Route, Settings};
use keyhole::glam::DVec3;
use keyhole::host::Headless;
use keyhole::pack::{Collision, Layer, Pack, Recipe};
use keyhole::platform::Clock;
use keyhole::render::Device;
use keyhole::sim::{RoadGraph, Shapes, Sim};
use keyhole::space::{Tile, TileBounds};
use keyhole::trace::Summary;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

pub const SEEDS: [u32; 5] = [7, 1, 2, 3, 4];

/// For the random tests. `KEYHOLE_SEEDS=10000` runs more than the `usual` count, and `KEYHOLE_SEEDS=446..447` only one.
pub fn seeds(usual: u64) -> std::ops::Range<u64> {
    let seeds = std::env::var("KEYHOLE_SEEDS").unwrap_or(usual.to_string());
    let (from, to) = seeds.split_once("..").unwrap_or(("0", &seeds));
    from.parse().unwrap()..to.parse().unwrap()
}

/// Baked once in each run of the tests.
pub fn baked(recipe: Recipe) -> Arc<Pack> {
    type Slot = Arc<OnceLock<Arc<Pack>>>;
    static CITIES: Mutex<BTreeMap<String, Slot>> = Mutex::new(BTreeMap::new());
    let name = format!("city-{}-{}-{}.pack", recipe.seed, recipe.size_km, recipe.cell_m);
    let slot = CITIES.lock().unwrap().entry(name.clone()).or_default().clone();
    let bake = || {
        let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
        keyhole::cli::bake_file(&recipe, &path, |_, _| ControlFlow::Continue(())).unwrap();
        Arc::new(keyhole::platform::open_pack(&path).unwrap())
    };
    slot.get_or_init(bake).clone()
}

pub fn default_city() -> Arc<Pack> {
    baked(Recipe::default())
}

pub fn small_city(seed: u32) -> Arc<Pack> {
    baked(Recipe { seed, size_km: 2.0, ..Recipe::default() })
}

/// The occluders of the whole city.
pub fn heights(pack: &Pack) -> Arc<keyhole::stream::Occluders> {
    pollster::block_on(pack.overview()).unwrap().heights.clone().unwrap()
}

pub fn shapes(pack: &Pack, tile: Tile) -> Shapes {
    Shapes::build(&Collision::decode(&pack.load(Layer::Collision.at(tile)).unwrap()).unwrap()).unwrap()
}

/// A physics world with no ground in it yet.
pub fn empty_sim(pack: &Pack) -> Sim {
    let cells = TileBounds::new(pack.layout.grid(Layer::Collision), |cell| pack.ground_bounds(cell));
    Sim::new(RoadGraph::new(Arc::new(pack.metadata().unwrap()), pack.layout.area(), cells))
}

/// The whole city's collision at once: an oracle that owes nothing to streaming.
pub fn solid_city(pack: &Pack) -> Sim {
    let mut sim = empty_sim(pack);
    pack.layout.grid(Layer::Collision).tiles().for_each(|tile| sim.add_ground(tile, shapes(pack, tile)));
    sim.advance(keyhole::sim::STEP_S);
    sim
}

pub fn read_save(path: &Path, city: &Pack) -> anyhow::Result<keyhole::game::Save> {
    keyhole::host::read_save(path, city.recipe.bare(), &city.metadata()?)
}

pub fn settings(changes: &[&str]) -> Settings {
    let mut settings = Settings::default();
    changes.iter().for_each(|change| settings.set_from_argument(change).unwrap());
    settings
}

/// A built-in route's name, a trace folder, or a route's text.
pub fn route(route: &str) -> Route {
    if route.contains('=') { Route::parse("test", route) } else { keyhole::cli::find_route(route) }.unwrap()
}

/// A route that holds each set of controls for its time.
pub fn controls_route(vehicle: &str, start: &str, steps: &[(&str, f64)]) -> String {
    let steps: Vec<_> =
        steps.iter().map(|(controls, for_s)| format!("{{ controls = {{ {controls} }}, for_s = {for_s} }}")).collect();
    format!("vehicle = '{vehicle}'\nstart = {start}\nstep = [{}]", steps.join(", "))
}

pub fn start_with(pack: &Arc<Pack>, name: &str, changes: &[&str], device: Option<&Device>) -> Headless {
    Headless::start(pack.clone(), settings(changes), route(name), Clock::modelled(), [640, 360], device).unwrap()
}

pub fn start(pack: &Arc<Pack>, route: &str, changes: &[&str]) -> Headless {
    start_with(pack, route, changes, None)
}

/// Runs for `seconds`, and shows `watch` each frame.
pub fn play(run: &mut Headless, seconds: f64, mut watch: impl FnMut(&Game)) {
    for _ in 0..(seconds * 60.0).round() as u32 {
        run.frame(false).unwrap();
        watch(&run.game);
    }
}

/// Follows a route to its end, and reads its trace back from the files.
pub fn record(pack: &Arc<Pack>, route: &str, changes: &[&str]) -> Trace {
    let (folder, mut run) = (tempfile::tempdir().unwrap(), start(pack, route, changes));
    run.start_recording(Some(folder.path())).unwrap();
    while !run.is_done() {
        run.frame(false).unwrap();
    }
    run.stop_recording().unwrap();
    Trace::read(folder.path())
}

#[derive(Debug, PartialEq)]
pub struct Row(BTreeMap<String, String>);

impl Row {
    pub fn text(&self, column: &str) -> &str {
        &self.0[column]
    }

    pub fn maybe(&self, column: &str) -> Option<f64> {
        Some(self.text(column)).filter(|text| !text.is_empty()).map(|text| text.parse().unwrap())
    }

    pub fn get(&self, column: &str) -> f64 {
        self.maybe(column).unwrap()
    }

    pub fn position(&self) -> DVec3 {
        DVec3::new(self.get("x"), self.get("y"), self.get("z"))
    }
}

pub fn rows(path: &Path) -> Vec<Row> {
    csv::Reader::from_path(path).unwrap().deserialize().map(|row| Row(row.unwrap())).collect()
}

pub struct Trace {
    pub frames: Vec<Row>,
    pub requests: Vec<Row>,
    pub summary: Summary,
}

impl Trace {
    pub fn read(folder: &Path) -> Self {
        let summary = serde_json::from_slice(&std::fs::read(folder.join("summary.json")).unwrap()).unwrap();
        Self { frames: rows(&folder.join("frames.csv")), requests: rows(&folder.join("requests.csv")), summary }
    }

    pub fn column(&self, name: &str) -> impl Iterator<Item = f64> {
        self.frames.iter().map(move |frame| frame.get(name))
    }

    pub fn max(&self, name: &str) -> f64 {
        self.column(name).fold(f64::MIN, f64::max)
    }

    /// The frame at a time, in a virtual run.
    pub fn at(&self, time_s: f64) -> &Row {
        &self.frames[(time_s * 60.0).round() as usize]
    }

    pub fn last(&self) -> &Row {
        self.frames.last().unwrap()
    }

    /// Loads of a payload that had been loaded before.
    pub fn reloaded(&self) -> impl Iterator<Item = &Row> {
        let (mut seen, loads) =
            (BTreeSet::new(), self.requests.iter().filter(|request| request.text("outcome") == "ready"));
        loads.filter(move |request| !seen.insert(request.text("node")))
    }

    pub fn reloads(&self) -> usize {
        self.reloaded().count()
    }

    /// Frames with a hole, frames held, and crashes. Only under physics can a vehicle be held or crash.
    pub fn mishaps(&self) -> (usize, usize, u32) {
        (self.summary.hole_frames, self.column("held").filter(|&held| held == 1.0).count(), self.summary.crashes)
    }
}

/// The program, in `folder`, with no display, no sound and a cache of its own.
pub fn keyhole(folder: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_keyhole"));
    command.current_dir(folder).env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY").env_remove("WAYLAND_SOCKET");
    command
        .env("XDG_CACHE_HOME", folder.join("cache"))
        .env("XDG_DATA_HOME", folder.join("data"))
        .env("ALSA_CONFIG_PATH", folder.join("no-sound.conf"))
        .env("XDG_CONFIG_HOME", folder.join("config"))
        .env("XDG_RUNTIME_DIR", folder);
    command
}

/// A copy of a pack with one byte flipped in each of the payloads named.
pub fn damaged_copy(pack: &Pack, folder: &Path, keys: impl IntoIterator<Item = keyhole::space::Key>) -> PathBuf {
    let (mut bytes, path) = (std::fs::read(&pack.name).unwrap(), folder.join("damaged.pack"));
    keys.into_iter().for_each(|key| bytes[pack.entry(key).unwrap().offset as usize + 9] ^= 1);
    std::fs::write(&path, bytes).unwrap();
    path
}

pub const SIGHT: &str = "stream.by=sight";
pub const RADIUS: &str = "stream.by=radius";
/// What is promised holds in each.
pub const MODES: [&str; 2] = [SIGHT, RADIUS];

pub const HOP: &str = "start = [0, 200, 800]\n[[step]]\nto = [0, 200, -400]\nspeed_m_s = 120\n";

/// A folder with a small city as `city.pack`, and a short route as `hop.toml`.
pub fn workplace() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::copy(&small_city(7).name, folder.path().join("city.pack")).unwrap();
    std::fs::write(folder.path().join("hop.toml"), HOP).unwrap();
    folder
}

/// The exit code, stdout and stderr.
pub fn call(folder: &Path, arguments: &str) -> (i32, String, String) {
    let output = keyhole(folder).args(arguments.split_whitespace()).output().unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8(output.stdout).unwrap(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

/// Waits for `look` to find something.
pub fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        match look() {
            Some(found) => return found,
            None => assert!(started.elapsed() < Duration::from_secs(240), "gave up waiting for {what}"),
        }
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// A child process that ends with the test, whatever happens.
pub struct Owned(pub std::process::Child);

impl Owned {
    #[cfg(unix)]
    pub fn signal(&self, name: &str) {
        assert!(Command::new("sh").args(["-c", &format!("kill -{name} {}", self.0.id())]).status().unwrap().success());
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        _ = (self.0.kill(), self.0.wait());
    }
}

pub fn succeed(folder: &Path, arguments: &str) -> String {
    let (code, out, error) = call(folder, arguments);
    assert_eq!(code, 0, "{arguments}: {error}");
    out
}

/// `command`, with every write past the first so many blocks of a file failing as it would on a full disk.
#[cfg(unix)]
pub fn with_disk_of(blocks: u32, command: &Command) -> Command {
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$@\""), "sh"]).arg(command.get_program());
    shell.args(command.get_args()).current_dir(command.get_current_dir().unwrap());
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => shell.env(name, value),
            None => shell.env_remove(name),
        };
    }
    shell
}

#[cfg(target_os = "linux")]
pub fn free_address() -> std::net::SocketAddr {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap()
}

/// It serves `folder`, with any more `directives`.
#[cfg(target_os = "linux")]
pub fn nginx(folder: &Path, address: std::net::SocketAddr, directives: &str) -> Owned {
    let spares =
        ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|kind| format!("{kind}_temp_path spare;")).concat();
    let server = format!("server {{ listen {address}; root .; {directives} }}");
    let all = format!(
        "daemon off; master_process off; pid nginx.pid; events {{}} http {{ {spares} access_log off; {server} }}"
    );
    std::fs::write(folder.join("nginx.conf"), all).unwrap();
    let nginx =
        Owned(Command::new("nginx").args(["-e", "error.log", "-c", "nginx.conf", "-p"]).arg(folder).spawn().unwrap());
    eventually("nginx", || std::net::TcpStream::connect(address).ok());
    nginx
}
