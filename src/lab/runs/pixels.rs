//! Judging a run by its pixels, against a reference that has everything loaded.
//!
//! The route is followed once and recorded, and every run then replays that. So each is at the same place at the same
//! time, even on a disk that would have held its vehicle.

use super::{Job, SIZE, Start};
use crate::game::{Route, Settings};
use crate::host::Headless;
use crate::pack::{Layer, Pack};
use crate::platform::{DiskPreset, FRAME_S};
use crate::render::{DebugView, Quality};
use crate::render::{Device, Picture};
use crate::space::Key;
use crate::stream::{By, Shape};
use crate::trace::{self, Pixels, RouteLimit, Summary, WRONG_BY};
use anyhow::Result;
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

/// Just under two seconds, so that a route with a rhythm in whole seconds is sampled at every phase of it.
const SAMPLE_FRAMES: usize = 109;
/// The limit needs only flat colours, which are quick to draw.
const LIMIT_FRAMES: usize = 30;
/// A long route is sampled less often, so that its reference fits in memory.
const SAMPLES_MAX: usize = 300;

pub struct Judge<'a> {
    pack: &'a Arc<Pack>,
    device: &'a Device,
    replay: Route,
    sample_frames: usize,
    reference: Vec<Picture>,
    limit: RouteLimit,
}

/// With nothing that moves of its own accord, and at `high` unless a quality has been chosen.
fn still(mut settings: Settings) -> Settings {
    (settings.life.traffic, settings.life.people, settings.bounds) = (false, false, false);
    settings.view.quality = if settings.view.quality == Quality::Auto { Quality::High } else { settings.view.quality };
    settings
}

fn is_wrong(own: &[u8; 3], reference: &[u8; 3]) -> bool {
    own.iter().zip(reference).any(|(own, reference)| own.abs_diff(*reference) > WRONG_BY)
}

/// The reference, the frame and the frame with its wrong pixels marked, side by side as a JPEG.
fn side_by_side(own: &Picture, reference: &Picture) -> Result<Vec<u8>> {
    let pixel = |x: u32, y: u32| {
        let at = (y * own.width + x % own.width) as usize;
        let (own_pixel, reference_pixel) = (own.pixels[at], reference.pixels[at]);
        let marked = if is_wrong(&own_pixel, &reference_pixel) { [255, 0, 0] } else { [own_pixel[1] / 2 + 110; 3] };
        image::Rgb([reference_pixel, own_pixel, marked][(x / own.width) as usize])
    };
    let mut jpeg = Vec::new();
    image::codecs::jpeg::JpegEncoder::new_with_quality(&mut jpeg, 80).encode_image(&image::RgbImage::from_fn(
        own.width * 3,
        own.height,
        pixel,
    ))?;
    Ok(jpeg)
}

impl<'a> Judge<'a> {
    /// Draws the reference for `route` under `settings`, and finds the route's limit.
    pub fn new(pack: &'a Arc<Pack>, device: &'a Device, settings: Settings, route: &Route) -> Result<Self> {
        let (mut settings, folder) = (still(settings), tempfile::tempdir()?);
        settings.stream.by = By::Radius;
        settings.use_disk_preset(DiskPreset::None);
        (settings.stream.shape, settings.stream.unlimited) = (Shape::Sphere, true);
        let frames =
            Job { out: Some(folder.path()), start: Start::Warm, ..Job::new(Some("recording"), pack, settings, route) }
                .run()?
                .frames;
        let replay = Route::of_trace(&route.name, &trace::read_frames(folder.path())?)?;
        let sample_frames = SAMPLE_FRAMES.max(frames / SAMPLES_MAX);
        let mut judge =
            Self { pack, device, replay, sample_frames, reference: Vec::new(), limit: RouteLimit::default() };
        let mut reference = Vec::new();
        judge
            .job("reference", settings)
            .run_sampling(sample_frames, |run| run.picture().map(|picture| reference.push(picture)))?;
        settings.view.debug = DebugView::Payloads;
        (judge.limit, judge.reference) = (judge.find_limit(settings)?, reference);
        Ok(judge)
    }

    /// The route as it was recorded.
    pub fn replay(&self) -> &Route {
        &self.replay
    }

    fn job<'b>(&'b self, label: &'b str, settings: Settings) -> Job<'b> {
        Job {
            device: Some(self.device),
            size: SIZE,
            start: Start::Warm,
            ..Job::new(Some(label), self.pack, still(settings), &self.replay)
        }
    }

    fn find_limit(&self, settings: Settings) -> Result<RouteLimit> {
        let (mut ever, mut held_bytes, mut samples) = (BTreeSet::<Key>::new(), 0, 0);
        let entries = |keys: &BTreeSet<Key>| Vec::from_iter(keys.iter().filter_map(|&key| self.pack.entry(key)));
        let sample = |run: &Headless| {
            let (mut colours, game) = (run.picture()?.pixels, &run.game);
            colours.dedup();
            let seen = BTreeSet::from_iter(colours).into_iter().flat_map(|colour| game.lists()[0].payloads_of(colour));
            let ground = game.sim().cells_meeting(game.vehicle().sweep(FRAME_S)).map(|tile| Layer::Collision.at(tile));
            let keys = BTreeSet::from_iter(seen.flat_map(|key| game.streamer().catalog().lineage(key)).chain(ground));
            (held_bytes, samples) =
                (held_bytes + entries(&keys).iter().map(|entry| entry.bytes).sum::<u64>(), samples + 1);
            ever.extend(keys);
            Ok(())
        };
        self.job("limit", settings).run_sampling(LIMIT_FRAMES, sample)?;
        let read_bytes = entries(&ever).iter().map(|entry| entry.packed_bytes).sum();
        Ok(RouteLimit { held_bytes_mean: held_bytes as f64 / f64::from(samples.max(1)), read_bytes })
    }

    /// Replays the route under `settings`. Its summary, and its trace if it has a folder, get its wrong pixels.
    pub fn run(&self, label: &str, settings: Settings, start: Start, out: Option<&Path>) -> Result<Summary> {
        let (mut pixels, mut worst) = (Pixels { limit: self.limit, ..Pixels::default() }, Vec::new());
        let sample = |run: &Headless| {
            let (own, Some(reference)) = (run.picture()?, self.reference.get(pixels.samples)) else { return Ok(()) };
            let wrong = own.pixels.iter().zip(&reference.pixels).filter(|(own, reference)| is_wrong(own, reference));
            let share = wrong.count() as f64 / own.pixels.len() as f64;
            if share > pixels.wrong_worst || pixels.samples == 0 {
                (pixels.wrong_worst, pixels.worst_at_s, worst) =
                    (share, run.game.status().played_s, side_by_side(&own, reference)?);
            }
            (pixels.wrong_mean, pixels.samples) =
                (pixels.wrong_mean + share / self.reference.len() as f64, pixels.samples + 1);
            Ok(())
        };
        let summary = Job { out, start, ..self.job(label, settings) }.run_sampling(self.sample_frames, sample)?;
        let summary = Summary { pixels: Some(pixels).filter(|pixels| pixels.samples > 0), ..summary };
        out.filter(|_| summary.pixels.is_some())
            .map(|out| crate::platform::uninterrupted(|| trace::add_pixels(out, &summary, &worst)))
            .transpose()?;
        Ok(summary)
    }
}
