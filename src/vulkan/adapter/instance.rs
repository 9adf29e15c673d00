//! The Vulkan instance, which lasts only while devices are being listed or any is open.
//!
//! Drivers keep threads and connections to the kernel for as long as an instance, and a forked child could use
//! neither. So a physical device is remembered by its [`Identity`], and found again in the next instance.

use super::quirks;
use crate::error::{Result, error};
use crate::exit;
use crate::sys::{environment, fork::Unforkable, headroom};
use crate::vulkan::error::failure;
use ash::vk;
use parking_lot::Mutex;
use std::sync::{Arc, LazyLock, Weak};

const NO_LOADER: &str = "install the Vulkan loader (libvulkan1 on Debian and Ubuntu)";
pub const NO_DEVICE: &str = "install your GPU's Vulkan driver (mesa-vulkan-drivers for Intel and AMD on \
    Debian and Ubuntu), or lavapipe from Mesa 25 or later to run on the CPU";

pub struct Instance {
    pub entry: &'static ash::Entry,
    pub raw: ash::Instance,
    _unforkable: Unforkable,
}

/// What tells a physical device from the others, in any instance.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Identity {
    model: Model,
    /// How many devices of the same model come before it. Only a driver that is installed twice has any.
    earlier: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Model {
    numbers: [u32; 3],
    uuids: [[u8; vk::UUID_SIZE]; 2],
}

/// A physical device, with the instance that it belongs to.
pub struct PhysicalDevice {
    pub instance: Arc<Instance>,
    pub raw: vk::PhysicalDevice,
}

impl Instance {
    /// The instance that exists, or else a new one. An error says what to install.
    pub fn shared() -> Result<Arc<Self>> {
        static SHARED: Mutex<Weak<Instance>> = Mutex::new(Weak::new());
        let _unforkable = Unforkable::new();
        let mut shared = SHARED.lock();
        let instance = shared.upgrade().map_or_else(|| Self::with_quirks().map(Arc::new), Ok)?;
        *shared = Arc::downgrade(&instance);
        Ok(instance)
    }

    fn with_quirks() -> Result<Self> {
        let Some(variable) = quirks::without_avx512() else { return Self::new() };
        // lavapipe looks at the CPU when it is first asked for its device.
        environment::with_default(variable, || Self::new().inspect(|instance| _ = instance.physical_devices()))
    }

    fn new() -> Result<Self> {
        // SAFETY: the system's Vulkan loader is safe to load into any process.
        static LOADER: LazyLock<std::result::Result<ash::Entry, ash::LoadingError>> =
            LazyLock::new(|| unsafe { ash::Entry::load() });
        let no_loader = |why| error!(CL_DEVICE_NOT_AVAILABLE, "Vulkan can't be loaded ({why}): {NO_LOADER}");
        let entry = LOADER.as_ref().map_err(no_loader)?;
        let application = vk::ApplicationInfo::default().engine_name(c"vulcl").api_version(vk::API_VERSION_1_2);
        let info = vk::InstanceCreateInfo::default().application_info(&application);
        // SAFETY: `info` and what it points to outlive the call.
        let raw = unsafe { entry.create_instance(&info, None) }.map_err(|why| no_driver("vkCreateInstance", why))?;
        Ok(Self { entry, raw, _unforkable: Unforkable::new() })
    }

    pub fn physical_devices(&self) -> Result<Vec<(Identity, vk::PhysicalDevice)>> {
        // SAFETY: the instance is valid.
        let all = unsafe { self.raw.enumerate_physical_devices() };
        let mut named: Vec<(Identity, _)> = Vec::new();
        for physical in all.map_err(|why| no_driver("vkEnumeratePhysicalDevices", why))? {
            let model = self.model(physical);
            let earlier = named.iter().filter(|(known, _)| known.model == model).count();
            named.push((Identity { model, earlier }, physical));
        }
        Ok(named)
    }

    fn model(&self, physical: vk::PhysicalDevice) -> Model {
        let mut ids = vk::PhysicalDeviceIDProperties::default();
        // SAFETY: the instance gave us `physical`, which is asked for its ids only if its Vulkan has them.
        let core = unsafe {
            let core = self.raw.get_physical_device_properties(physical);
            if core.api_version >= vk::API_VERSION_1_1 {
                let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut ids);
                self.raw.get_physical_device_properties2(physical, &mut all);
            }
            core
        };
        Model {
            numbers: [core.vendor_id, core.device_id, core.driver_version],
            uuids: [ids.device_uuid, ids.driver_uuid],
        }
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: every device holds its instance, so none is left.
        exit::destroy(|| unsafe { self.raw.destroy_instance(None) });
        exit::after_instance();
    }
}

impl Identity {
    pub fn find(self) -> Result<PhysicalDevice> {
        headroom::ensure(0)?;
        // The loader passes over a driver that it has no room to load, without saying why.
        let gone = |why: &dyn std::fmt::Display| {
            error!(CL_OUT_OF_RESOURCES, "the device is gone, or there is no room to load its Vulkan driver: {why}")
        };
        let instance = Instance::shared().map_err(|why| gone(&why))?;
        let listed = instance.physical_devices().map_err(|why| gone(&why))?;
        let (_, raw) = listed.into_iter().find(|(it, _)| *it == self).ok_or_else(|| gone(&"it isn't listed"))?;
        Ok(PhysicalDevice { instance, raw })
    }
}

fn no_driver(call: &str, why: vk::Result) -> crate::error::Error {
    match why {
        vk::Result::ERROR_OUT_OF_HOST_MEMORY => failure(call, why),
        _ => error!(CL_DEVICE_NOT_AVAILABLE, "Vulkan has no working driver ({why:?}): {NO_DEVICE}"),
    }
}
