//! The streaming panel: the shape switch, the small map, the meters and the graphs.

use super::chart::{self, Chart};
use super::rival::Rival;
use super::{Action, Scene, WARNING, graphs, meters};
use crate::game::Command;
use crate::space::flat;
use crate::stream::Shape;
use egui::{Context, RichText, Sense, Ui, vec2};

const WIDTH: f32 = 264.0;

pub fn show(ctx: &Context, scene: &mut Scene, rival: Option<&Rival>, adapter: &str) {
    let height = (ctx.content_rect().height() - 32.0).max(0.0);
    egui::Area::new(egui::Id::unique("streaming")).fixed_pos([8.0, 8.0]).default_size([WIDTH, height]).show(
        ctx,
        |ui| {
            egui::Frame::window(ui.style()).show(ui, |ui| {
                ui.set_width(WIDTH);
                egui::ScrollArea::vertical()
                    .max_height(height)
                    .min_scrolled_height(height)
                    .show(ui, |ui| contents(ui, scene, rival, adapter));
            });
        },
    );
}

fn contents(ui: &mut Ui, scene: &mut Scene, rival: Option<&Rival>, adapter: &str) {
    let (game, mut settings) = (scene.game, *scene.game.settings());
    ui.horizontal(|ui| {
        for &shape in Shape::ALL {
            if ui.selectable_value(&mut settings.stream.shape, shape, shape.name()).changed() {
                scene.command(Command::Set(settings));
            }
        }
        let label = if game.recording().is_some() {
            RichText::new("Stop trace").color(WARNING)
        } else {
            RichText::new("Record")
        };
        if ui.button(label).clicked() {
            scene.actions.push(Action::ToggleTrace);
        }
    });
    let (response, painter) = ui.allocate_painter(vec2(WIDTH, WIDTH * 0.9), Sense::hover());
    // The scale depends on the layer alone, so that switching shape shows the difference in area.
    let region = game.sources().next().and_then(|source| game.streamer().region(source, scene.layer.id()));
    let (centre, far_m) = region
        .map_or((flat(game.vehicle().pose.position), 800.0), |r| (r.position.midpoint(r.focus), r.far_m.max(r.near_m)));
    Chart { rect: response.rect, centre, m_per_point: (far_m * 2.7 + 300.0) / f64::from(WIDTH) }.paint(&painter, scene);
    chart::pick_layer(ui, scene.layer);
    chart::legend(ui);
    ui.separator();
    meters::budgets(ui, game, rival);
    ui.separator();
    graphs::frame_times(ui, game);
    graphs::histograms(ui, game);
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
