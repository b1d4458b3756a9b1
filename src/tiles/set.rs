//! A set that is open for playing: its root, and how its space lies in the game's.

use super::Credits;
use super::branch::{Branch, Lister, Opened, Refusal};
use super::files::{self, Name};
use super::source::{Source, Traffic, read_with};
use super::tileset::Tileset;
use super::volume::{RADIUS_MAX_M, Volume, earth_from_local, geodetic};
use crate::pack::LatLon;
use anyhow::{Context, Result, ensure};
use glam::{DMat4, DVec3};
use std::f64::consts::FRAC_PI_2;
use std::sync::Arc;

/// A set whose middle is this near the ellipsoid is on the globe.
const ON_GLOBE_M: f64 = 1e5;

pub struct Set {
    pub source: Box<dyn Source>,
    pub root: Arc<Branch>,
    /// To the game's space: x = z = 0 is at the middle of the root, and y = 0 at its lowest point.
    pub world_from_set: DMat4,
    /// If it is on the globe: where its middle is, and how high y = 0 is over the ellipsoid.
    pub on_globe: Option<(LatLon, f64)>,
    /// Those of its root's file.
    pub credits: Credits,
    /// Of the same.
    pub hash: u64,
}

fn frame_of(root: &Volume) -> (DMat4, Option<(LatLon, f64)>) {
    let place = Some(geodetic(root.middle())).filter(|place| place.z.abs() < ON_GLOBE_M);
    let set_from_local = place.map_or(DMat4::from_translation(root.middle()), earth_from_local);
    let y_up = DMat4::from_rotation_x(-FRAC_PI_2) * set_from_local.inverse();
    let lowest_m = root.bounds(&y_up).min.y;
    let on_globe = place.map(|at| (LatLon { lon: at.x.to_degrees(), lat: at.y.to_degrees() }, at.z + lowest_m));
    (DMat4::from_translation(DVec3::Y * -lowest_m) * y_up, on_globe)
}

impl Set {
    pub async fn open(source: Box<dyn Source>) -> Result<Self> {
        let name = Name::default();
        let (bytes, _) = read_with(&*source, &|_| (), |files| files::read(files, &name)).await?;
        let tileset = Tileset::parse(&bytes)?;
        let mut tile = tileset.root_tile(None)?;
        tile.volume = Volume::around(&tileset.root.volumes(&tile)).context("it has no content")?;
        let limit_km = 2.0 * RADIUS_MAX_M / 1e3;
        ensure!(!tile.volume.is_vast(), Refusal(format!("it is wider than the limit of {limit_km} km")));
        let ((world_from_set, on_globe), mut credits) = (frame_of(&tile.volume), Credits::default());
        tileset.credits().for_each(|credit| credits.add(credit));
        let root = Lister::of_root(&world_from_set).tileset(&name, &tileset, &tile)?.context("it has no content")?;
        Ok(Self { source, root, world_from_set, on_globe, credits, hash: xxhash_rust::xxh3::xxh3_64(&bytes) })
    }

    /// Reads what a branch links to.
    pub async fn read(&self, branch: &Branch, with_images: bool, traffic: Traffic<'_>) -> Result<Opened> {
        read_with(&*self.source, traffic, |files| branch.open(files, &self.world_from_set, with_images)).await
    }
}
