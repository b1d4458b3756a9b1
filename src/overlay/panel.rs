//! The streaming panel: what is saved, frame times and the small map; and in detail the switches, the graphs and the meters.

use super::holdings::Holdings;
use super::map_view::{self, MapView};
use super::{Action, MARGIN, Scene, WARNING, bars, graphs, meters};
use crate::game::Command;
use crate::space::flat;
use crate::stream::{By, Shape};
use egui::{Color32, Context, Rect, RichText, Sense, Ui, vec2};

const WIDTH: f32 = 264.0;
const HEADLINE: f32 = 35.0;
/// The height of all that is under the small map.
const UNDER_MAP: f32 = 232.0;
const PLAYERS_MAP: f32 = 200.0;

/// While it `is_brief` it has only its first line and its bars. Returns where it is.
pub fn show(ctx: &Context, scene: &mut Scene, adapter: &str, is_brief: bool) -> Rect {
    let area = egui::Area::new(egui::Id::unique("streaming"))
        .fixed_pos([MARGIN; 2])
        .default_size([WIDTH, ctx.content_rect().height()]);
    let contents = |ui: &mut Ui| {
        ui.set_width(WIDTH);
        scene.holdings.into_iter().for_each(|holdings| headline(ui, holdings));
        match scene.holdings.filter(|_| is_brief || !scene.is_detailed) {
            Some(holdings) => bars::show(ui, holdings, scene.budget_mib.unwrap_or(holdings.room)),
            None => graphs::memory(ui, scene.history),
        }
        if is_brief {
            return;
        }
        graphs::histograms(ui, scene.history, scene.report.settings.stream.shape);
        if !scene.is_detailed {
            small_map(ui, scene, PLAYERS_MAP);
            return hardships(ui, scene);
        }
        switches(ui, scene);
        let height = (ctx.content_rect().bottom() - ui.cursor().top() - 2.0 * MARGIN).max(0.0);
        egui::ScrollArea::vertical().max_height(height).min_scrolled_height(height).show(ui, |ui| {
            small_map(ui, scene, (height - UNDER_MAP).clamp(100.0, WIDTH * 0.9));
            meters::budgets(ui, scene);
            ui.collapsing("Frame time and percentiles", |ui| graphs::frame_times(ui, scene.history));
            hardships(ui, scene);
            ui.label(RichText::new(adapter).small().weak());
        });
    };
    area.show(ctx, |ui| egui::Frame::window(ui.style()).show(ui, contents)).response.rect
}

fn hardships(ui: &mut Ui, scene: &Scene) {
    let settings = scene.report.settings;
    let naive = settings.stream.unlimited.then(|| "naive loading: no budgets".into());
    for label in settings.loader.disk.label().into_iter().chain(naive) {
        ui.label(RichText::new(label).small().color(WARNING));
    }
}

/// It always has room for two lines, so that nothing under it moves.
fn headline(ui: &mut Ui, holdings: Holdings) {
    let text =
        RichText::new(holdings.headline()).size(14.5).color(if holdings.is_short() { WARNING } else { Color32::WHITE });
    ui.scope(|ui| {
        ui.set_min_height(HEADLINE);
        ui.label(text).on_hover_text(
            "All that is held of the city now, and what the other shape would hold if you changed to it here",
        );
    });
}

fn switches(ui: &mut Ui, scene: &mut Scene) {
    let (report, mut settings) = (scene.report, *scene.report.settings);
    ui.horizontal(|ui| {
        for &shape in Shape::ALL {
            if ui.selectable_value(&mut settings.stream.shape, shape, shape.name()).changed() {
                scene.command(Command::Set(settings));
            }
        }
        let label = if scene.recording.is_some() {
            RichText::new("Stop trace").color(WARNING)
        } else {
            RichText::new("Record")
        };
        if ui.button(label).clicked() {
            scene.actions.push(Action::ToggleTrace);
        }
    });
    ui.horizontal(|ui| {
        for by in [By::Sight, By::Radius] {
            if ui.selectable_label(report.streamer.settings().by == by, format!("by {}", by.name())).clicked() {
                settings.stream.by = by;
                scene.command(Command::Set(settings));
            }
        }
        if ui.selectable_label(report.status.overview, "from above").clicked() {
            scene.command(Command::Overview(!report.status.overview));
        }
    });
}

fn small_map(ui: &mut Ui, scene: &mut Scene, height: f32) {
    let (report, (response, painter)) = (scene.report, ui.allocate_painter(vec2(WIDTH, height), Sense::hover()));
    // The scale depends on the layer alone, so that switching shape shows the difference in area.
    let region = report.streamer.region(report.main_source, scene.layer.id());
    let (centre, far_m) = match region {
        Some(own) if report.world.tileset().is_none() => (own.position.midpoint(own.focus), own.far_m.max(own.near_m)),
        _ => (flat(report.player.position), report.world.tileset().map_or(800.0, |set| set.extent.size().x * 0.6)),
    };
    let map = MapView { rect: response.rect, centre, m_per_point: (far_m * 2.2 + 250.0) / f64::from(height) };
    map.paint(&painter, scene);
    if let Some(spot) = response.hover_pos().filter(|_| scene.is_detailed).map(|point| map.spot(point)) {
        response.on_hover_ui_at_pointer(|ui| super::world_map::describe(ui, scene, spot));
    }
    map_view::layers_and_legend(ui, scene);
}
