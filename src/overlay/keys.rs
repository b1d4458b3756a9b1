//! The keys: drawn as keys, in the hint bar and in the help.

use crate::game::Report;
use crate::platform::IS_BROWSER;
use crate::sim::Kind;
use egui::{Color32, Context, FontId, Modal, Sense, Stroke, Ui, vec2};

/// Keys with spaces between them, and what they do.
pub type Binding = (&'static str, &'static str);

const GENERAL: [Binding; 16] = [
    ("K", "keyhole or sphere"),
    ("X", "side by side, on a slow disk"),
    ("B", "stream by sight or by radius"),
    ("L", "look from above"),
    ("F", "freeze the source"),
    ("T", "start or stop a trace"),
    ("M", "world map"),
    ("O", "overlay"),
    ("I", "its details, and tuning"),
    ("1 2 3", "jet, car, helicopter"),
    ("4", "free camera"),
    ("G", "start or give up a race"),
    ("N", "mute"),
    ("F11", "full screen"),
    ("F12", "screenshot"),
    ("Esc", "pause, and things to try"),
];
const IN_A_VEHICLE: [Binding; 5] =
    [("R", "reset"), ("P", "autopilot"), ("V", "cockpit"), ("C", "look back"), ("Z", "scope")];
pub const HINTS: [Binding; 9] = [
    ("K", "sphere"),
    ("X", "side by side"),
    ("L", "from above"),
    ("1 2 3", "vehicles"),
    ("M", "map"),
    ("T", "trace"),
    ("I", "details"),
    ("Esc", "things to try"),
    ("F1", "keys"),
];

/// What is being steered, and its keys.
pub fn steering(report: &Report) -> (&'static str, &'static [Binding]) {
    match report.player.kind {
        _ if report.status.free_camera => {
            ("Free camera", &[("W A S D", "move"), ("Space", "climb"), ("arrows", "look"), ("Shift", "faster")])
        }
        Kind::Jet => (
            "Jet",
            &[
                ("arrows", "pitch and roll"),
                ("W S", "throttle"),
                ("A D", "yaw"),
                ("Shift", "boost"),
                ("Space", "brakes"),
            ],
        ),
        Kind::Car => (
            "Car",
            &[("W", "throttle"), ("S", "brake, reverse"), ("A D", "steer"), ("Space", "handbrake"), ("Shift", "boost")],
        ),
        Kind::Heli => ("Helicopter", &[("W S", "climb, descend"), ("arrows", "tilt"), ("A D", "turn")]),
    }
}

/// One widget, so that a row wraps between bindings and never within one.
pub fn binding(ui: &mut Ui, (keys, does): Binding) {
    const PADDING: f32 = 4.0;
    const GAP: f32 = 3.0;
    let text = |text: &str, size, colour| ui.painter().layout_no_wrap(text.into(), FontId::proportional(size), colour);
    let (caps, label) = (
        Vec::from_iter(keys.split(' ').map(|key| text(key, 11.0, Color32::BLACK))),
        text(does, 12.5, Color32::from_gray(225)),
    );
    let width = caps.iter().map(|cap| cap.size().x + 2.0 * PADDING + GAP).sum::<f32>() + label.size().x + 2.0 * GAP;
    let (rect, response) = ui.allocate_exact_size(vec2(width, 17.0), Sense::hover());
    response.widget_info(|| egui::WidgetInfo::labeled(egui::Role::Label, true, format!("{keys}: {does}")));
    let mut left = rect.left_center();
    for cap in caps {
        let key = egui::Align2::LEFT_CENTER.anchor_size(left, vec2(cap.size().x + 2.0 * PADDING, 15.0));
        ui.painter().rect(
            key,
            3.0,
            Color32::from_gray(220),
            Stroke::new(1.0, Color32::from_gray(110)),
            egui::StrokeKind::Inside,
        );
        ui.painter().galley(key.center() - cap.size() / 2.0, cap, Color32::BLACK);
        left.x = key.right() + GAP;
    }
    ui.painter().galley(left + vec2(1.0, -label.size().y / 2.0), label, Color32::WHITE);
}

pub fn help(ctx: &Context, report: &Report, open: &mut bool) {
    let (name, own) = steering(report);
    let own = own.iter().chain(IN_A_VEHICLE.iter().filter(|_| !report.status.free_camera));
    Modal::new(egui::Id::unique("help")).show(ctx, |ui| {
        ui.set_width(450.0);
        ui.columns_const(|[left, right]| {
            left.heading(name);
            own.chain(&[("drag", "look round")]).for_each(|&keys| binding(left, keys));
            right.heading("Always");
            GENERAL.into_iter().filter(|keys| !(IS_BROWSER && keys.0 == "F12")).for_each(|keys| binding(right, keys));
        });
        ui.separator();
        ui.small("On a gamepad the triggers are W and S, the left stick is the arrows and the bumpers yaw. A boosts, B resets, X switches shape and Y changes vehicle.");
        ui.small("Keys go by their position on the keyboard, and are named here as on a US layout.");
        *open &= !ui.button("Close").clicked();
    });
}
