//! GeoTIFF in degrees, with the scale, offset, unit and void that GDAL adds to it.

use super::raster::{Raster, TURNS_DEG, known};
use crate::pack::LatLon;
use crate::space::Rect;
use anyhow::{Context, Result, anyhow, bail, ensure};
use glam::{DVec2, UVec2};
use quick_xml::events::Event;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::BufReader;
use tiff::TiffError;
use tiff::decoder::{Decoder, DecodingResult};
use tiff::tags::Tag;

const SAMPLES_MAX: u64 = 64 << 20;
const IN_DEGREES: &str = "convert it with `gdalwarp -t_srs EPSG:4326`";
const GDAL_METADATA: Tag = Tag::Unknown(42112);
const FOOT_M: f64 = 0.3048;
const SURVEY_FOOT_M: f64 = 1200.0 / 3937.0;

// The numbers of GeoTIFF's keys.
const MODEL_TYPE: u16 = 1024;
const RASTER_TYPE: u16 = 1025;
const VERTICAL_SYSTEM: u16 = 4096;
const VERTICAL_UNITS: u16 = 4099;

type Tiff = Decoder<BufReader<File>>;

fn explain(error: TiffError) -> anyhow::Error {
    match error {
        TiffError::UnsupportedError(what) => {
            anyhow!("it is of a rare kind ({what}); convert it with `gdal_translate -co COMPRESS=DEFLATE`")
        }
        other => anyhow!(other).context("it is cut short or damaged"),
    }
}

/// The items of GDAL's metadata that have a role, such as `scale`, by that role.
fn gdal_items(xml: &str) -> Result<BTreeMap<String, String>> {
    let (mut reader, mut items, mut role) = (quick_xml::Reader::from_str(xml), BTreeMap::new(), None);
    loop {
        match reader.read_event()? {
            Event::Start(item) => {
                role = item.try_get_attribute("role")?.map(|role| String::from_utf8_lossy(&role.value).into_owned())
            }
            Event::Text(text) => items.extend(role.take().zip(Some(text.decode()?.trim().to_lowercase()))),
            Event::End(_) => role = None,
            Event::Eof => return Ok(items),
            _ => {}
        }
    }
}

/// From the numbers in a file to metres.
struct Units {
    scale: f64,
    offset: f64,
    unit_m: f64,
    void: Option<f64>,
}

impl Units {
    /// `z_mapping` is the scale and the offset that the file's georeferencing has for heights.
    fn of(tiff: &mut Tiff, keys: &BTreeMap<u16, u16>, z_mapping: [f64; 2]) -> Result<Self> {
        let metadata = tiff.get_tag_ascii_string(GDAL_METADATA).unwrap_or_default();
        let items = gdal_items(&metadata).context("its metadata is damaged")?;
        // Files with no vertical system put anything there.
        let is_mapped = keys.contains_key(&VERTICAL_SYSTEM) && z_mapping[0] != 0.0;
        let [scale, offset] = if is_mapped { z_mapping } else { [1.0, 0.0] };
        let number = |role: &str, otherwise: f64| match items.get(role) {
            Some(text) => text.parse().with_context(|| format!("its {role}, {text:?}, is not a number")),
            None => Ok(otherwise),
        };
        let by_code = match (keys.get(&VERTICAL_UNITS), keys.get(&VERTICAL_SYSTEM)) {
            (Some(9002), _) | (None, Some(8228)) => FOOT_M,
            (Some(9003), _) | (None, Some(5702 | 6360)) => SURVEY_FOOT_M,
            _ => 1.0,
        };
        let unit_m = match items.get("unittype").map_or("", String::as_str) {
            "ft" | "foot" | "feet" | "international foot" => FOOT_M,
            "us survey foot" | "us-ft" | "ftus" | "foot_us" => SURVEY_FOOT_M,
            "dm" | "decimetre" | "decimeter" | "decimetres" | "decimeters" => 0.1,
            "cm" | "centimetre" | "centimeter" | "centimetres" | "centimeters" => 0.01,
            "mm" | "millimetre" | "millimeter" | "millimetres" | "millimeters" => 0.001,
            _ => by_code,
        };
        let void = tiff.get_tag_ascii_string(Tag::GdalNodata).ok().and_then(|text| text.trim().parse().ok());
        Ok(Self { scale: number("scale", scale)?, offset: number("offset", offset)?, unit_m, void })
    }

    fn height_m(&self, value: f64) -> f32 {
        // The void is written in decimal, and the heights may have only single precision.
        let is_void = self.void.is_some_and(|void| void as f32 == value as f32);
        if is_void { f32::NAN } else { known((value * self.scale + self.offset) * self.unit_m) }
    }
}

fn read_chunk(tiff: &mut Tiff, number: u32) -> Result<Vec<f64>> {
    Ok(match tiff.read_chunk(number).map_err(explain)? {
        DecodingResult::U8(values) => values.into_iter().map(f64::from).collect(),
        DecodingResult::I16(values) => values.into_iter().map(f64::from).collect(),
        DecodingResult::U16(values) => values.into_iter().map(f64::from).collect(),
        DecodingResult::I32(values) => values.into_iter().map(f64::from).collect(),
        DecodingResult::U32(values) => values.into_iter().map(f64::from).collect(),
        DecodingResult::F32(values) => values.into_iter().map(f64::from).collect(),
        DecodingResult::F64(values) => values,
        _ => bail!("its heights are of a rare type; convert it with `gdal_translate -ot Float32`"),
    })
}

/// Reads only the strips or tiles that are `wanted`, of a file whose first pixel is at `first`.
fn read_window(tiff: &mut Tiff, units: &Units, [first, step]: [DVec2; 2], wanted: &Rect) -> Result<Option<Raster>> {
    let (whole, chunk) = (UVec2::from(tiff.dimensions()?), UVec2::from(tiff.chunk_dimensions()).max(UVec2::ONE));
    let [a, b] = [wanted.min, wanted.max].map(|corner| (corner - first) / step);
    let (from, to) = ((a.min(b) - 1.0).as_uvec2().min(whole), (a.max(b) + 2.0).as_uvec2().min(whole));
    let size = to - from;
    ensure!(
        size.as_u64vec2().element_product() <= SAMPLES_MAX,
        "it has over 64 million heights in the area; make it coarser with `gdalwarp -tr`"
    );
    if size.min_element() == 0 {
        return Ok(None);
    }
    let mut heights_m = vec![f32::NAN; size.element_product() as usize];
    for z in from.y / chunk.y..to.y.div_ceil(chunk.y) {
        for x in from.x / chunk.x..to.x.div_ceil(chunk.x) {
            let number = z * whole.x.div_ceil(chunk.x) + x;
            let width = tiff.chunk_data_dimensions(number).0.max(1);
            for (place, value) in (0..).zip(read_chunk(tiff, number)?) {
                let at = UVec2::new(x, z) * chunk + UVec2::new(place % width, place / width);
                if at.cmpge(from).all() && at.cmplt(to).all() {
                    heights_m[((at.y - from.y) * size.x + at.x - from.x) as usize] = units.height_m(value);
                }
            }
        }
    }
    Ok(Some(Raster { first: first + from.as_dvec2() * step, step, size, heights_m }))
}

/// What is `wanted` of it. That is two rasters where it lies across the seam of a file of the whole Earth.
pub fn read(file: BufReader<File>, wanted: &Rect) -> Result<Vec<Raster>> {
    let mut tiff = Decoder::new(file).map_err(explain)?;
    let keys = tiff.get_tag_u16_vec(Tag::GeoKeyDirectoryTag).unwrap_or_default();
    let keys = BTreeMap::from_iter(keys.as_chunks::<4>().0.iter().skip(1).map(|key| (key[0], key[3])));
    let [scale, tie] =
        [Tag::ModelPixelScaleTag, Tag::ModelTiepointTag].map(|tag| tiff.get_tag_f64_vec(tag).unwrap_or_default());
    let (&[east, south, ..], &[column, row, value, lon, lat, ..]) = (&scale[..], &tie[..]) else {
        bail!("it does not say where it is, or is not north up; {IN_DEGREES}");
    };
    ensure!(
        keys.get(&MODEL_TYPE) != Some(&1) && LatLon { lat: lat / 1.01, lon: lon / 2.0 }.is_on_earth(),
        "it is not in degrees; {IN_DEGREES}"
    );
    ensure!(east > 0.0 && south.abs() > 0.0, "its pixels have no size");
    let is_one_band = matches!(tiff.colortype().map_err(explain)?, tiff::ColorType::Gray(_));
    ensure!(is_one_band, "it is a picture, and not one band of heights");
    // A pixel is an area unless it says otherwise, and then its height is that of its middle.
    let (step, middle) = (DVec2::new(east, -south), if keys.get(&RASTER_TYPE) == Some(&2) { 0.0 } else { 0.5 });
    let first = DVec2::new(lon, lat) + (middle - DVec2::new(column, row)) * step;
    let [up, height] = [scale.get(2), tie.get(5)].map(|number| number.copied().unwrap_or(0.0));
    let units = Units::of(&mut tiff, &keys, [up, height - value * up])?;
    let windows = TURNS_DEG.into_iter().map(|turn| read_window(&mut tiff, &units, [first + turn, step], wanted));
    windows.filter_map(Result::transpose).collect()
}
