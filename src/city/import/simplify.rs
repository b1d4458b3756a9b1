//! Fewer triangles, by meshopt: down to an error, and then to a number of bytes.

use crate::model::Surface;
use crate::pack::{ImportedMaterial, ImportedVertex};
use meshopt::{SimplifyOptions, SimplifyVertex, VertexDataAdapter};

impl Surface {
    /// Merges vertices that are the same, and drops those that no triangle uses.
    pub fn weld(&mut self) {
        let (count, remap) = meshopt::generate_vertex_remap(&self.vertices, Some(&self.indices));
        self.indices.iter_mut().for_each(|index| *index = remap[*index as usize]);
        self.vertices = meshopt::remap_vertex_buffer(&self.vertices, count, &remap);
    }

    fn bytes(&self) -> usize {
        size_of_val(&self.vertices[..])
            + size_of_val(&self.indices[..]) * (1 + usize::from(self.material.has(ImportedMaterial::TWO_SIDED)))
    }

    /// Marks where the texture or the colour jumps. A hard edge may be smoothed over, but these would smear.
    fn seams(&self) -> Vec<SimplifyVertex> {
        let (count, spots) =
            meshopt::generate_vertex_remap(&Vec::from_iter(self.vertices.iter().map(|v| v.position)), None);
        let mut firsts = vec![None; count];
        let mark = |(vertex, spot): (&ImportedVertex, u32)| {
            let look = (vertex.uv, vertex.colour);
            if *firsts[spot as usize].get_or_insert(look) == look {
                SimplifyVertex::None
            } else {
                SimplifyVertex::Protect
            }
        };
        self.vertices.iter().zip(spots).map(mark).collect()
    }

    /// Stops at `share` of its triangles or at `error`, whichever comes first. `roughly` heeds only the shape.
    fn simplify(&mut self, share: f64, error: f32, roughly: bool) {
        /// How much a change of normal, texture coordinate and colour counts for, as a share of the model's size.
        const WEIGHTS: [f32; 8] = [0.01, 0.01, 0.01, 0.3, 0.3, 0.1, 0.1, 0.1];
        let attributes = |ImportedVertex { normal, uv, colour, .. }: &ImportedVertex| {
            let ([x, y, z, _], [r, g, b, _]) =
                (normal.map(|n| f32::from(n) / 127.0), colour.map(|c| f32::from(c) / 255.0));
            [x, y, z, uv[0], uv[1], r, g, b]
        };
        let positions = VertexDataAdapter::new(bytemuck::cast_slice(&self.vertices), size_of::<ImportedVertex>(), 0);
        let (Ok(positions), false) = (positions, self.indices.is_empty()) else { return };
        let target = (self.indices.len() as f64 * share) as usize / 3 * 3;
        self.indices = if roughly {
            meshopt::simplify_sloppy(&self.indices, &positions, target, 1.0, None)
        } else {
            let values = Vec::from_iter(self.vertices.iter().flat_map(attributes));
            // Parts smaller than the error may go altogether, but only if that error is one that cannot be seen.
            let prune = if error < f32::MAX { SimplifyOptions::Prune } else { SimplifyOptions::None };
            let options = SimplifyOptions::ErrorAbsolute | SimplifyOptions::Permissive | prune;
            meshopt::simplify_with_attributes_and_locks(
                &self.indices,
                &positions,
                &values,
                &WEIGHTS,
                size_of_val(&WEIGHTS),
                &self.seams(),
                target,
                error,
                options,
                None,
            )
        };
        self.vertices = meshopt::optimize_vertex_fetch(&mut self.indices, &self.vertices);
    }
}

/// Takes away what is within `error`, in the model's own units, and then whatever it must to fit `bytes_max`.
pub fn reduce(surfaces: &mut [Surface], error: f32, bytes_max: usize) {
    surfaces.iter_mut().filter(|_| error > 0.0).for_each(|surface| surface.simplify(0.0, error, false));
    for round in 0.. {
        let bytes: usize = surfaces.iter().map(Surface::bytes).sum();
        if bytes <= bytes_max {
            return;
        }
        // The careful way can get stuck, on a heap of loose leaves for one. The rough way cannot.
        surfaces
            .iter_mut()
            .for_each(|surface| surface.simplify(0.9 * bytes_max as f64 / bytes as f64, f32::MAX, round >= 2));
    }
}
