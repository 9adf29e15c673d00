//! Contexts. The first one opens its Vulkan devices, and later ones share them until a device is lost.

use super::Device;
use super::engine::{self, Destructors, Engine};
use super::memory::device_address::Addressed;
use super::memory::svm;
use super::storage::holds::Holds;
use crate::error::{Result, error};
use crate::handle::Handle;
use crate::vulkan::Gpu;
use std::sync::Arc;

/// The application's callback for errors that no call returns.
pub type Listener = Arc<dyn Fn(&str) + Send + Sync>;

pub struct Context {
    pub handle: Handle,
    /// Each is here once.
    pub devices: Vec<Arc<Device>>,
    pub svm: svm::Space,
    pub addressed: Addressed,
    pub holds: Holds,
    /// One for each device.
    engines: Vec<Arc<Engine>>,
    /// As the application gave them.
    pub properties: Vec<isize>,
    listener: Option<Listener>,
    destructors: Destructors,
}

impl Context {
    pub fn new(devices: Vec<Arc<Device>>, properties: Vec<isize>, listener: Option<Listener>) -> Result<Arc<Self>> {
        let engines = devices.iter().map(|device| engine::of(&device.adapter.open()?)).collect::<Result<_>>()?;
        Ok(Arc::new(Self {
            handle: Handle::default(),
            devices,
            svm: Default::default(),
            addressed: Default::default(),
            holds: Default::default(),
            engines,
            properties,
            listener,
            destructors: Destructors::default(),
        }))
    }

    pub fn index_of(&self, device: &Device) -> Result<usize> {
        let index = self.devices.iter().position(|known| std::ptr::eq(&**known, device));
        index.ok_or_else(|| error!(CL_INVALID_DEVICE, "{device} isn't one of the context's devices"))
    }

    /// Fails where the device is lost.
    pub fn engine(&self, device: &Device) -> Result<&Arc<Engine>> {
        let engine = &self.engines[self.index_of(device)?];
        engine.backend.gpu.ensure_alive().map(|()| engine)
    }

    pub fn gpu(&self, device: &Device) -> Result<&Arc<Gpu>> {
        Ok(&self.engine(device)?.backend.gpu)
    }

    /// Tells the application of an error that no call returns.
    pub fn report(&self, message: &str) {
        if let Some(listener) = &self.listener {
            listener(message);
        }
    }

    pub fn on_drop(&self, callback: impl FnOnce() + Send + 'static) {
        self.destructors.add(callback);
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        self.engines.iter().for_each(|engine| engine.backend.gpu.free_spares());
    }
}
