//! Levels of detail for props and for what moves. They are made from each model when a game starts.

use crate::pack::model::{Finish, Model, ModelVertex, error_of_omitting};
use glam::Vec3;
use meshopt::{SimplifyOptions, VertexDataAdapter};
use std::ops::Range;

/// The errors that simpler levels are tried at.
const ERRORS_M: [f32; 4] = [0.12, 0.25, 0.5, 1.0];
/// With the whole model, and that without its fine parts.
pub(super) const LEVELS_MAX: usize = ERRORS_M.len() + 2;
/// The error of leaving out a model's fine parts. shaders/props.wgsl draws them in before they go.
pub const FINE_ERROR_M: f32 = 0.09;
/// A level is worth having only with at most this share of the triangles of the one before.
const TRIANGLES_SHARE_MAX: f32 = 0.7;

pub(super) struct Level {
    pub error_m: f32,
    pub indices: Range<u32>,
}

pub(super) struct Prop {
    /// The finest first.
    pub levels: Vec<Level>,
    /// The error of leaving it out.
    pub error_m: f32,
    /// How far it reaches from its foot.
    pub radius_m: f32,
    /// Whether it shines at night, and can then be seen however small it is.
    pub has_lamp: bool,
}

pub struct PropLevels {
    /// Every level of every prop.
    pub model: Model,
    pub(super) props: Vec<Prop>,
}

impl PropLevels {
    /// `ends` says where each prop's indices end.
    pub fn new(model: &Model, ends: &[u32]) -> Self {
        let mut all = Self { model: model.clone(), props: Vec::new() };
        let welded = Welded::of(model);
        for (&start, &end) in std::iter::once(&0).chain(ends).zip(ends) {
            let indices = &model.indices[start as usize..end as usize];
            let [min, max] = model.extent(indices);
            let mut levels = vec![Level { error_m: 0.0, indices: start..end }];
            // A model has its fine parts last.
            let indices =
                &indices[..indices.partition_point(|&index| !model.vertices[index as usize].is_fine()) / 3 * 3];
            let (error_m, mut count) = (error_of_omitting(max - min), indices.len());
            let plain = start..start + count as u32;
            levels.extend((plain.end < end).then_some(Level { error_m: FINE_ERROR_M, indices: plain }));
            for level_error_m in ERRORS_M.into_iter().filter(|&own_m| own_m < error_m) {
                let simpler = welded.simplified(indices, level_error_m);
                if !simpler.indices.is_empty() && simpler.indices.len() as f32 <= count as f32 * TRIANGLES_SHARE_MAX {
                    count = simpler.indices.len();
                    levels.push(Level { error_m: level_error_m, indices: all.model.append(simpler) });
                }
            }
            let has_lamp = indices.iter().any(|&index| model.vertices[index as usize].colour[3] == Finish::Lamp as u8);
            let radius_m = min.abs().max(max.abs()).length();
            all.props.push(Prop { levels, error_m, radius_m, has_lamp });
        }
        all
    }

    /// How many props there are.
    pub fn count(&self) -> usize {
        self.props.len()
    }
}

/// A model without its normals, so that its flat faces join up.
struct Welded {
    vertices: Vec<ModelVertex>,
    /// Where each of the model's vertices went.
    places: Vec<u32>,
}

impl Welded {
    fn of(model: &Model) -> Self {
        let bare = Vec::from_iter(model.vertices.iter().map(|vertex| ModelVertex { normal: [0; 4], ..*vertex }));
        let (count, places) = meshopt::generate_vertex_remap(&bare, None);
        Self { vertices: meshopt::remap_vertex_buffer(&bare, count, &places), places }
    }

    /// With flat faces again.
    fn simplified(&self, indices: &[u32], error_m: f32) -> Model {
        let positions = VertexDataAdapter::new(bytemuck::cast_slice(&self.vertices), size_of::<ModelVertex>(), 0);
        let (indices, mut model) =
            (Vec::from_iter(indices.iter().map(|&index| self.places[index as usize])), Model::default());
        let options = SimplifyOptions::ErrorAbsolute | SimplifyOptions::Prune;
        let kept = positions
            .map_or(Vec::new(), |positions| meshopt::simplify(&indices, &positions, 0, error_m, options, None));
        for triangle in kept.as_chunks::<3>().0 {
            let corners = triangle.map(|index| self.vertices[index as usize]);
            let [a, b, c] = corners.map(|corner| Vec3::from(corner.position));
            let normal =
                ((b - a).cross(c - a).normalize_or(Vec3::Y) * 127.0).extend(0.0).to_array().map(|value| value as i8);
            model.vertices.extend(corners.map(|corner| ModelVertex { normal, ..corner }));
        }
        model.indices.extend(0..model.vertices.len() as u32);
        model
    }
}
