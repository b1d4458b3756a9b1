//! Smaller copies of a model's images.

use crate::pack::ImportedMaterial;
use image::RgbaImage;
use std::collections::BTreeMap;

pub fn halved(image: &RgbaImage) -> RgbaImage {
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
