//! The flight that most sections measure: straight and level over the middle of the city, on the real clock.

use anyhow::Result;
use keyhole::game::{Route, Settings};
use keyhole::host::Headless;
use keyhole::lab::SIZE;
use keyhole::pack::{Layer, Pack};
use keyhole::platform::Clock;
use keyhole::render::Device;
use keyhole::space::{Camera, Key};
use keyhole::stream::Outcome;
use keyhole::trace::{Frame, Percentiles};
use std::collections::BTreeSet;
use std::sync::Arc;

pub const SPEEDS_M_S: [f64; 2] = [120.0, 250.0];
const FLIGHT_S: f64 = 16.0;

/// Part of the `line` route, and at 250 m/s all of it.
pub fn line(speed_m_s: f64) -> Result<Route> {
    let half_m = speed_m_s * FLIGHT_S / 2.0;
    let step = format!("{{ to = [0, 200, -{half_m}], speed_m_s = {speed_m_s} }}");
    Route::parse("line", &format!("start = [0, 200, {half_m}]\nstep = [{step}]"))
}

/// At `high` quality, so that the draw list has its shadows whatever the adapter.
pub fn settings(changes: &[&str]) -> Result<Settings> {
    let mut settings = Settings::default();
    ["view.quality=high"].iter().chain(changes).try_for_each(|change| settings.set_from_argument(change))?;
    Ok(settings)
}

#[derive(Default)]
pub struct Flight {
    pub frames: Vec<Frame>,
    pub cameras: Vec<Camera>,
    /// Every payload that was resident at some time.
    pub loaded: BTreeSet<Key>,
}

impl Flight {
    /// It starts once all that it wants is loaded.
    ///
    /// Uploads are real if there is a device. Only a GPU draws, since a software adapter would take every core.
    pub fn of(pack: &Arc<Pack>, device: Option<&Device>, route: Route, changes: &[&str]) -> Result<Self> {
        let run = Headless::start(pack.clone(), settings(changes)?, route, Clock::real(), SIZE, device)?;
        Self::follow(run, device.is_some_and(|device| !device.is_software()))
    }

    pub fn follow(mut run: Headless, draw: bool) -> Result<Self> {
        let mut flight = Self::default();
        run.settle(draw)?;
        while !run.is_done() {
            run.frame(draw)?;
            flight.frames.extend(run.last);
            flight.cameras.push(run.game.lists()[0].camera);
            let evicted = run.game.streamer().finished().iter().filter(|request| request.outcome == Outcome::Ready);
            flight.loaded.extend(evicted.map(|request| request.key));
        }
        let open = Layer::STREAMED.iter().flat_map(|layer| run.game.streamer().statuses(layer.id()));
        flight.loaded.extend(open.filter_map(|status| status.request?.ready_s.and(Some(status.key))));
        Ok(flight)
    }

    pub fn percentiles(&self, figure: impl Fn(&Frame) -> f64) -> Percentiles {
        Percentiles::of(&mut Vec::from_iter(self.frames.iter().map(figure)))
    }

    pub fn busy(&self) -> Percentiles {
        self.percentiles(|frame| frame.busy_ms)
    }
}
