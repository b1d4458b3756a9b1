//! The streaming panel: the shape switch, the small map, the meters and the graphs.

use super::map_view::{self, MapView};
use super::other_shape::OtherShape;
use super::{Action, Scene, WARNING, graphs, meters};
use crate::game::Command;
use crate::space::flat;
use crate::stream::{By, Shape};
use egui::{Context, RichText, Sense, Ui, vec2};

const WIDTH: f32 = 264.0;

pub fn show(ctx: &Context, scene: &mut Scene, other_shape: Option<&OtherShape>, adapter: &str) {
    let height = (ctx.content_rect().height() - 32.0).max(0.0);
    egui::Area::new(egui::Id::unique("streaming")).fixed_pos([8.0, 8.0]).default_size([WIDTH, height]).show(
        ctx,
        |ui| {
            egui::Frame::window(ui.style()).show(ui, |ui| {
                ui.set_width(WIDTH);
                egui::ScrollArea::vertical()
                    .max_height(height)
                    .min_scrolled_height(height)
                    .show(ui, |ui| contents(ui, scene, other_shape, adapter));
            });
        },
    );
}

fn contents(ui: &mut Ui, scene: &mut Scene, other_shape: Option<&OtherShape>, adapter: &str) {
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
        ui.label("by");
        for by in [By::Sight, By::Radius] {
            if ui.selectable_label(report.streamer.settings().by == by, by.name()).clicked() {
                settings.stream_by(by);
                scene.command(Command::Set(settings));
            }
        }
        ui.weak("(B)");
    });
    let (response, painter) = ui.allocate_painter(vec2(WIDTH, WIDTH * 0.9), Sense::hover());
    // The scale depends on the layer alone, so that switching shape shows the difference in area.
    let region = report.streamer.region(report.main_source, scene.layer.id());
    let (centre, far_m) =
        region.map_or((flat(report.player.position), 800.0), |r| (r.position.midpoint(r.focus), r.far_m.max(r.near_m)));
    let map = MapView { rect: response.rect, centre, m_per_point: (far_m * 2.7 + 300.0) / f64::from(WIDTH) };
    map.paint(&painter, scene);
    if let Some(spot) = response.hover_pos().map(|point| map.spot(point)) {
        response.on_hover_ui_at_pointer(|ui| super::world_map::describe(ui, scene, spot));
    }
    map_view::pick_layer(ui, scene.layer);
    map_view::legend(ui, report);
    ui.separator();
    meters::budgets(ui, report, scene.history, other_shape);
    ui.separator();
    graphs::frame_times(ui, scene.history);
    graphs::histograms(ui, scene.history, settings.stream.shape);
    for label in settings
        .loader
        .disk
        .label()
        .into_iter()
        .chain(settings.stream.unlimited.then(|| "naive loading: no budgets".into()))
    {
        ui.label(RichText::new(label).small().color(WARNING));
    }
    ui.label(RichText::new(adapter).small().weak());
}
