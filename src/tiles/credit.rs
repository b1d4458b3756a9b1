//! The line that says whose a set is.

const CHARACTERS_MAX: usize = 300;

/// Each name once, in the order that they were met.
#[derive(Clone, Default)]
pub struct Credits(Vec<String>);

impl Credits {
    /// `text` may be HTML, of which only the words are kept, and may have several names between semicolons.
    pub fn add(&mut self, text: &str) {
        let pieces = text.split('<').enumerate().map(|(number, piece)| match piece.split_once('>') {
            Some((_tag, words)) if number > 0 => words,
            _ => piece,
        });
        for name in String::from_iter(pieces).replace("&copy;", "©").replace("&amp;", "&").split(';') {
            let name = Vec::from_iter(name.split_whitespace()).join(" ").replace(char::is_control, "");
            let room = CHARACTERS_MAX.saturating_sub(self.0.iter().map(|own| own.chars().count()).sum());
            if !name.is_empty() && room > 0 && !self.0.contains(&name) {
                self.0.push(name.chars().take(room).collect());
            }
        }
    }

    pub fn line(&self) -> Option<String> {
        (!self.0.is_empty()).then(|| self.0.join("; "))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_is_given_once_and_as_plain_words() {
        let mut credits = super::Credits::default();
        ["<a href='x'>&copy; A &amp; B</a>", "C;\n© A & B", ""].into_iter().for_each(|text| credits.add(text));
        assert_eq!(credits.line().unwrap(), "© A & B; C");
    }
}
