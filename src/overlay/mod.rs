//! The egui overlay. It reads a report, and returns what the player asked for; it changes nothing itself.

mod bars;
mod graphs;
mod guidance;
mod history;
mod holdings;
mod instruments;
mod keys;
mod map_labels;
mod map_view;
mod menus;
mod messages;
mod meters;
mod opening;
mod painter;
mod panel;
mod side_by_side;
mod tuning;
mod world_map;

pub use menus::TraceResult;
pub use painter::{Offscreen, Painter, Surface};
pub use side_by_side::show_side_by_side;

use crate::game::{Command, Report, Settings};
use crate::pack::{EVERYWHERE_M, Layer};
use crate::space::Tile;
use crate::stream::{By, Request, Shape};
use crate::trace::Frame;
use crate::world::MapTile;
use egui::{Align2, Color32, Context, Pos2, Rangef, Rect, RichText, Ui, pos2};
use history::History;
use holdings::{Forecaster, Holdings};
use opening::Opening;
use std::collections::{BTreeMap, VecDeque};
use std::path::{Path, PathBuf};

const NOTICE_S: f64 = 7.0;
const MAP_RADIUS_STEP_M: f64 = 256.0;
const NOTICES_MAX: usize = 3;
const WARNING: Color32 = Color32::from_rgb(255, 190, 70);
const TOUCH: &str = "Drag to look round";
const MARGIN: f32 = 8.0;
/// The least room that everything fits in, in points.
const ROOM_MIN: egui::Vec2 = egui::vec2(940.0, 590.0);
/// The same with no keys, when there is far less to show.
const BRIEF_ROOM_MIN: egui::Vec2 = egui::vec2(320.0, 300.0);
/// With less room than this beside a panel, plates go past its end instead.
const BESIDE_MIN: f32 = 260.0;
/// However far the overlay is shrunk, a caption is this tall on the screen.
const CAPTION_MIN_PX: f32 = 13.0;

#[derive(Clone, Debug, PartialEq)]
#[expect(clippy::large_enum_variant, reason = "a frame has a few of them at most")]
pub enum Action {
    Game(Command),
    ToggleTrace,
    SideBySide,
    SaveSettings,
    /// In the user's browser.
    Open(PathBuf),
    Quit,
}

pub struct Overlay {
    /// The streaming panels. The flight instruments and messages show without them.
    pub visible: bool,
    /// Whether those have all that an engine programmer wants, and not only what a player does.
    pub is_detailed: bool,
    pub map_open: bool,
    pub help_open: bool,
    pub paused: bool,
    /// Without them, nothing is said of keys, and the panels are brief.
    pub has_keys: bool,
    /// What the picture is drawn by.
    pub adapter: String,
    pub trace_result: Option<TraceResult>,
    opening: Option<Opening>,
    /// The layer that the maps colour.
    layer: Layer,
    /// One for each of the report's map tiles.
    pictures: BTreeMap<Tile, egui::TextureHandle>,
    /// How far from the camera its maps last reached.
    pub map_radius_m: f64,
    map: world_map::WorldMap,
    forecaster: Option<Forecaster>,
    /// `None` while nothing shows them.
    holdings: Option<Holdings>,
    /// How it streamed in the last frame.
    policy: Option<(Shape, By)>,
    history: History,
    /// Each with the time that it was first shown.
    notices: VecDeque<(String, Option<f64>)>,
}

impl Default for Overlay {
    fn default() -> Self {
        let (adapter, trace_result, opening, pictures, map, forecaster, holdings, policy, history, notices) =
            Default::default();
        Self {
            visible: true,
            is_detailed: false,
            map_open: false,
            help_open: false,
            paused: false,
            has_keys: true,
            adapter,
            trace_result,
            opening,
            layer: Layer::Geometry,
            pictures,
            map_radius_m: 0.0,
            map,
            forecaster,
            holdings,
            policy,
            history,
            notices,
        }
    }
}

/// What each part of the overlay is given.
struct Scene<'a> {
    report: &'a Report<'a>,
    history: &'a History,
    holdings: Option<Holdings>,
    /// The narration's, in place of the real one.
    budget_mib: Option<f64>,
    is_detailed: bool,
    /// Where a trace is going.
    recording: Option<&'a Path>,
    pictures: &'a BTreeMap<Tile, egui::TextureHandle>,
    map_radius_m: f64,
    layer: &'a mut Layer,
    actions: Vec<Action>,
    notices: Vec<String>,
    closes_map: bool,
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

/// How much to enlarge the overlay in a window of this size, in the system's points: so that it fits a small one, and
/// can be read in a large one. It goes in steps, since each needs its letters drawn anew.
pub fn zoom_for(size: egui::Vec2, has_keys: bool) -> f32 {
    let to_fit = (size / if has_keys { ROOM_MIN } else { BRIEF_ROOM_MIN }).min_elem();
    let to_read = (size / ROOM_MIN).min_elem() / 1.8;
    (to_fit.min(1.0).max(to_read).clamp(0.6, 4.0) * 20.0).floor() / 20.0
}

/// A title and a bar, for the time before there is a report.
pub fn show_progress(ui: &mut Ui, doing: &str, share: f32) {
    egui::CentralPanel::default().show(ui, |ui| {
        ui.vertical_centered(|ui| {
            ui.add_space(ui.available_height() * 0.38);
            ui.label(RichText::new("Keyhole").size(40.0).strong());
            ui.label(doing);
            ui.add(egui::ProgressBar::new(share).desired_width(320.0).show_percentage());
        });
    });
}

/// Returns where it is.
fn plate(ctx: &Context, name: &str, pivot: Align2, at: Pos2, contents: impl FnOnce(&mut Ui)) -> Rect {
    let area = egui::Area::new(egui::Id::unique(name)).pivot(pivot).fixed_pos(at);
    let frame = |ui: &Ui| egui::Frame::window(ui.style()).stroke(egui::Stroke::NONE).multiply_with_opacity(0.9);
    area.show(ctx, |ui| frame(ui).show(ui, contents)).response.rect
}

/// Plates one after another, from the top or the bottom, as near the middle of the picture as the panels allow.
struct Stack<'a> {
    ctx: &'a Context,
    free: Rangef,
    y: f32,
    is_rising: bool,
}

impl Stack<'_> {
    fn add(&mut self, name: &str, most_width: f32, contents: impl FnOnce(&mut Ui)) {
        let half = (most_width.min(self.free.span() - 4.0 * MARGIN) / 2.0).max(40.0);
        let x = self
            .ctx
            .content_rect()
            .center()
            .x
            .min(self.free.max - half - 2.0 * MARGIN)
            .max(self.free.min + half + 2.0 * MARGIN);
        let pivot = if self.is_rising { Align2::CENTER_BOTTOM } else { Align2::CENTER_TOP };
        let rect = plate(self.ctx, name, pivot, pos2(x, self.y), |ui| {
            ui.set_max_width(2.0 * half);
            contents(ui);
        });
        self.y = if self.is_rising { rect.top() - MARGIN / 2.0 } else { rect.bottom() + MARGIN / 2.0 };
    }
}

impl Overlay {
    pub fn notify(&mut self, notice: String) {
        self.notices.retain(|(shown, _)| *shown != notice);
        self.notices.push_front((notice, None));
        self.notices.truncate(NOTICES_MAX);
    }

    pub fn toggle_details(&mut self) {
        (self.is_detailed, self.visible, self.layer) = (!self.is_detailed, true, Layer::Geometry);
    }

    /// Has the flight that is about to begin narrated.
    pub fn narrate(&mut self) {
        self.opening = Some(Opening::default());
    }

    /// Ends the narration, if it is running. Returns what undoes its changes to the game.
    pub fn dismiss(&mut self, report: &Report) -> Vec<Command> {
        let Some(mut opening) = self.opening.take() else { return Vec::new() };
        (opening.is_dismissed, self.policy) = (true, Some((Shape::Keyhole, report.streamer.settings().by)));
        opening.advance(report, None)
    }

    /// The game's settings, without what the narration has changed for the moment.
    pub fn players_settings(&self, mut settings: Settings) -> Settings {
        if self.opening.is_some() {
            settings.stream.shape = Shape::Keyhole;
        }
        settings
    }

    /// Whether something is open that the game should wait for.
    pub fn pauses(&self) -> bool {
        self.paused || self.help_open || self.map_open
    }

    /// Closes whatever is on top, or else opens or closes the pause menu.
    pub fn escape(&mut self) {
        match (self.help_open, self.map_open) {
            (true, _) => self.help_open = false,
            (_, true) => self.map_open = false,
            _ => self.paused ^= self.trace_result.take().is_none(),
        }
    }

    /// Adds a frame that has been closed, and the requests that ended late in it.
    pub fn remember<'a>(&mut self, frame: Frame, late: impl Iterator<Item = &'a Request>) {
        self.history.add(frame, late);
    }

    /// Says what a change of policy means, and keeps the holdings up to date.
    fn follow_policy(&mut self, report: &Report) {
        let policy = (report.streamer.settings().shape, report.streamer.settings().by);
        if let Some((_, was_by)) = self.policy.replace(policy).filter(|&was| was != policy && self.opening.is_none()) {
            let holdings = self.holdings.filter(|holdings| holdings.other_shape == policy.0);
            let forecast = holdings.map(|holdings| [holdings.held, holdings.other_held()]);
            self.notices.retain(|notice| !notice.0.contains(": it loads"));
            self.notify(messages::of_change(policy, was_by, forecast));
        }
        let is_shown = self.visible || self.map_open || self.opening.is_some();
        self.holdings =
            is_shown.then(|| self.forecaster.get_or_insert_with(|| Forecaster::new(report)).holdings(report));
    }

    pub fn show(&mut self, ctx: &Context, report: &Report, recording: Option<&Path>) -> Vec<Action> {
        self.follow_policy(report);
        let narrated = self.opening.as_mut().map(|opening| opening.advance(report, self.holdings)).unwrap_or_default();
        self.opening.take_if(|opening| opening.is_over());
        let now_s = ctx.input(|input| input.time);
        self.notices.retain_mut(|(_, since_s)| now_s - *since_s.get_or_insert(now_s) < NOTICE_S);
        self.pictures.retain(|tile, _| report.map_tiles.contains_key(tile));
        for (&tile, MapTile { picture, .. }) in report.map_tiles {
            let image = || egui::ColorImage::from_rgb([picture.side(); 2], picture.pixels.as_flattened());
            self.pictures
                .entry(tile)
                .or_insert_with(|| ctx.load_texture("city", image(), egui::TextureOptions::LINEAR));
        }
        let (pictures, map_radius_m) = (&self.pictures, 0.0);
        let (actions, notices) = (narrated.into_iter().map(Action::Game).collect(), Vec::new());
        let (history, holdings, layer) = (&self.history, self.holdings, &mut self.layer);
        let mut scene = Scene {
            report,
            history,
            holdings,
            budget_mib: self.opening.as_ref().and_then(|opening| opening.budget_mib),
            is_detailed: self.is_detailed,
            recording,
            pictures,
            map_radius_m,
            layer,
            actions,
            notices,
            closes_map: false,
        };

        let (screen, is_brief) =
            (ctx.content_rect(), self.opening.is_some() || report.race.is_some() || !self.has_keys);
        let nothing = Rect::from_pos(screen.right_bottom());
        let (panel, instruments) = match self.map_open {
            true => (Some(self.map.show(ctx, &mut scene)), nothing),
            false => (
                self.visible.then(|| panel::show(ctx, &mut scene, &self.adapter, is_brief)),
                instruments::show(ctx, report),
            ),
        };
        let is_tunable = self.visible && self.is_detailed && self.opening.is_none() && self.has_keys;
        let tuning = if is_tunable { tuning::show(ctx, &mut scene, instruments.top()) } else { nothing };
        let is_beside_the_bottom = |rect: &Rect| rect.bottom() > screen.center().y;
        let left = panel.map_or(0.0, |panel| panel.right());
        let under_pip = if report.lists.len() > 1 && !self.map_open {
            crate::render::pip_rect([screen.width(), screen.height()].map(|side| (side as u32).max(1)))[3] as f32
                + MARGIN
        } else {
            0.0
        };
        let mut top = Stack { ctx, free: (left..=tuning.left()).into(), y: MARGIN + under_pip, is_rising: false };
        let right = is_tunable.then_some(tuning).filter(is_beside_the_bottom).unwrap_or(instruments).left();
        let mut bottom = Stack {
            ctx,
            free: (panel.filter(is_beside_the_bottom).map_or(0.0, |_| left)..=right).into(),
            y: screen.bottom() - MARGIN,
            is_rising: true,
        };

        // On a phone that is held upright there is no room beside either.
        if let Some(panel) = panel.filter(|panel| top.free.span() < BESIDE_MIN && !is_beside_the_bottom(panel)) {
            (top.free, top.y) = (screen.x_range(), panel.bottom() + MARGIN / 2.0);
        }
        if bottom.free.span() < BESIDE_MIN && !is_tunable {
            (bottom.free.max, bottom.y) = (screen.right(), bottom.y.min(instruments.top() - MARGIN / 2.0));
        }
        let caption = |text: &str, size: f32| RichText::new(text).size(size.max(CAPTION_MIN_PX / ctx.zoom_factor()));

        report.metadata.credit.iter().for_each(|credit| top.add("credit", 200.0, |ui| _ = ui.small(credit)));
        if !self.map_open {
            if guidance::is_needed(report) {
                top.add("guidance", 290.0, |ui| guidance::show(ui, report));
            }
            if report.lists[0].tint != crate::render::Tint::None {
                top.add("levels", 320.0, |ui| map_view::tint_legend(ui, report.lists[0].tint));
            }
            bottom.add("hints", 560.0, |ui| match self.opening.as_ref().zip(holdings) {
                Some((opening, holdings)) => {
                    let [title, line] = opening.caption(holdings, self.has_keys);
                    ui.label(caption(&title, 26.0).color(Color32::WHITE));
                    ui.label(caption(&line, 16.0));
                    ui.label(caption(if self.has_keys { "Any key skips this" } else { TOUCH }, 10.5).weak());
                }
                None => {
                    messages::alarms(ui, report);
                    if self.has_keys { messages::hints(ui, report) } else { _ = ui.label(caption(TOUCH, 12.5)) }
                }
            });
        }
        if let Some(fault) = messages::fault(report) {
            bottom.add("fault", 560.0, |ui| _ = ui.label(caption(&fault, 16.0).color(WARNING)));
        }
        let recording = recording.map(|folder| format!("Recording to {}", folder.display()));
        let lines = Vec::from_iter(recording.iter().chain(self.notices.iter().map(|notice| &notice.0)));
        if !lines.is_empty() {
            bottom.add("notices", 560.0, |ui| {
                lines.into_iter().for_each(|line| _ = ui.label(RichText::new(line).color(WARNING)))
            });
        }
        if self.trace_result.is_some() {
            top.add("trace", 380.0, |ui| _ = self.trace_result.take_if(|result| !result.show(ui, &mut scene)));
        }
        if self.help_open {
            keys::help(ctx, report, &mut self.help_open);
        } else if self.paused {
            menus::pause(ctx, &mut scene, &mut self.paused, &mut self.help_open);
        }
        let Scene { actions, notices, closes_map, map_radius_m, .. } = scene;
        // Each change of it makes the streamer plan at once.
        if !(self.map_radius_m - 2.0 * MAP_RADIUS_STEP_M..=self.map_radius_m).contains(&map_radius_m)
            || map_radius_m == 0.0
        {
            self.map_radius_m = ((map_radius_m / MAP_RADIUS_STEP_M).ceil() * MAP_RADIUS_STEP_M).min(EVERYWHERE_M);
        }
        self.map_open &= !closes_map;
        notices.into_iter().for_each(|notice| self.notify(notice));
        actions
    }
}
