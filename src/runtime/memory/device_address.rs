//! Buffers whose device addresses the application has asked for, so that a pointer leads back to its buffer.
//!
//! A buffer never moves on a device, and neither does its replica on another.

use super::svm;
use crate::error::{Result, ensure};
use crate::runtime::engine::Engine;
use crate::runtime::{Context, Memory};
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

/// By the engine's own address, and then by the buffer's on that device. Buffers that are gone are swept out later.
#[derive(Default)]
pub struct Addressed(Mutex<BTreeMap<(usize, u64), Weak<Memory>>>);

pub fn ensure_offered(context: &Context) -> Result<()> {
    let is_offered = context.devices.iter().any(|device| !device.target().emulated.addresses);
    ensure!(is_offered, CL_INVALID_OPERATION, "no device of the context has cl_ext_buffer_device_address");
    Ok(())
}

/// The buffer's address on each device of its context.
pub fn addresses(memory: &Arc<Memory>) -> Result<Vec<u64>> {
    let (context, root) = (memory.context(), memory.parent.as_ref().unwrap_or(memory));
    root.exposed.get_or_init(|| context.holds.expose());
    let on_device = |device: &Arc<_>| {
        let engine = context.engine(device)?;
        let home = root.settle(engine)?;
        let start = match root.allocation().is_some() || Arc::ptr_eq(&home.engine, engine) {
            true => home.buffer().address(),
            false => root.storage().replica(engine)?.buffer().address(),
        };
        let mut known = context.addressed.0.lock();
        let earlier = known.insert((Arc::as_ptr(engine).addr(), start + root.origin as u64), Arc::downgrade(root));
        if earlier.is_none() && known.len().is_power_of_two() {
            known.retain(|_, memory| memory.strong_count() > 0);
        }
        Ok(start + memory.origin as u64)
    };
    context.devices.iter().map(on_device).collect()
}

/// To be called when the application has released an object, which may have kept a buffer whose address it knows.
pub fn retire(memory: &Arc<Memory>) {
    for buffer in std::iter::successors(Some(memory), |child| child.parent.as_ref()) {
        buffer.exposed.get().into_iter().for_each(|&since| buffer.context().holds.retire(buffer.clone(), since));
    }
}

/// What a pointer that a kernel of this device is given leads into, if anything that we know.
pub fn target(context: &Arc<Context>, engine: &Arc<Engine>, address: u64) -> Option<Arc<Memory>> {
    svm::view(context, address as usize).map(|(view, _)| view).or_else(|| {
        let (device, known) = (Arc::as_ptr(engine).addr(), context.addressed.0.lock());
        let mut before = known.range((device, 0)..=(device, address)).rev();
        let (start, memory) = before.find_map(|(&(_, start), memory)| Some((start, memory.upgrade()?)))?;
        // This may now be the buffer's last holder, and nothing is to be destroyed under the lock.
        drop(known);
        (address - start < memory.size as u64).then_some(memory)
    })
}
