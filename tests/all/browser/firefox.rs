//! Headless Firefox, worked through its own protocol, Marionette: JSON, with each message's length before it.

use super::*;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;

const PREFERENCES: [(&str, &str); 7] = [
    ("marionette.port", "0"),
    ("dom.webgpu.enabled", "true"),
    ("gfx.webgpu.ignore-blocklist", "true"),
    // Whatever Firefox would fetch of its own accord goes to a closed port. This machine's own addresses never do.
    ("network.proxy.type", "1"),
    ("network.proxy.socks", "\"127.0.0.1\""),
    ("network.proxy.socks_port", "9"),
    ("network.proxy.failover_direct", "false"),
];

struct Firefox {
    connection: BufReader<TcpStream>,
    _process: Owned,
    _profile: tempfile::TempDir,
}

impl Firefox {
    fn start() -> Self {
        let profile = tempfile::tempdir().unwrap();
        let preferences = PREFERENCES.map(|(name, value)| format!("user_pref(\"{name}\", {value});\n")).concat();
        std::fs::write(profile.path().join("user.js"), preferences).unwrap();
        let spawn = |name| {
            let mut command = Command::new(name);
            command.args(["--headless", "--marionette", "--no-remote", "--window-size", "640,480", "--profile"]);
            command.arg(profile.path()).env("HOME", profile.path()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()
        };
        let process = Owned(spawn("firefox-esr").or_else(|_| spawn("firefox")).expect("Firefox"));
        let connection = eventually("Firefox", || {
            let port = std::fs::read_to_string(profile.path().join("MarionetteActivePort")).ok()?;
            TcpStream::connect(("127.0.0.1", port.trim().parse().ok()?)).ok()
        });
        let mut own = Self { connection: BufReader::new(connection), _process: process, _profile: profile };
        own.receive();
        own.command("NewSession", json!({}));
        own
    }

    fn receive(&mut self) -> Value {
        let mut length = Vec::new();
        self.connection.read_until(b':', &mut length).unwrap();
        let length = str::from_utf8(&length).unwrap().trim_end_matches(':').parse().unwrap();
        serde_json::from_reader(self.connection.by_ref().take(length)).unwrap()
    }

    fn command(&mut self, name: &str, parameters: Value) -> Value {
        let message = json!([0, 0, format!("WebDriver:{name}"), parameters]).to_string();
        write!(self.connection.get_mut(), "{}:{message}", message.len()).unwrap();
        let mut answer = self.receive();
        assert!(answer[2].is_null(), "{name}: {}", answer[2]);
        answer[3]["value"].take()
    }

    fn value(&mut self, expression: &str) -> Value {
        self.command("ExecuteScript", json!({ "script": format!("return {expression}"), "args": [] }))
    }
}

#[test]
#[ignore = "needs the browser build, Firefox and an adapter"]
fn firefox_draws_what_the_window_does() {
    let (mock, mut firefox) = (crate::http::Mock::serving(&small_city(7).name), Firefox::start());
    mock.state().site = built_site();
    let url = mock.address.replace("city.pack", &format!("?vehicle=car&set={}", STILL_STREET.join("&set=")));
    firefox.command("Navigate", json!({ "url": url }));
    eventually("the first picture", || {
        assert_eq!(firefox.value("document.querySelector('#failure:not([hidden]) p')?.textContent"), Value::Null);
        (firefox.value(IS_PLAYING) == true).then_some(())
    });
    let press = ["keyDown", "keyUp"].map(|change| json!({ "type": change, "value": "o" }));
    firefox.command("PerformActions", json!({ "actions": [{ "type": "key", "id": "keys", "actions": press }] }));
    let mut picture = || screenshot(&firefox.command("TakeScreenshot", json!({ "full": false })));
    let native = still_street(7, picture().dimensions().into(), &Device::headless().unwrap());
    eventually("the native picture", || (differing_share(&picture(), &native) < 0.03).then_some(()));
}
