//! Decoding a model's images, and making smaller copies of them.

use crate::pack::{ImportedData, ImportedMaterial};
use anyhow::{Context, Result, anyhow, ensure};
use image::RgbaImage;
use std::collections::BTreeMap;

const SIDE_MAX: u32 = 16384;

fn check_size((width, height): (u32, u32)) -> Result<()> {
    ensure!(width.max(height) <= SIDE_MAX, "it is {width}×{height}, past the limit of {SIDE_MAX} a side");
    Ok(())
}

fn decode_ktx2(bytes: &[u8]) -> Result<RgbaImage> {
    let damaged = |error| anyhow!("it is KTX2 that is damaged, or is not Basis Universal: {error:?}");
    let texture = basisu::Transcoder::new(bytes).map_err(damaged)?;
    let (width, height) = texture.base_dimensions();
    check_size((width, height))?;
    let texels = texture.transcode(0, basisu::TargetFormat::Rgba32, basisu::DecodeFlags::NONE).map_err(damaged)?;
    RgbaImage::from_raw(width, height, texels).filter(|image| !image.is_empty()).context("it has too few texels")
}

pub(super) fn decode(bytes: &[u8]) -> Result<RgbaImage> {
    if bytes.starts_with(b"\xabKTX 20") {
        return decode_ktx2(bytes);
    }
    let format = image::guess_format(bytes).ok().filter(image::ImageFormat::reading_enabled);
    let format = format.context("it is none of PNG, JPEG, WebP and KTX2")?;
    let reader = || image::ImageReader::with_format(std::io::Cursor::new(bytes), format);
    let damaged = || format!("it is {format:?} that is damaged");
    check_size(reader().into_dimensions().with_context(damaged)?)?;
    let mut reader = reader();
    reader.no_limits();
    Ok(reader.decode().with_context(damaged)?.into_rgba8())
}

fn halved(image: &RgbaImage) -> RgbaImage {
    image::imageops::thumbnail(image, (image.width() / 2).max(1), (image.height() / 2).max(1))
}

/// Halves the largest image until none is too wide and all fit `bytes_max`, with their smaller copies.
pub fn fit_images(images: &mut BTreeMap<usize, RgbaImage>, bytes_max: usize) {
    for image in images.values_mut() {
        while image.width().max(image.height()) > ImportedMaterial::SIDE_MAX {
            *image = halved(image);
        }
    }
    let bytes = |image: &RgbaImage| {
        ImportedMaterial { size: image.dimensions().into(), ..ImportedMaterial::default() }
            .levels()
            .map(|[x, y]| 4 * (x * y) as usize)
            .sum::<usize>()
    };
    while images.values().map(bytes).sum::<usize>() > bytes_max
        && let Some(largest) = images.values_mut().max_by_key(|image| image.len()).filter(|image| image.len() > 4)
    {
        *largest = halved(largest);
    }
}

/// Adds the material of each of `surfaces` to `data`, and the texels of those of `images` that they have.
pub fn add_materials<'a>(
    surfaces: impl Iterator<Item = &'a super::Surface>,
    images: &BTreeMap<usize, RgbaImage>,
    data: &mut ImportedData,
) {
    let (white, mut first_texels) = (RgbaImage::from_pixel(1, 1, [255; 4].into()), BTreeMap::new());
    for surface in surfaces {
        let image = surface.image.and_then(|index| images.get(&index)).unwrap_or(&white);
        let first_texel = *first_texels.entry(surface.image).or_insert_with(|| {
            let smaller = |level: &RgbaImage| (level.len() > 4).then(|| halved(level));
            let first = data.texels.len() as u32;
            data.texels.extend(image.as_chunks().0);
            std::iter::successors(smaller(image), smaller).for_each(|level| data.texels.extend(level.as_chunks().0));
            first
        });
        data.materials.push(ImportedMaterial { first_texel, size: image.dimensions().into(), ..surface.material });
    }
}
