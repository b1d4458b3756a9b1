//! glTF files, compressed or not, as triangles.

mod file;
mod images;
mod pose;
mod scene;
mod surface;
mod unpack;

pub use file::{BYTES_MAX, Fetch, File, embedded};
pub use images::{add_materials, fit_images};
pub use scene::{Scene, triangles_of};
pub use surface::Surface;
