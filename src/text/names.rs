//! What may be said of a path or an address. Either can hold what its owner would not want others to read.

use std::path::{Component, Path};

/// An address without its user, password, parameters, query and fragment. Anything else is left as it is.
pub fn without_secrets(name: &str) -> String {
    let Some((scheme, rest)) = name.split_once("://") else { return name.into() };
    let authority = rest.split(['/', '?', '#']).next().unwrap_or(rest);
    let host = authority.rsplit('@').next().unwrap_or(authority);
    // A password with a slash in it, which should have been escaped, looks like a host with a strange port.
    let port = host.rsplit(']').next().and_then(|host| host.split_once(':')).map(|(_, port)| port);
    let start = match port.is_some_and(|port| port.parse::<u16>().is_err()) {
        true => rest.rfind('@').map_or(0, |at| at + 1),
        false => authority.len() - host.len(),
    };
    format!("{scheme}://{}", rest[start..].split(['?', '#', ';']).next().unwrap_or_default())
}

/// What a file that is meant for others calls a path or an address: its last part alone. The path may be from any system.
pub fn shared_name(name: &str) -> String {
    let name = without_secrets(name);
    name.split(['/', '\\']).rfind(|part| !matches!(*part, "" | ".")).unwrap_or(".").into()
}

/// [`shared_name`] for each. Those that would be alike keep their paths if those lie under the current folder, and
/// otherwise get their place in the list.
pub fn shared_names(paths: &[impl AsRef<Path>]) -> Vec<String> {
    let whole = Vec::from_iter(paths.iter().map(|path| path.as_ref().to_string_lossy()));
    let names = Vec::from_iter(whole.iter().map(|path| shared_name(path)));
    let is_local = |path: &str| {
        !path.contains("://")
            && Path::new(path).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
    };
    let distinct = |(place, name): (usize, &String)| match names.iter().filter(|other| *other == name).count() {
        1 => name.clone(),
        _ if is_local(&whole[place]) => whole[place].to_string(),
        _ => format!("{name} #{}", place + 1),
    };
    names.iter().enumerate().map(distinct).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_loses_every_secret_and_keeps_its_place() {
        for (address, said) in [
            ("https://me:secret@example.org:8/a/city.pack?token=secret#secret", "https://example.org:8/a/city.pack"),
            ("http://secret@example.org/city.pack;session=secret", "http://example.org/city.pack"),
            ("http://me:se@cret@example.org/city.pack", "http://example.org/city.pack"),
            ("ftp://me:se/cr#et@example.org/city.pack", "ftp://example.org/city.pack"),
            ("http://[::1]:80/city@2/city.pack?to=me@secret", "http://[::1]:80/city@2/city.pack"),
            ("folder/what?.pack", "folder/what?.pack"),
        ] {
            assert_eq!(without_secrets(address), said);
        }
    }

    #[test]
    fn shared_names_hold_no_private_folder_and_tell_their_files_apart() {
        let paths = ["/home/me/a/", "C:\\Users\\me\\b", "one/c", "../me/c", "https://example.org/secret/c?secret"];
        assert_eq!(shared_names(&paths), ["a", "b", "one/c", "c #4", "c #5"]);
    }
}
