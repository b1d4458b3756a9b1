//! Where a primitive's vertices are when nothing is animated: morphed by the default weights, and then placed by their
//! node or, if they are skinned, by their joints alone.

use super::file::{self, File};
use super::scene::{Scene, morph_weights};
use anyhow::{Context, Result};
use glam::{Mat3, Mat4, Vec3};
use gltf::accessor::DataType::{F32, U8, U16};
use gltf::accessor::Dimensions;
use gltf::mesh::Semantic;

pub struct Pose<'a> {
    weights: &'a [f32],
    transform: Mat4,
    /// If it is skinned: for each joint, from the mesh's space to the model's.
    joints: Option<Vec<Mat4>>,
}

pub struct Posed {
    pub positions: Vec<Vec3>,
    /// Zero where the file has none.
    pub normals: Vec<Vec3>,
    pub is_mirrored: bool,
}

impl<'a> Pose<'a> {
    pub fn of(file: &File, scene: &Scene, node: &gltf::Node<'a>) -> Result<Self> {
        let joints = |skin: gltf::Skin| {
            let stored = skin.inverse_bind_matrices();
            stored.iter().try_for_each(|all| file::check(all, "inverse bind matrices", &[Dimensions::Mat4], &[F32]))?;
            let mut binds =
                skin.reader(|buffer| file.buffer(buffer)).read_inverse_bind_matrices().into_iter().flatten();
            let matrix = |joint| {
                let bind = binds.next().map_or(Mat4::IDENTITY, |bind| Mat4::from_cols_array_2d(&bind));
                Ok((scene.transform(&joint)? * bind.as_dmat4()).as_mat4())
            };
            skin.joints().map(matrix).collect::<Result<_>>()
        };
        let (transform, joints) = (scene.transform(node)?.as_mat4(), node.skin().map(joints).transpose()?);
        Ok(Self { weights: morph_weights(node), transform, joints })
    }

    /// The primitive's positions and normals must have been checked, and it has `count` of them.
    pub fn apply(&self, file: &File, primitive: &gltf::Primitive, count: usize) -> Result<Posed> {
        let reader = primitive.reader(|buffer| file.buffer(buffer));
        let mut positions =
            Vec::from_iter(reader.read_positions().context("it has no positions")?.take(count).map(Vec3::from));
        let mut normals = Vec::from_iter(reader.read_normals().into_iter().flatten().take(count).map(Vec3::from));
        normals.resize(positions.len(), Vec3::ZERO);
        for (target, &weight) in primitive.morph_targets().zip(self.weights).filter(|(_, weight)| **weight != 0.0) {
            for (all, moves) in [(&mut positions, target.positions()), (&mut normals, target.normals())] {
                let Some(moves) = moves else { continue };
                file::check(&moves, "morph targets", &[Dimensions::Vec3], &[F32])?;
                let moves = gltf::accessor::Iter::<[f32; 3]>::new(moves, |buffer| file.buffer(buffer));
                all.iter_mut().zip(moves.into_iter().flatten()).for_each(|(own, by)| *own += Vec3::from(by) * weight);
            }
        }
        let blends = self.blends(file, primitive, count)?;
        let turn = |transform: Mat4| Mat3::from_mat4(transform).inverse().transpose();
        let rigid = (self.transform, turn(self.transform));
        for (number, (position, normal)) in positions.iter_mut().zip(&mut normals).enumerate() {
            let (transform, turn) = blends.get(number).map_or(rigid, |&blend| (blend, turn(blend)));
            (*position, *normal) = (transform.transform_point3(*position), turn * *normal);
        }
        Ok(Posed { positions, normals, is_mirrored: blends.first().unwrap_or(&self.transform).determinant() < 0.0 })
    }

    /// For each vertex, its joints' matrices blended by its weights. Empty if the primitive is not skinned.
    fn blends(&self, file: &File, primitive: &gltf::Primitive, count: usize) -> Result<Vec<Mat4>> {
        let (Some(matrices), mut sums) = (&self.joints, Vec::new()) else { return Ok(Vec::new()) };
        let reader = primitive.reader(|buffer| file.buffer(buffer));
        let stored = |set| Some((set, primitive.get(&Semantic::Joints(set))?, primitive.get(&Semantic::Weights(set))?));
        for (set, joints, weights) in (0..).map_while(stored) {
            file::check(&joints, "joints", &[Dimensions::Vec4], &[U8, U16])?;
            file::check(&weights, "weights", &[Dimensions::Vec4], &[F32, U8, U16])?;
            sums.resize(count, Mat4::ZERO);
            let joints = reader.read_joints(set).into_iter().flat_map(|all| all.into_u16());
            let weights = reader.read_weights(set).into_iter().flat_map(|all| all.into_f32());
            for (sum, (joints, weights)) in sums.iter_mut().zip(joints.zip(weights)) {
                for (joint, weight) in joints.into_iter().zip(weights).filter(|(_, weight)| *weight > 0.0) {
                    *sum += *matrices.get(usize::from(joint)).context("a vertex names a joint that its skin lacks")?
                        * weight;
                }
            }
        }
        // Weights should add up to one, and as bytes they seldom do. A vertex with none goes with the first joint.
        let whole = |sum: Mat4| {
            if sum.w_axis.w > 0.0 { sum / sum.w_axis.w } else { matrices.first().copied().unwrap_or_default() }
        };
        Ok(sums.into_iter().map(whole).collect())
    }
}
