//! The table at the head of a b3dm, i3dm or pnts file, which says where its model or its points are.

use super::files::parse_json;
use super::volume::east_north_up;
use anyhow::{Context, Result, anyhow, ensure};
use bytemuck::{Pod, pod_collect_to_vec};
use glam::{DMat3, DMat4, DVec2, DVec3, Vec3};
use serde::Deserialize;
use serde_json::Value;

/// For points that have no colour.
const GREY: [u8; 4] = [170, 170, 170, 255];

pub struct FeatureTable<'a> {
    json: Value,
    binary: &'a [u8],
}

fn from_octahedral(stored: [u16; 2]) -> DVec3 {
    let spot = DVec2::from(stored.map(f64::from)) / 65535.0 * 2.0 - 1.0;
    let z = 1.0 - spot.abs().element_sum();
    (spot - spot.signum() * (-z).max(0.0)).extend(z).normalize()
}

impl<'a> FeatureTable<'a> {
    pub fn parse(json: &[u8], binary: &'a [u8]) -> Result<Self> {
        let json = if json.is_empty() { Value::Null } else { parse_json(json).context("its feature table")? };
        Ok(Self { json, binary })
    }

    /// So many of a property, if it has that one in its binary part.
    fn array<T: Pod>(&self, name: &str, count: usize) -> Result<Option<Vec<T>>> {
        let Some(offset) = self.json[name]["byteOffset"].as_u64() else { return Ok(None) };
        let bytes = self.binary.get(offset as usize..).and_then(|from| from.get(..count.checked_mul(size_of::<T>())?));
        Ok(Some(pod_collect_to_vec(bytes.with_context(|| format!("its {name} lies outside its feature table"))?)))
    }

    fn vectors(&self, name: &str, count: usize) -> Result<Option<Vec<DVec3>>> {
        Ok(self.array::<Vec3>(name, count)?.map(|all| all.iter().map(|own| own.as_dvec3()).collect()))
    }

    fn vector(&self, name: &str) -> Result<Option<DVec3>> {
        Ok(self.vectors(name, 1)?.map(|one| one[0]).or(DVec3::deserialize(&self.json[name]).ok()))
    }

    fn count(&self, name: &str) -> Result<usize> {
        let stored = self.array::<u32>(name, 1)?.map(|one| u64::from(one[0]));
        Ok(stored.or(self.json[name].as_u64()).with_context(|| format!("its feature table has no {name}"))? as usize)
    }

    pub fn centre(&self) -> Result<DVec3> {
        Ok(self.vector("RTC_CENTER")?.unwrap_or_default())
    }

    /// From its centre.
    fn positions(&self, count: usize) -> Result<Vec<DVec3>> {
        if let Some(plain) = self.vectors("POSITION", count)? {
            return Ok(plain);
        }
        let stored =
            self.array::<[u16; 3]>("POSITION_QUANTIZED", count)?.context("its feature table has no POSITION")?;
        let volume = self.vector("QUANTIZED_VOLUME_OFFSET")?.zip(self.vector("QUANTIZED_VOLUME_SCALE")?);
        let (offset, scale) = volume.context("its positions are quantised, but it does not say to what volume")?;
        Ok(stored.iter().map(|own| offset + DVec3::from(own.map(f64::from)) / 65535.0 * scale).collect())
    }

    /// The numbers of each of these properties that is compressed with Draco. Each has so many to a point.
    fn draco(&self, properties: [(&str, usize); 3]) -> Result<[Option<Vec<f32>>; 3]> {
        let draco = &self.json["extensions"]["3DTILES_draco_point_compression"];
        if draco.is_null() {
            return Ok(Default::default());
        }
        let packed = self.binary.get(draco["byteOffset"].as_u64().unwrap_or(0) as usize..).unwrap_or_default();
        let mut cloud = draco_core::PointCloud::new();
        let decoded =
            draco_core::PointCloudDecoder::new().decode(&mut draco_core::DecoderBuffer::new(packed), &mut cloud);
        decoded.map_err(|error| anyhow!("its Draco data is damaged: {error}"))?;
        Ok(properties.map(|(name, each)| {
            let stored = cloud.attribute_by_unique_id(draco["properties"][name].as_u64()? as u32)?;
            Some(stored.read_f32s(cloud.num_points(), each))
        }))
    }

    fn colours(&self, count: usize) -> Result<Vec<[u8; 4]>> {
        let channel = |stored: u16, shift: u16, most: u16| ((stored >> shift & most) * 255 / most) as u8;
        Ok(if let Some(all) = self.array("RGBA", count)? {
            all
        } else if let Some(all) = self.array::<[u8; 3]>("RGB", count)? {
            all.into_iter().map(|[red, green, blue]| [red, green, blue, 255]).collect()
        } else if let Some(all) = self.array::<u16>("RGB565", count)? {
            all.into_iter().map(|own| [channel(own, 11, 31), channel(own, 5, 63), channel(own, 0, 31), 255]).collect()
        } else {
            let stored = self.array("CONSTANT_RGBA", 1)?.map(|one| one[0]);
            vec![stored.or(Deserialize::deserialize(&self.json["CONSTANT_RGBA"]).ok()).unwrap_or(GREY); count]
        })
    }

    /// In the tile's space, and their colours.
    pub fn points(&self) -> Result<(Vec<DVec3>, Vec<[u8; 4]>)> {
        let (centre, count) = (self.centre()?, self.count("POINTS_LENGTH")?);
        let [positions, rgba, rgb] = self.draco([("POSITION", 3), ("RGBA", 4), ("RGB", 3)])?;
        let positions = match positions {
            Some(all) => all.chunks_exact(3).map(|own| Vec3::from_slice(own).as_dvec3()).collect(),
            None => self.positions(count)?,
        };
        let mut colours = match rgba.map(|all| (all, 4)).or(rgb.map(|all| (all, 3))) {
            Some((all, each)) => {
                all.chunks_exact(each).map(|own| [own[0] as u8, own[1] as u8, own[2] as u8, 255]).collect()
            }
            None => self.colours(positions.len())?,
        };
        colours.resize(positions.len(), GREY);
        Ok((positions.into_iter().map(|position| centre + position).collect(), colours))
    }

    fn directions(&self, name: &str, count: usize) -> Result<Option<Vec<DVec3>>> {
        let packed = self.array(&format!("{name}_OCT32P"), count)?;
        Ok(self.vectors(name, count)?.or(packed.map(|all| all.into_iter().map(from_octahedral).collect())))
    }

    /// From each instance's space to the tile's.
    pub fn instances(&self) -> Result<Vec<DMat4>> {
        let (centre, count) = (self.centre()?, self.count("INSTANCES_LENGTH")?);
        let (ups, rights) = (self.directions("NORMAL_UP", count)?, self.directions("NORMAL_RIGHT", count)?);
        ensure!(ups.is_some() == rights.is_some(), "it has only one of NORMAL_UP and NORMAL_RIGHT");
        let (scales, stretches) = (self.array::<f32>("SCALE", count)?, self.vectors("SCALE_NON_UNIFORM", count)?);
        let instance = |(number, position): (usize, DVec3)| {
            let turn = match ups.as_ref().zip(rights.as_ref()).map(|(ups, rights)| (ups[number], rights[number])) {
                Some((up, right)) => DMat3::from_cols(right, up, right.cross(up)),
                None if self.json["EAST_NORTH_UP"] == true => east_north_up(centre + position),
                None => DMat3::IDENTITY,
            };
            let scale = stretches.as_ref().map_or(DVec3::ONE, |all| all[number])
                * scales.as_ref().map_or(1.0, |all| all[number].into());
            DMat4::from_translation(centre + position) * DMat4::from_mat3(turn) * DMat4::from_scale(scale)
        };
        Ok(self.positions(count)?.into_iter().enumerate().map(instance).collect())
    }
}
