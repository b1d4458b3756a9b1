//! Memory, upload and disk against their budgets.

use super::{Scene, WARNING};
use crate::game::Report;
use crate::pack::Layer;
use crate::stream::Cause;
use crate::text::mib;
use egui::{Align2, Color32, FontId, RichText, Sense, Ui, vec2};

/// A request that is this far past its deadline shows in the picture.
const OVERDUE_S: f64 = 1.0;

fn meter(ui: &mut Ui, name: &str, share: f64, reading: String) -> egui::Response {
    let (response, painter) = ui.allocate_painter(vec2(ui.available_width(), 17.0), Sense::hover());
    response
        .widget_info(|| egui::WidgetInfo::labeled(egui::Role::ProgressIndicator, true, format!("{name} {reading}")));
    let (rect, font) = (response.rect, FontId::proportional(12.0));
    let fill = if share > 0.95 { Color32::from_rgb(170, 95, 30) } else { Color32::from_rgb(40, 115, 80) };
    painter.rect_filled(rect, 2.0, Color32::from_gray(38));
    painter.rect_filled(rect.with_max_x(rect.left() + rect.width() * share.clamp(0.0, 1.0) as f32), 2.0, fill);
    painter.text(rect.left_center() + vec2(4.0, 0.0), Align2::LEFT_CENTER, name, font.clone(), Color32::WHITE);
    painter.text(rect.right_center() - vec2(4.0, 0.0), Align2::RIGHT_CENTER, reading, font, Color32::WHITE);
    response
}

/// How many requests are overdue, and what most of those that are pending wait for.
fn backlog(report: &Report) -> (usize, Cause) {
    let (mut overdue, mut counts) = (0, [0; Cause::ALL.len()]);
    for (request, cause) in
        report.streamer.pending().filter_map(|status| status.request.zip(status.request?.waiting_for()))
    {
        overdue += usize::from(report.frame.time_s > request.deadline_s + OVERDUE_S);
        counts[cause as usize] += 1;
    }
    (overdue, Cause::ALL.into_iter().max_by_key(|&cause| counts[cause as usize]).unwrap_or(Cause::Disk))
}

/// Why what is needed is not all there, if it is not. The mean time of a load cannot tell, since it counts only those
/// that have ended.
fn shortfall(scene: &Scene) -> Option<&'static str> {
    let ((overdue, cause), holdings) = (backlog(scene.report), scene.holdings?);
    (overdue > 0 || holdings.is_short()).then(|| match cause {
        _ if scene.report.world.outage().is_some() => "Nothing is arriving",
        _ if !scene.report.failures.is_empty() => "Reads are failing",
        _ if holdings.needed > holdings.room => "There is no memory for them",
        Cause::Memory => "There is no memory for them",
        Cause::Upload | Cause::Register => "The frame's budgets hold them back",
        _ => "Loads are falling behind",
    })
}

pub fn budgets(ui: &mut Ui, scene: &Scene) {
    let Scene { report, history, .. } = *scene;
    let (frames, settings, streamer) = (&history.frames, report.settings, report.streamer);
    let Some(last) = frames.back() else { return };
    let second = || frames.iter().rev().take_while(|frame| last.time_s - frame.time_s < 1.0);
    let (used, budget) = (mib(last.resident_bytes), mib(settings.stream.memory_bytes));
    meter(ui, "all memory", used / budget, format!("{used:.1} of {budget:.0} MiB")).on_hover_ui(|ui| {
        for (layer, usage) in Layer::ALL.iter().zip(last.layers).filter(|(_, usage)| usage.resident_bytes > 0) {
            let name = report.world.names().layer(*layer).unwrap_or_default();
            ui.label(format!("{name}: {} tiles, {:.1} MiB", usage.resident, mib(usage.resident_bytes)));
        }
        ui.label(format!("Allocated on the GPU: {:.1} MiB", mib(last.gpu_bytes)));
    });
    let (peak, budget) = (second().map(|frame| frame.upload_bytes).max().unwrap_or(0), settings.budgets.upload_bytes);
    meter(ui, "upload", peak as f64 / budget as f64, format!("{} of {} KiB a frame", peak >> 10, budget >> 10))
        .on_hover_text("The most in any frame of the last second");
    let span_s = second().map(|frame| frame.frame_ms / 1e3).sum::<f64>().max(1.0);
    let rate = mib(second().map(|frame| frame.read_bytes).sum()) / span_s;
    match settings.loader.disk.mib_s {
        0.0 => meter(ui, "read", 0.0, format!("{rate:.2} MiB/s, no limit")),
        limit => meter(ui, "read", rate / limit, format!("{rate:.2} of {limit:.2} MiB/s")),
    };
    let safe = streamer.safe_speed_m_s(report.main_source).unwrap_or(0.0);
    let (shortfall, is_too_fast) = (shortfall(scene), last.speed_m_s > safe);
    let pace = if is_too_fast { "too slow for your speed" } else { "fast enough for your speed" };
    let verdict =
        shortfall.map_or_else(|| format!("A load takes {:.2} s, {pace}", streamer.load_time_s()), String::from);
    let text = format!("{} waiting. {verdict}", last.queued());
    let colour = if is_too_fast || shortfall.is_some() { WARNING } else { ui.visuals().text_color() };
    ui.label(RichText::new(text).size(12.0).color(colour))
        .on_hover_text(format!("The ground arrives in time at up to {safe:.0} m/s"));
}
