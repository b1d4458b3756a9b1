//! One request, through ureq. It is `async` for the browser's sake, and here simply blocks its thread.

use super::proxy::proxy_for;
use crate::platform::http::{Answer, CONNECTIONS, Failure, TIMEOUT, Wanted};
use anyhow::{Context, ensure};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use std::io::{ErrorKind, Read};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;
use ureq::http::{Uri, header};
use ureq::tls::{RootCerts, TlsConfig};

const REDIRECTS_MAX: usize = 10;
/// People write these in the name of a tile's file, and no address may have them.
const UNSAFE: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'<')
    .add(b'>')
    .add(b'[')
    .add(b']')
    .add(b'^')
    .add(b'`')
    .add(b'{')
    .add(b'|')
    .add(b'}');

/// Where to ask. The agent has the proxy for that, and keeps its connections.
#[derive(Clone)]
struct Target {
    address: Uri,
    agent: ureq::Agent,
}

pub struct Client {
    /// As it was given. Its query goes on to a tileset's other files.
    first: Uri,
    /// Where the pack is, after any permanent redirects, and where a temporary one last led.
    targets: Mutex<(Target, Option<Target>)>,
}

fn failure(error: ureq::Error) -> Failure {
    Failure::transient(match error {
        ureq::Error::Timeout(_) => return Failure::timeout(),
        ureq::Error::HostNotFound => "the server's name is not known".into(),
        ureq::Error::Io(error) if error.kind() == ErrorKind::UnexpectedEof => {
            "the server closed the connection before its answer was whole".into()
        }
        // That is how rustls refuses a certificate.
        ureq::Error::Io(error) if error.kind() == ErrorKind::InvalidData => {
            return Failure::Permanent(format!("the connection is not secure: {error}"));
        }
        ureq::Error::Io(error) => format!("the connection failed: {error}"),
        ureq::Error::ConnectionFailed | ureq::Error::Protocol(_) => error.to_string(),
        other => return Failure::Permanent(other.to_string()),
    })
}

pub async fn sleep(time: Duration) {
    std::thread::sleep(time);
}

fn server(address: &Uri) -> impl PartialEq {
    (address.scheme().cloned(), address.host().map(String::from), address.port_u16())
}

impl Target {
    fn new(address: Uri) -> anyhow::Result<Self> {
        let config = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .proxy(proxy_for(&address)?)
            .user_agent(concat!("keyhole/", env!("CARGO_PKG_VERSION")))
            .accept_encoding("identity")
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
            .max_idle_connections_per_host(CONNECTIONS)
            .timeout_resolve(Some(TIMEOUT))
            .timeout_connect(Some(TIMEOUT))
            .timeout_per_write(Some(TIMEOUT))
            .timeout_per_read(Some(TIMEOUT));
        Ok(Self { address, agent: config.build().into() })
    }

    /// Where a redirect to `location` leads. It has the agent and the password of this or of `other`, on the same server.
    fn redirected(&self, location: &str, other: Option<&Self>) -> anyhow::Result<Self> {
        let relative = || {
            let base = fluent_uri::Uri::parse(self.address.to_string()).ok()?;
            fluent_uri::UriRef::parse(location).ok()?.resolve_against(&base).ok()?.as_str().parse().ok()
        };
        let absolute = location.parse().ok().filter(|address: &Uri| address.scheme().is_some());
        let address = absolute.or_else(relative).context("the server redirects to what is not an address")?;
        ensure!(
            address.scheme_str() == Some("https") || address.scheme() == self.address.scheme(),
            "the server redirects to an address that is not secure"
        );
        let Some(known) = [self].into_iter().chain(other).find(|known| server(&known.address) == server(&address))
        else {
            return Self::new(address);
        };
        // The user and the password are in the authority.
        let mut parts = address.into_parts();
        parts.authority.take_if(|authority| !authority.as_str().contains('@'));
        parts.authority = parts.authority.or(known.address.authority().cloned());
        Ok(Self { address: Uri::from_parts(parts)?, agent: known.agent.clone() })
    }

    /// With the same query, which may be what lets it in.
    fn beside(&self, name: &str) -> anyhow::Result<Self> {
        let query = self.address.query().map(|query| format!("?{query}")).unwrap_or_default();
        let (folder, mut parts) =
            (self.address.path().rsplit_once('/').map_or("", |own| own.0), self.address.clone().into_parts());
        parts.path_and_query = Some(format!("{folder}/{name}{query}").parse()?);
        Ok(Self { address: Uri::from_parts(parts)?, agent: self.agent.clone() })
    }

    /// If it is on the same server as `root`, it is given each part of that one's query that it has no value for.
    fn with_query_of(mut self, root: &Uri) -> anyhow::Result<Self> {
        let Some(query) = root.query().filter(|_| server(root) == server(&self.address)) else { return Ok(self) };
        let mut pairs = Vec::from_iter(self.address.query().into_iter().flat_map(|own| own.split('&')));
        let keys = Vec::from_iter(pairs.iter().map(|pair| pair.split('=').next()));
        pairs.extend(query.split('&').filter(|pair| !keys.contains(&pair.split('=').next())));
        let mut parts = self.address.clone().into_parts();
        parts.path_and_query = Some(format!("{}?{}", self.address.path(), pairs.join("&")).parse()?);
        self.address = Uri::from_parts(parts)?;
        Ok(self)
    }

    fn get(&self, wanted: &Wanted) -> Result<Answer, Failure> {
        let mut request = self.agent.get(&self.address);
        if let Wanted::Range(Range { start, end }) = wanted {
            request = request.header(header::RANGE, format!("bytes={start}-{}", end - 1));
        }
        let mut response = request.call().map_err(failure)?;
        let status = response.status();
        let mut answer = Answer::begun(status.as_u16(), status.canonical_reason().unwrap_or_default().into(), |name| {
            Some(response.headers().get(name)?.to_str().ok()?.to_owned())
        });
        // Only a connection that has been read to its end is used again.
        let most = wanted.bytes_to_read(answer.status);
        let read = response.body_mut().as_reader().take(most).read_to_end(&mut answer.body);
        answer.cut = read.err().map(|error| failure(error.into()));
        Ok(answer)
    }
}

impl Client {
    pub fn new(address: &str) -> anyhow::Result<Self> {
        // It fails only if it has been done before.
        #[expect(deprecated, reason = "it has no post-quantum key exchange, which a public pack can do without")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let address: Uri = address.parse().map_err(|error| anyhow::anyhow!("it is not a valid address: {error}"))?;
        Ok(Self { first: address.clone(), targets: Mutex::new((Target::new(address)?, None)) })
    }

    /// It follows redirects, and counts each request that it makes in `requests`.
    pub(in crate::platform) async fn get(&self, wanted: &Wanted<'_>, requests: &AtomicU64) -> Result<Answer, Failure> {
        let targets = || self.targets.lock().unwrap_or_else(PoisonError::into_inner);
        let ((mut target, borrowed), mut is_permanent) = (targets().clone(), true);
        let refusal = |error: anyhow::Error| Failure::Permanent(format!("{error:#}"));
        let (own, led_to) = (target.clone(), borrowed.as_ref().unwrap_or(&target));
        let is_own = matches!(wanted, Wanted::Range(_) | Wanted::File("", _));
        match *wanted {
            Wanted::Piece(name, _) => target = led_to.beside(name).map_err(refusal)?,
            Wanted::File(uri, _) if !is_own => {
                let named = led_to.redirected(&utf8_percent_encode(uri, UNSAFE).to_string(), Some(&own)).ok();
                let named = named.context("it is no address, or is less secure than the set's");
                target = named.and_then(|named| named.with_query_of(&self.first)).map_err(refusal)?;
            }
            _ => {}
        }
        for _ in 0..=REDIRECTS_MAX {
            requests.fetch_add(1, Relaxed);
            let answer = target.get(wanted)?;
            let Some(location) = answer.location.as_ref().filter(|_| matches!(answer.status, 301..=303 | 307 | 308))
            else {
                return Ok(answer);
            };
            target = target.redirected(location, borrowed.as_ref().or(Some(&own))).map_err(refusal)?;
            is_permanent &= matches!(answer.status, 301 | 308);
            match is_permanent {
                _ if !is_own => {}
                true => targets().0 = target.clone(),
                false => targets().1 = Some(target.clone()),
            }
        }
        Err(Failure::Permanent(format!("the server redirects more than {REDIRECTS_MAX} times")))
    }
}
