//! Flat shapes that are blended over the picture: shadows and marks on the ground, and smoke and fire in the air.

use super::DrawList;
use bytemuck::{Pod, Zeroable};
use glam::{DVec3, Vec3};

/// The numbers are those of shaders/sprites.wgsl.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SpriteStyle {
    /// A disc with a soft edge, in the light of the sky.
    Puff,
    /// The same, shining by itself.
    Glow,
    /// A rounded rectangle with a soft edge.
    Patch,
    /// A band with soft sides.
    Stripe,
    /// It points along its length, and shines.
    Chevron,
    /// The glare round a light, which falls off quickly.
    Halo,
    /// It shines, as does the next.
    Ring,
    /// A square, which is brightest at its edge.
    Flash,
    /// A rotor's blur.
    Disc,
    /// Its length must point up.
    Cloud,
}

/// The layout is that of shaders/sprites.wgsl.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Sprite {
    pub centre: Vec3,
    /// From its centre to the middle of a side, and to the middle of its front.
    pub axes: [Vec3; 2],
    /// sRGB and opacity.
    pub colour: [u8; 4],
    pub style: u32,
}

impl DrawList {
    /// Adds one if it is in view. They are drawn in the order that they are added.
    pub fn sprite(&mut self, style: SpriteStyle, centre: DVec3, axes: [DVec3; 2], colour: [u8; 4]) {
        let (centre, axes) = (self.eye_from_world(centre), axes.map(|axis| axis.as_vec3()));
        if colour[3] > 0 && self.sides.sees_ball(centre.into(), (axes[0].abs() + axes[1].abs()).element_sum()) {
            self.sprites.push(Sprite { centre, axes, colour, style: style as u32 });
        }
    }

    /// A sprite that faces the camera.
    pub fn billboard(&mut self, style: SpriteStyle, centre: DVec3, radius_m: f64, colour: [u8; 4]) {
        self.sprite(style, centre, [DVec3::X, DVec3::Y].map(|axis| self.camera.rotation * axis * radius_m), colour);
    }
}
