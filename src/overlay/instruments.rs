//! The instruments of the vehicle or the free camera, and the scope's sight.

use super::{MARGIN, plate};
use crate::game::Report;
use crate::sim::Kind;
use crate::space::{direction, flat};
use egui::{Align2, Color32, Context, Rect, RichText, Stroke};

/// Returns where they are.
pub fn show(ctx: &Context, report: &Report) -> Rect {
    let (vehicle, is_free) = (report.player, report.status.free_camera);
    let (position, velocity) = if is_free {
        (report.lists[0].camera.position, report.frame.velocity)
    } else {
        (vehicle.position, vehicle.velocity)
    };
    if report.status.scope && !report.status.overview {
        sight(ctx);
    }
    plate(ctx, "instruments", Align2::RIGHT_BOTTOM, ctx.content_rect().shrink(MARGIN).right_bottom(), |ui| {
        ui.set_width(120.0);
        if is_free {
            ui.label("free camera");
        }
        // While the source is frozen, the frame's velocity is that one's.
        if !report.status.frozen {
            ui.label(RichText::new(format!("{:.0} m/s", velocity.length())).size(28.0).color(Color32::WHITE));
            ui.label(format!("{:.0} km/h", velocity.length() * 3.6));
        }
        if is_free || vehicle.kind != Kind::Car {
            ui.label(format!("height {:.0} m", position.y));
        }
        if is_free {
            ui.label(format!("x {:.0}, z {:.0}", position.x, position.z));
            return;
        }
        if vehicle.kind != Kind::Car {
            ui.label(format!(
                "{} {:.1} m/s",
                if velocity.y < -0.05 { "sinking" } else { "climbing" },
                velocity.y.abs()
            ));
        }
        let (name, lever) = match vehicle.kind {
            Kind::Heli => ("lift", (vehicle.controls.lift + 1.0) / 2.0),
            Kind::Car if flat(velocity).dot(direction(vehicle.heading)) < -0.3 => {
                ("reverse", -vehicle.controls.throttle)
            }
            _ if vehicle.controls.boost => ("boost", 1.0),
            _ if vehicle.controls.throttle < 0.0 => ("brake", -vehicle.controls.throttle),
            _ => ("throttle", vehicle.controls.throttle),
        };
        ui.add(egui::ProgressBar::new(lever).text(name).corner_radius(2));
    })
}

fn sight(ctx: &Context) {
    let (painter, centre) = (ctx.layer_painter(egui::LayerId::background()), ctx.content_rect().center());
    let (radius, ink) = (ctx.content_rect().size().min_elem() * 0.48, Stroke::new(1.0, Color32::from_black_alpha(200)));
    let width = ctx.content_rect().size().length();
    painter.circle_stroke(centre, radius, Stroke::new(width, Color32::from_black_alpha(170)));
    painter.hline(centre.x - radius..=centre.x + radius, centre.y, ink);
    painter.vline(centre.x, centre.y - radius..=centre.y + radius, ink);
}
