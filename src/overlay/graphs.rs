//! Frame times: the last few seconds of them, and the keyhole's beside the sphere's.

use super::history::{HISTORY_FRAMES, History};
use crate::stream::Shape;
use crate::trace::{Frame, HITCH_FACTOR, Percentiles};
use egui::{Color32, RichText, Ui, vec2};
use egui_plot::{Bar, BarChart, Line, Plot};

const FRAME: Color32 = Color32::from_rgb(120, 180, 255);
const STREAM: Color32 = Color32::from_rgb(255, 150, 60);
const BINS: usize = 30;

/// One long stall would flatten everything else, so a scale stops a little above a hitch.
fn top_ms(frames: Percentiles) -> f64 {
    frames.max.min(frames.p50 * HITCH_FACTOR * 1.6).max(frames.p50 * 1.5).max(1.0)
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

pub fn frame_times(ui: &mut Ui, history: &History) {
    let frames = &history.frames;
    let percentiles = |figure: fn(&Frame) -> f64| Percentiles::of(&mut frames.iter().map(figure).collect::<Vec<_>>());
    let (frame, stream) = (percentiles(|frame| frame.frame_ms), percentiles(|frame| frame.stream_ms()));
    for (name, percentiles, colour, decimals) in [("frame", frame, FRAME, 1), ("streaming", stream, STREAM, 2)] {
        let Percentiles { p50, p99, max, .. } = percentiles;
        let text = format!("{name} ms: p50 {p50:.decimals$}  p99 {p99:.decimals$}  max {max:.decimals$}");
        ui.label(RichText::new(text).size(12.0).color(colour));
    }
    let top_ms = top_ms(frame);
    let line = |name, colour, figure: fn(&Frame) -> f64| {
        Line::new(
            name,
            (0..).zip(frames).map(|(x, frame)| [f64::from(x), figure(frame).min(top_ms)]).collect::<Vec<_>>(),
        )
        .color(colour)
    };
    plot("frame times", 58.0).include_y(top_ms).show(ui, |plot| {
        plot.line(line("frame", FRAME, |frame| frame.frame_ms));
        plot.line(line("streaming", STREAM, |frame| frame.stream_ms()));
    });
}

/// Each shape's last frames, whenever they ran, on the same scales.
pub fn histograms(ui: &mut Ui, history: &History, present: Shape) {
    let shapes = [Shape::Keyhole, Shape::Sphere].map(|shape| {
        let mut times = Vec::from_iter(history.frame_times_ms(shape).iter().copied());
        (shape, Percentiles::of(&mut times), times)
    });
    let top_ms = shapes.iter().map(|shape| top_ms(shape.1)).fold(0.0, f64::max);
    ui.columns(shapes.len(), |columns| {
        for (ui, (shape, Percentiles { p50, p99, .. }, times)) in columns.iter_mut().zip(shapes) {
            let mut counts = [0.0; BINS];
            times.iter().for_each(|ms| counts[((ms / top_ms * BINS as f64) as usize).min(BINS - 1)] += 1.0);
            let colour = if shape == present { FRAME } else { Color32::from_gray(150) };
            // By the square root, or a single hitch would be too short a bar to see.
            let height = |count: f64| (count / times.len().max(1) as f64).sqrt();
            let bars =
                (0..).zip(counts).map(|(bin, count)| Bar::new(f64::from(bin), height(count)).width(0.8).fill(colour));
            plot(shape.name(), 36.0)
                .include_y(1.0)
                .show(ui, |plot| plot.bar_chart(BarChart::new("frames", bars.collect()).color(colour)));
            let figures =
                if times.is_empty() { "press K to try it".into() } else { format!("p50 {p50:.1} p99 {p99:.1}") };
            // A column would otherwise justify it.
            ui.vertical(|ui| ui.label(RichText::new(format!("{}\n{figures}", shape.name())).small().color(colour)));
        }
    });
    ui.label(RichText::new(format!("each shape's last {HISTORY_FRAMES} frames, from 0 to {top_ms:.0} ms")).small());
}
