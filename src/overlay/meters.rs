//! Memory, upload and disk against their budgets, and frame times.

use super::WARNING;
use crate::game::Game;
use crate::text::mib;
use crate::trace::{Frame, HITCH_FACTOR, Spread};
use egui::{Align2, Color32, FontId, RichText, Sense, Ui, vec2};
use egui_plot::{Bar, BarChart, Line, Plot};

const FRAME: Color32 = Color32::from_rgb(120, 180, 255);
const STREAM: Color32 = Color32::from_rgb(255, 150, 60);
const BINS: usize = 40;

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

pub fn budgets(ui: &mut Ui, game: &Game) {
    let (frames, settings, streamer) = (&game.history().frames, game.settings(), game.streamer());
    let Some(last) = frames.back() else { return };
    let second = || frames.iter().rev().take_while(|frame| last.time_s - frame.time_s < 1.0);
    let (used, budget) = (mib(last.resident_bytes), mib(settings.stream.memory_bytes));
    meter(ui, "memory", used / budget, format!("{used:.1} of {budget:.0} MiB")).on_hover_ui(|ui| {
        for (layer, usage) in crate::space::Layer::STREAMED.iter().zip(last.layers) {
            ui.label(format!("{}: {} tiles, {:.1} MiB", layer.name(), usage.resident, mib(usage.resident_bytes)));
        }
        ui.label(format!("GPU pages reserved: {:.0} MiB", mib(game.status().pool_bytes)));
    });
    let (peak, budget) = (second().map(|frame| frame.upload_bytes).max().unwrap_or(0), settings.upload_bytes);
    meter(ui, "upload", peak as f64 / budget as f64, format!("{} of {} KiB a frame", peak >> 10, budget >> 10))
        .on_hover_text("The most in any frame of the last second");
    let span_s = second().map(|frame| frame.frame_ms / 1e3).sum::<f64>().max(1.0);
    let rate = mib(second().map(|frame| frame.read_bytes).sum()) / span_s;
    match settings.loader.disk.mib_s {
        0.0 => meter(ui, "read", 0.0, format!("{rate:.2} MiB/s, no limit")),
        limit => meter(ui, "read", rate / limit, format!("{rate:.2} of {limit:.2} MiB/s")),
    };
    let safe = game.sources().next().and_then(|source| streamer.safe_speed_m_s(source)).unwrap_or(0.0);
    let text = format!("{} queued, load {:.2} s, safe to {safe:.0} m/s", last.queued(), streamer.load_time_s());
    let colour = if last.speed_m_s > safe { WARNING } else { ui.visuals().text_color() };
    ui.label(RichText::new(text).size(12.0).color(colour))
        .on_hover_text("Safe speed is the lead distance plus the ground's near radius, over the mean load time");
}

fn plot(name: &str, height: f32) -> Plot<'static> {
    let still =
        Plot::new(name).height(height).allow_drag(false).allow_zoom(false).allow_scroll(false).allow_boxed_zoom(false);
    still
        .show_axes(false)
        .show_grid(false)
        .show_x(false)
        .show_y(false)
        .include_y(0.0)
        .set_margin_fraction(vec2(0.0, 0.04))
}

pub fn frame_times(ui: &mut Ui, game: &Game) {
    let frames = &game.history().frames;
    let spread = |figure: fn(&Frame) -> f64| Spread::of(&mut frames.iter().map(figure).collect::<Vec<_>>());
    let (frame, stream) = (spread(|frame| frame.frame_ms), spread(|frame| frame.stream_ms));
    for (name, spread, colour, decimals) in [("frame", frame, FRAME, 1), ("streaming", stream, STREAM, 2)] {
        let Spread { p50, p99, max, .. } = spread;
        let text = format!("{name} ms: p50 {p50:.decimals$}  p99 {p99:.decimals$}  max {max:.decimals$}");
        ui.label(RichText::new(text).size(12.0).color(colour));
    }
    // One long stall would flatten everything else, so the scale stops a little above a hitch.
    let top_ms = frame.max.min(frame.p50 * HITCH_FACTOR * 1.6).max(frame.p50 * 1.5).max(1.0);
    let line = |name, colour, figure: fn(&Frame) -> f64| {
        Line::new(
            name,
            (0..).zip(frames).map(|(x, frame)| [f64::from(x), figure(frame).min(top_ms)]).collect::<Vec<_>>(),
        )
        .color(colour)
    };
    plot("frame times", 58.0).include_y(top_ms).show(ui, |plot| {
        plot.line(line("frame", FRAME, |frame| frame.frame_ms));
        plot.line(line("streaming", STREAM, |frame| frame.stream_ms));
    });
    let mut counts = [0_u32; BINS];
    frames.iter().for_each(|frame| counts[((frame.frame_ms / top_ms * BINS as f64) as usize).min(BINS - 1)] += 1);
    // By the square root, or a single hitch would be too short a bar to see.
    let bars =
        (0..).zip(counts).map(|(bin, count)| Bar::new(f64::from(bin), f64::from(count).sqrt()).width(0.8).fill(FRAME));
    plot("histogram", 36.0).show(ui, |plot| plot.bar_chart(BarChart::new("frames", bars.collect()).color(FRAME)));
    ui.label(RichText::new(format!("the last {} frames; histogram from 0 to {top_ms:.0} ms", frames.len())).small());
}
