//! What a file's scene shows, and where its nodes are. The limits are checked here, before any vertex is read.

use super::pose::Pose;
use super::{File, Surface};
use crate::pack::ImportedVertex;
use anyhow::{Context, Result, ensure};
use glam::{DMat4, DVec3, Mat4};
use gltf::mesh::{Mode, Semantic};
use std::collections::BTreeMap;

/// A mesh counts once for each node that shows it.
const TRIANGLES_MAX: usize = 10_000_000;
/// A vertex counts once more for each morph target that moves it.
const VERTICES_MAX: usize = 30_000_000;
const NODES_MAX: usize = 1_000_000;

pub struct Scene<'a> {
    /// Each primitive that has triangles, with the node that shows it.
    parts: Vec<(gltf::Node<'a>, gltf::Primitive<'a>)>,
    /// The same for those that are points.
    clouds: Vec<(gltf::Node<'a>, gltf::Primitive<'a>)>,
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
    pub fn of(file: &'a File) -> Result<Self> {
        ensure!(file.document.scenes().len() > 0, "it has no scene");
        Self::first(file, |scene| !scene.parts.is_empty())?.context("its scene has no triangles")
    }

    /// The same where points will do too. `None` if no scene has either.
    pub fn with_anything(file: &'a File) -> Result<Option<Self>> {
        Self::first(file, |scene| !scene.parts.is_empty() || !scene.clouds.is_empty())
    }

    fn first(file: &'a File, will_do: impl Fn(&Self) -> bool) -> Result<Option<Self>> {
        let (mut nodes, scenes) = (0, file.document.default_scene().into_iter().chain(file.document.scenes()));
        let mut walked = scenes.map(|scene| Self::walk(file, &scene, &mut nodes));
        walked.find(|scene| scene.as_ref().ok().is_none_or(&will_do)).transpose()
    }

    fn walk(file: &File, scene: &gltf::Scene<'a>, nodes: &mut usize) -> Result<Self> {
        let mut open = Vec::from_iter(scene.nodes().map(|node| (node, DMat4::IDENTITY)));
        let (mut found, mut triangles, mut vertices) =
            (Self { parts: Vec::new(), clouds: Vec::new(), transforms: BTreeMap::new() }, 0_usize, 0_usize);
        while let Some((node, parent)) = open.pop() {
            *nodes += 1 + node.children().len();
            ensure!(*nodes <= 2 * NODES_MAX, "its nodes form a loop, or there are more than the limit of {NODES_MAX}");
            let mut own = Mat4::from_cols_array_2d(&node.transform().matrix()).as_dmat4();
            own.w_axis = file.translations[node.index()].map_or(own.w_axis, |exact| exact.extend(1.0));
            let transform = parent * own;
            found.transforms.insert(node.index(), transform);
            open.extend(node.children().map(|child| (child, transform)));
            let poses = 1 + morph_weights(&node).iter().filter(|weight| **weight != 0.0).count();
            let is_drawn = |part: &gltf::Primitive| triangles_of(part) > 0 || part.mode() == Mode::Points;
            for primitive in node.mesh().iter().flat_map(gltf::Mesh::primitives).filter(is_drawn) {
                let count = primitive.get(&Semantic::Positions).map_or(0, |all| all.count());
                triangles = triangles.saturating_add(triangles_of(&primitive));
                vertices = vertices.saturating_add(count.saturating_mul(poses));
                ensure!(triangles <= TRIANGLES_MAX, "it has more triangles than the limit of {TRIANGLES_MAX}");
                ensure!(vertices <= VERTICES_MAX, "it has more vertices than the limit of {VERTICES_MAX}");
                let list = if primitive.mode() == Mode::Points { &mut found.clouds } else { &mut found.parts };
                list.push((node.clone(), primitive));
            }
        }
        Ok(found)
    }

    fn placed(&self, node: &gltf::Node) -> Result<DMat4> {
        self.transforms.get(&node.index()).copied().context("a joint of its skin is not in its scene")
    }

    /// A point within the model, which its vertices are measured from. A surveyed one can be millions of metres from the
    /// file's own origin, where single precision would crush it.
    pub fn origin(&self) -> Result<DVec3> {
        let (first, _) = self.parts.iter().chain(&self.clouds).next().context("it has nothing in it")?;
        Ok(self.placed(&first.skin().and_then(|skin| skin.joints().next()).unwrap_or(first.clone()))?.w_axis.truncate())
    }

    /// A node's transform, from that origin.
    pub fn transform(&self, node: &gltf::Node) -> Result<DMat4> {
        Ok(DMat4::from_translation(-self.origin()?) * self.placed(node)?)
    }

    pub fn points(&self, file: &File) -> Result<Vec<ImportedVertex>> {
        let mut all = Surface::default();
        self.clouds.iter().try_for_each(|(node, cloud)| all.add(file, cloud, &Pose::of(file, self, node)?))?;
        Ok(all.vertices)
    }

    /// One for each material.
    pub fn surfaces(&self, file: &File) -> Result<Vec<Surface>> {
        let mut by_material = BTreeMap::new();
        for parts in self.parts.chunk_by(|a, b| a.0.index() == b.0.index()) {
            let pose = Pose::of(file, self, &parts[0].0)?;
            for (_, primitive) in parts {
                let material = primitive.material();
                let surface = by_material.entry(material.index()).or_insert_with(|| Surface::of(&material));
                surface.add(file, primitive, &pose)?;
            }
        }
        Ok(by_material.into_values().collect())
    }
}
