//! What a file's scene shows, and where its nodes are. The limits are checked here, before any vertex is read.

use anyhow::{Context, Result, ensure};
use glam::{DMat4, Mat4};
use gltf::mesh::{Mode, Semantic};
use std::collections::BTreeMap;

/// A mesh counts once for each node that shows it.
const TRIANGLES_MAX: usize = 10_000_000;
/// A vertex counts once more for each morph target that moves it.
const VERTICES_MAX: usize = 30_000_000;
const NODES_MAX: usize = 1_000_000;

pub struct Scene<'a> {
    /// Each primitive that has triangles, with the node that shows it.
    pub parts: Vec<(gltf::Node<'a>, gltf::Primitive<'a>)>,
    /// Of each node, by its number.
    transforms: BTreeMap<usize, DMat4>,
}

/// How many triangles a primitive has. Points and lines have none.
pub fn triangles_of(primitive: &gltf::Primitive) -> usize {
    let corners = primitive.indices().or(primitive.get(&Semantic::Positions)).map_or(0, |accessor| accessor.count());
    match primitive.mode() {
        Mode::Triangles => corners / 3,
        Mode::TriangleStrip | Mode::TriangleFan => corners.saturating_sub(2),
        _ => 0,
    }
}

/// The weights of a node's morph targets: its own, or else its mesh's.
pub fn morph_weights<'a>(node: &gltf::Node<'a>) -> &'a [f32] {
    node.weights().or_else(|| node.mesh()?.weights()).unwrap_or_default()
}

impl<'a> Scene<'a> {
    /// The default scene, or if that has no triangles, the first that has.
    pub fn of(document: &'a gltf::Document) -> Result<Self> {
        ensure!(document.scenes().len() > 0, "it has no scene");
        let mut nodes = 0;
        for scene in document.default_scene().into_iter().chain(document.scenes()) {
            let scene = Self::walk(&scene, &mut nodes)?;
            if !scene.parts.is_empty() {
                return Ok(scene);
            }
        }
        anyhow::bail!("its scene has no triangles")
    }

    fn walk(scene: &gltf::Scene<'a>, nodes: &mut usize) -> Result<Self> {
        let mut open = Vec::from_iter(scene.nodes().map(|node| (node, DMat4::IDENTITY)));
        let (mut found, mut triangles, mut vertices) =
            (Self { parts: Vec::new(), transforms: BTreeMap::new() }, 0_usize, 0_usize);
        while let Some((node, parent)) = open.pop() {
            *nodes += 1 + node.children().len();
            ensure!(*nodes <= 2 * NODES_MAX, "its nodes form a loop, or there are more than the limit of {NODES_MAX}");
            let transform = parent * Mat4::from_cols_array_2d(&node.transform().matrix()).as_dmat4();
            found.transforms.insert(node.index(), transform);
            open.extend(node.children().map(|child| (child, transform)));
            let poses = 1 + morph_weights(&node).iter().filter(|weight| **weight != 0.0).count();
            for primitive in node.mesh().iter().flat_map(gltf::Mesh::primitives).filter(|part| triangles_of(part) > 0) {
                let count = primitive.get(&Semantic::Positions).map_or(0, |all| all.count());
                triangles = triangles.saturating_add(triangles_of(&primitive));
                vertices = vertices.saturating_add(count.saturating_mul(poses));
                ensure!(triangles <= TRIANGLES_MAX, "it has more triangles than the limit of {TRIANGLES_MAX}");
                ensure!(vertices <= VERTICES_MAX, "it has more vertices than the limit of {VERTICES_MAX}");
                found.parts.push((node.clone(), primitive));
            }
        }
        Ok(found)
    }

    /// A node's transform, from an origin within the model. A surveyed one can be millions of metres from its own,
    /// where single precision would crush it.
    pub fn transform(&self, node: &gltf::Node) -> Result<DMat4> {
        let of =
            |node: &gltf::Node| self.transforms.get(&node.index()).context("a joint of its skin is not in its scene");
        let first = &self.parts[0].0;
        let origin =
            of(&first.skin().and_then(|skin| skin.joints().next()).unwrap_or(first.clone()))?.w_axis.truncate();
        Ok(DMat4::from_translation(-origin) * *of(node)?)
    }
}
