//! Contexts. The first one opens its Vulkan devices, and later ones share them until a device is lost.

use super::engine::{Destructors, Engine, Listener};
use super::{Device, storage::Heap, storage::table::Space};
use crate::error::{Result, error};
use crate::handle::Handle;
use std::sync::Arc;

/// The application's callback for errors that no call returns.
pub type ErrorCallback = Arc<dyn Fn(&str) + Send + Sync>;

pub struct Context {
    pub handle: Handle,
    /// No device is listed twice.
    pub devices: Vec<Arc<Device>>,
    pub heap: Heap,
    /// One for each device.
    engines: Vec<Arc<Engine>>,
    /// As the application gave them.
    pub properties: Vec<isize>,
    on_error: Option<ErrorCallback>,
    pub destructors: Destructors,
}

impl Context {
    pub fn new(
        devices: Vec<Arc<Device>>,
        properties: Vec<isize>,
        on_error: Option<ErrorCallback>,
    ) -> Result<Arc<Self>> {
        let engines = devices.iter().map(|device| Engine::of(&device.adapter.open()?)).collect::<Result<_>>()?;
        let (handle, destructors) = Default::default();
        Ok(Arc::new(Self { handle, devices, heap: Heap::new(), engines, properties, on_error, destructors }))
    }

    pub fn index_of(&self, device: &Device) -> Result<usize> {
        let index = self.devices.iter().position(|known| std::ptr::eq(&**known, device));
        index.ok_or_else(|| error!(CL_INVALID_DEVICE, "{device} isn't one of the context's devices"))
    }

    /// Fails where the device is lost.
    pub fn engine(&self, device: &Device) -> Result<&Arc<Engine>> {
        let engine = &self.engines[self.index_of(device)?];
        engine.gpu.ensure_alive().map(|()| engine)
    }

    /// Where the addresses of its buffers on a device are registered. They mean nothing to another context.
    pub fn address_space(&self, engine: &Engine) -> Space {
        Space::Device { context: std::ptr::from_ref(self).addr(), engine: std::ptr::from_ref(engine).addr() }
    }
}

impl Listener for Context {
    fn report(&self, message: &str) {
        self.on_error.iter().for_each(|callback| callback(message));
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        self.engines.iter().for_each(|engine| engine.gpu.free_spares());
    }
}

/// Keeps all the memory whose address the application knew when this was made. `storage::holds` explains how.
pub struct Hold {
    context: Arc<Context>,
    time: u64,
}

impl Hold {
    pub fn new(context: &Arc<Context>) -> Option<Self> {
        context.heap.holds.take().map(|time| Self { context: context.clone(), time })
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.context.heap.holds.release(self.time);
    }
}
