//! Program binaries. Applications store them, so every later release must open format 1, which
//! `docs/manual/programs.md` lays out. Only the contents of the *shortcut*, the compiled executable, may change,
//! because a release ignores a shortcut that doesn't bear its own stamp.

use crate::error::{Result, ensure, error};
use std::sync::Arc;
use vulcl_interface::{Executable, Object};

const MAGIC: &[u8; 8] = b"VULCLBIN";
const VERSION: u32 = 1;

/// The numbers are the format's, and also OpenCL's `cl_program_binary_type`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Object = 1,
    Library = 2,
    Executable = 4,
}

#[derive(Debug, PartialEq)]
pub struct Binary {
    pub kind: Kind,
    pub object: Object,
    /// The executable that was compiled from the object, with the [`super::compiler::stamp`] of its compiler.
    pub shortcut: Option<(blake3::Hash, Arc<Executable>)>,
}

impl Binary {
    pub fn encode(&self) -> Vec<u8> {
        let mut bytes = MAGIC.to_vec();
        bytes.extend(VERSION.to_le_bytes());
        bytes.extend((self.kind as u32).to_le_bytes());
        bytes.extend((self.object.0.len() as u64).to_le_bytes());
        bytes.extend(&self.object.0);
        if let Some((stamp, executable)) = &self.shortcut {
            bytes.extend(stamp.as_bytes());
            bytes = postcard::to_extend(&**executable, bytes).expect("a vector takes any bytes");
        }
        let checksum = blake3::hash(&bytes);
        bytes.extend(checksum.as_bytes());
        bytes
    }

    /// Keeps the shortcut only if it bears `stamp`.
    pub fn decode(bytes: &[u8], stamp: blake3::Hash) -> Result<Self> {
        let damaged = || error!(CL_INVALID_BINARY, "the binary is damaged or cut short");
        let body = bytes.strip_prefix(MAGIC).ok_or_else(|| error!(CL_INVALID_BINARY, "the binary isn't vulcl's"))?;
        let (version, body) = body.split_first_chunk().ok_or_else(damaged)?;
        let version = u32::from_le_bytes(*version);
        ensure!(version == VERSION, CL_INVALID_BINARY, "the binary has format {version}; this release reads {VERSION}");

        let (body, checksum) = body.split_last_chunk::<{ blake3::OUT_LEN }>().ok_or_else(damaged)?;
        if blake3::hash(&bytes[..bytes.len() - checksum.len()]) != *checksum {
            return Err(damaged());
        }
        let (kind, body) = body.split_first_chunk().ok_or_else(damaged)?;
        let kinds = [Kind::Object, Kind::Library, Kind::Executable];
        let kind = kinds.into_iter().find(|known| *known as u32 == u32::from_le_bytes(*kind)).ok_or_else(damaged)?;
        let (length, body) = body.split_first_chunk().ok_or_else(damaged)?;
        let length = usize::try_from(u64::from_le_bytes(*length)).map_err(|_| damaged())?;
        let (object, shortcut) = body.split_at_checked(length).ok_or_else(damaged)?;
        let shortcut = shortcut
            .strip_prefix(stamp.as_bytes())
            .and_then(|bytes| Some((stamp, Arc::new(postcard::from_bytes(bytes).ok()?))));
        Ok(Self { kind, object: Object(object.to_vec()), shortcut })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample() -> (Binary, blake3::Hash) {
        let stamp = blake3::hash(b"this release");
        let shortcut = Some((stamp, Arc::default()));
        (Binary { kind: Kind::Executable, object: Object(b"bitcode".to_vec()), shortcut }, stamp)
    }

    #[test]
    fn only_the_stamp_that_made_a_shortcut_gets_it() {
        let (binary, stamp) = sample();
        let bytes = binary.encode();
        assert!(bytes.starts_with(b"VULCLBIN\x01\0\0\0\x04\0\0\0\x07\0\0\0\0\0\0\0bitcode"));
        assert_eq!(Binary::decode(&bytes, stamp).unwrap(), binary);
        let other = blake3::hash(b"another release");
        assert_eq!(Binary::decode(&bytes, other).unwrap(), Binary { shortcut: None, ..binary });
    }

    #[test]
    fn any_flipped_bit_or_cut_is_refused() {
        let (binary, stamp) = sample();
        let whole = binary.encode();
        for position in 0..whole.len() {
            let mut damaged = whole.clone();
            damaged[position] ^= 1 << (position % 8);
            for bytes in [&damaged, &whole[..position]] {
                assert_eq!(Binary::decode(bytes, stamp).unwrap_err().code, opencl_sys::CL_INVALID_BINARY);
            }
        }
    }
}
