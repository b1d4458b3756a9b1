//! Starting and flying from `keyhole serve`, through a proxy that is as slow as a home connection. The clock is the real one.

use crate::Bench;
use crate::chromium::{Chromium, SOFTWARE_WEBGPU};
use crate::table::{Target, row};
use anyhow::{Context, Result};
use keyhole::cli::find_route;
use keyhole::host::Headless;
use keyhole::lab::SIZE;
use keyhole::pack::{HttpUse, Pack, Paging};
use keyhole::platform::{Clock, Served, Server, open_pack_with};
use keyhole::text::mib;
use keyhole::trace::Percentiles;
use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::{Duration, Instant};

const BYTES_S: f64 = 20e6 / 8.0;
const ROUND_TRIP: Duration = Duration::from_millis(80);

/// Copies one direction of a connection, from `opens` on. `free_at` is when that direction of the link, which all
/// connections share, has sent what it has been given.
fn forward(mut from: TcpStream, mut to: TcpStream, opens: Instant, free_at: Arc<Mutex<Instant>>) {
    let (send, receive) = mpsc::channel::<(Instant, Vec<u8>)>();
    thread::spawn(move || {
        let mut buffer = [0; 16 << 10];
        thread::sleep(opens.saturating_duration_since(Instant::now()));
        while let Ok(count @ 1..) = from.read(&mut buffer) {
            let mut free_at = free_at.lock().expect("no holder panics");
            *free_at = free_at.max(Instant::now()) + Duration::from_secs_f64(count as f64 / BYTES_S);
            _ = send.send((*free_at + ROUND_TRIP / 2, buffer[..count].to_vec()));
        }
    });
    thread::spawn(move || {
        _ = to.set_nodelay(true);
        for (due, bytes) in receive {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            _ = to.write_all(&bytes);
        }
        _ = to.shutdown(Shutdown::Write);
    });
}

/// A new connection costs a round trip. There is no loss, and no slow start.
fn proxy(server: SocketAddr) -> Result<SocketAddr> {
    let (listener, [up, down]) =
        (TcpListener::bind("127.0.0.1:0")?, [(); 2].map(|()| Arc::new(Mutex::new(Instant::now()))));
    let address = listener.local_addr()?;
    thread::spawn(move || -> Result<()> {
        loop {
            let (client, upstream) = (listener.accept()?.0, TcpStream::connect(server)?);
            let opens = Instant::now() + ROUND_TRIP;
            forward(client.try_clone()?, upstream.try_clone()?, opens, up.clone());
            forward(upstream, client, opens, down.clone());
        }
    });
    Ok(address)
}

/// Part of a row of `requests.csv`.
#[derive(serde::Deserialize)]
struct Request {
    packed_bytes: f64,
    ready_s: Option<f64>,
}

/// Returns the address of the site, behind a proxy of its own.
fn serve(pack: &Path, site: Option<PathBuf>) -> Result<String> {
    let (server, pack) = (Server::bind(0)?, pack.to_owned());
    let address = format!("http://{}/", proxy(server.address)?);
    thread::spawn(move || server.run(Served::Pack(pack), site.as_deref()));
    Ok(address)
}

/// What it took to reach the first frame.
struct Start {
    seconds: f64,
    all: HttpUse,
    opening: HttpUse,
}

fn start_jet(address: &str) -> Result<(Start, Arc<Pack>, Headless)> {
    let began = Instant::now();
    let pack = Arc::new(open_pack_with(address.as_ref(), Paging::On)?);
    let run = Headless::start(pack.clone(), Default::default(), find_route("jet")?, Clock::real(), SIZE, None)?;
    let seconds = began.elapsed().as_secs_f64();
    let (all, opening) = pack.http_use().zip(pack.opening_use).context("the pack is not read over HTTP")?;
    Ok((Start { seconds, all, opening }, pack, run))
}

fn report_starts(starts: &[Start]) {
    row("MiB before the first frame", starts.iter().map(|start| mib(start.all.bytes)), Target::AtMost(4.0));
    row("  of which opening the pack", starts.iter().map(|start| mib(start.opening.bytes)), Target::None);
    row("seconds to the first frame", starts.iter().map(|start| start.seconds), Target::None);
}

pub fn large_start(bench: &Bench) -> Result<()> {
    let path = bench.folder.join("large.pack");
    let baked = crate::child::bake(crate::scale::LARGE_KM, &path)?;
    row("a 20 km city: bake, s", [baked.seconds], Target::None);
    let address = serve(&path, None)? + "city.pack";
    report_starts(&bench.rounds(|| Ok(start_jet(&address)?.0))?);
    site().map_or(Ok(()), |site| start_in_browser(bench, &path, site))?;
    Ok(std::fs::remove_file(path)?)
}

fn site() -> Option<PathBuf> {
    let site = std::env::var_os("KEYHOLE_SITE").map(PathBuf::from);
    if site.is_none() {
        println!("  not measured in a browser: set KEYHOLE_SITE to a folder that web/build wrote");
    }
    site
}

pub fn browser(bench: &Bench) -> Result<()> {
    let Some(site) = site() else { return Ok(()) };
    row("the program, gzipped, MiB", [mib(site.join("keyhole.wasm.gzip").metadata()?.len())], Target::AtMost(5.0));
    start_in_browser(bench, bench.pack.name.as_ref(), site)
}

/// It posts messages to itself, and gives the time between each and the next, which no task in between was longer than.
/// Passes are recorded but not run, or a software adapter would take the cores.
const TIME_TASKS: &str = "
    const { submit } = GPUQueue.prototype;
    GPUQueue.prototype.submit = function () { submit.call(this, []); };
    const [done] = arguments, { port1, port2 } = new MessageChannel(), gaps = [];
    let last;
    const ends = performance.now() + 45e3;
    port1.onmessage = () => {
        const now = performance.now();
        if (now - last > 0.5) gaps.push(now - last);
        last = now;
        now < ends ? port2.postMessage(0) : done(gaps);
    };
    setTimeout(() => port2.postMessage(0), 10e3);";

pub fn browser_tasks(bench: &Bench) -> Result<()> {
    let Some(site) = site() else { return Ok(()) };
    let address = serve(bench.pack.name.as_ref(), Some(site))? + "?route=drive&set=view.quality=high";
    let rounds = bench.rounds(|| {
        let browser = Chromium::start(&format!("{SOFTWARE_WEBGPU} --window-size=1280,860"));
        browser.open(&address).map_or(Ok(()), |failure| Err(anyhow::anyhow!(failure)))?;
        let gaps = browser.post("/execute/async", serde_json::json!({ "script": TIME_TASKS, "args": [] }));
        let mut gaps: Vec<f64> = serde_json::from_value(gaps)?;
        Ok((Percentiles::of(&mut gaps), gaps.len()))
    })?;
    row("tasks over 0.5 ms, in 35 s of `drive`", rounds.iter().map(|round| round.1 as f64), Target::None);
    row("  their median, ms", rounds.iter().map(|round| round.0.p50), Target::None);
    row("  p99", rounds.iter().map(|round| round.0.p99), Target::None);
    row("  the longest", rounds.iter().map(|round| round.0.max), Target::AtMost(8.0));
    Ok(())
}

/// The time ends as the first frame is begun, so it leaves out the browser's compiling of shaders, which goes on apart.
fn start_in_browser(bench: &Bench, pack: &Path, site: PathBuf) -> Result<()> {
    let address = serve(pack, Some(site))?;
    let rounds = bench.rounds(|| {
        let browser = Chromium::start(&format!("{SOFTWARE_WEBGPU} --window-size=1280,860"));
        browser.open(&address).map_or(Ok(()), |failure| Err(anyhow::anyhow!(failure)))?;
        // What was asked for before the first frame counts, but is listed only once it has come.
        thread::sleep(Duration::from_secs(3));
        let first_ms = browser.value("performance.getEntriesByName('first frame')[0].startTime");
        let bytes = browser.value(&format!(
            "performance.getEntriesByName('{address}city.pack').filter(own => own.startTime < {first_ms})\
             .reduce((sum, own) => sum + own.encodedBodySize, 0)"
        ));
        Ok((serde_json::from_value::<f64>(first_ms)? / 1e3, mib(serde_json::from_value(bytes)?)))
    })?;
    row("seconds from opening the page to flying", rounds.iter().map(|round| round.0), Target::AtMost(6.0));
    row("MiB of the pack before the first frame", rounds.iter().map(|round| round.1), Target::AtMost(4.0));
    Ok(())
}

pub fn tour(bench: &Bench) -> Result<()> {
    println!(" with range requests");
    tour_of(bench, bench.pack.name.as_ref())?;
    println!(" in pieces");
    let (list, mut split) = (bench.folder.join("site/city.pack"), std::process::Command::new("bash"));
    split.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/web/split")).arg(&bench.pack.name).arg(&list);
    anyhow::ensure!(split.status().context("web/split needs bash")?.success(), "web/split failed");
    tour_of(bench, &list)
}

fn tour_of(bench: &Bench, pack: &Path) -> Result<()> {
    let address = serve(pack, None)? + "city.pack";
    let rounds = bench.rounds(|| {
        let (start, pack, mut run) = start_jet(&address)?;
        // A recording reads this to measure the picture, and a player does not.
        pollster::block_on(pack.overview())?;
        let measuring = pack.http_use().unwrap_or_default() - start.all;
        let (folder, mut requests) = (bench.folder.join("trace"), Vec::new());
        run.start_recording(Some(&folder))?;
        while !run.is_done() {
            run.frame(false)?;
            requests.push((Instant::now(), pack.http_use().unwrap_or_default().requests));
        }
        let summary = run.stop_recording()?;
        let in_a_second = |&(from, before): &(Instant, u64)| {
            requests[requests.partition_point(|later| later.0 < from + Duration::from_secs(1)) - 1].1 - before
        };
        let mut resident_bytes = 0.0;
        for row in csv::Reader::from_path(folder.join("requests.csv"))?.deserialize() {
            let Request { packed_bytes, ready_s } = row?;
            resident_bytes += ready_s.map_or(0.0, |_| packed_bytes);
        }
        let all = summary.http.unwrap_or_default() - measuring;
        let flight = [
            (summary.hole_frames + summary.held_frames) as f64,
            summary.needed_ready.unwrap_or(f64::NAN),
            (all - start.all).requests as f64 / summary.seconds,
            requests.iter().map(in_a_second).max().unwrap_or(0) as f64,
            all.bytes as f64 / resident_bytes,
        ];
        Ok((start, flight))
    })?;
    let (starts, flights): (Vec<_>, Vec<_>) = rounds.into_iter().unzip();
    report_starts(&starts);
    let figures = [
        ("holes and held frames", Target::AtMost(0.0)),
        ("needed_ready", Target::AtLeast(0.98)),
        ("requests a second, mean", Target::AtMost(10.0)),
        ("  in the busiest", Target::None),
        ("bytes fetched, over those that became resident", Target::AtMost(1.3)),
    ];
    for (number, (name, target)) in figures.into_iter().enumerate() {
        row(name, flights.iter().map(|flight| flight[number]), target);
    }
    Ok(())
}
