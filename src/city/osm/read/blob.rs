//! The framing of a PBF file, and the compressions that `osmpbf` does not read.

use super::CUT_SHORT;
use anyhow::{Context, Result, bail, ensure};
use osmpbf::{Blob, BlobReader, MAX_BLOB_HEADER_SIZE, MAX_BLOB_MESSAGE_SIZE};
use protobuf::well_known_types::empty::Empty;
use protobuf::{Message, UnknownValueRef};
use std::io::Read;

// The numbers of the fields of `BlobHeader`, and then of `Blob`, in the format's fileformat.proto.
const DATA_SIZE: u32 = 3;
const RAW: u32 = 1;
const RAW_SIZE: u32 = 2;
const LZMA: u32 = 4;
const BZIP2: u32 = 5;
const LZ4: u32 = 6;
const ZSTD: u32 = 7;

/// A message, with its fields by their numbers.
#[derive(Default)]
struct Fields(Empty);

impl Fields {
    fn read(file: &mut impl Read, length: u64, length_max: u64) -> Option<Self> {
        let mut bytes = vec![0; (length <= length_max).then_some(length)? as usize];
        file.read_exact(&mut bytes).ok()?;
        Empty::parse_from_bytes(&bytes).ok().map(Self)
    }

    fn number(&self, field: u32) -> Option<u64> {
        if let UnknownValueRef::Varint(number) = self.0.unknown_fields().get(field)? { Some(number) } else { None }
    }

    fn bytes(&self, field: u32) -> Option<&[u8]> {
        match self.0.unknown_fields().get(field)? {
            UnknownValueRef::LengthDelimited(bytes) => Some(bytes),
            _ => None,
        }
    }
}

/// The same blob with no compression, unless that is zlib's.
fn unpacked(blob: Fields) -> Result<Fields> {
    let size = blob.number(RAW_SIZE).unwrap_or(MAX_BLOB_MESSAGE_SIZE).min(MAX_BLOB_MESSAGE_SIZE) as usize;
    let raw = match (blob.bytes(LZ4), blob.bytes(ZSTD)) {
        (Some(packed), _) => lz4_flex::block::decompress(packed, size).ok(),
        (_, Some(packed)) => zstd::bulk::decompress(packed, size).ok(),
        _ if blob.bytes(LZMA).or(blob.bytes(BZIP2)).is_some() => {
            bail!("its blocks are compressed with LZMA or bzip2; write it again with zlib, LZ4 or zstd")
        }
        _ => return Ok(blob),
    };
    let mut plain = Fields::default();
    plain.0.mut_unknown_fields().add_length_delimited(RAW, raw.context(CUT_SHORT)?);
    Ok(plain)
}

/// The next blob of `file`.
pub fn read(file: &mut impl Read) -> Result<Blob> {
    let mut length = [0; 4];
    ensure!(file.read_exact(&mut length).is_ok(), CUT_SHORT);
    let mut header = Fields::read(file, u32::from_be_bytes(length).into(), MAX_BLOB_HEADER_SIZE).context(CUT_SHORT)?;
    let blob = header.number(DATA_SIZE).and_then(|length| Fields::read(file, length, MAX_BLOB_MESSAGE_SIZE));
    let blob = unpacked(blob.context(CUT_SHORT)?)?.0.write_to_bytes()?;

    // The crate takes blobs only from a file, so this one is framed again as a file of its own.
    header.0.mut_unknown_fields().remove(DATA_SIZE);
    header.0.mut_unknown_fields().add_varint(DATA_SIZE, blob.len() as u64);
    let header = header.0.write_to_bytes()?;
    let framed = [&(header.len() as u32).to_be_bytes()[..], &header, &blob].concat();
    BlobReader::new(&framed[..]).next().and_then(Result::ok).context(CUT_SHORT)
}
