//! The pause menu, with its things to try, and the result of a trace.

use super::messages::amount;
use super::{Action, Scene};
use crate::game::{Command, Settings, Trial};
use crate::measure::DiskPreset;
use crate::platform::IS_BROWSER;
use crate::render::Weather;
use crate::sim::Kind;
use crate::text::mib;
use crate::trace::Summary;
use egui::{Button, Context, Modal, Ui};
use std::path::PathBuf;

const HOURS: [(&str, f64); 5] =
    [("Morning", 7.5), ("Noon", 12.5), ("Evening", Settings::EVENING_HOUR), ("Dusk", 18.9), ("Night", 23.0)];

/// A trace that has been stopped.
pub struct TraceResult {
    pub summary: Summary,
    pub report: PathBuf,
}

impl TraceResult {
    /// Returns whether it is to stay.
    pub(super) fn show(&self, ui: &mut Ui, scene: &mut Scene) -> bool {
        let Summary { frames, seconds, hitches, resident_bytes_mean, .. } = &self.summary;
        let stutters = match hitches {
            0 => "never stuttered".into(),
            1 => "stuttered once".into(),
            _ => format!("stuttered {hitches} times"),
        };
        let (rate, held) = (*frames as f64 / seconds.max(1e-3), amount(mib(*resident_bytes_mean as u64)));
        ui.strong(format!(
            "For {seconds:.0} s the game drew {rate:.0} frames a second, {stutters}, and held {held} MiB."
        ));
        self.summary.verdict().filter(|_| scene.is_detailed).into_iter().for_each(|verdict| _ = ui.label(verdict));
        ui.small(self.report.display().to_string());
        let buttons = ui.horizontal(|ui| ["Open the report", "Dismiss"].map(|label| ui.button(label).clicked())).inner;
        scene.actions.extend(buttons[0].then(|| Action::Open(self.report.clone())));
        !buttons.contains(&true)
    }
}

pub fn offer_to_save_settings(ui: &mut Ui, scene: &mut Scene) {
    let are_changed = *scene.report.settings != Settings::default();
    let is_clicked = ui.add_enabled(are_changed, Button::new("Save settings to a file")).clicked();
    scene.actions.extend(is_clicked.then_some(Action::SaveSettings));
}

/// Returns whether one was chosen. Each has its row whether or not it can be, so that none moves.
fn things_to_try(ui: &mut Ui, scene: &mut Scene) -> bool {
    let (report, mut usual) = (scene.report, *scene.report.settings);
    usual.use_disk_preset(DiskPreset::None);
    (usual.stream.memory_bytes, usual.stream.unlimited) = (Settings::default().stream.memory_bytes, false);
    let has_runway = report.metadata.place("runway").is_ok_and(|runway| !runway.is_stand_in);
    let (mut offer, before) =
        (|name: &str, can: bool| ui.add_enabled(can, Button::new(name)).clicked(), scene.actions.len());
    scene.actions.extend(offer("Side by side", true).then_some(Action::SideBySide));
    if offer("Race", report.race.is_none()) {
        scene.command(Command::ToggleRace);
    }
    for trial in Trial::ALL.into_iter().filter(|trial| offer(trial.name(), has_runway || !trial.needs_runway())) {
        scene.command(Command::Try(trial));
    }
    if offer("Back to normal", report.trial.is_some() || report.race.is_some() || usual != *report.settings) {
        [Command::Set(usual), Command::GiveUp].into_iter().for_each(|command| scene.command(command));
    }
    scene.actions.len() > before
}

fn time_and_weather(ui: &mut Ui, scene: &mut Scene) {
    let mut settings = *scene.report.settings;
    ui.horizontal(|ui| {
        HOURS.into_iter().for_each(|(name, hour)| _ = ui.selectable_value(&mut settings.view.hour, hour, name))
    });
    ui.horizontal(|ui| {
        for (name, weather) in [("Clear", Weather::Clear), ("Rain", Weather::Rain), ("Snow", Weather::Snow)] {
            ui.selectable_value(&mut settings.view.weather, weather, name);
        }
    });
    if settings != *scene.report.settings {
        scene.command(Command::Set(settings));
    }
}

pub fn pause(ctx: &Context, scene: &mut Scene, paused: &mut bool, help_open: &mut bool) {
    Modal::new(egui::Id::unique("pause")).show(ctx, |ui| {
        ui.set_width(380.0);
        ui.columns_const(|[ui, trials]| {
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
            scene.actions.extend((!IS_BROWSER && ui.button("Quit").clicked()).then_some(Action::Quit));

            trials.heading("Things to try");
            *paused &= !things_to_try(trials, scene);
        });
        ui.separator();
        time_and_weather(ui, scene);
    });
}
