//! An object's tags, and the numbers that people write in them.

use glam::Vec3;

/// No others are kept.
const KEYS: [&str; 58] = [
    "access",
    "aeroway",
    "amenity",
    "area",
    "basin",
    "bridge",
    "building",
    "building:colour",
    "building:levels",
    "building:levels:underground",
    "building:material",
    "building:min_level",
    "building:part",
    "colour",
    "covered",
    "driving_side",
    "except",
    "footway",
    "height",
    "highway",
    "intermittent",
    "junction",
    "landuse",
    "lanes",
    "layer",
    "leisure",
    "level",
    "location",
    "man_made",
    "min_height",
    "motor_vehicle",
    "motorcar",
    "name",
    "name:en",
    "natural",
    "oneway",
    "parking",
    "place",
    "railway",
    "restriction",
    "restriction:motorcar",
    "roof:colour",
    "roof:direction",
    "roof:height",
    "roof:levels",
    "roof:orientation",
    "roof:shape",
    "seasonal",
    "service",
    "shop",
    "sidewalk",
    "tunnel",
    "type",
    "underground",
    "vehicle",
    "wall",
    "waterway",
    "width",
];
const LENGTH_MAX_M: f64 = 1000.0;
const NAME_CHARS_MAX: usize = 80;

#[derive(Clone, Debug, Default)]
pub struct Tags(Vec<(&'static str, Box<str>)>);

/// A decimal number at the start of `text`, with a point or a comma, and what follows it.
fn leading_number(text: &str) -> Option<(f64, &str)> {
    let text = text.trim_start_matches([' ', '~']);
    let (digits, rest) =
        text.split_at(text.find(|letter| !matches!(letter, '0'..='9' | '.' | ',')).unwrap_or(text.len()));
    Some((digits.replace(',', ".").parse().ok()?, rest.trim()))
}

fn length_m(text: &str) -> Option<f64> {
    let (number, unit) = leading_number(text)?;
    match unit.to_lowercase().as_str() {
        "" | "m" | "m." | "meter" | "meters" | "metre" | "metres" => Some(number),
        "ft" | "ft." | "feet" | "foot" => Some(number * 0.3048),
        unit => {
            let inches = leading_number(unit.strip_prefix(['\'', '’', '′'])?).map_or(0.0, |inches| inches.0);
            Some(number * 0.3048 + inches * 0.0254)
        }
    }
}

impl Tags {
    pub fn add(&mut self, key: &str, value: &str) {
        self.0.extend(KEYS.binary_search(&key).ok().map(|place| (KEYS[place], value.trim().into())));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Empty if it is not there.
    pub fn get(&self, key: &str) -> &str {
        debug_assert!(KEYS.contains(&key), "{key} is not kept");
        self.0.iter().find(|tag| tag.0 == key).map_or("", |tag| &tag.1)
    }

    /// Whether it is there, and is not `no`.
    pub fn has(&self, key: &str) -> bool {
        !matches!(self.get(key), "" | "no")
    }

    /// Of several values it is the largest. `None` for 0, and for what is no length or no likely one.
    pub fn length_m(&self, key: &str) -> Option<f64> {
        self.get(key)
            .split(';')
            .filter_map(length_m)
            .filter(|&length_m| length_m > 0.0 && length_m <= LENGTH_MAX_M)
            .reduce(f64::max)
    }

    /// Like [`Self::length_m`], for a count of floors or lanes.
    pub fn count(&self, key: &str) -> Option<f64> {
        let counts = self.get(key).split([';', '-']).filter_map(leading_number).map(|count| count.0);
        counts
            .filter(|&count| count > 0.0 && count <= 200.0)
            .reduce(f64::max)
            .filter(|_| !self.get(key).starts_with('-'))
    }

    pub fn layer(&self) -> Option<i32> {
        self.get("layer").split(';').next()?.trim().parse().ok().map(|layer: i32| layer.clamp(-5, 5))
    }

    /// Whether nothing of it is above the ground. A negative layer alone only puts it under something, such as a bridge.
    pub fn is_underground(&self) -> bool {
        let is_said = matches!(self.get("location"), "underground" | "underwater") || self.has("underground");
        let is_tunnel = self.has("tunnel") && self.get("tunnel") != "building_passage";
        if is_said || !(self.has("building") || self.has("building:part")) {
            return is_said || is_tunnel;
        }
        // Floors are counted from the ground. A height may be that of a vault.
        if self.count("building:levels").or(self.count("roof:levels")).is_some() {
            return false;
        }
        let (layer, is_parking_below) = (self.layer().unwrap_or(0), self.get("parking") == "underground");
        if self.get("building") == "underground" || (layer < 0 && (is_tunnel || is_parking_below)) {
            return true;
        }
        let is_below = |level: &str| {
            // The last of a range, such as `-2--1`.
            let top = level.split_once("--").map_or(level.into(), |range| format!("-{}", range.1));
            top.trim().parse().is_ok_and(|level: f64| level < 0.0)
        };
        let has_cellars = self.has("building:levels:underground") || is_below(self.get("building:min_level"));
        let is_only_parking = matches!(self.get("building"), "yes" | "parking" | "garage" | "garages");
        let seems_so = is_tunnel
            || layer < -1
            || (layer < 0 && (self.has("covered") || has_cellars))
            || (self.get("building:levels") == "0" && (layer < 0 || has_cellars))
            || (is_parking_below && is_only_parking)
            || self.get("level").split(';').all(is_below)
            || is_below(self.get("building:levels"));
        seems_so && self.length_m("height").or(self.length_m("roof:height")).is_none()
    }

    /// For water: whether it is there only in a flood or a season.
    pub fn is_mostly_dry(&self) -> bool {
        let drains = matches!(self.get("basin"), "detention" | "infiltration") && self.get("intermittent") != "no";
        self.has("intermittent") || self.has("seasonal") || drains
    }

    /// For a road: whether the public may not drive on it. The most particular tag counts.
    pub fn is_closed_to_cars(&self) -> bool {
        let mut rules = ["motorcar", "motor_vehicle", "vehicle", "access"].into_iter().map(|key| self.get(key));
        let rule = rules.find(|rule| !rule.is_empty()).unwrap_or_default();
        matches!(rule, "no" | "private" | "agricultural" | "forestry" | "emergency" | "military" | "psv" | "bus")
    }

    /// Clockwise from north, from a number of degrees or a point of the compass, such as `SSW` or `south-west`.
    pub fn bearing_deg(&self, key: &str) -> Option<f64> {
        const POINTS: [&str; 16] =
            ["n", "nne", "ne", "ene", "e", "ese", "se", "sse", "s", "ssw", "sw", "wsw", "w", "wnw", "nw", "nnw"];
        let text = self.get(key).to_lowercase();
        let words = ["north", "east", "south", "west"];
        let letters = words.iter().fold(text.replace([' ', '-', '_'], ""), |text, word| text.replace(word, &word[..1]));
        let point = POINTS.iter().position(|point| *point == letters).map(|point| point as f64 * 22.5);
        let degrees = text.trim_end_matches(['°', ' ']).replace(',', ".").parse().ok();
        point.or(degrees).filter(|degrees| degrees.is_finite())
    }

    /// Linear, and a little greyer than it is written, since `red` on a map means a red wall and not a red lamp.
    pub fn colour(&self, key: &str) -> Option<Vec3> {
        let colour = csscolorparser::parse(&self.get(key).split(';').next()?.replace(['_', ' '], "")).ok()?;
        Some(Vec3::new(colour.r, colour.g, colour.b).lerp(Vec3::splat(0.55), 0.25).powf(2.2))
            .filter(|colour| colour.is_finite())
    }

    /// On one line. Where the interface's font lacks its script, it is the English name if there is one.
    pub fn name(&self) -> Option<String> {
        let is_unreadable = self.get("name").chars().any(|letter| letter.is_alphabetic() && letter > '\u{52f}');
        let name = self.get(if is_unreadable && self.has("name:en") { "name:en" } else { "name" });
        let letters = name.chars().map(|letter| if letter.is_control() { ' ' } else { letter });
        (!name.is_empty()).then(|| letters.take(NAME_CHARS_MAX).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lengths_are_read_as_people_write_them() {
        assert!(KEYS.is_sorted());
        let read = |text| {
            let mut tags = Tags::default();
            tags.add("height", text);
            tags.length_m("height").map(|length_m| (length_m * 100.0).round() / 100.0)
        };
        for (text, length_m) in [
            ("12", 12.0),
            ("12 m", 12.0),
            ("12M", 12.0),
            ("12,5", 12.5),
            ("40'", 12.19),
            ("40 ft", 12.19),
            ("7'4\"", 2.24),
            ("3;4", 4.0),
            (" ~9.5 ", 9.5),
        ] {
            assert_eq!(read(text), Some(length_m), "{text}");
        }
        for text in ["0", "tall", "", "-5", "NaN", "inf", "1e9", "99999", "1.2.3", "12 storeys"] {
            assert_eq!(read(text), None, "{text}");
        }
    }
}
