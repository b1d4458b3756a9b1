//! The payload of a level: triangles and parts in groups, and a map of the ground under them.

use super::imported::{self, Imported, ImportedData};
use super::record::{from_planes, to_planes};
use super::vertex::{self, PackedVertex, Vertex};
use super::{AlignedBuffer, Form, GroundMap, MapData, Material, PackedPart};
use anyhow::{Context, Result, ensure};
use bytemuck::{Pod, Zeroable, bytes_of, cast_slice};
use std::ops::Range;

const GROUPS_MAX: usize = 256;

/// What a triangle needs of its shader. They are drawn in this order, which puts what hides the most first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum SurfaceKind {
    /// Walls, roofs and tree crowns.
    Building,
    /// Roads, pavements and lawns.
    Paving,
    /// Anything at all, under a map of light.
    Mixed,
    /// Ground that takes its colours from a picture.
    Painted,
    /// Anything at all, under a picture.
    Shore,
    /// All of it is under the sea.
    Water,
    /// So deep that the open sea behind it looks the same. Only a debug view draws it, and a city with no sea.
    SeaBed,
    /// What [`Self::Painted`] is drawn as where paving covers all but hairlines of it.
    Underlay,
}

impl SurfaceKind {
    pub const ALL: [Self; 8] = [
        Self::Building,
        Self::Paving,
        Self::Mixed,
        Self::Painted,
        Self::Shore,
        Self::Water,
        Self::SeaBed,
        Self::Underlay,
    ];
}

/// Triangles or parts that are drawn alike, and out to the same distance.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Group {
    kind: u16,
    casts_shadow: u8,
    form: u8,
    /// The error of leaving it out. It is infinite for what is always drawn.
    pub error_m: f32,
}

impl Group {
    pub fn new(kind: SurfaceKind, casts_shadow: bool, error_m: f32) -> Self {
        Self { kind: kind as u16, casts_shadow: casts_shadow.into(), form: Form::Triangles as u8, error_m }
    }

    /// Parts are all buildings, and all cast shadows.
    pub fn of_parts(form: Form, error_m: f32) -> Self {
        Self { form: form as u8, ..Self::new(SurfaceKind::Building, true, error_m) }
    }

    pub fn form(&self) -> Form {
        Form::ALL[usize::from(self.form) % Form::ALL.len()]
    }

    pub fn kind(&self) -> SurfaceKind {
        SurfaceKind::ALL.get(usize::from(self.kind)).copied().unwrap_or(SurfaceKind::Mixed)
    }

    pub fn casts_shadow(&self) -> bool {
        self.casts_shadow != 0
    }
}

/// A mesh as it is baked.
#[derive(Default)]
pub struct MeshData {
    pub vertices: Vec<Vertex>,
    pub indices: Vec<u32>,
    pub parts: Vec<PackedPart>,
    /// Those of triangles come first.
    pub groups: Vec<Group>,
    /// For each group in turn, where each child's indices or parts end. A tile with no children counts as its own one
    /// child.
    pub ends: Vec<u32>,
    pub imported: ImportedData,
    /// Where each child's imported indices end.
    pub imported_ends: Vec<u32>,
    pub map: Option<MapData>,
}

impl MeshData {
    pub fn encode(&self) -> AlignedBuffer {
        let step_m = vertex::step_m(&self.vertices);
        self.encode_with(&Vec::from_iter(self.vertices.iter().map(|vertex| vertex.packed(step_m))), step_m)
    }

    /// With vertices that are packed already, in place of its own.
    pub(super) fn encode_with(&self, vertices: &[PackedVertex], step_m: f32) -> AlignedBuffer {
        let Self { indices, parts, groups, ends, imported, imported_ends, map, .. } = self;
        // Each index is stored as its step from the last, which takes a quarter off the whole payload's packed size.
        let steps = indices.iter().scan(0, |last, &index| Some(index.wrapping_sub(std::mem::replace(last, index))));
        AlignedBuffer::join([
            &as_steps(vertices),
            cast_slice(&Vec::<u32>::from_iter(steps)),
            cast_slice(parts),
            cast_slice(&imported.vertices),
            cast_slice(&imported.indices),
            cast_slice(&imported.materials),
            cast_slice(&imported.texels),
            map.as_ref().map_or(&[], |map| &map.bytes),
            &map.as_ref().map(MapData::header).unwrap_or_default(),
            cast_slice(groups),
            cast_slice(ends),
            cast_slice(imported_ends),
            bytes_of(&step_m),
        ])
    }

    /// A copy of all that is in a level's payload, with each part as its triangles. It has no groups.
    pub fn triangles_of(drawable: &Drawable, materials: &[Material]) -> Result<Self> {
        let (buffer, mesh) = (&drawable.buffer, drawable.mesh.as_ref().context("it has no triangles")?);
        let [vertices, indices, parts, own_vertices, own_indices, own_materials, own_texels, ..] =
            arrays(buffer, mesh.format)?;
        let mut copy = Self {
            vertices: buffer.array(&vertices)?.iter().map(|own: &PackedVertex| own.unpacked(mesh.step_m)).collect(),
            indices: buffer.array(&indices)?.to_vec(),
            imported: ImportedData::copy_of(buffer, [own_vertices, own_indices, own_materials, own_texels])?,
            map: drawable.map_data(),
            ..Self::default()
        };
        for (number, group) in mesh.groups.iter().enumerate().skip(mesh.groups_of_triangles) {
            let (corners, Range { start, end }) = (group.form().corners(), mesh.items(number, 0..mesh.children()));
            let mut distinct = corners.clone();
            distinct.sort_unstable();
            distinct.dedup();
            for part in &buffer.array::<PackedPart>(&parts)?[start as usize..end as usize] {
                let first = copy.vertices.len();
                copy.indices
                    .extend(corners.iter().map(|own| (first + distinct.partition_point(|other| other < own)) as u32));
                copy.vertices.extend(distinct.iter().map(|&corner| part.corner(corner, materials)));
            }
        }
        Ok(copy)
    }
}

/// In byte planes, with each byte as its step from the one before. That takes a seventh off a cell's packed size.
fn as_steps(vertices: &[PackedVertex]) -> Vec<u8> {
    to_planes(vertices)
        .into_iter()
        .scan(0, |last, byte| Some(byte.wrapping_sub(std::mem::replace(last, byte))))
        .collect()
}

fn undo_steps(vertices: &mut [u8]) -> Result<()> {
    let mut last = 0_u8;
    for byte in vertices.iter_mut() {
        last = last.wrapping_add(*byte);
        *byte = last;
    }
    let whole = from_planes::<PackedVertex>(vertices)?;
    vertices.copy_from_slice(cast_slice(&whole));
    Ok(())
}

/// Format 2 lacks the third, which is the parts.
fn arrays(buffer: &AlignedBuffer, format: u32) -> Result<[Range<usize>; 13]> {
    if format > 2 {
        return buffer.split();
    }
    let own = buffer.split::<12>()?;
    Ok(std::array::from_fn(|number| match number {
        0 | 1 => own[number].clone(),
        2 => 0..0,
        _ => own[number - 1].clone(),
    }))
}

/// A decoded payload that goes to the GPU: its mesh's bytes into a buffer, and then its map's into a texture.
pub struct Drawable {
    pub mesh: Option<Mesh>,
    pub map: Option<GroundMap>,
    pub(super) buffer: AlignedBuffer,
    pub(super) mesh_bytes: usize,
}

impl Drawable {
    /// One that is no pack's, and has nothing else.
    pub fn of_imported(data: &ImportedData) -> Self {
        let ImportedData { vertices, indices, materials, texels } = data;
        let arrays: [&[u8]; 4] = [cast_slice(vertices), cast_slice(indices), cast_slice(materials), cast_slice(texels)];
        let word = |array: usize| arrays[..array].iter().map(|own| own.len() as u32 / 4).sum();
        let has_gaps = ImportedData::has_gaps(materials);
        let mesh = Mesh {
            step_m: 1.0,
            first_index_word: 0,
            first_part_word: 0,
            groups: Vec::new(),
            groups_of_triangles: 0,
            format: super::FORMAT,
            ends: Vec::new(),
            imported: Some(Imported { first_index_word: word(1), first_words: [0, 2, 3].map(word), has_gaps }),
            imported_ends: vec![indices.len() as u32],
        };
        Self { mesh: Some(mesh), map: None, buffer: AlignedBuffer::join(arrays), mesh_bytes: 4 * word(4) as usize }
    }

    pub fn mesh_bytes(&self) -> &[u8] {
        &self.buffer.bytes()[..self.mesh_bytes]
    }

    pub fn map_bytes(&self) -> &[u8] {
        &self.buffer.bytes()[self.mesh_bytes..][..self.map.map_or(0, |map| map.format.bytes())]
    }

    pub fn map_data(&self) -> Option<MapData> {
        Some(MapData { map: self.map?, bytes: self.map_bytes().to_vec() })
    }
}

/// Where the parts of a decoded mesh lie. Its vertices come first.
#[derive(Clone, Debug)]
pub struct Mesh {
    /// The unit of its vertices' positions.
    pub step_m: f32,
    pub first_index_word: u32,
    pub first_part_word: u32,
    pub groups: Vec<Group>,
    groups_of_triangles: usize,
    format: u32,
    ends: Vec<u32>,
    pub imported: Option<Imported>,
    imported_ends: Vec<u32>,
}

/// Whether `ends` cut `indices` into `count` runs of whole triangles.
fn are_cuts(ends: &[u32], count: usize, indices: &[u32]) -> bool {
    ends.len() == count
        && ends.is_sorted()
        && ends.iter().all(|end| end % 3 == 0)
        && ends.last().map_or(0, |&end| end as usize) == indices.len()
}

fn between(ends: &[u32], runs: Range<usize>) -> Range<u32> {
    runs.start.checked_sub(1).map_or(0, |before| ends[before])..ends[runs.end - 1]
}

impl Mesh {
    pub(super) fn decode(mut buffer: AlignedBuffer, children: usize, format: u32) -> Result<Drawable> {
        let [
            vertices,
            indices,
            parts,
            own_vertices,
            own_indices,
            materials,
            own_texels,
            texels,
            map,
            groups,
            ends,
            own_ends,
            step_m,
        ] = arrays(&buffer, format)?;
        if format > 2 {
            undo_steps(&mut bytemuck::cast_slice_mut(&mut buffer.0)[vertices.clone()])?;
        }
        let mut last = 0;
        for index in &mut buffer.0[indices.start / 4..indices.end / 4] {
            last = index.wrapping_add(last);
            *index = last;
        }
        let (all, own, own_materials) =
            (buffer.array::<u32>(&indices)?, buffer.array(&own_indices)?, buffer.array(&materials)?);
        let vertex_count = buffer.array::<PackedVertex>(&vertices)?.len() as u32;
        ensure!(all.iter().copied().max().is_none_or(|index| index < vertex_count), "an index is past its vertices");
        imported::check(buffer.array(&own_vertices)?, own, own_materials, buffer.array::<u32>(&own_texels)?.len())?;
        let (groups, ends, own_ends) =
            (buffer.array::<Group>(&groups)?, buffer.array(&ends)?, buffer.array(&own_ends)?);
        ensure!(groups.len() <= GROUPS_MAX && groups.iter().all(|group| group.error_m > 0.0), "its groups are broken");
        let groups_of_triangles = groups.iter().take_while(|group| group.form() == Form::Triangles).count();
        let (of_triangles, of_parts) = ends.split_at((groups_of_triangles * children).min(ends.len()));
        let are_parts_cut = groups[groups_of_triangles..].iter().all(|group| group.form() != Form::Triangles)
            && ends.len() == groups.len() * children
            && of_parts.is_sorted()
            && of_parts.last().map_or(0, |&end| end as usize) == buffer.array::<PackedPart>(&parts)?.len();
        ensure!(
            are_cuts(of_triangles, groups_of_triangles * children, all)
                && are_parts_cut
                && are_cuts(own_ends, children, own)
                && !all.is_empty(),
            "its index ranges do not match its children"
        );
        let step_m = buffer.array::<f32>(&step_m)?.first().filter(|step_m| (1e-6..=1.0).contains(*step_m));
        let word = |array: Range<usize>| array.start as u32 / 4;
        let imported = (!own.is_empty()).then(|| Imported {
            first_index_word: word(own_indices),
            first_words: [own_vertices, materials, own_texels].map(word),
            has_gaps: ImportedData::has_gaps(own_materials),
        });
        let mesh = Self {
            step_m: *step_m.context("its vertices have no unit")?,
            first_index_word: word(indices),
            first_part_word: word(parts),
            groups: groups.to_vec(),
            groups_of_triangles,
            format,
            ends: ends.to_vec(),
            imported,
            imported_ends: own_ends.to_vec(),
        };
        Ok(Drawable {
            mesh: Some(mesh),
            map: GroundMap::decode(&buffer, &texels, &map)?,
            mesh_bytes: texels.start,
            buffer,
        })
    }

    pub fn children(&self) -> usize {
        self.imported_ends.len()
    }

    /// The indices or the parts that some children, which are at least one, have in a group.
    pub fn items(&self, group: usize, children: Range<usize>) -> Range<u32> {
        let skipped = if group < self.groups_of_triangles { 0 } else { self.groups_of_triangles };
        let first = (group - skipped) * self.children();
        between(&self.ends[skipped * self.children()..], first + children.start..first + children.end)
    }

    /// For each group in turn, and then for any imported triangles, where each child's items end.
    pub fn all_ends(&self) -> Vec<u32> {
        [&self.ends[..], if self.imported.is_some() { &self.imported_ends } else { &[] }].concat()
    }

    pub fn imported_indices(&self, children: Range<usize>) -> Range<u32> {
        between(&self.imported_ends, children)
    }
}
