//! The pause menu and the list of keys.

use super::{Action, Scene};
use crate::game::{Command, Settings};
use crate::sim::Kind;
use egui::{Context, Modal};

const KEYS: [[&str; 4]; 12] = [
    ["1, 2, 3, 4", "jet, car, helicopter, free camera", "K", "keyhole or sphere"],
    ["", "", "B", "stream by sight or by radius"],
    ["W, S", "throttle and brake; helicopter climb", "T", "start or stop a trace"],
    ["A, D", "steer; yaw", "M", "world map"],
    ["arrows", "pitch and roll; also drive", "O", "overlay"],
    ["Space", "handbrake; free camera climb", "Z", "scope"],
    ["Shift", "boost", "F", "freeze the source"],
    ["mouse", "drag to look", "V, C", "camera; look back"],
    ["R, P", "reset; autopilot", "Esc", "pause menu"],
    ["G", "start or give up a checkpoint run", "N", "mute"],
    ["F1, F12", "this list; screenshot", "F11, Alt+Enter", "full screen"],
    ["gamepad", "triggers, sticks, bumpers to yaw", "A, B, Y", "boost; reset; next vehicle"],
];

pub fn help(ctx: &Context, open: &mut bool) {
    Modal::new(egui::Id::unique("help")).show(ctx, |ui| {
        ui.heading("Keys");
        egui::Grid::new("keys").spacing([18.0, 5.0]).striped(true).show(ui, |ui| {
            for row in KEYS {
                row.as_chunks().0.iter().for_each(|[key, does]| _ = (ui.strong(*key), ui.label(*does)));
                ui.end_row();
            }
        });
        ui.small("Keys go by their position on the keyboard, and are named here as on a US layout.");
        *open &= !ui.button("Close").clicked();
    });
}

pub fn offer_to_save_settings(ui: &mut egui::Ui, scene: &mut Scene) {
    let are_changed = *scene.report.settings != Settings::default();
    scene
        .actions
        .extend((are_changed && ui.button("Save settings to a file").clicked()).then_some(Action::SaveSettings));
}

pub fn pause(ctx: &Context, scene: &mut Scene, paused: &mut bool, help_open: &mut bool) {
    Modal::new(egui::Id::unique("pause")).show(ctx, |ui| {
        ui.set_width(200.0);
        ui.vertical_centered_justified(|ui| {
            ui.heading("Paused");
            *paused &= !ui.button("Resume").clicked();
            for (kind, label) in Kind::ALL.into_iter().zip(["Fly the jet", "Drive the car", "Fly the helicopter"]) {
                if ui.button(label).clicked() {
                    scene.command(Command::Switch(kind));
                    *paused = false;
                }
            }
            let mut settings = *scene.report.settings;
            if ui
                .checkbox(&mut settings.invert_pitch, "Invert pitch")
                .on_hover_text("The up arrow then raises the nose")
                .changed()
            {
                scene.command(Command::Set(settings));
            }
            offer_to_save_settings(ui, scene);
            *help_open |= ui.button("Keys").clicked();
            scene.actions.extend(ui.button("Quit").clicked().then_some(Action::Quit));
        });
    });
}
