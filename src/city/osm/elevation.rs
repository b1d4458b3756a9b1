//! Files of the ground's height: SRTM's `.hgt`, zipped or not, and GeoTIFF in degrees.

use crate::city::land::STEP_M;
use crate::pack::{LatLon, Projection};
use crate::space::Rect;
use anyhow::{Context, Result, bail, ensure};
use glam::{DVec2, UVec2};
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use tiff::decoder::{Decoder, DecodingResult};
use tiff::tags::Tag;

/// That of a tile with a height for each second of arc.
const HGT_BYTES_MAX: u64 = 3601 * 3601 * 2;
const TIFF_SAMPLES_MAX: u64 = 64 << 20;

/// Heights row by row from the north-west, which are NaN where they are not known.
struct Raster {
    /// The longitude and latitude of the first height, and from there to the next each way.
    first: DVec2,
    step: DVec2,
    size: UVec2,
    heights_m: Vec<f32>,
}

fn degrees(place: LatLon) -> DVec2 {
    DVec2::new(place.lon, place.lat)
}

/// Voids are marked with numbers that no ground has.
fn known(height_m: f64) -> f32 {
    if (-500.0..9000.0).contains(&height_m) { height_m as f32 } else { f32::NAN }
}

impl Raster {
    fn height_m(&self, place: LatLon) -> Option<f32> {
        let (at, last) = ((degrees(place) - self.first) / self.step, (self.size - 1).as_dvec2());
        let inside = at.clamp(DVec2::ZERO, last);
        let weighted = [(0, 0), (1, 0), (0, 1), (1, 1)].map(|corner| {
            let corner = (inside.as_uvec2() + UVec2::from(corner)).min(self.size - 1);
            let weight = (1.0 - (corner.as_dvec2() - inside).abs()).element_product() as f32 + 1e-6;
            (self.heights_m[(corner.y * self.size.x + corner.x) as usize], weight)
        });
        let (sum_m, weight) = weighted
            .iter()
            .filter(|own| !own.0.is_nan())
            .fold((0.0, 0.0), |sum, own| (sum.0 + own.0 * own.1, sum.1 + own.1));
        (at.distance(inside) < 1.0 && weight > 0.0).then(|| sum_m / weight)
    }

    /// Only its name says where a tile is.
    fn of_hgt(name: &str, file: impl Read, wanted: &Rect) -> Result<Option<Self>> {
        let name = name.rsplit(['/', '\\']).next().unwrap_or(name).to_uppercase();
        let signed = |at: usize, digits: usize, [plus, minus]: [&str; 2]| {
            let (side, number): (_, f64) = (name.get(at..=at)?, name.get(at + 1..=at + digits)?.parse().ok()?);
            (side == plus || side == minus).then_some(if side == plus { number } else { -number })
        };
        let corner = signed(3, 3, ["E", "W"]).zip(signed(0, 2, ["N", "S"])).map(DVec2::from);
        let corner = corner.context("an .hgt file's name must begin with its corner, as in N43E007.hgt")?;
        if (Rect { min: corner, max: corner + 1.0 }).overlap(wanted).is_none() {
            return Ok(None);
        }
        let mut bytes = Vec::new();
        file.take(HGT_BYTES_MAX + 1).read_to_end(&mut bytes).context("it is cut short or damaged")?;
        let side = (bytes.len() / 2).isqrt();
        ensure!(
            side > 1 && side * side * 2 == bytes.len(),
            "it is cut short, or is not an .hgt file: that is a square of up to 3,601 heights a side"
        );
        let heights_m = bytes.as_chunks().0.iter().map(|&pair| known(i16::from_be_bytes(pair).into())).collect();
        let step = DVec2::new(1.0, -1.0) / (side - 1) as f64;
        Ok(Some(Self { first: corner + DVec2::Y, step, size: UVec2::splat(side as u32), heights_m }))
    }

    /// Reads only the strips or tiles that are `wanted`.
    fn of_tiff(file: BufReader<File>, wanted: &Rect) -> Result<Option<Self>> {
        const MODEL_TYPE: u16 = 1024;
        const RASTER_TYPE: u16 = 1025;
        const IN_DEGREES: &str = "convert it with `gdalwarp -t_srs EPSG:4326`";
        let mut tiff = Decoder::new(file).context("it is cut short or damaged")?;
        let keys = tiff.get_tag_u16_vec(Tag::GeoKeyDirectoryTag).unwrap_or_default();
        let key = |id| keys.as_chunks::<4>().0.iter().skip(1).find(|key| key[0] == id).map(|key| key[3]);
        let [scale, tie] =
            [Tag::ModelPixelScaleTag, Tag::ModelTiepointTag].map(|tag| tiff.get_tag_f64_vec(tag).unwrap_or_default());
        let (&[east, south, ..], &[column, row, _, lon, lat, ..]) = (&scale[..], &tie[..]) else {
            bail!("it does not say where it is, or is not north up; {IN_DEGREES}");
        };
        ensure!(
            key(MODEL_TYPE) != Some(1) && LatLon { lat, lon: lon / 2.0 }.is_on_earth(),
            "it is not in degrees; {IN_DEGREES}"
        );
        ensure!(east > 0.0 && south.abs() > 0.0, "its pixels have no size");
        ensure!(matches!(tiff.colortype()?, tiff::ColorType::Gray(_)), "it is a picture, and not one band of heights");
        // A pixel is an area unless it says otherwise, and then its height is that of its middle.
        let (step, middle) = (DVec2::new(east, -south), if key(RASTER_TYPE) == Some(2) { 0.0 } else { 0.5 });
        let first = DVec2::new(lon, lat) + (middle - DVec2::new(column, row)) * step;
        let void = tiff.get_tag_ascii_string(Tag::GdalNodata).ok().and_then(|text| text.trim().parse::<f64>().ok());

        let (whole, chunk) = (UVec2::from(tiff.dimensions()?), UVec2::from(tiff.chunk_dimensions()).max(UVec2::ONE));
        let [a, b] = [wanted.min, wanted.max].map(|corner| (corner - first) / step);
        let (from, to) = ((a.min(b) - 1.0).as_uvec2().min(whole), (a.max(b) + 2.0).as_uvec2().min(whole));
        let size = to - from;
        ensure!(
            size.as_u64vec2().element_product() <= TIFF_SAMPLES_MAX,
            "it has over 64 million heights in the area; make it coarser with `gdalwarp -tr`"
        );
        if size.min_element() == 0 {
            return Ok(None);
        }
        let mut heights_m = vec![f32::NAN; size.element_product() as usize];
        for (x, z) in (from.y / chunk.y..to.y.div_ceil(chunk.y))
            .flat_map(|z| (from.x / chunk.x..to.x.div_ceil(chunk.x)).map(move |x| (x, z)))
        {
            let number = z * whole.x.div_ceil(chunk.x) + x;
            let values: Vec<f64> = match tiff.read_chunk(number).context("it is cut short or damaged")? {
                DecodingResult::U8(values) => values.into_iter().map(f64::from).collect(),
                DecodingResult::I16(values) => values.into_iter().map(f64::from).collect(),
                DecodingResult::U16(values) => values.into_iter().map(f64::from).collect(),
                DecodingResult::I32(values) => values.into_iter().map(f64::from).collect(),
                DecodingResult::U32(values) => values.into_iter().map(f64::from).collect(),
                DecodingResult::F32(values) => values.into_iter().map(f64::from).collect(),
                DecodingResult::F64(values) => values,
                _ => bail!("its heights are of a rare type; convert it with `gdal_translate -ot Float32`"),
            };
            let width = tiff.chunk_data_dimensions(number).0.max(1);
            for (place, value) in (0..).zip(values).filter(|&(_, value)| Some(value) != void) {
                let at = UVec2::new(x, z) * chunk + UVec2::new(place % width, place / width);
                if at.cmpge(from).all() && at.cmplt(to).all() {
                    heights_m[((at.y - from.y) * size.x + at.x - from.x) as usize] = known(value);
                }
            }
        }
        Ok(Some(Self { first: first + from.as_dvec2() * step, step, size, heights_m }))
    }
}

/// The height above the sea at every [`STEP_M`] of `city`, row by row, with NaN where the file has none.
pub fn read(path: &Path, projection: &Projection, city: Rect) -> Result<Vec<f32>> {
    let wanted =
        crate::city::convex::extent_of(city.grown(200.0).corners().map(|corner| degrees(projection.place(corner))));
    let (mut file, name) = (BufReader::new(File::open(path)?), path.to_string_lossy());
    let is_hgt = |name: &str| name.to_lowercase().ends_with(".hgt") && !name.starts_with("__MACOSX");
    let mut rasters = Vec::new();
    match file.fill_buf()? {
        _ if is_hgt(&name) => rasters.extend(Raster::of_hgt(&name, file, &wanted)?),
        [b'I', b'I', ..] | [b'M', b'M', ..] => rasters.extend(Raster::of_tiff(file, &wanted)?),
        [b'P', b'K', ..] => {
            let mut archive = zip::ZipArchive::new(file).context("it is cut short or damaged")?;
            let names = Vec::from_iter(archive.file_names().filter(|name| is_hgt(name)).map(String::from));
            ensure!(!names.is_empty(), "there is no .hgt file in it");
            for name in names {
                rasters.extend(Raster::of_hgt(&name, archive.by_name(&name)?, &wanted)?);
            }
        }
        _ => bail!("it is not SRTM's .hgt, a zip of those, or a GeoTIFF"),
    }
    let side = (city.size().x / STEP_M) as u32 + 1;
    let height_m = |number: u32| {
        let place = projection.place(city.min + UVec2::new(number % side, number / side).as_dvec2() * STEP_M);
        rasters.iter().find_map(|raster| raster.height_m(place)).unwrap_or(f32::NAN)
    };
    let heights_m = Vec::from_iter((0..side * side).map(height_m));
    let LatLon { lat, lon } = projection.origin;
    ensure!(
        heights_m.iter().any(|height_m| !height_m.is_nan()),
        "it has no heights for the map, which is at lat = {lat:.3}, lon = {lon:.3}"
    );
    Ok(heights_m)
}
