//! Messages on a byte stream: a length, then that many bytes of postcard.

use serde::{Serialize, de::DeserializeOwned};
use std::io::{self, Read, Write};

pub fn write_frame(mut to: impl Write, message: &impl Serialize) -> io::Result<()> {
    let body = postcard::to_stdvec(message).map_err(io::Error::other)?;
    to.write_all(&(body.len() as u64).to_le_bytes())?;
    to.write_all(&body)?;
    to.flush()
}

/// A stream that ends before the frame does gives [`io::ErrorKind::UnexpectedEof`].
pub fn read_frame<T: DeserializeOwned>(mut from: impl Read) -> io::Result<T> {
    let mut length = [0; 8];
    from.read_exact(&mut length)?;
    let length = u64::from_le_bytes(length);
    // Growing as bytes arrive keeps a nonsense length from reserving memory.
    let mut body = Vec::new();
    if (from.take(length).read_to_end(&mut body)? as u64) < length {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    // Decoding, and encoding again for the cache, would abort where this fails.
    std::hint::black_box(&mut Vec::<u8>::new()).try_reserve_exact(body.len().saturating_mul(3))?;
    postcard::from_bytes(&body).map_err(|why| io::Error::new(io::ErrorKind::InvalidData, why))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frame_reads_back_whole_or_not_at_all() {
        let mut bytes = Vec::new();
        write_frame(&mut bytes, &"message").unwrap();
        assert_eq!(read_frame::<String>(&bytes[..]).unwrap(), "message");
        for cut in 0..bytes.len() {
            assert_eq!(read_frame::<String>(&bytes[..cut]).unwrap_err().kind(), io::ErrorKind::UnexpectedEof);
        }
    }
}
