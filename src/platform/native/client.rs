//! One range request, through ureq. It is `async` for the browser's sake, and here simply blocks its thread.

use crate::platform::http::{Answer, CONNECTIONS, Failure, TIMEOUT};
use std::io::{ErrorKind, Read};
use std::ops::Range;
use std::time::Duration;
use ureq::http::{StatusCode, Uri, header};
use ureq::tls::{RootCerts, TlsConfig};

pub struct Client {
    agent: ureq::Agent,
    address: Uri,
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

impl Client {
    pub fn new(address: &str) -> anyhow::Result<Self> {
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
        let address = address.parse().map_err(|error| anyhow::anyhow!("it is not a valid address: {error}"))?;
        Ok(Self { agent: config.build().into(), address })
    }

    pub(in crate::platform) async fn get(&self, Range { start, end }: Range<u64>) -> Result<Answer, Failure> {
        let request = self.agent.get(&self.address).header(header::RANGE, format!("bytes={start}-{}", end - 1));
        let mut response = request.call().map_err(failure)?;
        let [content_range, retry_after] = [header::CONTENT_RANGE, header::RETRY_AFTER]
            .map(|name| Some(response.headers().get(name)?.to_str().ok()?.to_owned()));
        let (status, mut body) = (response.status(), Vec::new());
        // Only a connection that has been read to its end is used again.
        let most = if status == StatusCode::PARTIAL_CONTENT { end - start + 1 } else { 0 };
        let cut = response.body_mut().as_reader().take(most).read_to_end(&mut body).err();
        Ok(Answer {
            status: status.as_u16(),
            status_text: status.canonical_reason().unwrap_or_default().into(),
            content_range,
            retry_after,
            body,
            cut: cut.map(|error| failure(error.into())),
        })
    }
}
