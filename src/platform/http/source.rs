//! Range requests, and what to do when they fail.

use super::CONNECTIONS;
use crate::pack::{ByteSource, HttpUse};
use std::io::{Error, ErrorKind, Read};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use ureq::http::{Response, StatusCode, Uri, header};
use ureq::tls::{RootCerts, TlsConfig};

/// The longest wait for a connection, or for the next bytes on one. A slow answer may take any time in all.
const TIMEOUT: Duration = Duration::from_secs(5);
const BACK_OFF_FIRST: Duration = Duration::from_millis(100);
const BACK_OFF_MAX: Duration = Duration::from_secs(5);
const RETRY_AFTER_MAX: Duration = Duration::from_secs(60);
/// Reads wait out an outage of this length. In a longer one they fail, and the streamer asks again later.
const PATIENCE: Duration = Duration::from_secs(30);
/// An address that cannot be reached at all is more likely mistyped than down.
const UNREACHED_PATIENCE: Duration = Duration::from_secs(2);

/// Why one request was of no use.
enum Failure {
    /// Asking again may help. The server may have said how long to wait.
    Transient {
        reason: String,
        retry_after: Option<Duration>,
    },
    Permanent(String),
    /// The file ends before the range does.
    PastEnd,
}

impl From<ureq::Error> for Failure {
    fn from(error: ureq::Error) -> Self {
        let reason = match error {
            ureq::Error::Timeout(_) => format!("the server has sent nothing for {} s", TIMEOUT.as_secs()),
            ureq::Error::HostNotFound => "the server's name is not known".into(),
            ureq::Error::Io(error) if error.kind() == ErrorKind::UnexpectedEof => {
                "the server closed the connection before its answer was whole".into()
            }
            // That is how rustls refuses a certificate.
            ureq::Error::Io(error) if error.kind() == ErrorKind::InvalidData => {
                return Self::Permanent(format!("the connection is not secure: {error}"));
            }
            ureq::Error::Io(error) => format!("the connection failed: {error}"),
            ureq::Error::ConnectionFailed | ureq::Error::Protocol(_) => error.to_string(),
            other => return Self::Permanent(other.to_string()),
        };
        Self::Transient { reason, retry_after: None }
    }
}

/// A run of failures. All threads share it, so that they back off together.
struct Outage {
    reason: String,
    since: Instant,
    back_off: Duration,
    next_try: Instant,
}

pub struct HttpSource {
    agent: ureq::Agent,
    address: Uri,
    size: u64,
    requests: AtomicU64,
    bytes: AtomicU64,
    has_answered: AtomicBool,
    outage: Mutex<Option<Outage>>,
    /// The main thread asks in every frame, and must not wait for a worker's lock while all is well.
    has_outage: AtomicBool,
}

/// The bytes that an answer says it has, and the size of the whole file.
fn content_range(response: &Response<ureq::Body>) -> Option<(Range<u64>, u64)> {
    let text = response.headers().get(header::CONTENT_RANGE)?.to_str().ok()?.strip_prefix("bytes ")?;
    let (range, size) = text.split_once('/')?;
    let (first, last) = range.split_once('-')?;
    Some((first.parse().ok()?..last.parse::<u64>().ok()?.checked_add(1)?, size.parse().ok()?))
}

fn check_status(response: &Response<ureq::Body>) -> Result<(), Failure> {
    let (status, wait) = (response.status(), response.headers().get(header::RETRY_AFTER));
    let reason = format!("the server answers {status}");
    Err(match status {
        StatusCode::PARTIAL_CONTENT => return Ok(()),
        StatusCode::RANGE_NOT_SATISFIABLE => Failure::PastEnd,
        StatusCode::OK => Failure::Permanent(
            "the server ignores range requests, and sends the whole file; use one that honours them, such as `keyhole serve`"
                .into(),
        ),
        _ if status.is_server_error() || [StatusCode::TOO_MANY_REQUESTS, StatusCode::REQUEST_TIMEOUT].contains(&status) => {
            let retry_after = wait.and_then(|wait| wait.to_str().ok()?.parse().ok()).map(Duration::from_secs);
            Failure::Transient { reason, retry_after }
        }
        _ => Failure::Permanent(reason),
    })
}

impl HttpSource {
    pub fn open(address: &str) -> anyhow::Result<Self> {
        // It fails only if it has been done before.
        #[expect(deprecated, reason = "it has no post-quantum key exchange, which a public pack can do without")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let config = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .user_agent(concat!("keyhole/", env!("CARGO_PKG_VERSION")))
            .accept_encoding("identity")
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
            .max_idle_connections_per_host(CONNECTIONS)
            .timeout_resolve(Some(TIMEOUT))
            .timeout_connect(Some(TIMEOUT))
            .timeout_per_write(Some(TIMEOUT))
            .timeout_per_read(Some(TIMEOUT));
        let (size, requests, bytes, has_answered, outage, has_outage) = Default::default();
        let address = address.parse().map_err(|error| anyhow::anyhow!("it is not a valid address: {error}"))?;
        let source =
            Self { agent: config.build().into(), address, size, requests, bytes, has_answered, outage, has_outage };
        let size = match source.fetch(0, &mut [0]) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => 0,
            size => size?,
        };
        Ok(Self { size, ..source })
    }

    /// Makes one request, and returns the size of the whole file.
    fn request(&self, offset: u64, into: &mut [u8]) -> Result<u64, Failure> {
        let wanted = offset..offset + into.len() as u64;
        self.requests.fetch_add(1, Relaxed);
        let request = self.agent.get(&self.address).header(header::RANGE, format!("bytes={offset}-{}", wanted.end - 1));
        let mut response = request.call()?;
        self.has_answered.store(true, Relaxed);
        check_status(&response)?;
        let size = match content_range(&response) {
            Some((_, size)) if size < wanted.end => return Err(Failure::PastEnd),
            Some((sent, size)) if sent == wanted => size,
            _ => return Err(Failure::Permanent("the server sends another range than the one asked for".into())),
        };
        // Only a connection that has been read to its end is used again.
        let mut body = Vec::with_capacity(into.len());
        let read = response.body_mut().as_reader().take(into.len() as u64 + 1).read_to_end(&mut body);
        self.bytes.fetch_add(body.len() as u64, Relaxed);
        read.map_err(ureq::Error::from)?;
        if body.len() != into.len() {
            let reason = "the server's answer is not as long as its range".into();
            return Err(Failure::Transient { reason, retry_after: None });
        }
        into.copy_from_slice(&body);
        Ok(size)
    }

    /// Asks until it is answered, or it is no use to go on.
    fn fetch(&self, offset: u64, into: &mut [u8]) -> std::io::Result<u64> {
        loop {
            std::thread::sleep(self.wait_before_request()?);
            match self.request(offset, into) {
                Ok(size) => {
                    self.set_outage(|_| None);
                    return Ok(size);
                }
                Err(Failure::PastEnd) => {
                    self.set_outage(|_| None);
                    return Err(ErrorKind::UnexpectedEof.into());
                }
                Err(Failure::Transient { reason, retry_after }) => {
                    self.set_outage(|earlier| Some(Outage::after(earlier, reason, retry_after)));
                }
                Err(Failure::Permanent(reason)) => {
                    self.set_outage(|earlier| Some(Outage::after(earlier, reason.clone(), None)));
                    return Err(Error::other(reason));
                }
            }
        }
    }

    fn wait_before_request(&self) -> std::io::Result<Duration> {
        let Some(outage) = &*self.lock_outage() else { return Ok(Duration::ZERO) };
        let patience = if self.has_answered.load(Relaxed) { PATIENCE } else { UNREACHED_PATIENCE };
        let wait = outage.next_try.saturating_duration_since(Instant::now());
        if !wait.is_zero() && outage.next_try > outage.since + patience {
            return Err(Error::other(outage.reason.clone()));
        }
        Ok(wait)
    }

    fn lock_outage(&self) -> MutexGuard<'_, Option<Outage>> {
        self.outage.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn set_outage(&self, change: impl FnOnce(Option<Outage>) -> Option<Outage>) {
        let mut outage = self.lock_outage();
        *outage = change(outage.take());
        self.has_outage.store(outage.is_some(), Relaxed);
    }
}

impl Outage {
    fn after(earlier: Option<Self>, reason: String, retry_after: Option<Duration>) -> Self {
        let now = Instant::now();
        let (since, back_off, next_try) = match earlier {
            None => (now, BACK_OFF_FIRST, now + BACK_OFF_FIRST),
            // Requests that were under way together fail together, and count once.
            Some(Self { since, back_off, next_try, .. }) if now < next_try => (since, back_off, next_try),
            Some(Self { since, back_off, .. }) => {
                let back_off = (back_off * 2).min(BACK_OFF_MAX);
                (since, back_off, now + back_off)
            }
        };
        let next_try = next_try.max(now + retry_after.unwrap_or_default().min(RETRY_AFTER_MAX));
        Self { reason, since, back_off, next_try }
    }
}

impl ByteSource for HttpSource {
    fn size(&self) -> std::io::Result<u64> {
        Ok(self.size)
    }

    fn read_at(&self, offset: u64, into: &mut [u8]) -> std::io::Result<()> {
        if into.is_empty() { Ok(()) } else { self.fetch(offset, into).map(drop) }
    }

    fn http_use(&self) -> Option<HttpUse> {
        Some(HttpUse { requests: self.requests.load(Relaxed), bytes: self.bytes.load(Relaxed) })
    }

    fn outage(&self) -> Option<String> {
        self.has_outage.load(Relaxed).then(|| Some(self.lock_outage().as_ref()?.reason.clone())).flatten()
    }
}
