//! Proxies, which here are all on this machine. They take any name to mean the mock.

use super::Mock;
use crate::support::*;
use std::io::{BufRead, BufReader, Read, Result, Write, copy};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

/// Answers SOCKS5 or CONNECT, and returns the name that was asked for.
fn greet(mut client: &TcpStream) -> Result<String> {
    let mut first = [0];
    client.peek(&mut first)?;
    if first != [5] {
        let head =
            Vec::from_iter(BufReader::new(client).lines().map_while(Result::ok).take_while(|line| !line.is_empty()));
        return client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").map(|()| head[0].clone());
    }
    let mut bytes = [0; 300];
    let _greeting = client.read(&mut bytes)?;
    client.write_all(&[5, 0])?;
    let length = client.read(&mut bytes)?;
    client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])?;
    Ok(format!("SOCKS {}", String::from_utf8_lossy(&bytes[5..length - 2])))
}

#[test]
fn the_proxy_for_an_address_is_used_and_none_is_for_this_machine() {
    let (folder, mock) = (tempfile::tempdir().unwrap(), Mock::serving(&small_city(7).name));
    let (listener, asked) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(Mutex::new(Vec::new())));
    let (proxy, server) = (listener.local_addr().unwrap(), mock.address.split('/').nth(2).unwrap().to_owned());
    let noted = asked.clone();
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            noted.lock().unwrap().push(greet(&client).unwrap());
            let server = TcpStream::connect(&server).unwrap();
            for (from, to) in [(&client, &server), (&server, &client)] {
                let [mut from, mut to] = [from, to].map(|stream| stream.try_clone().unwrap());
                std::thread::spawn(move || copy(&mut from, &mut to));
            }
        }
    });
    let check = |address: &str, variables: &[(&str, String)]| {
        let mut command = keyhole(folder.path());
        let inherited = std::env::vars().map(|own| own.0).filter(|name| name.to_lowercase().ends_with("_proxy"));
        inherited.for_each(|name| _ = command.env_remove(name));
        let output = command.args(["check", address]).envs(variables.iter().cloned()).output().unwrap();
        let first = asked.lock().unwrap().drain(..).next().unwrap_or_default();
        (output.status.success(), first + &String::from_utf8(output.stderr).unwrap())
    };
    // Only a proxy is ever given this name.
    let (far, [socks, http]) =
        ("http://packs.invalid/city.pack", ["socks5h", "http"].map(|kind| format!("{kind}://{proxy}")));
    assert_eq!(check(far, &[("ALL_PROXY", socks.clone())]), (true, "SOCKS packs.invalid".into()));
    let both = [("ALL_PROXY", socks), ("http_proxy", http.clone()), ("HTTPS_PROXY", http)];
    assert_eq!(check(far, &both), (true, "CONNECT packs.invalid:80 HTTP/1.1".into()));
    assert_eq!(check(&mock.address, &both), (true, String::new()));
    let (is_done, said) = check(far, &[("ALL_PROXY", format!("carrier-pigeon://me:hunter2@{proxy}"))]);
    assert!(!is_done && said.contains("ALL_PROXY is not a proxy's address") && !said.contains("hunter2"), "{said}");
}
