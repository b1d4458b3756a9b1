//! What a tile's files hold: glTF, GLB, b3dm, i3dm, pnts or cmpt.

use super::feature_table::FeatureTable;
use super::files::{self, Files, Name, is_json};
use super::tileset::Tile;
use crate::model::{File, Scene, Surface, fit_images, triangles_of};
use anyhow::{Context, Result, bail, ensure};
use glam::{DMat4, DVec3, UVec2, Vec3};
use gltf::mesh::{Mode, Semantic};
use image::RgbaImage;
use std::collections::BTreeMap;

/// In one file, with each instance counted.
const TRIANGLES_MAX: usize = 10_000_000;
const POINTS_MAX: usize = 20_000_000;
/// The images of one model are made smaller until they fit this.
const TEXTURE_BYTES_MAX: usize = 48 << 20;
const NESTING_MAX: usize = 8;
/// No length in a b3dm's header is this large, but the first letters of a table or of a model read as one.
const TEXT_AS_LENGTH: usize = 0x2200_0000;

pub struct Model {
    /// Each with the size that its base colour's image has in the file.
    pub surfaces: Vec<(Surface, Option<UVec2>)>,
    /// By their numbers in the file.
    pub images: BTreeMap<usize, RgbaImage>,
    /// From its surfaces to the set's space, for each instance.
    pub placements: Vec<DMat4>,
}

#[derive(Default)]
pub struct Content {
    pub models: Vec<Model>,
    /// In the set's space.
    pub points: Vec<DVec3>,
    /// Of each point, in sRGB.
    pub colours: Vec<[u8; 4]>,
    /// A mesh counts once, however often it is shown.
    pub stored_triangles: u64,
    pub stored_points: u64,
    pub copyrights: Vec<String>,
    /// Whether it has glTF lines, which are not read.
    pub is_partial: bool,
}

pub struct Decoder<'a> {
    pub files: &'a dyn Files,
    pub name: &'a Name,
    pub tile: &'a Tile,
    pub reads_images: bool,
}

fn word(bytes: &[u8], number: usize) -> Result<usize> {
    Ok(bytemuck::pod_read_unaligned::<u32>(bytes.get(4 * number..4 * number + 4).context("it is cut short")?) as usize)
}

/// The feature table of a file whose header has so many words, and what follows its batch table.
fn tables(bytes: &[u8], header_words: usize) -> Result<(FeatureTable<'_>, &[u8])> {
    let mut rest = bytes.get(4 * header_words..).context("it is cut short")?;
    let mut take = |number| rest.split_off(..word(bytes, number)?).context("it is cut short");
    let [json, binary, ..] = [take(3)?, take(4)?, take(5)?, take(6)?];
    Ok((FeatureTable::parse(json, binary)?, rest))
}

impl Decoder<'_> {
    pub fn decode(&self, bytes: &[u8]) -> Result<Content> {
        let mut content = Content::default();
        self.add(bytes, 0, &mut content)?;
        let shown = |model: &Model| {
            let indices: usize = model.surfaces.iter().map(|(surface, _)| surface.indices.len()).sum();
            indices / 3 * model.placements.len()
        };
        let fits = content.models.iter().map(shown).sum::<usize>() <= TRIANGLES_MAX;
        ensure!(fits, "with its instances it has more triangles than the limit of {TRIANGLES_MAX}");
        Ok(content)
    }

    fn add(&self, bytes: &[u8], nesting: usize, content: &mut Content) -> Result<()> {
        match bytes.get(..4).unwrap_or_default() {
            kind if kind == b"glTF" || is_json(bytes) => self.add_model(self.name, bytes, &[DMat4::IDENTITY], content),
            b"b3dm" => {
                // Two older headers lack the feature table.
                let (centre, model) = if word(bytes, 5)? >= TEXT_AS_LENGTH {
                    (DVec3::ZERO, bytes.get(20 + word(bytes, 4)?..))
                } else if word(bytes, 6)? >= TEXT_AS_LENGTH {
                    (DVec3::ZERO, bytes.get(24 + word(bytes, 3)? + word(bytes, 4)?..))
                } else {
                    let (table, model) = tables(bytes, 7)?;
                    (table.centre()?, Some(model))
                };
                self.add_model(
                    self.name,
                    model.context("it is cut short")?,
                    &[DMat4::from_translation(centre)],
                    content,
                )
            }
            b"i3dm" => {
                let (table, rest) = tables(bytes, 8)?;
                if word(bytes, 7)? != 0 {
                    return self.add_model(self.name, rest, &table.instances()?, content);
                }
                let name = self.name.join(crate::text::as_text(rest)?.trim_end_matches([' ', '\0']));
                let (model, _) = files::read(self.files, &name).with_context(|| format!("its model {name}"))?;
                self.add_model(&name, &model, &table.instances()?, content)
            }
            b"pnts" => {
                let (points, colours) = tables(bytes, 7)?.0.points()?;
                content.colours.extend(colours);
                content.stored_points += points.len() as u64;
                content.points.extend(points.into_iter().map(|point| self.tile.transform.transform_point3(point)));
                Ok(())
            }
            b"cmpt" => {
                ensure!(nesting < NESTING_MAX, "it has composites more than {NESTING_MAX} deep");
                let (count, mut rest) = (word(bytes, 3)?, &bytes[16..]);
                (0..count).try_for_each(|_| {
                    self.add(rest.split_off(..word(rest, 2)?).context("it is cut short")?, nesting + 1, content)
                })
            }
            _ => bail!("it is none of glTF, GLB, b3dm, i3dm, pnts, cmpt and a tileset"),
        }
    }

    fn add_model(&self, name: &Name, bytes: &[u8], instances: &[DMat4], content: &mut Content) -> Result<()> {
        let fetch = |uri: &str| {
            let name = name.join(uri);
            Ok(files::read(self.files, &name).with_context(|| format!("its file {name}"))?.0)
        };
        let (file, mut triangles) = (File::parse(bytes, &fetch)?, 0_u64);
        for primitive in file.document.meshes().flat_map(|mesh| mesh.primitives()) {
            triangles = triangles.saturating_add(triangles_of(&primitive) as u64);
            content.is_partial |= matches!(primitive.mode(), Mode::Lines | Mode::LineLoop | Mode::LineStrip);
            let points = primitive.get(&Semantic::Positions).filter(|_| primitive.mode() == Mode::Points);
            content.stored_points += points.map_or(0, |points| points.count() as u32 as u64);
        }
        content.copyrights.extend(file.document.as_json().asset.copyright.clone());
        let Some(scene) = Scene::with_anything(&file)? else { return Ok(()) };
        let (mut images, mut sizes, mut surfaces) = (BTreeMap::new(), BTreeMap::new(), Vec::new());
        for surface in scene.surfaces(&file)? {
            if let Some(number) = surface.image.filter(|number| self.reads_images && !sizes.contains_key(number)) {
                let image = file.image(number, &fetch)?;
                sizes.insert(number, UVec2::from(image.dimensions()));
                images.insert(number, image);
                fit_images(&mut images, TEXTURE_BYTES_MAX);
            }
            let size = surface.image.and_then(|number| sizes.get(&number).copied());
            surfaces.push((surface, size));
        }
        let own = DMat4::from_translation(file.centre) * self.tile.z_up * DMat4::from_translation(scene.origin()?);
        let placements = Vec::from_iter(instances.iter().map(|&instance| self.tile.transform * instance * own));
        let points = scene.points(&file)?;
        let fits = content.points.len().saturating_add(points.len().saturating_mul(placements.len())) <= POINTS_MAX;
        ensure!(fits, "it has more points than the limit of {POINTS_MAX}");
        for (placement, point) in placements.iter().flat_map(|own| points.iter().map(move |point| (own, point))) {
            content.points.push(placement.transform_point3(Vec3::from(point.position).as_dvec3()));
            content.colours.push(point.colour);
        }
        content.models.push(Model { surfaces, images, placements });
        content.stored_triangles = content.stored_triangles.saturating_add(triangles);
        Ok(())
    }
}
