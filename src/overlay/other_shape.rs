//! What the other shape would be holding: a second streamer that follows the same sources, and whose loads take no
//! time. It runs by the same rules as the real one, so it keeps what that would keep.

use crate::game::{Horizon, Report};
use crate::pack::Layer;
use crate::stream::{Event, Shape, SourceId, Streamer};

pub struct OtherShape {
    streamer: Streamer,
    sources: Vec<SourceId>,
    /// The game's time at its last update.
    time_s: f64,
}

/// What is streamed, without what is always resident.
#[derive(Clone, Copy, Default)]
pub struct Holdings {
    pub keyhole_mib: f64,
    pub sphere_mib: f64,
}

fn streamed_mib(streamer: &Streamer) -> f64 {
    crate::text::mib(Layer::STREAMED.iter().map(|layer| streamer.usage(layer.id()).resident_bytes).sum())
}

/// After a gap this long, what it holds says nothing about now.
const STALE_S: f64 = 2.0;

impl OtherShape {
    /// Brings `other_shape` up to the game's last frame, and starts it afresh if the shape has changed.
    pub fn follow(other_shape: &mut Option<Self>, report: &Report) -> Option<()> {
        let (own, now_s) = (report.streamer, report.frame.time_s);
        let mut settings = *own.settings();
        settings.shape = if settings.shape == Shape::Keyhole { Shape::Sphere } else { Shape::Keyhole };
        // Its loads take no time, so a lead that adapted to them would be the shortest.
        (settings.unlimited, settings.adaptive_lead, settings.lead_s) = (true, false, own.lead_s());
        other_shape
            .take_if(|other_shape| other_shape.shape() != settings.shape || now_s - other_shape.time_s > STALE_S);
        if other_shape.is_none() {
            let mut streamer = Streamer::new(own.catalog().clone(), settings).ok()?;
            report.occluders.into_iter().for_each(|own| streamer.set_visibility(Horizon::new(own.clone())));
            *other_shape = Some(Self { streamer, sources: Vec::new(), time_s: now_s });
        }
        let Self { streamer, sources, time_s } = other_shape.as_mut()?;
        streamer.set_settings(settings).ok()?;
        own.catalog().layers().try_for_each(|layer| streamer.set_reach(layer, own.catalog().spec(layer).reach)).ok()?;
        let mut count = 0;
        for source in own.sources() {
            match sources.get(count) {
                Some(&id) => streamer.move_source(id, *source),
                None => sources.push(streamer.add_source(*source).ok()?),
            }
            count += 1;
        }
        sources.drain(count..).for_each(|id| streamer.remove_source(id));
        *time_s = now_s;
        streamer.update(now_s);
        while let Some(key) = streamer.poll_load() {
            streamer.handle(key, Event::Ready, now_s);
        }
        while let Some(key) = streamer.poll_unload() {
            streamer.handle(key, Event::Freed, now_s);
        }
        Some(())
    }

    pub fn shape(&self) -> Shape {
        self.streamer.settings().shape
    }

    /// The MiB that the game's shape holds, and that this one does.
    pub fn beside(&self, report: &Report) -> [f64; 2] {
        [report.streamer, &self.streamer].map(streamed_mib)
    }

    pub fn holdings(&self, report: &Report) -> Holdings {
        let [own, other] = self.beside(report);
        match self.shape() {
            Shape::Keyhole => Holdings { keyhole_mib: other, sphere_mib: own },
            _ => Holdings { keyhole_mib: own, sphere_mib: other },
        }
    }
}
