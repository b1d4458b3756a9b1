//! What is said at the bottom of the picture: alarms, notices, what is awaited, and the key hints.

use super::{WARNING, keys};
use crate::game::{PlayerStatus, Report};
use crate::pack::Layer;
use crate::stream::{By, PinProgress, Shape};
use egui::{RichText, Ui};

/// A number of MiB, to two figures or more.
pub fn amount(mib: f64) -> String {
    format!("{mib:.*}", usize::from(mib < 9.95))
}

/// What a change of shape or of mode means. `forecast` has the MiB that were held, and that will be.
pub fn of_change((shape, by): (Shape, By), was_by: By, forecast: Option<[f64; 2]>) -> String {
    let meaning = match (shape, by) {
        (_, By::Sight) if by != was_by => return "By sight: it loads only what will change the picture".into(),
        (_, By::Radius) if by != was_by => return "By radius: it loads all that is in the region, seen or not".into(),
        (Shape::Keyhole, _) => "Keyhole: it loads only what is near you and ahead",
        (Shape::Sphere, _) => "Sphere: it loads all the way round you",
        (Shape::Frustum, _) => "Frustum: it loads only what is near you and in view",
    };
    let memory = forecast
        .map(|both| both.map(amount))
        .map(|[from, to]| format!(" Memory goes from {from} to {to} MiB."))
        .unwrap_or_default();
    format!("{meaning}.{memory} L shows it from above")
}

/// Why the city is not arriving whole, if that is the fault of its server or its file.
pub fn fault(report: &Report) -> Option<String> {
    if let Some(outage) = report.world.outage() {
        return Some(format!("Nothing is arriving: {outage}"));
    }
    if let Some(refusal) = report.status.refusal {
        return Some(format!("The tileset cannot be used: {refusal}"));
    }
    let (key, reason) = report.damage().next()?;
    if report.world.tileset().is_some() {
        return Some(format!("{} cannot be loaded: {reason}", report.world.names().label(key)));
    }
    Some(format!(
        "Part of the city's {} cannot be loaded: {reason}. If the pack is damaged, download or bake it again",
        Layer::of(key).name()
    ))
}

pub fn alarms(ui: &mut Ui, report: &Report) {
    let alarm = match report.player {
        _ if report.awaited.is_some() => None,
        PlayerStatus { is_wrecked: true, .. } => Some("Crashed".to_owned()),
        PlayerStatus { is_stalled: true, .. } => Some("Stall".into()),
        _ if report.stranded.is_some() => {
            report.stranded.as_ref().map(|why| format!("Held: {why}. R resets you elsewhere"))
        }
        PlayerStatus { is_held: true, .. } => Some("Held until the ground arrives".into()),
        _ => report.frame.groundless.then(|| "The ground here has not arrived".into()),
    };
    alarm.into_iter().for_each(|alarm| _ = ui.label(RichText::new(alarm).size(16.0).color(WARNING)));
    if let Some(PinProgress { resident, loading, .. }) = report.awaited {
        let disk = report.settings.loader.disk.label().map(|disk| format!(", from a {disk}")).unwrap_or_default();
        ui.label(RichText::new(format!("Loading the ground and buildings where you will start{disk}")).color(WARNING));
        let (all, bar) = (resident + loading, |share| egui::ProgressBar::new(share).corner_radius(2));
        ui.add(bar(resident as f32 / all.max(1) as f32).text(format!("{resident} of {all} tiles")));
    }
}

pub fn hints(ui: &mut Ui, report: &Report) {
    let mode = match report.status.route {
        _ if report.status.frozen => Some(("F", "The source is frozen. Go on")),
        Some(_) => Some(("R", "Following a route. Take over")),
        _ if report.player.has_autopilot && !report.status.free_camera => Some(("arrows", "Autopilot. Take over")),
        _ => None,
    };
    let steering = if mode.is_none() || report.status.frozen { keys::steering(report).1 } else { &[] };
    ui.horizontal_wrapped(|ui| mode.iter().chain(steering).for_each(|&own| keys::binding(ui, own)));
    let mut hints = keys::HINTS;
    if report.settings.stream.shape != Shape::Keyhole {
        hints[0].1 = "keyhole";
    }
    ui.horizontal_wrapped(|ui| hints.into_iter().for_each(|own| keys::binding(ui, own)));
}
