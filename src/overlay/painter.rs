//! Running egui and drawing what it makes. Laying the overlay out costs far more than drawing it, and nobody reads a
//! figure sixty times a second. So while there is no input, the same triangles serve for several frames.

use super::{Action, Overlay, style, zoom_for};
use crate::game::Report;
use crate::render::{Device, Interface};

/// A little less than three frames at 60 a second.
const LAY_OUT_EVERY_S: f64 = 0.045;

pub struct Painter {
    pub ctx: egui::Context,
    pub interface: Interface,
    /// When it was last laid out, and for what size.
    last: Option<(f64, [u32; 2])>,
}

/// What an overlay is laid out for.
#[derive(Clone, Copy)]
pub struct Surface {
    pub size: [u32; 2],
    /// The system's pixels for each point.
    pub scale: f32,
    pub has_keys: bool,
    pub now_s: f64,
}

impl Painter {
    pub fn new(device: &Device, format: wgpu::TextureFormat) -> Self {
        let ctx = egui::Context::default();
        style(&ctx);
        Self { ctx, interface: Interface::new(device, format), last: None }
    }

    /// Whether it should be laid out again, even with no input.
    pub fn is_due(&self, surface: Surface) -> bool {
        self.last.is_none_or(|(at_s, size)| size != surface.size || surface.now_s >= at_s + LAY_OUT_EVERY_S)
    }

    pub fn lay_out(
        &mut self,
        surface: Surface,
        mut input: egui::RawInput,
        show: impl FnMut(&mut egui::Ui),
    ) -> egui::PlatformOutput {
        let size = egui::Vec2::from(surface.size.map(|side| side as f32)) / surface.scale;
        self.ctx.options_mut(|options| {
            (options.zoom_factor, options.zoom_with_keyboard) = (zoom_for(size, surface.has_keys), false)
        });
        input.screen_rect = Some(egui::Rect::from_min_size(egui::Pos2::ZERO, size / self.ctx.zoom_factor()));
        input.time = Some(surface.now_s);
        input.viewports.entry(egui::ViewportId::ROOT).or_default().native_pixels_per_point = Some(surface.scale);
        let output = self.ctx.run_ui(input, show);
        let shapes = self.ctx.tessellate(output.shapes, output.pixels_per_point);
        self.interface.set(&shapes, output.textures_delta, output.pixels_per_point, surface.size);
        self.last = Some((surface.now_s, surface.size));
        output.platform_output
    }
}

/// The overlay of a game that has no window, and so no input.
pub struct Offscreen {
    pub overlay: Overlay,
    painter: Painter,
    size: [u32; 2],
    /// For the caller to take.
    pub actions: Vec<Action>,
}

impl Offscreen {
    /// For drawing over `target`.
    pub fn new(device: &Device, target: &wgpu::Texture) -> Self {
        let (overlay, size) =
            (Overlay { adapter: device.label(), ..Overlay::default() }, [target.width(), target.height()]);
        Self { overlay, painter: Painter::new(device, target.format()), size, actions: Vec::new() }
    }

    pub fn show(&mut self, report: &Report, target: Option<&wgpu::Texture>) -> Option<wgpu::CommandBuffer> {
        let surface = Surface { size: self.size, scale: 1.0, has_keys: true, now_s: report.frame.time_s };
        if self.painter.is_due(surface) {
            let show = |ui: &mut egui::Ui| self.actions.extend(self.overlay.show(ui.ctx(), report, None));
            self.painter.lay_out(surface, Default::default(), show);
        }
        self.painter.interface.record(target)
    }
}
