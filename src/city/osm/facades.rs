//! What a building looks like: what its tags say, and the generator's styles for all that they leave out.

use super::tags::Tags;
use crate::city::random::Dice;
use crate::city::styles::{MaterialId, Style, Styles};
use crate::city::things::Roof;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Shed,
    House,
    Works,
    Church,
    Block,
    Tower,
}

/// What is known of a building's neighbours.
#[derive(Clone, Copy, Default)]
pub struct Neighbourhood {
    /// The share of the ground that is built on.
    pub coverage: f64,
    /// The middle one of the heights that are tagged, if there are several.
    pub height_m: Option<f64>,
}

pub struct Appearance {
    pub kind: Kind,
    pub wall: MaterialId,
    pub flat_roof: MaterialId,
    pub pitched_roof: MaterialId,
    pub seed: u16,
    pub floors: f64,
    /// For one whose roof is not tagged.
    pub roof: Roof,
}

/// The whole height, by its tag or by its floors.
pub fn tagged_height_m(tags: &Tags) -> Option<f64> {
    tags.length_m("height").or(tags.count("building:levels").map(|floors| floors * 3.2))
}

pub fn roof_of(tags: &Tags) -> Option<Roof> {
    Some(match tags.get("roof:shape") {
        "flat" => Roof::Flat,
        "gabled" | "pitched" | "saltbox" | "gambrel" | "round" | "half-hipped" => Roof::Gabled,
        "hipped" | "side_hipped" => Roof::Hipped,
        "mansard" => Roof::Mansard,
        "skillion" | "lean_to" => Roof::Skillion,
        "pyramidal" | "cone" | "conical" => Roof::Pyramid,
        "dome" | "onion" => Roof::Dome,
        _ => return None,
    })
}

impl Kind {
    fn of(tags: &Tags, area_m2: f64, around: Neighbourhood) -> Self {
        let height_m = tagged_height_m(tags);
        match tags.get("building") {
            "church" | "chapel" | "cathedral" | "mosque" | "temple" => Self::Church,
            _ if height_m > Some(40.0) => Self::Tower,
            _ if height_m > Some(14.0) => Self::Block,
            "garage" | "garages" | "shed" | "hut" | "carport" | "roof" | "greenhouse" | "kiosk" | "service"
            | "static_caravan" => Self::Shed,
            "house" | "detached" | "semidetached_house" | "terrace" | "bungalow" | "farm" | "cabin" => Self::House,
            "industrial" | "warehouse" | "hangar" | "manufacture" | "barn" | "farm_auxiliary" | "supermarket"
            | "storage_tank" => Self::Works,
            "apartments" | "commercial" | "office" | "hotel" | "school" | "hospital" | "university" | "civic"
            | "public" => Self::Block,
            _ if area_m2 < 22.0 && height_m.is_none() => Self::Shed,
            _ if tags.has("shop") && area_m2 < 600.0 || around.height_m > Some(12.0) => Self::Block,
            _ if area_m2 < 260.0 && around.coverage < 0.4 => Self::House,
            _ if area_m2 > 700.0 && around.coverage < 0.35 => Self::Works,
            _ => Self::Block,
        }
    }

    fn style(self, styles: &Styles) -> &Style {
        match self {
            Self::Shed | Self::House => &styles.districts.houses,
            Self::Works => &styles.districts.warehouses,
            Self::Church | Self::Block => &styles.districts.midrise,
            Self::Tower => &styles.districts.downtown,
        }
    }
}

impl Appearance {
    pub fn of(tags: &Tags, area_m2: f64, around: Neighbourhood, rng: &mut Dice, styles: &Styles) -> Self {
        let kind = Kind::of(tags, area_m2, around);
        let (style, blocks) = (kind.style(styles), &styles.districts.midrise);
        let mut any = |names: &[String], otherwise: &[String]| {
            styles.material(rng.pick(if names.is_empty() { otherwise } else { names }).as_str())
        };
        let (wall, flat_roof, pitched_roof) =
            (any(&style.walls, &blocks.walls), any(&style.roofs, &blocks.roofs), any(&style.pitched, &blocks.pitched));
        let floors = match kind {
            Kind::Shed | Kind::Works => 1.0,
            Kind::House => {
                if tags.get("building") == "bungalow" || area_m2 < 32.0 {
                    1.0
                } else {
                    2.0
                }
            }
            Kind::Church => 1.5,
            Kind::Block | Kind::Tower => {
                let usual = around.height_m.map_or(2.2 + 5.0 * around.coverage, |height_m| (height_m / 3.4).min(9.0));
                (usual * rng.between([0.75, 1.2])).round().clamp(2.0, 2.0 + area_m2 / 25.0).round()
            }
        };
        let roof = match kind {
            Kind::House if area_m2 > 60.0 && rng.chance(0.35) => Roof::Hipped,
            Kind::House | Kind::Church => Roof::Gabled,
            Kind::Works if rng.chance(0.6) => Roof::Gabled,
            Kind::Block
                if area_m2 < 500.0 && floors <= 4.0 && tags.length_m("height").is_none() && rng.chance(0.55) =>
            {
                Roof::Hipped
            }
            _ => Roof::Flat,
        };
        let wall = match kind {
            Kind::Shed => styles.material(rng.pick::<&str>(&["concrete", "fence", "trim"])),
            Kind::Church => styles.material("church"),
            _ => wall,
        };
        Self { kind, wall, flat_roof, pitched_roof, seed: rng.seed(), floors, roof }
    }

    /// With the material and the colours that `tags` give.
    pub fn painted(&self, tags: &Tags, styles: &mut Styles) -> Self {
        let wall = match (tags.get("building:material"), self.kind) {
            ("glass" | "mirror", _) => styles.material("glass_blue"),
            ("brick", Kind::Block) => styles.material("brick_red"),
            ("brick", Kind::House) => styles.material("house_brick"),
            ("wood", Kind::House) => styles.material("house_white"),
            ("plaster", Kind::House) => styles.material("house_render"),
            ("plaster", Kind::Block) => styles.material("stucco_cream"),
            ("stone" | "sandstone" | "limestone", Kind::Block | Kind::Tower) => styles.material("office_stone"),
            _ => self.wall,
        };
        let colour = tags.colour("building:colour").or(tags.colour("colour"));
        // Glass would hide the colour, and one pattern for them all leaves room in the table for more of them.
        let plain = styles.material(match self.kind {
            Kind::Shed => "concrete",
            Kind::House => "house_render",
            _ => "stucco_grey",
        });
        let wall = colour.map_or(wall, |colour| styles.tinted(plain, colour));
        let roof = tags.colour("roof:colour").map(|colour| styles.tinted(styles.material("roof_grey"), colour));
        Self {
            wall,
            flat_roof: roof.unwrap_or(self.flat_roof),
            pitched_roof: roof.unwrap_or(self.pitched_roof),
            ..*self
        }
    }
}
