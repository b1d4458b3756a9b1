//! The fixed set of views that the city's look is judged by.

use anyhow::Result;
use keyhole::game::{Route, Settings};
use keyhole::glam::DVec3;
use keyhole::host::Headless;
use keyhole::pack::{Pack, WorldMetadata};
use keyhole::platform::Clock;
use keyhole::render::{Device, Picture};
use keyhole::space::facing;
use std::sync::Arc;

pub struct View {
    pub name: &'static str,
    place: &'static str,
    /// To the right of the place, above it and behind it, as it faces.
    offset: [f64; 3],
    /// To the right of the place's heading, and upward, in degrees.
    turn: [f64; 2],
    pub settings: &'static [&'static str],
}

const fn view(
    name: &'static str,
    place: &'static str,
    offset: [f64; 3],
    turn: [f64; 2],
    settings: &'static [&'static str],
) -> View {
    View { name, place, offset, turn, settings }
}

pub const VIEWS: [View; 12] = [
    view("street", "downtown", [0.0, 1.7, 0.0], [6.0, 8.0], &["sky.hour=13"]),
    view("bridge", "bridge", [1.0, 2.2, 80.0], [-4.0, 7.0], &[]),
    view("roof", "helipad", [0.0, 9.0, 24.0], [0.0, 2.0], &[]),
    view("highway", "highway", [-14.0, 23.0, 110.0], [12.0, -14.0], &[]),
    view("harbour", "harbour", [150.0, 70.0, -330.0], [-138.0, -11.0], &["sky.hour=10"]),
    view("suburb", "runway", [-620.0, 45.0, -560.0], [-70.0, -16.0], &[]),
    view("300m", "bridge", [-330.0, 300.0, 420.0], [26.0, -17.0], &[]),
    view("2000m", "bridge", [700.0, 2000.0, 2500.0], [-14.0, -37.0], &[]),
    view("dusk", "bridge", [520.0, 110.0, 90.0], [-62.0, -3.0], &["sky.hour=18.8"]),
    view("night", "bridge", [-330.0, 240.0, 420.0], [26.0, -13.0], &["sky.hour=23"]),
    view("rain", "highway", [-8.0, -5.8, -8.0], [-32.0, 2.0], &["sky.weather=rain", "sky.hour=17"]),
    view("snow", "helipad", [0.0, 34.0, 60.0], [150.0, -20.0], &["sky.weather=snow", "sky.hour=12"]),
];

impl View {
    /// The text of a route that stands there.
    pub fn route(&self, metadata: &WorldMetadata) -> Result<String> {
        let place = metadata.place(self.place)?;
        let at = (place.position + facing(place.heading_deg.to_radians(), 0.0) * DVec3::from(self.offset)).to_array();
        let look = format!("heading_deg = {}, pitch_deg = {}", place.heading_deg + self.turn[0], self.turn[1]);
        Ok(format!(
            "start = {at:?}\nstep = [{{ look = {{ {look} }} }}, {{ to = {at:?}, speed_m_s = 1 }}, {{ wait_s = 4.1 }}]"
        ))
    }

    /// Stands there until everything has loaded and faded in, and draws it.
    pub fn draw(&self, pack: &Arc<Pack>, mut settings: Settings, device: &Device, size: [u32; 2]) -> Result<Picture> {
        self.settings.iter().try_for_each(|setting| settings.set_from_argument(setting))?;
        let route = self.route(&pack.metadata()?)?;
        let mut run = Headless::start(
            pack.clone(),
            settings,
            Route::parse(self.name, &route)?,
            Clock::modelled(),
            size,
            Some(device),
        )?;
        (0..240).try_for_each(|_| run.frame(false))?;
        run.frame(true).and_then(|()| run.picture())
    }
}
