//! What is written for sharing, and what is printed of an address, holds no secret and no private folder.

use crate::http::Mock;
use crate::support::*;
use std::fs;
use std::path::Path;

const SECRET: &str = "hunter2";

fn holds_the_secret(bytes: &[u8]) -> bool {
    bytes.windows(SECRET.len()).any(|own| own == SECRET.as_bytes())
}

/// Returns how many files it looked at.
fn assert_is_clean(path: &Path) -> usize {
    if path.is_dir() {
        return path.read_dir().unwrap().map(|entry| assert_is_clean(&entry.unwrap().path())).sum();
    }
    assert!(!holds_the_secret(&fs::read(path).unwrap()), "{}", path.display());
    1
}

#[test]
fn a_password_or_a_token_in_an_address_reaches_its_server_and_nothing_else() {
    let (folder, mock) = (workplace(), Mock::serving(&small_city(7).name));
    let address = format!("{}?token={SECRET}#{SECRET}", mock.address.replace("://", &format!("://me:{SECRET}@")));
    let said = |arguments: String| {
        let (code, out, error) = call(folder.path(), &arguments);
        assert!(!holds_the_secret((out.clone() + &error).as_bytes()), "{out}{error}");
        (code, out + &error)
    };
    assert!(said(format!("check {address}")).1.contains(&mock.address));
    let request = mock.state().heads[0].join("\n");
    assert!(request.contains(&format!("?token={SECRET}")) && request.contains("Basic bWU6aHVudGVyMg=="), "{request}");
    assert_eq!(said(format!("sweep --route hop.toml --world {address} --world city.pack --out out")).0, 0);
    assert!(assert_is_clean(&folder.path().join("out")) >= 3);

    mock.state().file.truncate(5000);
    for arguments in [
        format!("check {address}"),
        format!("check ftp{}", &address[4..]),
        format!("run --world={address} --route hop.toml --out trace"),
        format!("run --route {address} --out trace"),
        format!("run {address}"),
    ] {
        let (code, error) = said(arguments);
        assert!(code != 0 && error.contains("/city.pack"), "{error}");
    }
}

#[test]
fn no_pack_trace_or_report_holds_the_folder_that_its_inputs_were_in() {
    let folder = workplace();
    let (folder, private) = (folder.path(), folder.path().join(SECRET));
    fs::create_dir(&private).unwrap();
    fs::write(private.join("hop.toml"), HOP.replace("-400", "600")).unwrap();
    crate::samples::Sample::mat().write(&private, "mat.glb");
    let recipe = format!("size_km = 2\n[[model]]\nfile = {:?}\nat = [0, 0]", private.join("mat.glb"));
    fs::write(folder.join("recipe.toml"), recipe).unwrap();
    let private = private.display();
    for arguments in [
        "bake --recipe recipe.toml --out out/city.pack".into(),
        format!("run --world city.pack --route {private}/hop.toml --out {private}/trace"),
        format!("run --world city.pack --route {private}/trace --out out/trace"),
        format!("report {private}/trace out/trace --out out/report.html"),
        format!("compare --world city.pack --route {private}/hop.toml --out out/compare"),
        format!(
            "sweep --world city.pack --route {private}/hop.toml --rates 8 --speeds 200 --shape keyhole --out out/sweep"
        ),
        format!("sweep --world city.pack --world {private}/../out/city.pack --route {private}/hop.toml --out out/vary"),
    ] {
        succeed(folder, &arguments);
    }
    // A trace of an earlier release has its route's whole path.
    let summary = fs::read_to_string(folder.join(SECRET).join("trace/summary.json")).unwrap();
    assert!(summary.contains("\"hop.toml\""));
    fs::write(
        folder.join(SECRET).join("trace/summary.json"),
        summary.replace("hop.toml", &format!("/{SECRET}/hop.toml")),
    )
    .unwrap();
    succeed(folder, &format!("report {private}/trace --out out/older.html"));
    assert!(assert_is_clean(&folder.join("out")) > 40);
}
