//! The ground's height, from any number of files: SRTM's `.hgt`, zipped or not, and GeoTIFF in degrees.

mod geotiff;
mod hgt;
mod raster;

use super::grid::Grid;
use crate::city::convex::extent_of;
use crate::pack::{LatLon, Projection};
use crate::space::Rect;
use anyhow::{Context, Result, bail, ensure};
use glam::DVec2;
use raster::Raster;
use std::collections::BTreeSet;
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek};
use std::path::{Path, PathBuf};

/// A void within a file is filled from this many samples away at most, which is 160 m. A wider one is not covered.
const VOID_SAMPLES_MAX: usize = 10;
/// Tiles come sorted into folders by latitude, or each in its own. The limit also ends a circle of links.
const FOLDER_DEPTH_MAX: usize = 4;
const ZIPPED_BYTES_MAX: u64 = 1 << 30;
/// Of the files in a folder, these are read.
const ENDINGS: [&str; 5] = [".hgt", ".hgt.gz", ".zip", ".tif", ".tiff"];

pub struct Elevation {
    /// Above the sea, and NaN where the files have none.
    pub heights_m: Grid<f32>,
    /// Those that had some of them.
    pub files: Vec<PathBuf>,
    /// The places in the grid that a file covers and has no height for.
    voids: BTreeSet<usize>,
    projection: Projection,
}

/// With no regard to case. A hidden file is what macOS leaves beside the real one.
fn is_named(name: &str, ending: &str) -> bool {
    let name = name.rsplit(['/', '\\']).next().unwrap_or(name);
    name.to_lowercase().ends_with(ending) && !name.starts_with("._")
}

fn files_in(folder: &Path, depth: usize) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in folder.read_dir()? {
        let path = entry?.path();
        if path.is_dir() && depth < FOLDER_DEPTH_MAX {
            files.extend(files_in(&path, depth + 1)?);
        } else if path.is_file() && ENDINGS.iter().any(|ending| is_named(&path.to_string_lossy(), ending)) {
            files.push(path);
        }
    }
    Ok(files)
}

fn files_at(path: &Path) -> Result<Vec<PathBuf>> {
    let mut files = if path.is_dir() { files_in(path, 0)? } else { vec![path.into()] };
    files.sort();
    ensure!(!files.is_empty(), "it holds no .hgt, .zip or .tif file");
    Ok(files)
}

/// A zip that holds no tile is an error only if it `is_chosen`, as against lying in a folder that was.
fn read_file(path: &Path, wanted: &Rect, is_chosen: bool) -> Result<Vec<Raster>> {
    let (mut file, name) = (BufReader::new(File::open(path)?), path.to_string_lossy());
    match file.fill_buf()? {
        _ if is_named(&name, ".hgt") => hgt::read(&name, file, wanted).map(Vec::from_iter),
        [0x1f, 0x8b, ..] if is_named(&name, ".hgt.gz") => {
            hgt::read(&name, flate2::bufread::GzDecoder::new(file), wanted).map(Vec::from_iter)
        }
        [b'I', b'I', ..] | [b'M', b'M', ..] => geotiff::read(file, wanted),
        [b'P', b'K', ..] => {
            let mut archive = zip::ZipArchive::new(file).context("it is cut short or damaged")?;
            let is_heights = |name: &&str| [".hgt", ".tif", ".tiff"].iter().any(|ending| is_named(name, ending));
            let names = BTreeSet::from_iter(archive.file_names().filter(is_heights).map(String::from));
            ensure!(!names.is_empty() || !is_chosen, "there is no .hgt or .tif file in it");
            let mut rasters = Vec::new();
            for name in &names {
                let mut zipped = archive.by_name(name)?;
                if is_named(name, ".hgt") {
                    rasters.extend(hgt::read(name, zipped, wanted)?);
                } else {
                    ensure!(zipped.size() <= ZIPPED_BYTES_MAX, "its {name} is over 1 GiB; unzip it first");
                    let mut unzipped = tempfile::tempfile()?;
                    std::io::copy(&mut (&mut zipped).take(ZIPPED_BYTES_MAX), &mut unzipped)
                        .context("it is cut short or damaged")?;
                    unzipped.rewind()?;
                    rasters.extend(geotiff::read(BufReader::new(unzipped), wanted)?);
                }
            }
            Ok(rasters)
        }
        _ => bail!("it is not SRTM's .hgt, a GeoTIFF, or a zip of those"),
    }
}

/// Gives each of `voids` that is near enough to a known height the mean of its neighbours.
fn fill_voids(heights_m: &mut Grid<f32>, mut voids: Vec<usize>) {
    for _ in 0..VOID_SAMPLES_MAX {
        let mean_m = |&void: &usize| {
            let known = heights_m.neighbours(void).map(|other| heights_m.values[other]).filter(|own| !own.is_nan());
            let (sum_m, count) = known.fold((0.0, 0.0), |sum, height_m| (sum.0 + height_m, sum.1 + 1.0));
            (void, sum_m / count)
        };
        for (void, height_m) in Vec::from_iter(voids.iter().map(mean_m)) {
            heights_m.values[void] = height_m;
        }
        voids.retain(|&void| heights_m.values[void].is_nan());
    }
}

impl Elevation {
    /// `paths` are files and folders. Where files overlap, the finest counts.
    pub fn read(paths: &[PathBuf], projection: Projection, city: Rect) -> Result<Self> {
        // Longitudes run on through the 180th meridian.
        let degrees = |spot: DVec2| {
            let (place, middle) = (projection.place(spot), projection.origin.lon);
            DVec2::new(middle + (place.lon - middle + 180.0).rem_euclid(360.0) - 180.0, place.lat)
        };
        let wanted = extent_of(city.grown(200.0).corners().map(degrees));
        let (mut rasters, mut files) = (Vec::new(), Vec::new());
        let cannot = |path: &Path| format!("cannot use the terrain {}", path.display());
        for path in paths {
            for file in files_at(path).with_context(|| cannot(path))? {
                let own = read_file(&file, &wanted, file == *path).with_context(|| cannot(&file))?;
                files.extend((!own.is_empty()).then_some(file));
                rasters.extend(own);
            }
        }
        rasters.sort_by(|a, b| a.step.y.abs().total_cmp(&b.step.y.abs()));

        let (mut heights_m, mut voids) = (Grid::new(city, f32::NAN), Vec::new());
        for number in 0..heights_m.values.len() {
            let at = degrees(heights_m.spot(number));
            let mut covering = rasters.iter().filter(|raster| raster.covers(at)).peekable();
            if covering.peek().is_some() {
                match covering.find_map(|raster| raster.height_m(at)) {
                    Some(height_m) => heights_m.values[number] = height_m,
                    None => voids.push(number),
                }
            }
        }
        fill_voids(&mut heights_m, voids.clone());
        Ok(Self { heights_m, files, voids: voids.into_iter().collect(), projection })
    }

    /// Refuses to invent any ground of `area`. Files of heights leave out the water, so that needs none.
    pub fn check_cover(&self, area: &Rect, is_water: impl Fn(DVec2) -> bool) -> Result<()> {
        let unknown = self.heights_m.within(area).filter(|&number| self.heights_m.values[number].is_nan());
        let spots = unknown.map(|number| (self.heights_m.spot(number), self.voids.contains(&number)));
        let bare = Vec::from_iter(spots.filter(|&(spot, _)| area.contains(spot) && !is_water(spot)));
        let Some(&(middle, is_void)) = bare.get(bare.len() / 2) else {
            ensure!(!self.files.is_empty(), "the terrain has no heights for the map");
            return Ok(());
        };
        let tiles = BTreeSet::from_iter(bare.iter().map(|&(spot, _)| hgt::tile_name(self.projection.place(spot))));
        let tiles = Vec::from_iter(tiles.into_iter().map(|tile| format!("{tile}.hgt"))).join(" and ");
        let (cause, cure) = match is_void {
            true => ("a void too wide to fill in", format!("a version of {tiles} with its voids filled")),
            false => ("no heights for", tiles),
        };
        let LatLon { lat, lon } = self.projection.place(middle);
        bail!(
            "the terrain has {cause} the map's land around lat = {lat:.4}, lon = {lon:.4}. Add {cure} with another \
             --terrain, or bake a smaller area with --bbox"
        )
    }
}
