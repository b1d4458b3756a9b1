//! Headless Chromium, worked through ChromeDriver. The benchmark uses it too.

use serde_json::{Value, json};
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

const QUIET: &str = "--headless --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync";
pub const SOFTWARE_WEBGPU: &str = "--enable-unsafe-webgpu --use-webgpu-adapter=swiftshader --enable-features=Vulkan --use-vulkan=swiftshader --use-angle=swiftshader";

pub struct Chromium {
    driver: Child,
    agent: ureq::Agent,
    session: String,
}

impl Chromium {
    pub fn start(flags: &str) -> Self {
        let mut driver =
            Command::new("chromedriver").arg("--port=0").stdout(Stdio::piped()).spawn().expect("chromedriver");
        let port = BufReader::new(driver.stdout.as_mut().unwrap())
            .lines()
            .find_map(|line| Some(line.ok()?.split_once("successfully on port ")?.1.trim_end_matches('.').to_owned()));
        let agent = ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().into();
        let mut own = Self { driver, agent, session: format!("http://127.0.0.1:{}/session", port.unwrap()) };
        // Chromium has no sandbox for root.
        let is_root = Command::new("id").arg("-u").output().is_ok_and(|id| id.stdout.trim_ascii() == b"0");
        let flags = QUIET.split(' ').chain(flags.split_whitespace()).chain(is_root.then_some("--no-sandbox"));
        let wishes =
            json!({ "goog:chromeOptions": { "args": Vec::from_iter(flags) }, "timeouts": { "script": 240_000 } });
        let started = own.post("", json!({ "capabilities": { "alwaysMatch": wishes } }));
        own.session += &format!("/{}", started["sessionId"].as_str().unwrap());
        own
    }

    /// A command of WebDriver.
    pub fn post(&self, path: &str, body: Value) -> Value {
        let mut answer = self.agent.post(format!("{}{path}", self.session)).send(body.to_string()).unwrap();
        let mut body: Value = serde_json::from_reader(answer.body_mut().as_reader()).unwrap();
        assert!(answer.status().is_success(), "{path}: {}", body["value"]["message"]);
        body["value"].take()
    }

    pub fn value(&self, expression: &str) -> Value {
        self.post("/execute/sync", json!({ "script": format!("return {expression}"), "args": [] }))
    }

    /// Waits for `expression` to be true, or for the page to say that it has failed. Returns what it says.
    pub fn until_or_failure(&self, expression: &str) -> Option<String> {
        let (started, failure) = (Instant::now(), "document.querySelector('#failure:not([hidden]) p')?.textContent");
        loop {
            let found = self.value(&format!("[Boolean({expression}), {failure}]"));
            if found[0] == true || found[1].is_string() {
                return found[1].as_str().map(String::from);
            }
            assert!(started.elapsed() < Duration::from_secs(240), "gave up waiting for {expression}");
            std::thread::sleep(Duration::from_millis(100));
        }
    }

    /// Waits for the game's first frame, or returns why there will be none.
    pub fn open(&self, address: &str) -> Option<String> {
        self.post("/url", json!({ "url": address }));
        self.until_or_failure("performance.getEntriesByName('first frame').length")
    }
}

impl Drop for Chromium {
    fn drop(&mut self) {
        _ = (self.agent.delete(&self.session).call(), self.driver.kill(), self.driver.wait());
    }
}
