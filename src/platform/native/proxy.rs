//! Which proxy the environment names for an address. It goes by curl's variables.

use anyhow::{Context, Result};
use std::net::IpAddr;
use ureq::Proxy;
use ureq::http::Uri;

/// To a proxy, such a name would mean the proxy's own machine.
fn is_this_machine(host: &str) -> bool {
    let name = host.trim_end_matches('.').to_lowercase();
    let number = host.trim_matches(['[', ']']).parse().map(|number: IpAddr| number.to_canonical());
    name == "localhost"
        || name.ends_with(".localhost")
        || number.is_ok_and(|own| own.is_loopback() || own.is_unspecified())
}

/// A variable that cannot be understood is an error: going round a proxy may show what it was there to hide.
pub fn proxy_for(address: &Uri) -> Result<Option<Proxy>> {
    // ureq takes the first variable that is set, whatever the scheme. It is asked only about NO_PROXY.
    let is_exempt = Proxy::try_from_env().is_some_and(|any| any.is_no_proxy(address));
    if is_exempt || address.host().is_none_or(is_this_machine) {
        return Ok(None);
    }
    let own = format!("{}_proxy", address.scheme_str().unwrap_or("http").to_lowercase());
    let names = [own.clone(), own.to_uppercase(), "all_proxy".into(), "ALL_PROXY".into()];
    let set = names.iter().find_map(|name| Some((name, std::env::var(name).ok().filter(|value| !value.is_empty())?)));
    set.map(|(name, value)| Proxy::new(&value).with_context(|| format!("{name} is not a proxy's address"))).transpose()
}
