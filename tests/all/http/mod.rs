//! Packs on web servers: good ones, bad ones, nginx and `keyhole serve`.

mod mock;
mod pieces;
mod proxies;

use crate::support::*;
use keyhole::host::Headless;
use keyhole::pack::{Layer, Pack, Paging};
use keyhole::platform::{Clock, open_pack, open_pack_with};
pub use mock::{Fault, Mock};
use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;

fn served() -> (Arc<Pack>, Mock, Arc<Pack>) {
    let mock = Mock::serving(&small_city(7).name);
    let remote = Arc::new(open_pack(&mock.address).unwrap());
    (small_city(7), mock, remote)
}

/// `check` and `run` give what they do for the file. Returns the run's trace.
fn assert_is_like_the_file(folder: &Path, address: &str) -> Trace {
    let [local, remote] = ["city.pack", address].map(|world| succeed(folder, &format!("check {world}")));
    assert_eq!(local, remote.replace(address, "city.pack"));
    let [local, remote] = [("city.pack", "local"), (address, "remote")].map(|(world, out)| {
        succeed(folder, &format!("run --world {world} --route hop.toml --out {out}"));
        Trace::read(&folder.join(out))
    });
    assert!(local.requests.len() > 200 && local.requests == remote.requests && local.summary.http.is_none());
    remote
}

#[test]
fn the_summary_counts_what_the_server_does_in_each_run_of_a_comparison() {
    let (folder, mock) = (workplace(), Mock::serving(&small_city(7).name));
    let printed =
        succeed(folder.path(), &format!("run --world {} --route hop.toml --start warm --out one", mock.address));
    let (alone, sent) = (Trace::read(&folder.path().join("one")).summary.http.unwrap(), mock.state().sent);
    // The last frame's reads may be on their way as it ends.
    assert!(alone.requests.abs_diff(sent.requests) <= 6 && alone.bytes.abs_diff(sent.bytes) < sent.bytes / 20);
    assert!(printed.contains("HTTP requests") && mock.state().connections <= 6);

    std::fs::write(folder.path().join("hop.toml"), HOP.replace("-400", "600")).unwrap();
    let before = mock.state().sent;
    succeed(folder.path(), &format!("compare --world {} --route hop.toml --out all", mock.address));
    let bytes = |shape: &str| Trace::read(&folder.path().join("all").join(shape)).summary.http.unwrap().bytes;
    let counted: u64 = ["sphere", "classic-keyhole", "classic-sphere"].map(bytes).iter().sum();
    assert!(counted < (mock.state().sent - before).bytes, "a later run is not charged for an earlier one");
}

#[test]
fn a_fault_that_passes_is_retried_with_longer_and_longer_waits() {
    // Opening a pack reads nothing near a cell, so this one is never in the cache.
    let ((local, mock, _), key) = (served(), Layer::Geometry.at(keyhole::space::Tile::default()));
    let waits_s = |faults: &[Fault]| {
        let remote = open_pack(&mock.address).unwrap();
        mock.state().faults = faults.to_vec();
        mock.state().asked_at.clear();
        assert!(remote.read(key).unwrap() == local.read(key).unwrap() && remote.outage().is_none(), "{faults:?}");
        Vec::from_iter(mock.state().asked_at.array_windows().map(|&[a, b]| (b - a).as_secs_f64()))
    };
    let waits = waits_s(&[Fault::Status(500), Fault::Status(503), Fault::Status(429), Fault::Short]);
    let are_long_enough = waits.iter().zip([0.1, 0.2, 0.4, 0.8]).all(|(&wait_s, least_s)| wait_s >= least_s);
    assert!(waits.len() == 4 && are_long_enough, "{waits:?}");
    assert!([Fault::RetryAfter(1), Fault::RetryAt(2)].iter().all(|&fault| waits_s(&[fault])[0] >= 1.0));
    assert_eq!([Fault::Drop, Fault::Stall].map(|fault| waits_s(&[fault]).len()), [1, 1]);
}

#[test]
fn a_pause_that_is_longer_than_the_patience_fails_no_read_if_the_server_asked_for_it() {
    let (local, mock, remote) = served();
    mock.state().faults = vec![Fault::RetryAfter(31)];
    let keys = Vec::from_iter(local.entries(Layer::District).map(|(key, _)| key));
    std::thread::scope(|scope| {
        let read = |key| assert!(remote.read(key).unwrap() == local.read(key).unwrap());
        keys.iter().for_each(|&key| _ = scope.spawn(move || read(key)));
    });
    assert!(mock.state().faults.is_empty() && remote.outage().is_none());
}

#[test]
fn a_permanent_redirect_is_followed_once_and_a_temporary_one_each_time_and_both_are_counted() {
    for (status, is_permanent) in [(301, true), (308, true), (302, false), (307, false)] {
        let mock = Mock::serving(&small_city(7).name);
        mock.state().lasting = Some(Fault::Redirect(status));
        let remote = open_pack(&mock.address).unwrap();
        remote.read(Layer::CoarseSkyline.whole()).unwrap();
        let state = mock.state();
        let redirected = state.heads.iter().filter(|head| head[0].starts_with("GET /city.pack")).count();
        assert!(state.heads.len() > 4 && state.heads[1][0].starts_with("GET /moved/new.pack"));
        assert_eq!(redirected, if is_permanent { 1 } else { state.heads.len() / 2 });
        assert_eq!((remote.http_use(), state.connections), (Some(state.sent), 1));
    }
}

#[test]
fn a_password_follows_a_redirect_to_the_same_server_and_no_other() {
    let [mock, other] = [(); 2].map(|()| Mock::serving(&small_city(7).name));
    for (to, is_sent) in [(&mock, true), (&other, false)] {
        mock.state().lasting = Some(Fault::RedirectTo(to.port()));
        open_pack(mock.address.replace("://", "://me:hunter2@")).unwrap();
        let head = to.state().heads.pop().unwrap();
        assert_eq!((head[0].contains("new.pack"), head.concat().contains("Basic bWU6aHVudGVyMg==")), (true, is_sent));
    }
}

#[test]
fn in_an_outage_the_flight_goes_on_with_no_hole_and_everything_arrives_after_it() {
    let mock = Mock::serving(&small_city(7).name);
    let remote = Arc::new(open_pack_with(mock.address.as_ref(), Paging::On).unwrap());
    let mut run = Headless::start(remote.clone(), settings(&[]), route(HOP), Clock::real(), [640, 360], None).unwrap();
    mock.state().lasting = Some(Fault::Status(503));
    mock.state().asked_at.clear();
    run.start_recording(None).unwrap();
    while run.game.status().played_s < 3.0 || remote.outage().is_none() {
        run.frame(false).unwrap();
    }
    assert!(run.game.is_loading() && remote.outage().unwrap().contains("503"));
    let asked_at = mock.state().asked_at.clone();
    let most = 6.0 * (7.0 + (asked_at[asked_at.len() - 1] - asked_at[0]).as_secs_f64() / 5.0);
    assert!(asked_at.len() as f64 <= most, "{} requests", asked_at.len());

    (mock.state().lasting, run.input.paused) = (None, true);
    eventually("everything to arrive", || {
        (0..10).for_each(|_| run.frame(false).unwrap());
        (!run.game.is_loading()).then_some(())
    });
    assert_eq!((run.stop_recording().unwrap().hole_frames, remote.outage()), (0, None));
}

#[test]
fn a_run_whose_server_stops_answering_fails_and_blames_the_server() {
    let (folder, mock) = (workplace(), Mock::serving(&small_city(7).name));
    std::fs::write(
        folder.path().join("hop.toml"),
        "start = [0, 200, 800]\nstep = [{ to = [0, 200, -800], speed_m_s = 250 }]",
    )
    .unwrap();
    let arguments = format!("run --world {} --route hop.toml --clock real --out out", mock.address);
    let (code, _, error) = std::thread::scope(|scope| {
        let run = scope.spawn(|| call(folder.path(), &arguments));
        eventually("the first frame", || folder.path().join("out/frames.csv").exists().then_some(()));
        mock.state().lasting = Some(Fault::Status(503));
        run.join().unwrap()
    });
    assert!(
        code == 1 && error.contains("503") && error.contains("The server bound it") && !error.contains(" 0 reads"),
        "{error}"
    );
    let summary = Trace::read(&folder.path().join("out")).summary;
    assert!(summary.bound_by.as_deref() == Some("disk") && summary.http.unwrap().failed > 0);
}

#[test]
fn on_either_clock_a_run_ends_with_an_error_if_a_page_is_damaged() {
    let (folder, city) = (workplace(), small_city(7));
    let page = Layer::Index.at(Default::default());
    let mock = Mock::serving(damaged_copy(&city, folder.path(), [page]).to_str().unwrap());
    let run = |clock| {
        call(folder.path(), &format!("run --world {} --route hop.toml --clock {clock} --out {clock}", mock.address))
    };
    for clock in ["real", "virtual"] {
        let (code, _, error) = run(clock);
        assert!(code == 1 && error.contains("index 0, 0 cannot be loaded: its checksum is wrong"), "{error}");
        assert!(Trace::read(&folder.path().join(clock)).summary.hole_frames == 0 && !error.contains(" 0 reads failed"));
    }
    assert!(call(folder.path(), &format!("check {}", mock.address)).2.contains("its index is damaged"));
}

#[test]
fn a_server_that_is_of_no_use_is_named_as_the_cause() {
    let (folder, mock) = (workplace(), Mock::serving(&small_city(7).name));
    let refusal = |address: &str| {
        let (code, _, error) = call(folder.path(), &format!("run --world {address} --route hop.toml --out trace"));
        assert!(code == 1 && error.contains(address) && !error.contains("damaged"), "{error}");
        assert!(!folder.path().join("trace").exists());
        error
    };
    for (fault, cause) in [
        (Fault::Status(404), "404 Not Found"),
        (Fault::Status(403), "403 Forbidden"),
        (Fault::IgnoresRanges, "ignores range requests"),
        (Fault::WrongRange, "another range"),
        (Fault::Gzip, "compresses the pack (gzip)"),
        (Fault::WebPage, "a web page"),
    ] {
        mock.state().lasting = Some(fault);
        assert!(refusal(&mock.address).contains(cause), "{fault:?}");
    }
    mock.state().lasting = None;
    mock.state().file.truncate(5000);
    assert!(refusal(&mock.address).contains("cut short"));
    mock.state().file = b"<!doctype html><title>Sign in</title>".into();
    assert!(refusal(&mock.address).contains("not a Keyhole pack"));
    mock.state().lasting = Some(Fault::Drop);
    assert!(refusal(&mock.address).contains("connection"));
    assert!(refusal("http://").contains("not a valid address"));
}

#[test]
fn a_pack_that_is_replaced_says_so_and_gives_none_of_the_others_bytes() {
    let (local, mock, remote) = served();
    let other = std::fs::read(&small_city(1).name).unwrap();
    let same_size = mock.state().file.len();
    for size in [same_size, 100_000] {
        mock.state().file = Vec::from_iter(other.iter().copied().cycle().take(size));
        for (key, _) in local.entries(Layer::Block).chain(local.entries(Layer::Metadata)) {
            match remote.load(key) {
                Ok(buffer) => assert!(buffer.bytes() == local.load(key).unwrap().bytes()),
                Err(error) => assert!(error.to_string().contains("has been replaced"), "{error:#}"),
            }
        }
        assert!(remote.outage().unwrap().contains("has been replaced"));
        assert!(!format!("{:#}", remote.metadata().err().unwrap()).contains("damaged"));
    }
}

#[test]
fn serve_gives_its_pack_and_nothing_else() {
    let folder = workplace();
    let mut command = keyhole(folder.path());
    command.args(["serve", "--world", "city.pack", "--port", "0"]).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut server = Owned(command.spawn().unwrap());
    let address = BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let port = address.strip_prefix("http://127.0.0.1:").and_then(|rest| rest.strip_suffix("/city.pack")).unwrap();
    assert!(assert_is_like_the_file(folder.path(), &address).summary.http.unwrap().requests > 10);
    for path in ["/", "/hop.toml", "/city.pack/../hop.toml"] {
        let (mut stream, mut answer) =
            (std::net::TcpStream::connect(format!("127.0.0.1:{port}")).unwrap(), String::new());
        write!(stream, "GET {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nConnection: close\r\n\r\n").unwrap();
        stream.read_to_string(&mut answer).unwrap();
        assert!(answer.starts_with("HTTP/1.1 404"), "{path}: {answer}");
    }
    let (code, _, error) = call(folder.path(), &format!("serve --world city.pack --port {port}"));
    assert!(code == 1 && error.contains("--port"), "{error}");
    assert!(call(folder.path(), "serve --world city.pack --port 0 --site .").2.contains("not the browser build"));
    assert!(call(folder.path(), "serve --world hop.toml --port 0").2.contains("not a Keyhole pack"));
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs nginx and openssl"]
fn nginx_serves_a_pack_and_https_needs_a_certificate_that_is_trusted() {
    use std::process::Command;
    let folder = workplace();
    let certificate = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=test \
                       -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE";
    let made = Command::new("openssl").args(certificate.split_whitespace()).current_dir(&folder).output().unwrap();
    assert!(made.status.success());
    let [plain, secure] = [(); 2].map(|()| free_address());
    let tls = format!("listen {secure} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem;");
    let _nginx = nginx(folder.path(), plain, &format!("gzip on; gzip_types *; {tls}"));

    assert_is_like_the_file(folder.path(), &format!("http://{plain}/city.pack"));
    let address = format!("https://{secure}/city.pack");
    let trusting = keyhole(folder.path()).args(["check", &address]).env("SSL_CERT_FILE", "cert.pem").output().unwrap();
    assert!(trusting.status.success(), "{trusting:?}");
    let (code, _, error) = call(folder.path(), &format!("check {address}"));
    assert!(code == 1 && error.contains("certificate"), "{error}");
}
