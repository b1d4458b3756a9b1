//! The egui overlay. It reads a report, and returns what the player asked for; it changes nothing itself.

mod graphs;
mod history;
mod hud;
mod map_labels;
mod map_view;
mod menus;
mod meters;
mod other_shape;
mod panel;
mod tuning;
mod world_map;

use crate::game::{Command, Report};
use crate::pack::Layer;
use crate::stream::Request;
use crate::trace::Frame;
use egui::{Color32, Context};
use history::History;
use std::collections::VecDeque;
use std::path::Path;

const NOTICE_S: f64 = 7.0;
const NOTICES_MAX: usize = 4;
const WARNING: Color32 = Color32::from_rgb(255, 190, 70);

#[derive(Clone, Copy, Debug, PartialEq)]
#[expect(clippy::large_enum_variant, reason = "a frame has a few of them at most")]
pub enum Action {
    Game(Command),
    ToggleTrace,
    SaveSettings,
    Quit,
}

pub struct Overlay {
    /// The streaming panels. The flight instruments and messages show without them.
    pub visible: bool,
    pub map_open: bool,
    pub help_open: bool,
    pub paused: bool,
    /// What the picture is drawn by.
    pub adapter: String,
    /// The layer that the maps colour.
    layer: Layer,
    picture: Option<egui::TextureHandle>,
    map: world_map::WorldMap,
    other_shape: Option<other_shape::OtherShape>,
    history: History,
    /// Each with the time that it was first shown.
    notices: VecDeque<(String, Option<f64>)>,
}

impl Default for Overlay {
    fn default() -> Self {
        let (adapter, picture, map, other_shape, notices) = Default::default();
        Self {
            visible: true,
            map_open: false,
            help_open: false,
            paused: false,
            adapter,
            layer: Layer::Geometry,
            picture,
            map,
            other_shape,
            history: History::default(),
            notices,
        }
    }
}

/// What each part of the overlay is given.
struct Scene<'a> {
    report: &'a Report<'a>,
    history: &'a History,
    /// Where a trace is going.
    recording: Option<&'a Path>,
    picture: egui::TextureId,
    layer: &'a mut Layer,
    actions: Vec<Action>,
}

impl Scene<'_> {
    fn command(&mut self, command: Command) {
        self.actions.push(Action::Game(command));
    }
}

pub fn style(ctx: &Context) {
    ctx.set_visuals(egui::Visuals::dark());
    ctx.all_styles_mut(|style| {
        style.visuals.window_fill = Color32::from_rgba_unmultiplied(16, 19, 24, 232);
        style.visuals.window_shadow = egui::Shadow::NONE;
        style.visuals.widgets.noninteractive.fg_stroke.color = Color32::from_gray(205);
        style.interaction.selectable_labels = false;
        style.interaction.tooltip_delay = 0.15;
        style.text_styles.insert(egui::TextStyle::Small, egui::FontId::proportional(10.5));
    });
}

/// A title and a bar, for the time before there is a report.
pub fn show_progress(ui: &mut egui::Ui, doing: &str, share: f32) {
    egui::CentralPanel::default().show(ui, |ui| {
        ui.vertical_centered(|ui| {
            ui.add_space(ui.available_height() * 0.38);
            ui.label(egui::RichText::new("Keyhole").size(40.0).strong());
            ui.label(doing);
            ui.add(egui::ProgressBar::new(share).desired_width(320.0).show_percentage());
        });
    });
}

impl Overlay {
    pub fn notify(&mut self, notice: String) {
        self.notices.retain(|(shown, _)| *shown != notice);
        self.notices.push_front((notice, None));
        self.notices.truncate(NOTICES_MAX);
    }

    /// Closes whatever is on top, or else opens or closes the pause menu.
    pub fn escape(&mut self) {
        match (self.help_open, self.map_open) {
            (true, _) => self.help_open = false,
            (_, true) => self.map_open = false,
            _ => self.paused ^= true,
        }
    }

    /// Adds a frame that has been closed, and the requests that ended late in it.
    pub fn remember<'a>(&mut self, frame: Frame, late: impl Iterator<Item = &'a Request>) {
        self.history.add(frame, late);
    }

    pub fn show(&mut self, ctx: &Context, report: &Report, recording: Option<&Path>) -> Vec<Action> {
        let picture = self.picture.get_or_insert_with(|| {
            let (side, pixels) = (report.metadata.picture_side(), report.metadata.picture.as_flattened());
            ctx.load_texture("city", egui::ColorImage::from_rgb([side; 2], pixels), egui::TextureOptions::LINEAR)
        });
        let mut scene = Scene {
            report,
            history: &self.history,
            recording,
            picture: picture.id(),
            layer: &mut self.layer,
            actions: Vec::new(),
        };
        let now_s = ctx.input(|input| input.time);
        self.notices.retain_mut(|(_, since_s)| now_s - *since_s.get_or_insert(now_s) < NOTICE_S);
        if self.map_open {
            self.map.show(ctx, &mut scene);
        } else {
            hud::show(ctx, report);
        }
        if self.visible {
            if !self.map_open {
                other_shape::OtherShape::follow(&mut self.other_shape, report);
                panel::show(ctx, &mut scene, self.other_shape.as_ref(), &self.adapter);
            }
            tuning::show(ctx, &mut scene);
        }
        report.metadata.credit().into_iter().for_each(|credit| hud::credit(ctx, credit));
        hud::messages(ctx, report, recording, self.notices.iter().map(|notice| notice.0.as_str()));
        if self.help_open {
            menus::help(ctx, &mut self.help_open);
        } else if self.paused {
            menus::pause(ctx, &mut scene, &mut self.paused, &mut self.help_open);
        }
        scene.actions
    }
}
