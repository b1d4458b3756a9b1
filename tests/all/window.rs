//! The real window, on an X server of its own, worked with real key presses. Each step waits for the trace to show
//! its effect, so the tests do not depend on how fast the machine is.

use crate::support::*;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

struct Desktop {
    game: Option<Owned>,
    _server: Owned,
    display: String,
    folder: tempfile::TempDir,
    window: String,
    trace: PathBuf,
}

impl Desktop {
    fn new() -> Self {
        let arguments = "-displayfd 1 -noreset -nolisten tcp -screen 0 1024x768x24".split(' ');
        let mut server = Owned(
            Command::new("Xvfb").args(arguments).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().expect("Xvfb"),
        );
        let number = BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let folder = tempfile::tempdir().unwrap();
        Self {
            game: None,
            _server: server,
            display: format!(":{number}"),
            trace: folder.path().join("out"),
            folder,
            window: String::new(),
        }
    }

    fn keyhole(&self, arguments: &str) -> Command {
        let mut command = keyhole(self.folder.path());
        command.env("DISPLAY", &self.display).args(arguments.split_whitespace());
        command
    }

    fn launch(&mut self, mut command: Command) {
        let log = std::fs::File::create(self.folder.path().join("stderr")).unwrap();
        self.game = Some(Owned(command.stderr(log).spawn().unwrap()));
        self.window = eventually("the window", || {
            self.tool("xdotool", "search --onlyvisible --name ^Keyhole").lines().next().map(String::from)
        });
        self.xdotool("windowfocus --sync WINDOW");
    }

    /// Plays in a small city, recording from the first frame.
    fn playing(arguments: &str) -> Self {
        let mut desktop = Self::new();
        let mut command = desktop.keyhole(&format!("play --size 320x200 --out out {arguments} --world"));
        command.arg(&small_city(7).name);
        desktop.launch(command);
        desktop.until("the first frames", |_| true);
        desktop
    }

    fn tool(&self, program: &str, arguments: &str) -> String {
        let arguments = arguments.split(' ').map(|argument| argument.replace("WINDOW", &self.window));
        String::from_utf8(
            Command::new(program).args(arguments).env("DISPLAY", &self.display).output().expect(program).stdout,
        )
        .unwrap()
    }

    fn xdotool(&self, arguments: &str) {
        self.tool("xdotool", arguments);
    }

    fn stderr(&self) -> String {
        std::fs::read_to_string(self.folder.path().join("stderr")).unwrap()
    }

    fn frames(&self) -> Vec<Row> {
        let path = self.trace.join("frames.csv");
        if path.metadata().is_ok_and(|file| file.len() > 0) { rows(&path) } else { Vec::new() }
    }

    /// Waits for a frame, later than any that is written yet, that `shows` something.
    fn until(&mut self, what: &str, shows: impl Fn(&Row) -> bool) -> Row {
        self.until_after(self.frames().len(), what, shows)
    }

    /// For what only one frame shows, which may be written before the wait for it begins.
    fn until_after(&mut self, seen: usize, what: &str, shows: impl Fn(&Row) -> bool) -> Row {
        eventually(what, || {
            assert!(
                self.game.as_mut().unwrap().0.try_wait().unwrap().is_none(),
                "it ended before {what}: {}",
                self.stderr()
            );
            self.frames().into_iter().skip(seen).find(&shows)
        })
    }

    /// Stops the trace with its key, and reads it.
    fn finish(&self) -> Trace {
        self.xdotool("key t");
        eventually("the summary", || self.stderr().contains("The trace of").then(|| Trace::read(&self.trace)))
    }

    fn pid(&self) -> u32 {
        self.game.as_ref().unwrap().0.id()
    }

    fn exit_code(&mut self) -> Option<i32> {
        eventually("it to end", || self.game.as_mut().unwrap().0.try_wait().unwrap()).code()
    }
}

#[test]
#[ignore = "needs Xvfb, xdotool and lavapipe"]
fn a_first_launch_bakes_and_a_player_flies_switches_shape_and_records() {
    let mut desktop = Desktop::new();
    desktop.launch(desktop.keyhole(""));
    desktop.xdotool("windowsize WINDOW 320 200");
    desktop.trace = desktop.folder.path().join("keyhole-trace-1");
    // Keys do nothing until the city is baked and loaded, and the screenshot tells when that is.
    eventually("the first frame", || {
        desktop.xdotool("key F12 sleep 0.5");
        desktop.folder.path().join("keyhole-shot-1.png").exists().then_some(())
    });
    desktop.xdotool("key t");
    let before = desktop.until("cruising", |frame| frame.get("speed_m_s") > 90.0);
    desktop.xdotool("keydown Shift_L keydown Down");
    desktop
        .until("a boosted climb", |frame| frame.get("speed_m_s") > 150.0 && frame.get("y") > before.get("y") + 120.0);
    desktop.xdotool("keyup Down keyup Shift_L key k b");
    desktop.until("the classic sphere", |frame| {
        frame.text("shape") == "sphere"
            && frame.text("by") == "radius"
            && frame.get("resident_bytes") > before.get("resident_bytes") * 1.3
    });
    let trace = desktop.finish();
    assert_eq!(
        (trace.frames[0].text("shape"), trace.summary.frames, trace.summary.hole_frames),
        ("keyhole", trace.frames.len(), 0)
    );
    assert!(
        trace.summary.run.clock == "real"
            && trace.summary.run.adapter.is_some()
            && trace.summary.run.present_mode.is_some()
    );
    assert_eq!(trace.summary.run.world_hash, format!("{:016x}", default_city().content_hash));
    assert!(desktop.stderr().contains("Baking the default city"));
    eventually("its report", || desktop.trace.with_extension("html").exists().then_some(()));
}

#[test]
#[ignore = "needs Xvfb, xdotool and lavapipe"]
fn real_keys_drive_the_car_and_lift_the_helicopter_on_an_azerty_keyboard() {
    let mut desktop = Desktop::playing("--vehicle car");
    desktop.tool("setxkbmap", "fr");
    assert!(desktop.tool("setxkbmap", "-query").contains("fr"));
    // On that layout, the key in W's place types a z, and the one in 3's place a quotation mark.
    desktop.xdotool("keydown 25");
    desktop.until("the car to move", |frame| frame.get("speed_m_s") > 8.0 && frame.get("y") < 1.0);
    desktop.xdotool("keyup 25 key 12");
    let hovering = desktop.until("the helicopter", |frame| frame.get("y") > 10.0);
    desktop.xdotool("keydown 25");
    desktop.until("it to climb", |frame| frame.get("y") > hovering.get("y") + 15.0);

    // The key is still down when the focus goes, and is let go while it is away.
    desktop.xdotool("windowfocus 0 keyup 25");
    desktop.until("it to stop climbing", |frame| frame.get("speed_m_s") < 0.1);
}

#[test]
#[ignore = "needs Xvfb, xdotool and lavapipe"]
fn the_window_survives_every_size_a_change_of_scale_and_every_key() {
    let mut desktop = Desktop::playing("--set view.pip=true");
    for size in ["1 1", "20000 2", "2 20000", "700 31", "400 300"] {
        desktop.xdotool(&format!("windowsize WINDOW {size}"));
        desktop.until(size, |_| true);
    }
    // winit reads the scale from the root window, but with no desktop it hears only of changes to its own.
    for window in ["-root", "-id WINDOW"] {
        desktop.tool("xprop", &format!("{window} -f RESOURCE_MANAGER 8s -set RESOURCE_MANAGER Xft.dpi:\t144"));
    }
    eventually("the window to grow with the scale", || {
        desktop.tool("xdotool", "getwindowgeometry WINDOW").contains("600x450").then_some(())
    });
    desktop.xdotool(
        "windowsize WINDOW 320 200 key --delay 120 m m o o l l z z v v c F1 F1 Escape Escape F11 F11 alt+Return alt+Return Tab f f 4 2 p r 1 F12",
    );
    desktop.until("the jet again", |frame| frame.get("speed_m_s") > 100.0);
    assert!(desktop.finish().summary.hole_frames == 0 && !desktop.stderr().contains("panicked"));
}

#[test]
#[ignore = "needs Xvfb, xdotool and lavapipe"]
fn a_stall_shows_in_the_trace_and_the_jet_does_not_leap() {
    let mut desktop = Desktop::playing("");
    desktop.game.as_ref().unwrap().signal("STOP");
    std::thread::sleep(Duration::from_secs(3));
    let seen = desktop.frames().len();
    desktop.game.as_ref().unwrap().signal("CONT");
    desktop.until_after(seen, "the long frame", |frame| frame.get("frame_ms") > 2900.0);
    desktop.until("more frames", |_| true);
    assert!(desktop.finish().frames.array_windows().all(|[a, b]| a.position().distance(b.position()) < 15.0));
}

#[test]
#[ignore = "needs Xvfb, xdotool and lavapipe"]
fn a_hidden_window_runs_no_frames_and_so_piles_nothing_up() {
    let mut desktop = Desktop::playing("");
    // With no window manager to minimise it, it is hidden under another of ours.
    let mut cover = desktop.keyhole("play --size 500x400 --world");
    let cover = Owned(cover.arg(&small_city(7).name).spawn().unwrap());
    let status = format!("/proc/{}/statm", desktop.pid());
    let state = |desktop: &Desktop| (desktop.frames().len(), std::fs::read_to_string(&status).unwrap());
    let seen = eventually("its frames and its memory to stand still", || {
        let before = state(&desktop);
        std::thread::sleep(Duration::from_secs(4));
        (before == state(&desktop)).then_some(before.0)
    });
    drop(cover);
    desktop.until_after(seen, "the frame that spans the time hidden", |frame| frame.get("frame_ms") > 1000.0);
}

#[test]
#[ignore = "needs Xvfb, xdotool and lavapipe"]
fn a_window_destroyed_under_the_game_closes_it_with_the_trace_written() {
    let mut desktop = Desktop::playing("");
    let seen = desktop.frames().len();
    desktop.xdotool("windowclose WINDOW");
    assert!(
        matches!(desktop.exit_code(), Some(0 | 1)) && !desktop.stderr().contains("panicked"),
        "{}",
        desktop.stderr()
    );
    assert!(seen > 0 && Trace::read(&desktop.trace).frames.len() >= seen);
}

#[test]
#[ignore = "needs Xvfb, xdotool and lavapipe"]
fn play_closes_after_its_seconds_and_with_no_adapter_gives_advice() {
    let desktop = Desktop::new();
    let play = |backend: &str| {
        let mut command = desktop.keyhole("play --size 200x100 --seconds 1 --route drive --out out --world");
        let output = command.arg(&small_city(7).name).env("WGPU_BACKEND", backend).output().unwrap();
        (output.status.code(), String::from_utf8(output.stderr).unwrap())
    };
    let (code, advice) = play("metal");
    assert!(code == Some(1) && advice.contains("mesa-vulkan-drivers") && advice.lines().count() == 1, "{advice}");
    assert_eq!(play("vulkan").0, Some(0));
    assert_eq!(Trace::read(&desktop.trace).summary.run.route.as_deref(), Some("drive"));
}

#[test]
#[ignore = "needs Xvfb, xdotool and lavapipe"]
fn a_full_disk_stops_the_recording_and_not_the_game() {
    let mut desktop = Desktop::new();
    let mut command = desktop.keyhole("play --size 64x64 --route line --seconds 600 --out out --world");
    command.arg(&small_city(7).name).env("MESA_SHADER_CACHE_DISABLE", "true");
    desktop.launch(with_disk_of(1000, &command));
    eventually("the message", || {
        desktop.stderr().contains("The recording has stopped: cannot record to out").then_some(())
    });
    desktop.trace = desktop.folder.path().join("keyhole-trace-1");
    desktop.xdotool("key t");
    desktop.until("frames after that", |_| true);
}

#[test]
#[ignore = "needs Xvfb, xdotool and lavapipe"]
fn a_players_own_settings_outlast_the_window_but_lose_to_flags_and_stay_out_of_routes() {
    let mut desktop = Desktop::playing("--set sky.hour=3 --seconds 600");
    desktop.xdotool("key n k");
    desktop.until("the sphere", |frame| frame.text("shape") == "sphere");
    desktop.xdotool("windowclose WINDOW");
    desktop.exit_code();
    assert!(desktop.stderr().contains("add --set stream.shape=sphere"), "{}", desktop.stderr());
    let kept = std::fs::read_to_string(desktop.folder.path().join("config/keyhole/player.toml")).unwrap();
    assert_eq!(kept, "format = 2\nsound.mute = true\n");
    for (arguments, is_mute) in [("", true), ("--set sound.mute=false", false), ("--route line", false)] {
        let mut command = desktop.keyhole(&format!("play --size 64x64 --seconds 0.1 --out out {arguments} --world"));
        assert!(command.arg(&small_city(7).name).output().unwrap().status.success());
        assert_eq!(Trace::read(&desktop.trace).summary.run.settings["sound.mute"], is_mute, "{arguments}");
    }
}

#[test]
#[ignore = "needs Weston and lavapipe"]
fn the_window_runs_under_wayland() {
    let folder = workplace();
    let mut weston = Command::new("weston");
    weston.args([
        "--backend=headless-backend.so",
        "--socket=wayland-test",
        "--no-config",
        "--use-pixman",
        "--idle-time=0",
    ]);
    let _server = Owned(weston.env("XDG_RUNTIME_DIR", folder.path()).stderr(Stdio::null()).spawn().expect("weston"));
    eventually("the compositor", || folder.path().join("wayland-test").exists().then_some(()));
    std::fs::write(folder.path().join("short.toml"), HOP.replace("-400", "680")).unwrap();
    let mut play = keyhole(folder.path());
    play.env("WAYLAND_DISPLAY", "wayland-test")
        .args("play --world city.pack --size 320x200 --route short.toml --out out".split(' '));
    let output = play.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let drawn = Trace::read(&folder.path().join("out"))
        .frames
        .iter()
        .filter(|frame| frame.maybe("render_ms").is_some())
        .count();
    assert!(drawn >= 8, "{drawn}");
}

#[test]
#[cfg(feature = "devices")]
#[ignore = "needs PulseAudio, Xvfb and lavapipe"]
fn the_engine_is_heard_through_a_sound_server() {
    use std::io::Read;
    let mut desktop = Desktop::new();
    let folder = desktop.folder.path().to_owned();
    let (socket, config) = (folder.join("sound"), folder.join("alsa.conf"));
    std::fs::write(&config, "pcm.default { type pulse }\nctl.default { type pulse }\n").unwrap();
    let own = |command: &mut Command| {
        command.env("HOME", &folder).env("XDG_RUNTIME_DIR", &folder).env("ALSA_CONFIG_PATH", &config);
        command.env("PULSE_SERVER", format!("unix:{}", socket.display()));
    };
    let [mut server, mut listener] = ["pulseaudio", "parec"].map(Command::new);
    let mut game = desktop.keyhole("play --size 64x64 --vehicle heli --world");
    [&mut server, &mut listener, &mut game].into_iter().for_each(own);
    server.args(["-n", "--exit-idle-time=-1", "-L", "module-null-sink sink_name=nowhere", "-L"]);
    server.arg(format!("module-native-protocol-unix auth-anonymous=1 socket={}", socket.display()));
    let _server = Owned(server.stderr(Stdio::null()).spawn().expect("pulseaudio"));
    eventually("the sound server", || socket.exists().then_some(()));
    listener.args(["--device=nowhere.monitor", "--format=s16le", "--latency-msec=100"]);
    let mut listener = Owned(listener.stdout(Stdio::piped()).spawn().expect("parec"));
    game.arg(&small_city(7).name);
    desktop.launch(game);
    eventually("a sound", || {
        let mut samples = [0_i16; 16384];
        listener.0.stdout.as_mut().unwrap().read_exact(bytemuck::cast_slice_mut(&mut samples)).unwrap();
        samples.iter().any(|sample| sample.unsigned_abs() > 500).then_some(())
    });
}

#[test]
#[ignore = "needs Xvfb, xdotool and lavapipe"]
fn the_flight_side_by_side_has_the_keys_to_itself_and_hands_the_game_back_as_it_was() {
    let mut desktop = Desktop::playing("--vehicle car");
    desktop.finish();
    desktop.xdotool("key x sleep 3 key k sleep 3 windowsize WINDOW 301 203 sleep 2 key Escape sleep 2 key 3 t");
    desktop.trace = desktop.folder.path().join("keyhole-trace-1");
    desktop.until("the helicopter", |frame| frame.text("vehicle") == "heli");
    assert!(desktop.frames().iter().all(|frame| frame.text("shape") == "keyhole" && frame.get("hole") == 0.0));
}

#[test]
#[ignore = "needs Xvfb, xdotool and lavapipe"]
fn bench_ends_with_a_table_and_a_report_in_the_window_and_off_screen() {
    let desktop = Desktop::new();
    for (flag, pace) in [("", "in a window"), ("--off-screen", "off screen")] {
        let mut command = desktop.keyhole(&format!("bench --seconds 4 --size 320x200 {flag} --world"));
        let output = command.arg(&small_city(7).name).output().unwrap();
        let (table, out) = (String::from_utf8(output.stdout).unwrap(), desktop.folder.path().join("keyhole-bench"));
        assert!(output.status.success() && table.contains(pace), "{table} {}", String::from_utf8_lossy(&output.stderr));
        let page = std::fs::read_to_string(out.join("report.html")).unwrap();
        assert!(!page.contains(&*desktop.folder.path().to_string_lossy()));
        for (name, shape) in [("jet-keyhole", "keyhole"), ("jet-sphere", "sphere"), ("drive-sphere", "sphere")] {
            let trace = Trace::read(&out.join(name));
            let adapter = trace.summary.run.adapter.as_ref().unwrap();
            assert!(table.contains(name) && page.contains(name) && table.contains(adapter), "{table}");
            assert!(table.contains(&format!("{:.3}", trace.summary.busy_ms.unwrap().p50)), "{table}");
            for frame in &trace.frames {
                let parts_ms = frame.get("sim_ms") + frame.get("stream_ms") + frame.get("list_ms");
                assert!(frame.text("shape") == shape && frame.get("overlay_ms") > 0.0, "{frame:?}");
                assert!(frame.get("busy_ms") > parts_ms + frame.get("overlay_ms") - 0.01, "{frame:?}");
            }
        }
    }
}
