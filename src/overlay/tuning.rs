//! Live sliders and switches for the settings, and the list of late requests.

use super::{MARGIN, Scene};
use crate::game::{Command, Settings};
use crate::measure::DiskPreset;
use crate::render::{Quality, Weather};
use crate::stream::By;
use crate::text::{MIB, mib};
use egui::{Align2, CollapsingHeader, Context, Rect, Slider, SliderClamping, Ui};
use std::ops::RangeInclusive;

const LATE_SHOWN: usize = 12;

/// It reaches no lower than `bottom`. Returns where it is.
pub fn show(ctx: &Context, scene: &mut Scene, bottom: f32) -> Rect {
    let (before, height) = (*scene.report.settings, (bottom - 6.0 * MARGIN).max(0.0));
    let mut settings = before;
    let contents = |ui: &mut Ui| {
        ui.set_width(262.0);
        egui::ScrollArea::vertical().max_height(height).min_scrolled_height(height).show(ui, |ui| {
            CollapsingHeader::new("Region").default_open(true).show(ui, |ui| region(ui, scene, &mut settings));
            ui.collapsing("Budgets", |ui| budgets(ui, scene, &mut settings));
            ui.collapsing("Simulated disk", |ui| disk(ui, &mut settings));
            ui.collapsing("View", |ui| view(ui, &mut settings));
            ui.collapsing("Late requests", |ui| late(ui, scene));
            super::menus::offer_to_save_settings(ui, scene);
            if ui.button("Restore defaults").clicked() {
                settings = Settings::default();
                settings.invert_pitch = before.invert_pitch;
            }
        });
    };
    let area = egui::Area::new(egui::Id::unique("tuning")).anchor(Align2::RIGHT_TOP, [-MARGIN, MARGIN]);
    let folded = |ui: &mut Ui| CollapsingHeader::new("Tuning").show_unindented(ui, contents);
    let rect = area.show(ctx, |ui| egui::Frame::window(ui.style()).show(ui, folded)).response.rect;
    if settings != before {
        scene.command(Command::Set(settings));
    }
    rect
}

/// A value that was set outside the slider's range is left alone until the slider is moved.
fn slider<'a, T: egui::emath::Numeric>(value: &'a mut T, range: RangeInclusive<T>, label: &str) -> Slider<'a> {
    Slider::new(value, range).text(label).clamping(SliderClamping::Edits)
}

/// A slider for a number of bytes, in `unit`s.
fn bytes_slider(ui: &mut Ui, bytes: &mut u64, unit: f64, range: RangeInclusive<f64>, label: &str) {
    let mut value = *bytes as f64 / unit;
    if ui.add(slider(&mut value, range, label).logarithmic(true).max_decimals(1)).changed() {
        *bytes = (value * unit) as u64;
    }
}

fn region(ui: &mut Ui, scene: &mut Scene, settings: &mut Settings) {
    let (reach, name) = (&mut settings.reach[scene.layer.radii_of() as usize], scene.layer.radii_of().name());
    let most_m = Settings::default().reach_of(*scene.layer).far_m * 3.0;
    ui.add(slider(&mut reach.near_m, 0.0..=most_m / 2.0, &format!("{name} near, m")).max_decimals(0));
    ui.add(slider(&mut reach.far_m, 0.0..=most_m, &format!("{name} far, m")).max_decimals(0));
    if scene.report.streamer.settings().by == By::Sight {
        ui.add(slider(&mut settings.stream.error_px, 0.0..=8.0, "error, pixels").max_decimals(1));
        ui.checkbox(&mut settings.stream.visibility, "Leave out what is hidden");
    }
    ui.add(slider(&mut settings.stream.wedge_deg, 1.0..=360.0, "wedge, °").max_decimals(0));
    ui.add_enabled(!settings.stream.adaptive_lead, slider(&mut settings.stream.lead_s, 0.0..=5.0, "lead, s"));
    let adaptive = format!("Adaptive lead ({:.2} s now)", scene.report.streamer.lead_s());
    ui.checkbox(&mut settings.stream.adaptive_lead, adaptive);
    ui.checkbox(&mut settings.stream.keep_drawn, "Keep what is on screen");
    ui.checkbox(&mut settings.second_player, "Second player");
    ui.checkbox(&mut settings.pip, "Second player's camera");
    if ui.checkbox(&mut { scene.report.status.frozen }, "Freeze the source (F)").changed() {
        scene.command(Command::ToggleFreeze);
    }
}

fn budgets(ui: &mut Ui, scene: &Scene, settings: &mut Settings) {
    let least_mib = mib(scene.report.streamer.catalog().least_memory_bytes()).ceil();
    bytes_slider(ui, &mut settings.stream.memory_bytes, MIB, least_mib..=2048.0, "memory, MiB");
    bytes_slider(ui, &mut settings.budgets.upload_bytes, 1024.0, 4.0..=16384.0, "upload, KiB");
    ui.add(slider(&mut settings.budgets.main_ms, 0.05..=10.0, "main thread, ms").logarithmic(true));
    ui.add(slider(&mut settings.stream.requests, 1..=256, "requests").logarithmic(true));
    ui.add(slider(&mut settings.loader.workers, 1..=8, "workers"));
    ui.checkbox(&mut settings.stream.unlimited, "All at once (naive)").on_hover_text(
        match crate::platform::IS_BROWSER {
            true => "Uploads and registers with no limit",
            false => "Reads, decodes, uploads and registers on the main thread, with no limit",
        },
    );
}

fn disk(ui: &mut Ui, settings: &mut Settings) {
    ui.horizontal_wrapped(|ui| {
        for preset in DiskPreset::ALL {
            if ui
                .selectable_label(settings.loader.disk == preset.settings(), format!("{preset:?}").to_lowercase())
                .clicked()
            {
                settings.use_disk_preset(preset);
            }
        }
    });
    ui.checkbox(&mut settings.loader.merges_reads, "Merge near reads");
    let disk = &mut settings.loader.disk;
    let mut limited = disk.mib_s > 0.0;
    if ui.checkbox(&mut limited, "Limit the rate").changed() {
        disk.mib_s = f64::from(limited);
    }
    ui.add_enabled(limited, slider(&mut disk.mib_s, 0.01..=100.0, "MiB/s").logarithmic(true));
    ui.add(slider(&mut disk.latency_ms, 0.0..=3000.0, "latency, ms").max_decimals(0));
    ui.add(slider(&mut disk.seek_ms, 0.0..=300.0, "seek, ms").max_decimals(0));
    ui.add(slider(&mut disk.fail_share, 0.0..=1.0, "share that fails"));
}

fn choices<T: PartialEq + Copy + std::fmt::Debug>(ui: &mut Ui, value: &mut T, choices: &[T]) {
    ui.horizontal(|ui| {
        choices.iter().for_each(|&choice| _ = ui.selectable_value(value, choice, format!("{choice:?}")))
    });
}

fn view(ui: &mut Ui, settings: &mut Settings) {
    let look = &mut settings.view;
    ui.add(slider(&mut look.hour, 0.0..=24.0, "hour").max_decimals(1));
    choices(ui, &mut look.weather, &[Weather::Clear, Weather::Rain, Weather::Snow]);
    choices(ui, &mut look.quality, &[Quality::Auto, Quality::Low, Quality::Medium, Quality::High]);
    ui.checkbox(&mut look.is_tinted, "Colour by level of detail");
    ui.horizontal(|ui| {
        ui.checkbox(&mut settings.life.traffic, "Traffic");
        ui.checkbox(&mut settings.life.people, "People");
        ui.checkbox(&mut settings.mute, "Mute");
    });
    ui.checkbox(&mut settings.bounds, "Cell bounds and region");
}

fn late(ui: &mut Ui, scene: &Scene) {
    let late = &scene.history.late;
    if late.is_empty() {
        ui.label("Nothing has been late.");
    }
    egui::Grid::new("late").striped(true).show(ui, |ui| {
        for request in late.iter().rev().take(LATE_SHOWN) {
            ui.label(scene.report.world.names().label(request.key));
            ui.label(
                request
                    .ready_s
                    .map_or(request.outcome.name().into(), |ready_s| format!("+{:.2} s", ready_s - request.deadline_s)),
            );
            ui.label(request.late_cause.map_or("", |cause| cause.name()));
            ui.end_row();
        }
    });
}
