//! Judging a run by its pixels, against a reference that has everything loaded.

use super::{Job, SIZE, Scenario, Start};
use crate::game::Settings;
use crate::host::Headless;
use crate::measure::DiskPreset;
use crate::pack::Layer;
use crate::platform::FRAME_S;
use crate::render::{DebugView, Device, Picture, Quality};
use crate::space::Key;
use crate::stream::{By, Shape};
use crate::trace::{self, Pixels, RouteLimit, Summary, WRONG_BY};
use anyhow::{Result, ensure};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// Just under two seconds, so that a route with a rhythm in whole seconds is sampled at every phase of it.
const SAMPLE_FRAMES: usize = 109;
/// The limit needs only flat colours, which are quick to draw.
const LIMIT_FRAMES: usize = 30;
/// All of a tileset may be more than any machine holds, so its reference has this error, which is half the default.
const TILESET_ERROR_PX: f64 = 4.0;
/// A long route is sampled less often, so that its reference fits in memory. A larger picture has fewer still.
const SAMPLES_MAX: usize = 300;

pub struct Judge<'a> {
    /// Its route is a recording, so that every run is at the same place at the same time.
    pub scenario: Scenario,
    device: &'a Device,
    /// What the reference follows, and under what.
    unhindered: (Scenario, Settings),
    sample_frames: usize,
    reference: Vec<Picture>,
    limit: RouteLimit,
}

/// Whether a setting changes what the reference looks like.
pub(super) fn is_of_picture(key: &str) -> bool {
    key.starts_with("view.") || key.starts_with("sky.")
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
    /// Draws the reference. It has the default radii, or those of `settings` where they are longer.
    pub fn new(scenario: Scenario, device: &'a Device, settings: Settings) -> Result<Self> {
        let (mut scenario, mut settings) = (scenario.recorded(settings)?, still(settings));
        scenario.route = scenario.route.keeping_changes(|key| !key.starts_with("life."));
        settings.use_disk_preset(DiskPreset::None);
        (settings.stream.by, settings.stream.shape, settings.stream.unlimited) = (By::Radius, Shape::Sphere, true);
        if scenario.world.tileset().is_some() {
            (settings.stream.by, settings.stream.error_px) = (By::Sight, TILESET_ERROR_PX);
        }
        settings = settings.reaching_as_far_as(&Settings::default());
        let route = scenario.route.clone().keeping_changes(|key| is_of_picture(key) || key == "stream.second_player");
        let unhindered = (Scenario { route, start: Start::Warm, ..scenario.clone() }, settings);

        let [own_px, usual_px] = [scenario.size, SIZE].map(|[width, height]| f64::from(width) * f64::from(height));
        let samples_max = SAMPLES_MAX as f64 * (usual_px / own_px).min(1.0);
        let sample_frames = SAMPLE_FRAMES.max((scenario.route.least_duration_s() / FRAME_S / samples_max) as usize);
        let (job, mut reference) =
            (Job { device: Some(device), ..unhindered.0.job(Some("reference"), settings) }, Vec::new());
        job.run_sampling(sample_frames, |run| run.picture().map(|picture| reference.push(picture)))?;
        ensure!(
            !reference.is_empty(),
            "the route {} is too short for --pixels, which needs a second",
            scenario.route.name
        );
        Ok(Self { scenario, device, unhindered, sample_frames, reference, limit: RouteLimit::default() })
    }

    /// It also finds the route's limit.
    pub fn with_limit(self) -> Result<Self> {
        let (scenario, mut settings) = (&self.unhindered.0, self.unhindered.1);
        settings.view.debug = DebugView::Payloads;
        let (mut ever, mut held_bytes, mut samples) = (BTreeMap::<Key, u64>::new(), 0, 0);
        let sample = |run: &Headless| {
            let (mut colours, game) = (run.picture()?.pixels, &run.game);
            colours.dedup();
            let seen = BTreeSet::from_iter(colours).into_iter().flat_map(|colour| game.lists()[0].payloads_of(colour));
            let ground = game.sim().cells_meeting(game.vehicle().sweep(FRAME_S)).map(|tile| Layer::Collision.at(tile));
            let keys = BTreeSet::from_iter(seen.flat_map(|key| game.streamer().catalog().lineage(key)).chain(ground));
            for (key, payload) in
                keys.into_iter().filter_map(|key| Some((key, game.streamer().catalog().payload(key)?)))
            {
                // Only a request has the true size of a tileset's payload.
                let request = game.streamer().status(key).and_then(|status| status.request);
                held_bytes += request.map_or(payload.bytes, |request| request.bytes);
                ever.insert(key, request.map_or(payload.packed_bytes, |request| request.packed_bytes));
            }
            samples += 1;
            Ok(())
        };
        Job { device: Some(self.device), ..scenario.job(Some("limit"), settings) }
            .run_sampling(LIMIT_FRAMES, sample)?;
        let read_bytes = ever.values().sum();
        let limit = RouteLimit { held_bytes_mean: held_bytes as f64 / f64::from(samples.max(1)), read_bytes };
        Ok(Self { limit, ..self })
    }

    /// Replays the route under `settings`. Its summary, and its trace if it has a folder, get its wrong pixels.
    pub fn run(&self, label: Option<&str>, settings: Settings, out: Option<&Path>) -> Result<Summary> {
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
        let job = Job { out, device: Some(self.device), ..self.scenario.job(label, still(settings)) };
        let summary = job.run_sampling(self.sample_frames, sample)?;
        let summary = Summary { pixels: Some(pixels).filter(|pixels| pixels.samples > 0), ..summary };
        out.filter(|_| summary.pixels.is_some())
            .map(|out| crate::platform::uninterrupted(|| trace::add_pixels(out, &summary, &worst)))
            .transpose()?;
        Ok(summary)
    }
}
