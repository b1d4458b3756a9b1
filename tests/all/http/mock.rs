//! A static server that counts what it sends, and misbehaves when it is told to.

use keyhole::pack::HttpUse;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    Status(u16),
    /// A 429 that says to wait for a second.
    RetryAfter,
    /// It closes the connection with no answer.
    Drop,
    /// It sends half of what it has promised.
    Short,
    /// It says nothing until the client gives up.
    Stall,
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
}

pub struct Mock {
    pub address: String,
    state: Arc<Mutex<State>>,
}

impl Mock {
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

/// `None` once the connection is to be closed.
fn answer(mut stream: &TcpStream, state: &Mutex<State>) -> Option<()> {
    let head = Vec::from_iter(BufReader::new(stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()));
    let range = head.iter().find_map(|line| line.to_lowercase().strip_prefix("range: bytes=").map(String::from))?;
    let (first, last) = range.split_once('-')?;
    let (first, last): (usize, usize) = (first.parse().ok()?, last.parse().ok()?);

    let mut state = state.lock().unwrap();
    state.asked_at.push(Instant::now());
    state.sent.requests += 1;
    let (fault, size) = (state.faults.pop().or(state.lasting), state.file.len());
    let (first, last) = (if fault == Some(Fault::WrongRange) { first / 2 } else { first }, last.min(size.max(1) - 1));
    let (status, body) = match fault {
        Some(Fault::Drop) => return None,
        Some(Fault::Stall) => {
            drop(state);
            return std::io::copy(&mut stream, &mut std::io::sink()).ok().and(None);
        }
        Some(Fault::Status(status)) => (format!("{status} No"), &[][..]),
        Some(Fault::RetryAfter) => ("429 No\r\nRetry-After: 1".into(), &[][..]),
        Some(Fault::IgnoresRanges) => ("200 OK".into(), &state.file[..]),
        _ if first >= size => ("416 No".into(), &[][..]),
        _ => (format!("206 Part\r\nContent-Range: bytes {first}-{last}/{size}"), &state.file[first..=last]),
    };
    let (is_short, head) =
        (fault == Some(Fault::Short), format!("HTTP/1.1 {status}\r\nContent-Length: {}\r\n\r\n", body.len()));
    let whole = [head.as_bytes(), &body[..body.len() >> u8::from(is_short)]].concat();
    state.sent.bytes += (whole.len() - head.len()) as u64;
    drop(state);
    stream.write_all(&whole).ok().filter(|()| !is_short)
}
