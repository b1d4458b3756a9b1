//! The names on the world map, and from near the streets that they name.

use super::map_view::MapView;
use crate::pack::WorldMetadata;
use crate::space::flat;
use egui::emath::Rot2;
use egui::epaint::TextShape;
use egui::{Color32, FontId, Painter, Rect, Stroke, vec2};
use glam::DVec2;

/// A thing is named once it is this many points across.
const SIZE_MIN: f64 = 90.0;
/// Nearer than this, the map's picture is too coarse to show streets.
const STREETS_M_PER_POINT: f64 = 3.0;
const NAMES_MAX: usize = 150;

pub fn paint(painter: &Painter, map: &MapView, metadata: &WorldMetadata) {
    let labels = metadata.survey.iter().flat_map(|survey| &survey.labels);
    if metadata.survey.is_some() && map.m_per_point < STREETS_M_PER_POINT {
        for road in metadata.roads.iter() {
            let [from, to] = metadata.ends(&road).map(|end| map.point(flat(end)));
            if map.rect.intersects(Rect::from_two_pos(from, to)) {
                let width = (f64::from(road.half_width_m) * 2.0 / map.m_per_point) as f32;
                painter.line_segment([from, to], Stroke::new(width, Color32::from_black_alpha(110)));
            }
        }
    }
    // A map's own places are among its labels.
    let places = metadata.places.iter().filter(|place| {
        place.name != "approach"
            && !place.is_stand_in
            && !labels.clone().any(|label| label.along.is_none() && label.text == place.name)
    });
    let large = labels.clone().take_while(|label| f64::from(label.size_m) > SIZE_MIN * map.m_per_point);
    let names = places
        .map(|place| (&place.name, flat(place.position), None))
        .chain(large.map(|label| (&label.text, label.spot, label.along)));
    let mut taken: Vec<Rect> = Vec::new();
    for (text, spot, along) in names.filter(|name| map.rect.contains(map.point(name.1))).take(NAMES_MAX) {
        let font = FontId::proportional(if along.is_some() { 11.5 } else { 13.0 });
        let galley = painter.layout_no_wrap(text.clone(), font, Color32::PLACEHOLDER);
        let angle = along.map_or(0.0, |along: DVec2| (along * along.x.signum()).to_angle() as f32);
        let (turn, middle) = (Rot2::from_angle(angle), map.point(spot));
        let room = Rect::from_center_size(egui::Pos2::ZERO, galley.size()).rotate_bb(turn).translate(middle.to_vec2());
        if !taken.iter().any(|other| other.intersects(room)) {
            taken.push(room);
            let corner = middle - turn * (galley.size() / 2.0);
            for (offset, colour) in [(vec2(1.0, 1.0), Color32::BLACK), (vec2(0.0, 0.0), Color32::WHITE)] {
                painter.add(TextShape::new(corner + offset, galley.clone(), colour).with_angle(angle));
            }
        }
    }
}
