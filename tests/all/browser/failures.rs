//! The page, against a server that fails, stalls and cuts, and a player who does not wait.

use super::*;
use crate::http::{Fault, Mock};
use keyhole::game::Settings;
use keyhole::space::{direction, flat, lifted};

const PROGRAM: &str = "keyhole.wasm.gzip";
const FIRST_FRAMES: &str = "performance.getEntriesByName('first frame').length";

impl Visit {
    fn mocked() -> (Self, Mock) {
        let mock = Mock::serving(&small_city(7).name);
        mock.state().site = built_site();
        let flags = format!("{SOFTWARE_WEBGPU} --window-size=500,440");
        (Self::of(&flags, workplace(), (None, mock.address.replace("city.pack", ""))), mock)
    }

    fn go(&self, query: &str) {
        self.browser.post("/url", json!({ "url": format!("{}?{query}", self.site) }));
    }

    /// Waits for `expression` to be true, whatever the page says meanwhile.
    fn despite_failures(&self, expression: &str) {
        eventually(expression, || (self.browser.value(&format!("Boolean({expression})")) == true).then_some(()));
    }

    fn comes_to_say(&self, words: &str) {
        self.despite_failures(&format!(
            "document.body.innerText.toLowerCase().includes({})",
            json!(words.to_lowercase())
        ));
        assert_eq!(self.browser.value("document.body.innerText.includes('CORS')"), false);
    }

    /// With the codes that the browser needs to act on it.
    fn type_key(&self, code: &str, number: u32, modifiers: u32) {
        for change in ["rawKeyDown", "keyUp"] {
            let key = json!({ "type": change, "code": code, "key": code, "windowsVirtualKeyCode": number, "modifiers": modifiers });
            self.devtools("Input.dispatchKeyEvent", key);
        }
    }

    fn look_away(&self) {
        self.browser.post("/window/minimize", json!({}));
        self.despite_failures("document.hidden");
        self.browser.post("/window/rect", json!({ "width": 500, "height": 440 }));
        self.despite_failures("!document.hidden");
    }

    /// During the opening the streaming panel is brief. Otherwise it reaches the bottom of the picture.
    fn is_narrating(&self) -> bool {
        self.wait_frames(4);
        let picture = self.picture();
        let edge = (picture.height() * 2 / 5..picture.height() * 3 / 5).map(|y| picture.get_pixel(6, y).0);
        !edge.into_iter().all(|pixel| pixel.iter().all(|&channel| channel < 60))
    }
}

#[test]
#[ignore = "needs the browser build and Chromium"]
fn a_start_that_fails_says_why_and_goes_on_by_itself_into_the_opening() {
    let (visit, mock) = Visit::mocked();
    mock.state().site_faults = [("keyhole.js", Fault::Status(503)), (PROGRAM, Fault::HalfThenStall)].into();
    mock.state().lasting = Some(Fault::Status(503));
    visit.go("set=life.traffic=false");
    visit.comes_to_say("could not be fetched");
    mock.state().site_faults.remove("keyhole.js");
    visit.comes_to_say("cannot fetch the program: the server has sent nothing");
    mock.state().site_faults.insert(PROGRAM, Fault::Short);
    visit.comes_to_say("cut short");
    mock.state().site_faults.insert(PROGRAM, Fault::Trickle);
    visit.comes_to_say("cannot fetch the pack city.pack: the server answers 503");
    for (fault, cause) in [
        (Fault::Drop, "connection to the server failed"),
        (Fault::Short, "closed the connection"),
        (Fault::Stall, "sent nothing"),
    ] {
        mock.state().lasting = Some(fault);
        visit.comes_to_say(cause);
    }
    mock.state().lasting = None;
    visit.despite_failures("!document.querySelector('#loading p').textContent.includes('city')");
    visit.look_away();
    visit.despite_failures(IS_PLAYING);
    assert_eq!(visit.browser.value("document.querySelector('#failure').hidden"), true);

    let bar: Vec<f64> = serde_json::from_value(visit.browser.value("[...new Set(seen.bar)]")).unwrap();
    let steps = |from: f64, to: f64| bar.iter().filter(|&&share| share > from && share < to).count();
    assert!(bar.is_sorted() && steps(0.25, 0.5) > 3 && steps(0.5, 0.96) > 3 && steps(0.96, 9.0) == 0, "{bar:?}");

    visit.look_away();
    assert!(visit.is_narrating());
    visit.type_key("ArrowRight", 39, 1);
    visit.until("seen.unprevented.includes('ArrowRight')");
    assert!(visit.is_narrating(), "Alt+Right is not the game's");
    visit.press("KeyN");
    assert!(!visit.is_narrating());

    visit.browser.value("seen.device.destroy()");
    visit.comes_to_say("the GPU was lost");
    visit.comes_to_say("reload the page");
}

#[test]
#[ignore = "needs the browser build and Chromium"]
fn a_refusal_names_its_cause_and_leaves_a_way_on() {
    let (visit, mock) = Visit::mocked();
    mock.state().lasting = Some(Fault::WebPage);
    mock.state().site_faults.insert("worker.js", Fault::Stall);
    visit.go("");
    visit.comes_to_say("cannot fetch worker.js");
    mock.state().site_faults.clear();
    visit.comes_to_say("the server answers with a web page");
    visit.type_key("Tab", 9, 0);
    assert_eq!(visit.browser.value("document.activeElement.textContent"), "Reload");
    visit.type_key("Escape", 27, 0);
    visit.despite_failures("document.querySelector('#failure').hidden");
    visit.comes_to_say("drop a pack");

    let folder = visit.folder.path();
    std::fs::create_dir(folder.join("packs")).and(std::fs::write(folder.join("new.pack"), "")).unwrap();
    for (name, cause) in
        [("packs", "packs is a folder"), ("new.pack", "new.pack is empty"), ("hop.toml", "settings file hop.toml")]
    {
        visit.drop_file(&folder.join(name));
        visit.comes_to_say(cause);
    }
    visit.browser.value("document.querySelector('#failure button').click()");
    visit.comes_to_say("drop a pack");

    mock.state().lasting = Some(Fault::Gzip);
    visit.go(&format!("world={}%3Ftoken=hunter2", mock.address.replace("://", "://me:hunter2@")));
    visit.comes_to_say("compresses the pack");
    assert_eq!(visit.browser.value("document.body.innerText.includes('hunter2')"), false);
    assert!(mock.state().heads.last().unwrap().iter().any(|line| line.ends_with("Basic bWU6aHVudGVyMg==")));
}

#[test]
#[ignore = "needs the browser build and Chromium"]
fn a_dropped_pack_is_played_and_stays_whenever_it_is_dropped() {
    let (visit, mock) = Visit::mocked();
    for (fault, sign) in
        [((PROGRAM, Fault::Status(503)), "cannot fetch the program"), (("", Fault::Drop), "cannot fetch the pack")]
    {
        mock.state().site_faults = [fault].into();
        mock.state().lasting = fault.0.is_empty().then_some(Fault::Status(503));
        visit.go("vehicle=car&set=life.traffic=false");
        visit.comes_to_say(sign);
        visit.browser.value("localStorage.clear()");
        visit.drop_file(small_city(1).name.as_ref());
        mock.state().site_faults.clear();
        visit.despite_failures(FIRST_FRAMES);
        (mock.state().lasting, mock.state().sent) = (None, Default::default());
        // Longer than the longest wait between two tries.
        visit.browser.value("new Promise(done => setTimeout(done, 6000))");
        visit.until("localStorage['keyhole/save-1-2-64.json']");
        assert_eq!((visit.count(FIRST_FRAMES), mock.state().sent.requests), (1, 0));
    }
}

#[test]
#[ignore = "needs the browser build and Chromium"]
fn a_page_takes_its_own_settings_and_a_trace_outlasts_it() {
    let (visit, mock) = Visit::mocked();
    mock.state().lasting = Some(Fault::Redirect(301));
    assert_eq!(visit.open(""), None);
    let (path, changed) =
        (visit.folder.path().join("keyhole-settings-1.toml"), settings(&["stream.error_px=2.5", "life.traffic=false"]));
    std::fs::write(&path, Settings::file_of(&changed.changes_from(&Settings::default()))).unwrap();
    visit.drop_file(&path);
    visit.wait_frames(5);
    visit.press("KeyT");
    visit.press("Digit2");
    visit.wait_frames(45);
    assert_eq!(mock.state().heads.iter().filter(|head| head[0].starts_with("GET /city.pack")).count(), 1);

    mock.state().lasting = Some(Fault::Status(404));
    visit.go("");
    visit.comes_to_say("still being recorded");
    visit.browser.value("document.querySelector('.trace button').click()");
    let trace = visit.downloaded_trace();
    succeed(visit.folder.path(), "report keyhole-trace-1.zip --out report.html");
    // A closing page sometimes has the time to finish it.
    assert_eq!(keyhole::trace::Trace::read(&trace).unwrap().summary.run.settings["stream.error_px"], 2.5);

    // The jet starts over the sea.
    let (frames, solid) = (rows(&trace.join("frames.csv")), solid_city(&small_city(7)));
    let is_dry = |spot| solid.ground_along(lifted(spot, 500.0), -keyhole::glam::DVec3::Y, 502.0).is_some();
    let car = frames.iter().find(|frame| frame.text("vehicle") == "car").expect("the car is in the trace");
    let ahead = direction(car.get("heading_deg").to_radians());
    assert!([30.0, 60.0, 120.0].iter().all(|&ahead_m| is_dry(flat(car.position()) + ahead * ahead_m)));

    visit.go("");
    visit.comes_to_say("404");
    assert_eq!(visit.count("document.querySelectorAll('.trace').length"), 0, "it is offered once");
}

#[test]
#[ignore = "needs the browser build and Chromium"]
fn a_phones_captions_can_be_read() {
    let (visit, _mock) = Visit::mocked();
    visit.devtools("Emulation.setTouchEmulationEnabled", json!({ "enabled": true }));
    visit.devtools(
        "Emulation.setDeviceMetricsOverride",
        json!({ "width": 390, "height": 700, "deviceScaleFactor": 1, "mobile": true }),
    );
    assert_eq!(visit.open("set=life.traffic=false&set=sky.hour=0"), None);
    visit.wait_frames(6);
    // At night, only the title is pure white on the left of the lower half.
    let picture = visit.picture();
    let is_lettered = |y: u32| (0..200).any(|x| picture.get_pixel(x, y).0.iter().all(|&channel| channel > 245));
    let rows = Vec::from_iter((350..700).map(is_lettered));
    let tallest_px = rows.split(|&is_lettered| !is_lettered).map(<[bool]>::len).max();
    assert!(tallest_px >= Some(18), "{tallest_px:?}");
}
