//! The settings that change only the picture.

use super::Weather;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Quality {
    /// `Low` on a software adapter, and otherwise `High`. In the window, a [`Governor`](super::Governor) then trades
    /// resolution and detail for frame rate.
    #[default]
    Auto,
    Low,
    Medium,
    High,
}

/// What a [`Quality`] stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Preset {
    /// How far each shadow map reaches from its middle.
    pub cascades_m: &'static [f64],
    pub shadow_texels: u32,
    pub samples: u32,
    /// Clouds, waves and grain in the ground.
    pub fine_shading: bool,
    /// Whatever has a smaller error on screen than this is simplified, or left out.
    pub error_px: f32,
}

impl Quality {
    pub fn preset(self, software: bool) -> Preset {
        let high = Preset {
            cascades_m: &[60.0, 330.0, 1900.0],
            shadow_texels: 2048,
            samples: 4,
            fine_shading: true,
            error_px: 1.0,
        };
        match self {
            Self::Auto if software => Self::Low.preset(software),
            Self::Low => Preset { cascades_m: &[], shadow_texels: 1, samples: 1, fine_shading: false, error_px: 1.25 },
            Self::Medium => Preset { cascades_m: &[120.0, 900.0], samples: 1, error_px: 1.1, ..high },
            Self::Auto | Self::High => high,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DebugView {
    #[default]
    Off,
    /// Each level in one flat colour on magenta, and nothing else.
    Levels,
    /// Each draw in a colour that is its place in [`DrawList::payloads`](super::DrawList::payloads).
    Payloads,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ViewSettings {
    pub quality: Quality,
    pub debug: DebugView,
    /// Whether the picture is tinted with the colour of each level.
    pub is_tinted: bool,
    pub hour: f64,
    pub weather: Weather,
}

impl Default for ViewSettings {
    fn default() -> Self {
        Self { quality: Quality::Auto, debug: DebugView::Off, is_tinted: false, hour: 16.0, weather: Weather::Clear }
    }
}
