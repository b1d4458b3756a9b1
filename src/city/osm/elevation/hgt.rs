//! SRTM's tiles, each a square degree of 16-bit heights. Only its name says where one is.

use super::raster::{Raster, TURNS_DEG, known};
use crate::pack::LatLon;
use crate::space::Rect;
use anyhow::{Context, Result, ensure};
use glam::{DVec2, UVec2};
use std::io::Read;

/// That of a tile with a height for each second of arc.
const BYTES_MAX: u64 = 3601 * 3601 * 2;

/// Such as `N43E007`.
pub fn tile_name(LatLon { lat, lon }: LatLon) -> String {
    let (north, east) = (if lat < 0.0 { 'S' } else { 'N' }, if lon < 0.0 { 'W' } else { 'E' });
    format!("{north}{:02}{east}{:03}", lat.floor().abs(), lon.floor().abs())
}

/// The longitude and latitude of the south-west corner of the tile that is called `name`.
fn corner(name: &str) -> Option<DVec2> {
    let name = name.rsplit(['/', '\\']).next()?.to_uppercase();
    let signed = |at: usize, digits: usize, [plus, minus]: [&str; 2]| {
        let (side, number): (_, f64) = (name.get(at..=at)?, name.get(at + 1..=at + digits)?.parse().ok()?);
        (side == plus || side == minus).then_some(if side == plus { number } else { -number })
    };
    signed(3, 3, ["E", "W"]).zip(signed(0, 2, ["N", "S"])).map(DVec2::from)
}

/// `None`, with nothing read, if it has nothing of what is `wanted`.
pub fn read(name: &str, file: impl Read, wanted: &Rect) -> Result<Option<Raster>> {
    let corner = corner(name).context("an .hgt file's name must begin with its corner, as in N43E007.hgt")?;
    let is_wanted = |&corner: &DVec2| (Rect { min: corner, max: corner + 1.0 }).overlap(wanted).is_some();
    let Some(corner) = TURNS_DEG.into_iter().map(|turn| corner + turn).find(is_wanted) else { return Ok(None) };
    let mut bytes = Vec::new();
    file.take(BYTES_MAX + 1).read_to_end(&mut bytes).context("it is cut short or damaged")?;
    let side = (bytes.len() / 2).isqrt();
    ensure!(
        side > 1 && side * side * 2 == bytes.len(),
        "it is cut short, or is not an .hgt file: that is a square of up to 3,601 heights a side"
    );
    let heights_m = bytes.as_chunks().0.iter().map(|&pair| known(i16::from_be_bytes(pair).into())).collect();
    let step = DVec2::new(1.0, -1.0) / (side - 1) as f64;
    Ok(Some(Raster { first: corner + DVec2::Y, step, size: UVec2::splat(side as u32), heights_m }))
}
