//! The browser build, in headless Chromium and Firefox. `web/test` builds it, and names its folder in `KEYHOLE_SITE`.

mod chromium;
mod failures;
mod firefox;

use crate::support::*;
use base64::Engine;
use chromium::{Chromium, SOFTWARE_WEBGPU};
use image::RgbImage;
use keyhole::game::Route;
use keyhole::host::Headless;
use keyhole::platform::Clock;
use keyhole::render::Device;
use keyhole::sim::Kind;
use serde_json::{Value, json};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::Stdio;

const STILL_STREET: [&str; 4] = ["view.quality=low", "sky.hour=16", "life.traffic=false", "life.people=false"];

const IS_PLAYING: &str = "document.querySelector('#loading').hidden";

struct Visit {
    browser: Chromium,
    _server: Option<Owned>,
    site: String,
    /// It has the city, and takes the downloads.
    folder: tempfile::TempDir,
}

fn built_site() -> PathBuf {
    std::path::absolute(std::env::var_os("KEYHOLE_SITE").expect("KEYHOLE_SITE is not set; run web/test")).unwrap()
}

impl Visit {
    fn of(flags: &str, folder: tempfile::TempDir, (_server, site): (Option<Owned>, String)) -> Self {
        let own = Self { browser: Chromium::start(flags), _server, site, folder };
        own.devtools("Page.addScriptToEvaluateOnNewDocument", json!({ "source": include_str!("hooks.js") }));
        own.devtools("Browser.setDownloadBehavior", json!({ "behavior": "allow", "downloadPath": own.folder.path() }));
        own
    }

    /// From `keyhole serve`.
    fn served(flags: &str) -> Self {
        let folder = workplace();
        let mut command = keyhole(folder.path());
        command.args(["serve", "--world", "city.pack", "--port", "0", "--site"]).arg(built_site());
        let mut server = Owned(command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap());
        let pack = BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self::of(flags, folder, (Some(server), pack.replace("city.pack", "")))
    }

    /// From some folder of an nginx that knows only of HTML and JavaScript, and ignores ranges.
    fn hosted(flags: &str) -> Self {
        let folder = workplace();
        std::fs::create_dir(folder.path().join("some")).unwrap();
        std::os::unix::fs::symlink(built_site(), folder.path().join("some/folder")).unwrap();
        let address = free_address();
        let server = nginx(folder.path(), address, "types { text/html html; text/javascript js; } max_ranges 0;");
        Self::of(flags, folder, (Some(server), format!("http://{address}/some/folder/")))
    }

    fn devtools(&self, command: &str, parameters: Value) -> Value {
        self.browser.post("/goog/cdp/execute", json!({ "cmd": command, "params": parameters }))
    }

    fn open(&self, query: &str) -> Option<String> {
        self.browser.open(&format!("{}?{query}", self.site)).or_else(|| self.browser.until_or_failure(IS_PLAYING))
    }

    fn until(&self, expression: &str) {
        assert_eq!(self.browser.until_or_failure(expression), None);
    }

    fn count(&self, expression: &str) -> u64 {
        self.browser.value(expression).as_u64().unwrap()
    }

    fn wait_frames(&self, frames: u64) {
        self.until(&format!("seen.frames >= {}", self.count("seen.frames") + frames));
    }

    fn key(&self, change: &str, code: &str) {
        self.devtools("Input.dispatchKeyEvent", json!({ "type": change, "code": code, "key": code }));
    }

    fn press(&self, code: &str) {
        ["keyDown", "keyUp"].into_iter().for_each(|change| self.key(change, code));
        self.wait_frames(2);
    }

    fn drop_file(&self, path: &Path) {
        let data = json!({ "items": [], "files": [path], "dragOperationsMask": 1 });
        for step in ["dragEnter", "dragOver", "drop"] {
            self.devtools("Input.dispatchDragEvent", json!({ "type": step, "x": 200, "y": 200, "data": data }));
        }
    }

    fn picture(&self) -> RgbImage {
        screenshot(&self.devtools("Page.captureScreenshot", json!({}))["data"])
    }

    /// Stops the trace, and unpacks its download.
    fn finish_trace(&self) -> Trace {
        self.press("KeyT");
        Trace::read(&self.downloaded_trace())
    }

    fn downloaded_trace(&self) -> PathBuf {
        let (zip, folder) = (self.folder.path().join("keyhole-trace-1.zip"), self.folder.path().join("unpacked"));
        eventually("the download", || zip::ZipArchive::new(std::fs::File::open(&zip).ok()?).ok())
            .extract(&folder)
            .unwrap();
        folder
    }

    fn fills_the_window(&self) {
        self.until(
            "[['width', innerWidth], ['height', innerHeight]]\
             .every(([side, points]) => document.querySelector('canvas')[side] === points * devicePixelRatio)",
        );
    }
}

fn screenshot(base64: &Value) -> RgbImage {
    let png = base64::engine::general_purpose::STANDARD.decode(base64.as_str().unwrap()).unwrap();
    image::load_from_memory(&png).unwrap().into_rgb8()
}

/// What the native game shows from the parked car.
fn still_street(seed: u32, size: [u32; 2], device: &Device) -> RgbImage {
    let (city, route) = (small_city(seed), Route::free(Kind::Car));
    let mut run = Headless::start(city, settings(&STILL_STREET), route, Clock::modelled(), size, Some(device)).unwrap();
    play(&mut run, 5.0, |_| ());
    run.frame(true).unwrap();
    RgbImage::from_raw(size[0], size[1], run.picture().unwrap().pixels.into_flattened()).unwrap()
}

/// Of the pixels above the key hints, the share that differ by more than 16 in a channel.
fn differing_share(a: &RgbImage, b: &RgbImage) -> f64 {
    let pairs = Vec::from_iter(a.pixels().zip(b.pixels()).take((a.width() * a.height() * 2 / 3) as usize));
    let differs = |(a, b): &&(&image::Rgb<u8>, &image::Rgb<u8>)| a.0.iter().zip(b.0).any(|(a, b)| a.abs_diff(b) > 16);
    pairs.iter().filter(differs).count() as f64 / pairs.len() as f64
}

#[test]
#[ignore = "needs the browser build, Chromium, nginx and an adapter"]
fn from_any_folder_of_a_plain_host_it_draws_what_the_window_does_and_follows_the_page() {
    let visit = Visit::hosted(&format!("{SOFTWARE_WEBGPU} --window-size=640,500"));
    assert_eq!(visit.open(&format!("vehicle=car&set={}", STILL_STREET.join("&set="))), None);
    visit.press("KeyO");
    let (device, size) = (Device::headless().unwrap(), visit.picture().dimensions().into());
    let [own, other] = [7, 1].map(|seed| still_street(seed, size, &device));
    assert!(differing_share(&own, &other) > 0.2);
    let comes_to_show = |wanted: &RgbImage| {
        let share = eventually("the native picture", || {
            visit.wait_frames(5);
            Some(differing_share(&visit.picture(), wanted)).filter(|&share| share < 0.03)
        });
        println!("{share} of the pixels differ from the native ones");
    };
    comes_to_show(&own);
    let mut program = Vec::new();
    let gzipped = std::fs::File::open(built_site().join("keyhole.wasm.gzip")).unwrap();
    std::io::copy(&mut flate2::read::GzDecoder::new(gzipped), &mut program).unwrap();
    let program = String::from_utf8_lossy(&program);
    assert!(
        program.contains("cargo/registry") && !program.contains("/.cargo/"),
        "it names none of its builder's folders"
    );
    assert!(visit.count("seen.jobs") > 100, "workers do the decompressing");

    visit.drop_file(&visit.folder.path().join("nginx.conf"));
    let refusal = visit.browser.until_or_failure("false").unwrap();
    assert!(refusal.contains("nginx.conf: it is not a Keyhole pack"), "{refusal}");
    visit.browser.value("document.querySelector('#failure button').click()");
    visit.drop_file(small_city(1).name.as_ref());
    visit.until("performance.getEntriesByName('first frame').length === 2");
    visit.press("KeyO");
    comes_to_show(&other);

    visit.browser.post("/window/minimize", json!({}));
    visit.until("document.hidden");
    let frames_in_2_s =
        "new Promise(done => { const from = seen.frames; setTimeout(() => done(seen.frames - from), 2000) })";
    assert_eq!(visit.count(frames_in_2_s), 0);
    visit.browser.post("/window/rect", json!({ "width": 700, "height": 420 }));
    visit.until("innerWidth === 700");
    visit.fills_the_window();
    visit.wait_frames(2);
}

#[test]
#[ignore = "needs the browser build and Chromium"]
fn keys_and_a_gamepad_work_it_and_its_trace_is_one_that_report_reads() {
    let visit = Visit::served(&format!("{SOFTWARE_WEBGPU} --window-size=500,400"));
    assert_eq!(visit.open("vehicle=car&set=life.traffic=false"), None);
    visit.wait_frames(3);
    assert_eq!(visit.count("seen.sounds"), 0);
    visit.press("KeyT");
    visit.until("seen.sounds");
    visit.key("keyDown", "KeyW");
    visit.wait_frames(15);
    visit.browser.value("document.activeElement.blur()");
    visit.wait_frames(15);
    visit.browser.value("document.querySelector('canvas').focus()");
    visit.press("KeyK");
    for (vehicle, frames) in [("Digit3", 30), ("Digit1", 30)] {
        visit.press(vehicle);
        visit.wait_frames(frames);
    }
    // The left face button stands for K.
    visit.browser.value("pad.buttons[2] = { pressed: true, touched: true, value: 1 }");
    ["Space", "ArrowDown", "F6", "KeyM", "KeyM"].into_iter().for_each(|key| visit.press(key));
    assert_eq!(visit.browser.value("seen.unprevented"), json!(["F6"]));

    let trace = visit.finish_trace();
    let stages = |column| Vec::from_iter(trace.frames.chunk_by(|a, b| a.text(column) == b.text(column)));
    let names = |column| Vec::from_iter(stages(column).iter().map(|frames| frames[0].text(column)));
    assert_eq!([names("shape"), names("vehicle")], [["keyhole", "sphere", "keyhole"], ["car", "heli", "jet"]]);
    let speeds = Vec::from_iter(stages("shape")[0].iter().map(|frame| frame.get("speed_m_s")));
    let top = speeds.iter().copied().fold(0.0, f64::max);
    assert!(top > 1.0 && speeds[speeds.len() - 1] < top, "W is let go with the focus: {speeds:?}");
    assert!(trace.summary.hole_frames == 0 && trace.summary.http.unwrap().requests > 10);
    assert!(trace.summary.run.adapter.unwrap().contains("software"));
    succeed(visit.folder.path(), "report keyhole-trace-1.zip --out report.html");
    succeed(visit.folder.path(), "run --world city.pack --route keyhole-trace-1.zip --out replay");

    // What the page has saved is read again.
    let name = "keyhole/save-7-2-64.json";
    let save = visit.browser.value(&format!("localStorage['{name}']"));
    let best = save.as_str().unwrap().replace("\"best_times_s\":{}", "\"best_times_s\":{\"car\":99.5}");
    assert!(visit.open("world=none.pack").unwrap().contains("none.pack: the server answers 404"));
    visit.browser.value(&format!("localStorage['{name}'] = {} + ' '", json!(best)));
    assert_eq!(visit.open("vehicle=heli"), None);
    visit.until(&format!("!localStorage['{name}'].endsWith(' ')"));
    assert!(visit.browser.value(&format!("localStorage['{name}']")).as_str().unwrap().contains("99.5"));
}

#[test]
#[ignore = "needs the browser build and Chromium"]
fn a_phone_gets_the_tour_and_a_finger_looks_round() {
    let visit = Visit::served(&format!("{SOFTWARE_WEBGPU} --window-size=500,330 --force-device-scale-factor=2"));
    visit.devtools("Emulation.setTouchEmulationEnabled", json!({ "enabled": true }));
    assert_eq!(visit.open(""), None);
    visit.fills_the_window();
    visit.press("KeyT");
    visit.wait_frames(3);
    for (change, x) in [("touchStart", 250), ("touchMove", 300), ("touchMove", 400)] {
        visit.devtools("Input.dispatchTouchEvent", json!({ "type": change, "touchPoints": [{ "x": x, "y": 70 }] }));
    }
    visit.wait_frames(3);
    let trace = visit.finish_trace();
    let aside_deg =
        |frame: &Row| ((frame.get("eye_heading_deg") - frame.get("heading_deg") + 540.0) % 360.0 - 180.0).abs();
    assert!(aside_deg(&trace.frames[0]) < 15.0 && trace.frames.iter().any(|frame| aside_deg(frame) > 30.0));
    assert!(trace.last().get("speed_m_s") > 60.0);
}

#[test]
#[ignore = "needs the browser build and Chromium"]
fn a_page_that_cannot_play_says_why_in_plain_text() {
    assert!(Visit::served("--disable-gpu").open("").unwrap().contains("WebGPU, which this browser does not have"));
    let visit = Visit::served(SOFTWARE_WEBGPU);
    let elsewhere = crate::http::Mock::serving(&small_city(7).name);
    for (query, cause) in [
        ("vehicle=<img src=x>", "no vehicle called \"<img src=x>\""),
        ("route=nowhere", "nowhere"),
        ("set=stream.shape=cube", "cube"),
        ("world=page.js", "not a Keyhole pack"),
        (&format!("world={}", elsewhere.address), "CORS"),
    ] {
        let said = visit.open(query).unwrap();
        assert!(said.contains(cause) && visit.count("document.images.length") == 0, "{said}");
    }
}

#[test]
#[ignore = "needs the browser build, Chromium, nginx and an adapter"]
fn a_tileset_plays_from_the_pages_address() {
    let visit = Visit::hosted(&format!("{SOFTWARE_WEBGPU} --window-size=640,500"));
    let set = visit.folder.path().join("slope");
    std::fs::create_dir(&set).unwrap();
    crate::tilesets::write_slope(&set);
    assert_eq!(visit.open("world=../../slope/tileset.json%3Fkey%3Ds3cret&vehicle=car"), None);
    visit.press("KeyT");
    visit.press("KeyO");
    eventually("the finest level, under the car", || {
        visit.wait_frames(5);
        let picture = visit.picture();
        let is_finest =
            |pixel: &&image::Rgb<u8>| crate::tilesets::shade_of(pixel.0, &crate::tilesets::COLOURS) == Some(3);
        (picture.pixels().filter(is_finest).count() > picture.pixels().len() / 5).then_some(())
    });
    let trace = visit.finish_trace();
    assert!((20.0..21.5).contains(&trace.last().get("y")) && trace.summary.hole_frames == 0);
    assert!(!format!("{:?}", trace.requests).contains("s3cret"));
}
