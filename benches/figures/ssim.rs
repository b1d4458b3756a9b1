//! How alike two pictures are.

use keyhole::glam::{DVec2, DVec3};
use keyhole::render::Picture;

/// The mean structural similarity of the luminance, over 8 × 8 windows that overlap by half.
pub fn ssim(a: &Picture, b: &Picture) -> f64 {
    let luminance = |picture: &Picture, index: u32| {
        DVec3::from(picture.pixels[index as usize].map(f64::from)).dot([0.299, 0.587, 0.114].into())
    };
    let window = |(x, y): (u32, u32)| {
        let pairs = Vec::from_iter(
            (0..64)
                .map(|at| (y + at / 8) * a.width + x + at % 8)
                .map(|at| DVec2::new(luminance(a, at), luminance(b, at))),
        );
        let mean = pairs.iter().sum::<DVec2>() / 64.0;
        let variance = pairs.iter().map(|pair| (*pair - mean).length_squared()).sum::<f64>() / 63.0;
        let covariance = pairs.iter().map(|pair| (*pair - mean).element_product()).sum::<f64>() / 63.0;
        (2.0 * mean.element_product() + 6.5025) * (2.0 * covariance + 58.5225)
            / ((mean.length_squared() + 6.5025) * (variance + 58.5225))
    };
    let scores = Vec::from_iter(
        (0..=a.height - 8).step_by(4).flat_map(|y| (0..=a.width - 8).step_by(4).map(move |x| (x, y))).map(window),
    );
    scores.iter().sum::<f64>() / scores.len() as f64
}
