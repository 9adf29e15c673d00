//! Buffers whose device addresses the application has asked for, so that a pointer leads back to its buffer.
//!
//! Such an address stays valid, because neither a buffer nor its replica on another device ever moves.

use super::Memory;
use crate::error::{Result, ensure};
use crate::runtime::{Context, storage::table::Registration};
use std::sync::Arc;

pub fn ensure_offered(context: &Context) -> Result<()> {
    let is_offered = context.devices.iter().any(|device| !device.target.emulated.addresses);
    ensure!(is_offered, CL_INVALID_OPERATION, "no device of the context has cl_ext_buffer_device_address");
    Ok(())
}

/// The buffer's address on each device of its context.
pub fn addresses(memory: &Arc<Memory>) -> Result<Vec<u64>> {
    let (context, root) = (&memory.context, memory.parent.as_ref().unwrap_or(memory));
    let on_device = |device: &Arc<_>| {
        let engine = context.engine(device)?;
        let home = root.settle(engine)?;
        match root.allocation().is_some() || Arc::ptr_eq(&home.engine, engine) {
            true => Ok((context.address_space(engine), home.buffer().address())),
            false => Ok((context.address_space(engine), root.storage().replica(engine)?.buffer().address())),
        }
    };
    let starts: Vec<_> = context.devices.iter().map(on_device).collect::<Result<_>>()?;
    let registrations = starts.iter().map(|&(space, start)| {
        Registration::on_device(space, start + root.origin as u64, root.size, Arc::<Memory>::downgrade(root))
    });
    root.exposed.get_or_init(|| (context.heap.holds.expose(), registrations.collect()));
    Ok(starts.iter().map(|(_, start)| start + memory.origin as u64).collect())
}

/// Must be called when the application releases an object. A launch may still reach its buffer, or that buffer's
/// parent, by an address.
pub fn retire(memory: &Arc<Memory>) {
    for buffer in std::iter::successors(Some(memory), |child| child.parent.as_ref()) {
        if let Some((since, _)) = buffer.exposed.get() {
            buffer.context.heap.holds.retire(buffer.clone(), *since);
        }
    }
}
