//! Lets the trace's summary see which bytes the host sends more than once.

use super::shape::Shape;
use crate::settings;
use crate::sys::memory::HostBytes;

/// Shorter writes are arguments and flags, and cost no more than their calls.
const LEAST_BYTES: usize = 64 << 10;
const PIECE_BYTES: usize = 1 << 20;

pub fn note_upload(host: HostBytes, shape: Shape) {
    if !settings::get().counts() || shape.bytes() < LEAST_BYTES {
        return;
    }
    let mut hasher = blake3::Hasher::new();
    for region in shape.regions() {
        for start in (0..region.len).step_by(PIECE_BYTES) {
            hasher.update(&host.part(region.from + start, PIECE_BYTES.min(region.len - start)).to_vec());
        }
    }
    let digest = u64::from_le_bytes(hasher.finalize().as_bytes().as_chunks().0[0]);
    tracing::debug!(target: "vulcl::counters", digest, bytes = shape.bytes());
}
