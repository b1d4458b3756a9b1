//! The pause menu, with its things to try, and the result of a trace.

use super::{Action, Scene};
use crate::game::{Command, Settings};
use crate::measure::DiskPreset;
use crate::platform::IS_BROWSER;
use crate::sim::Kind;
use crate::text::mib;
use crate::trace::Summary;
use egui::{Context, Modal, Ui};
use std::path::PathBuf;

/// A trace that has been stopped.
pub struct TraceResult {
    pub summary: Summary,
    pub report: PathBuf,
}

impl TraceResult {
    /// Returns whether it is to stay.
    pub(super) fn show(&self, ui: &mut Ui, scene: &mut Scene) -> bool {
        let Summary { frames, seconds, frame_ms, hitches, resident_bytes_mean, .. } = &self.summary;
        ui.strong(format!("Traced {frames} frames in {seconds:.1} s"));
        ui.label(format!(
            "Half took under {:.1} ms, and the worst {:.1} ms. Hitches: {hitches}.",
            frame_ms.p50, frame_ms.max
        ));
        ui.label(format!(
            "It held {:.0} MiB on average. {}",
            mib(*resident_bytes_mean as u64),
            self.summary.verdict().unwrap_or_default()
        ));
        ui.small(self.report.display().to_string());
        let buttons = ui.horizontal(|ui| ["Open the report", "Dismiss"].map(|label| ui.button(label).clicked())).inner;
        scene.actions.extend(buttons[0].then(|| Action::Open(self.report.clone())));
        !buttons.contains(&true)
    }
}

pub fn offer_to_save_settings(ui: &mut Ui, scene: &mut Scene) {
    let are_changed = *scene.report.settings != Settings::default();
    scene
        .actions
        .extend((are_changed && ui.button("Save settings to a file").clicked()).then_some(Action::SaveSettings));
}

/// Each with what to look for, and what starts it. A hardship takes the place of the last one.
fn things_to_try(scene: &Scene) -> Vec<(&'static str, &'static str, Command)> {
    let (report, mut usual) = (scene.report, *scene.report.settings);
    usual.use_disk_preset(DiskPreset::None);
    (usual.stream.memory_bytes, usual.stream.unlimited) = (Settings::default().stream.memory_bytes, false);
    let [mut slow, mut small, mut naive] = [usual; 3];
    slow.loader.disk.mib_s = 0.1;
    small.stream.memory_bytes = report.streamer.catalog().least_memory_bytes() * 3 / 2;
    naive.stream.unlimited = true;
    let has_runway = report.metadata.place("runway").is_ok_and(|runway| !runway.is_stand_in);
    let all = [
        (has_runway, "Take off", "Hold W. At 60 m/s, pull up with the down arrow", Command::Runway),
        (has_runway, "Land", "Hold about 70 m/s, sink gently, and brake with Space", Command::Landing),
        (report.race.is_none(), "Race", "Follow the arrow through six rings", Command::ToggleRace),
        (
            true,
            "A slow disk",
            "The disk is simulated at 0.1 MiB/s. Fly low, and outrun your ground",
            Command::Set(slow),
        ),
        (true, "Little memory", "What shows least goes first, and leaves no hole", Command::Set(small)),
        (true, "All at once", "Nothing has a budget. Press K, and watch the frame times", Command::Set(naive)),
        (usual != *report.settings, "Back to normal", "The disk and the budgets are as usual", Command::Set(usual)),
    ];
    all.into_iter().filter(|own| own.0).map(|(_, name, advice, command)| (name, advice, command)).collect()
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
            if trials.button("Side by side").on_hover_text("The keyhole against a rival, on a slow disk").clicked() {
                scene.actions.push(Action::SideBySide);
                *paused = false;
            }
            for (name, advice, command) in things_to_try(scene) {
                if trials.button(name).on_hover_text(advice).clicked() {
                    scene.command(command);
                    scene.notices.push(advice.into());
                    *paused = false;
                }
            }
        });
    });
}
