//! Memory and frame times over the last seconds, and the keyhole's frame times beside the sphere's.

use super::history::{History, MEMORY_S};
use crate::stream::Shape;
use crate::text::mib;
use crate::trace::{Frame, HITCH_FACTOR, Percentiles};
use egui::{Align2, Color32, FontId, Painter, Pos2, Rect, RichText, Sense, Stroke, Ui, pos2, vec2};
use std::collections::VecDeque;

const MEMORY: Color32 = Color32::from_rgb(30, 235, 110);
const FRAME: Color32 = Color32::from_rgb(120, 180, 255);
const STREAM: Color32 = Color32::from_rgb(255, 150, 60);
const AXIS: Color32 = Color32::from_gray(165);
/// No name of a shape is wider.
const LABEL_WIDTH: f32 = 44.0;
const BINS: usize = 30;
const FRAMES_S: f64 = 10.0;

/// The least round number that is no smaller.
fn rounded_up(value: f64) -> f64 {
    let unit = 10.0_f64.powf(value.max(1.0).log10().floor());
    (value.max(1.0) / unit).ceil() * unit
}

/// One long stall would flatten everything else, so a scale stops a little above a hitch.
fn top_ms(frames: Percentiles) -> f64 {
    rounded_up(frames.max.min(frames.p50 * HITCH_FACTOR * 1.6).max(frames.p50 * 1.5))
}

/// A pair of axes, too small for more than the labels at their ends.
struct Axes {
    painter: Painter,
    inside: Rect,
}

impl Axes {
    fn new(ui: &mut Ui, name: &str, height: f32, [left, right]: [&str; 2], top: &str) -> Self {
        let (response, painter) = ui.allocate_painter(vec2(ui.available_width(), height), Sense::hover());
        response.widget_info(|| {
            egui::WidgetInfo::labeled(
                egui::Role::Image,
                true,
                format!("{name}, from {left} to {right} and up to {top}"),
            )
        });
        let inside = Rect::from_min_max(
            response.rect.min + vec2(if top.is_empty() { 1.0 } else { 42.0 }, 0.0),
            response.rect.max - vec2(0.0, 13.0),
        );
        let axes = Self { painter, inside };
        axes.painter.line(vec![inside.left_top(), inside.left_bottom(), inside.right_bottom()], Stroke::new(1.0, AXIS));
        axes.label(inside.left_top() - vec2(3.0, 0.0), Align2::RIGHT_TOP, top, AXIS);
        axes.label(inside.left_bottom() - vec2(3.0, 0.0), Align2::RIGHT_BOTTOM, "0", AXIS);
        axes.label(inside.left_bottom(), Align2::LEFT_TOP, left, AXIS);
        axes.label(inside.right_bottom(), Align2::RIGHT_TOP, right, AXIS);
        axes
    }

    fn label(&self, at: Pos2, anchor: Align2, text: &str, colour: Color32) -> Rect {
        self.painter.text(at, anchor, text, FontId::proportional(10.5), colour)
    }

    /// Each is a share of its axis.
    fn point(&self, x: f64, y: f64) -> Pos2 {
        self.inside.lerp_inside(vec2(x.clamp(0.0, 1.0) as f32, 1.0 - y.clamp(0.0, 1.0) as f32))
    }
}

type Series = (Color32, fn(&Frame) -> f64);

/// The last `span_s` of `frames`, with a mark wherever the shape or the mode changed.
fn over_time(
    ui: &mut Ui,
    name: &str,
    frames: &VecDeque<Frame>,
    span_s: f64,
    (top, unit): (f64, &str),
    series: &[Series],
) {
    let axes = Axes::new(ui, name, 60.0, [&format!("{span_s} s ago"), "now"], &format!("{top} {unit}"));
    axes.label(axes.inside.center_bottom(), Align2::CENTER_TOP, name, series[0].0);
    let start_s = frames.back().map_or(0.0, |last| last.time_s) - span_s;
    let (shown, x) =
        (frames.iter().filter(|frame| frame.time_s >= start_s), |frame: &Frame| (frame.time_s - start_s) / span_s);
    for &(colour, figure) in series {
        axes.painter.line(
            shown.clone().map(|frame| axes.point(x(frame), figure(frame) / top)).collect(),
            Stroke::new(1.5, colour),
        );
    }
    let mut free_from = f32::MIN;
    for (before, frame) in shown.clone().zip(shown.clone().skip(1)).filter(|(a, b)| (a.shape, a.by) != (b.shape, b.by))
    {
        let at = axes.point(x(frame), 0.0);
        axes.painter.vline(at.x, axes.inside.y_range(), Stroke::new(1.0, Color32::WHITE));
        // A new mark has no room to its right, and its label goes to its left.
        let is_new = x(frame) > 0.75;
        if at.x - if is_new { LABEL_WIDTH } else { 0.0 } > free_from {
            let name = if frame.shape == before.shape { frame.by.name() } else { frame.shape.name() };
            let (by, align) = if is_new { (-2.0, Align2::RIGHT_BOTTOM) } else { (2.0, Align2::LEFT_BOTTOM) };
            free_from = axes.label(pos2(at.x + by, at.y), align, name, Color32::WHITE).right();
        }
    }
}

pub fn memory(ui: &mut Ui, history: &History) {
    let held_mib = |frame: &Frame| mib(frame.arrived_bytes());
    let top = rounded_up(history.samples.iter().map(held_mib).fold(0.0, f64::max) * 1.05);
    over_time(ui, "memory", &history.samples, MEMORY_S, (top, "MiB"), &[(MEMORY, held_mib)]);
}

pub fn frame_times(ui: &mut Ui, history: &History) {
    let series: [Series; 2] = [(FRAME, |frame| frame.frame_ms), (STREAM, Frame::stream_ms)];
    let figures = series.map(|(_, figure)| Percentiles::of(&mut Vec::from_iter(history.frames.iter().map(figure))));
    over_time(ui, "frame time", &history.frames, FRAMES_S, (top_ms(figures[0]), "ms"), &series);
    for ((name, (colour, _)), Percentiles { p50, p99, max, .. }) in
        ["frame", "streaming"].into_iter().zip(series).zip(figures)
    {
        ui.label(
            RichText::new(format!("{name} ms: p50 {p50:.2}  p99 {p99:.2}  max {max:.2}")).size(12.0).color(colour),
        );
    }
}

/// Each shape's last frames, whenever they ran, on the same scales.
pub fn histograms(ui: &mut Ui, history: &History, present: Shape) {
    let shapes = [Shape::Keyhole, Shape::Sphere].map(|shape| {
        let mut times = Vec::from_iter(history.frame_times_ms(shape).iter().copied());
        (shape, Percentiles::of(&mut times), times)
    });
    let top_ms = shapes.iter().map(|shape| top_ms(shape.1)).fold(0.0, f64::max);
    ui.columns(shapes.len(), |columns| {
        for (ui, (shape, _, times)) in columns.iter_mut().zip(shapes) {
            let mut counts = [0.0; BINS];
            times.iter().for_each(|ms| counts[((ms / top_ms * BINS as f64) as usize).min(BINS - 1)] += 1.0);
            let (colour, name) = (if shape == present { FRAME } else { AXIS }, format!("{} frames", shape.name()));
            let axes = Axes::new(ui, &format!("{name} ({})", times.len()), 52.0, ["0 ms", &format!("{top_ms} ms")], "");
            axes.label(axes.inside.right_top(), Align2::RIGHT_TOP, &name, colour);
            for (bin, count) in (0..).map(f64::from).zip(counts) {
                // By the square root, or a single hitch would be too short a bar to see.
                let corners = [(bin + 0.1, 0.0), (bin + 0.9, (count / times.len().max(1) as f64).sqrt())];
                let [from, to] = corners.map(|(x, y)| axes.point(x / BINS as f64, y));
                axes.painter.rect_filled(Rect::from_two_pos(from, to), 0.0, colour);
            }
            if times.is_empty() {
                axes.label(axes.inside.center(), Align2::CENTER_CENTER, "press K to try it", AXIS);
            }
        }
    });
}
