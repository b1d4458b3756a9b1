//! What may be said of a path or an address. Either can hold what its owner would not want others to read.

use std::path::{Component, Path};

/// An address with only its scheme, its host and its file's name, since a token can be anywhere else. A path is left as
/// it is, unless it is an address whose scheme was forgotten or mistyped.
pub fn without_secrets(name: &str) -> String {
    let first_part = name.split('/').next().unwrap_or(name);
    let has_password = first_part.rsplit_once('@').is_some_and(|user| user.0.contains(':') && !user.0.contains('\\'));
    let has_query = name.split_once('?').is_some_and(|query| query.1.contains('='));
    let scheme_length = match name.find("://") {
        Some(length) => length + 3,
        None if matches!(&*first_part.to_lowercase(), "http:" | "https:") => name.len().min(first_part.len() + 1),
        None if has_password || has_query => 0,
        None => return name.into(),
    };
    let (scheme, rest) = name.split_at(scheme_length);
    let authority = rest.split(['/', '?', '#']).next().unwrap_or(rest);
    // After a password with a slash in it, which should have been escaped, there is no telling which is the host.
    let is_clear = !rest[authority.len()..].contains('@');
    let host = authority.rsplit('@').next().filter(|_| is_clear).unwrap_or("…");
    let path = rest[authority.len()..].split(['?', '#', ';', '&']).next().unwrap_or_default();
    let (folders, file) = path.rsplit_once('/').unwrap_or_default();
    let is_file = file.rsplit_once('.').is_some_and(|(_, ending)| matches!(ending.len(), 2..=5) && !file.contains('@'));
    match (is_file, folders.is_empty() || !is_clear) {
        (true, true) => format!("{scheme}{host}/{file}"),
        (true, false) => format!("{scheme}{host}/…/{file}"),
        _ if path.len() <= 1 || !is_clear => format!("{scheme}{host}{}", if is_clear { path } else { "" }),
        _ => format!("{scheme}{host}/…"),
    }
}

/// What a file that is meant for others calls a path or an address: its last part alone. The path may be from any system.
pub fn shared_name(name: &str) -> String {
    let name = without_secrets(name);
    name.split(['/', '\\']).rfind(|part| !matches!(*part, "" | "." | "…")).unwrap_or(".").into()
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
            (
                "https://me:secret@example.org:8/secret/city.pack?token=secret#secret",
                "https://example.org:8/…/city.pack",
            ),
            ("http://secret@example.org/city.pack;session=secret", "http://example.org/city.pack"),
            ("http://[::1]:80/city.pack&token=secret", "http://[::1]:80/city.pack"),
            ("http://example.org/secret", "http://example.org/…"),
            ("http://example.org/", "http://example.org/"),
            ("http://me:se@cret@example.org/city.pack", "http://example.org/city.pack"),
            ("ftp://me:se/cr#et@example.org/city.pack", "ftp://…"),
            ("http://me:1234/secret@example.org/city.pack", "http://…/city.pack"),
            ("http://me:12?secret@example.org/city.pack", "http://…"),
            ("http://example.org/city.pack?to=me@secret", "http://…/city.pack"),
            ("http:/me:secret@example.org/city.pack", "http:/example.org/city.pack"),
            ("me:secret@example.org/city.pack", "example.org/city.pack"),
            ("example.org:8/city.pack?token=secret", "example.org:8/city.pack"),
            ("C:\\me@work\\city.pack", "C:\\me@work\\city.pack"),
            ("folder/what?.pack", "folder/what?.pack"),
        ] {
            assert_eq!(without_secrets(address), said);
        }
    }

    #[test]
    fn shared_names_hold_no_private_folder_and_tell_their_files_apart() {
        let paths = [
            "/home/me/a/",
            "C:\\Users\\me\\b",
            "one/c.pack",
            "../me/c.pack",
            "https://example.org/secret/c.pack?secret",
        ];
        assert_eq!(shared_names(&paths), ["a", "b", "one/c.pack", "c.pack #4", "c.pack #5"]);
    }
}
