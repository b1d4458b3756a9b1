//! The memory of the shape in use and of the other, as two bars on one scale.

use super::WARNING;
use super::holdings::Holdings;
use super::messages::amount;
use crate::stream::Shape;
use egui::{Align2, Color32, FontId, Sense, Stroke, Ui, vec2};

const KEYHOLE: Color32 = Color32::from_rgb(30, 160, 90);
const RIVAL: Color32 = Color32::from_rgb(70, 105, 160);
const OVER: Color32 = Color32::from_rgb(215, 50, 45);
const ROW: f32 = 22.0;

/// What goes past `budget_mib` is red.
pub fn show(ui: &mut Ui, holdings: Holdings, budget_mib: f64) {
    let mut bars = [(holdings.shape, holdings.held), (holdings.other_shape, holdings.other_needed)]
        .map(|(shape, mib)| (shape, mib, if shape == Shape::Keyhole { KEYHOLE } else { RIVAL }));
    bars.sort_by_key(|bar| bar.0 as usize);
    let most_mib = holdings.needed.max(holdings.held).max(holdings.other_needed);
    let shows_budget = budget_mib < 1.5 * most_mib;
    let scale_mib = 1.08 * if shows_budget { most_mib.max(budget_mib) } else { most_mib };
    let (response, painter) = ui.allocate_painter(vec2(ui.available_width(), 2.0 * ROW + 15.0), Sense::hover());
    let (rect, font) = (response.rect, FontId::proportional(13.0));
    let x_of = |mib: f64| rect.left() + rect.width() * (mib / scale_mib) as f32;
    let readings = bars.map(|(shape, mib, _)| format!("{} {} MiB", shape.name(), amount(mib)));
    response
        .widget_info(|| egui::WidgetInfo::labeled(egui::Role::Image, true, format!("bars: {}", readings.join(", "))));
    for (top, ((_, mib, colour), reading)) in
        [rect.top(), rect.top() + ROW].into_iter().zip(bars.into_iter().zip(&readings))
    {
        let row = rect.with_min_y(top).with_max_y(top + ROW - 3.0);
        painter.rect_filled(row, 2.0, Color32::from_gray(38));
        painter.rect_filled(row.with_max_x(x_of(mib)), 2.0, OVER);
        painter.rect_filled(row.with_max_x(x_of(mib.min(budget_mib))), 2.0, colour);
        painter.text(row.left_center() + vec2(5.0, 0.0), Align2::LEFT_CENTER, reading, font.clone(), Color32::WHITE);
    }
    if shows_budget {
        let x = x_of(budget_mib);
        painter.vline(x, rect.top()..=rect.top() + 2.0 * ROW, Stroke::new(2.0, WARNING));
        let at = egui::pos2(x.clamp(rect.left() + 55.0, rect.right() - 55.0), rect.bottom());
        painter.text(
            at,
            Align2::CENTER_BOTTOM,
            format!("a budget of {budget_mib:.0} MiB"),
            FontId::proportional(11.5),
            WARNING,
        );
    }
}
