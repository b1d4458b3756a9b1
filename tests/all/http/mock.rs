//! A static server that counts what it sends, and misbehaves when it is told to.

use keyhole::pack::HttpUse;
use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant, SystemTime};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    Status(u16),
    /// A 429 that says to wait for so many seconds, or until so many seconds from now as a date.
    RetryAfter(u64),
    RetryAt(u64),
    /// It sends whoever asks for `city.pack` to `moved/new.pack`, with this status.
    Redirect(u16),
    /// The same with a 301 and a whole address, on this port.
    RedirectTo(u16),
    /// It says that what it sends is compressed.
    Gzip,
    WebPage,
    /// It closes the connection with no answer.
    Drop,
    /// It sends half of what it has promised.
    Short,
    /// It says nothing until the client gives up.
    Stall,
    /// The same, once it has sent half.
    #[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only the browser's tests use it"))]
    HalfThenStall,
    /// It does not say how long its answer is, and sends it slowly.
    Trickle,
    IgnoresRanges,
    WrongRange,
}

#[derive(Default)]
pub struct State {
    pub file: Vec<u8>,
    /// For the next requests, one each.
    pub faults: Vec<Fault>,
    /// For all that come after those.
    pub lasting: Option<Fault>,
    pub sent: HttpUse,
    pub asked_at: Vec<Instant>,
    pub connections: usize,
    /// The lines of each request for the pack.
    pub heads: Vec<Vec<String>>,
    /// A folder that has whatever is not a pack, and the lasting faults of its files.
    pub site: PathBuf,
    pub site_faults: BTreeMap<&'static str, Fault>,
    /// For the next requests for pieces of a split pack.
    pub piece_faults: Vec<Fault>,
}

pub struct Mock {
    pub address: String,
    state: Arc<Mutex<State>>,
}

impl Mock {
    pub fn port(&self) -> u16 {
        self.address.split([':', '/']).find_map(|part| part.parse().ok()).unwrap()
    }

    pub fn serving(path: &str) -> Self {
        let (listener, file) = (TcpListener::bind("127.0.0.1:0").unwrap(), std::fs::read(path).unwrap());
        let state = Arc::new(Mutex::new(State { file, ..State::default() }));
        let mock =
            Self { address: format!("http://{}/city.pack", listener.local_addr().unwrap()), state: state.clone() };
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let state = state.clone();
                state.lock().unwrap().connections += 1;
                std::thread::spawn(move || while answer(&stream, &state).is_some() {});
            }
        });
        mock
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

/// What follows `HTTP/1.1`, and the body.
fn reply<'a>(head: &[String], name: &str, file: &'a [u8], fault: Option<Fault>) -> (String, &'a [u8]) {
    let range = head.iter().find_map(|line| {
        let range = line.to_lowercase().strip_prefix("range: bytes=")?.to_owned();
        range.split_once('-').and_then(|(first, last)| first.parse::<usize>().ok().zip(last.parse::<usize>().ok()))
    });
    let kind = match name.rsplit('.').next() {
        Some("html") => "text/html",
        Some("js") => "text/javascript",
        _ => "application/octet-stream",
    };
    let (range, size) = (range.filter(|_| fault != Some(Fault::IgnoresRanges)), file.len());
    let (first, last) = range.unwrap_or_default();
    match fault {
        Some(Fault::Status(status)) => (format!("{status} No"), &[]),
        Some(Fault::RetryAfter(wait_s)) => (format!("429 No\r\nRetry-After: {wait_s}"), &[]),
        Some(Fault::RetryAt(in_s)) => (
            format!(
                "429 No\r\nRetry-After: {}",
                httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(in_s))
            ),
            &[],
        ),
        Some(Fault::Redirect(status)) if name == "city.pack" => {
            (format!("{status} Moved\r\nLocation: moved/new.pack"), &[])
        }
        Some(Fault::RedirectTo(port)) if name == "city.pack" => {
            (format!("301 Moved\r\nLocation: http://127.0.0.1:{port}/moved/new.pack"), &[])
        }
        Some(Fault::WebPage) => {
            ("200 OK\r\nContent-Type: text/html".into(), b"\n<!doctype html><title>Sign in</title>")
        }
        Some(Fault::Gzip) if range.is_none() => ("200 OK\r\nContent-Encoding: gzip".into(), file),
        _ if range.is_none() => (format!("200 OK\r\nContent-Type: {kind}"), file),
        _ if first >= size => ("416 No".into(), &[]),
        _ => {
            let (first, last) = (if fault == Some(Fault::WrongRange) { first / 2 } else { first }, last.min(size - 1));
            let encoding = if fault == Some(Fault::Gzip) { "\r\nContent-Encoding: gzip" } else { "" };
            (format!("206 Part\r\nContent-Range: bytes {first}-{last}/{size}{encoding}"), &file[first..=last])
        }
    }
}

/// `None` once the connection is to be closed.
fn answer(mut stream: &TcpStream, state: &Mutex<State>) -> Option<()> {
    let head = Vec::from_iter(BufReader::new(stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()));
    let path = head.first()?.split(' ').nth(1)?.split('?').next()?;
    let name = path.rsplit('/').next().filter(|name| !name.is_empty()).unwrap_or("index.html");

    let (mut state, is_pack) = (state.lock().unwrap(), name.ends_with(".pack"));
    let file = if name.ends_with(".bin") { path.trim_start_matches('/') } else { name };
    let own = if is_pack { Some(Vec::new()) } else { std::fs::read(state.site.join(file)).ok() };
    let fault = match &own {
        _ if is_pack => state.faults.pop().or(state.lasting),
        Some(_) if name.ends_with(".bin") => state.piece_faults.pop().or(state.lasting),
        Some(_) => state.site_faults.get(name).copied(),
        None => Some(Fault::Status(404)),
    };
    let (status, body) = reply(&head, name, own.as_ref().filter(|_| !is_pack).unwrap_or(&state.file), fault);
    let length = if fault == Some(Fault::Trickle) {
        "Connection: close".into()
    } else {
        format!("Content-Length: {}", body.len())
    };
    let sent = match fault {
        _ if head[0].starts_with("HEAD") => 0,
        Some(Fault::Drop | Fault::Stall) => 0,
        Some(Fault::Short | Fault::HalfThenStall) => body.len() / 2,
        _ => body.len(),
    };
    let whole = [format!("HTTP/1.1 {status}\r\n{length}\r\n\r\n").as_bytes(), &body[..sent]].concat();
    if is_pack {
        state.asked_at.push(Instant::now());
        state.heads.push(head.clone());
        state.sent = HttpUse { requests: state.sent.requests + 1, bytes: state.sent.bytes + sent as u64, failed: 0 };
    }
    drop(state);

    match fault {
        Some(Fault::Drop | Fault::Stall) => {}
        Some(Fault::Trickle) => whole.chunks(whole.len().div_ceil(20)).try_for_each(|chunk| {
            std::thread::sleep(Duration::from_millis(50));
            stream.write_all(chunk).ok()
        })?,
        _ => stream.write_all(&whole).ok()?,
    }
    match fault {
        Some(Fault::Stall | Fault::HalfThenStall) => std::io::copy(&mut stream, &mut std::io::sink()).ok().and(None),
        Some(Fault::Drop | Fault::Short | Fault::Trickle) => None,
        _ => Some(()),
    }
}
