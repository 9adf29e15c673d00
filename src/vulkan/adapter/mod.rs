//! What a physical device is and can do: its features, limits and quirks, under a profile if one is set.
//!
//! Nothing here opens a device, and an [`Adapter`] holds no Vulkan object.

mod capabilities;
mod description;
mod features;
mod formats;
mod hardware;
mod instance;
mod language;
mod limits;
pub mod probe;
mod profile;
mod quirks;
mod reported;

pub use capabilities::Capabilities;
pub use description::{Description, Kind, Sharing};
pub use formats::{Format, ImageSupport, MAX_READ_IMAGES, MAX_WRITTEN_IMAGES};
pub use instance::{Identity, Instance, NO_DEVICE, PhysicalDevice};
pub use limits::{BUFFER_ALIGNMENT, MOST_BINDINGS};
pub use quirks::is_failed_mapping;

use crate::settings;
use ash::vk;
use reported::text;
use std::sync::OnceLock;

/// A usable physical device.
#[derive(Clone)]
pub struct Adapter {
    pub description: Description,
    pub(super) identity: Identity,
    pub(super) capabilities: Capabilities,
    /// What its target says of its arithmetic holds only once the probe has confirmed it.
    pub(super) needs_probe: bool,
    /// Its pipelines keep their statistics and their listings.
    pub(super) keeps_listings: bool,
    /// Known once the device has been opened to try it.
    pub(super) sharing: OnceLock<Sharing>,
    pub(super) host_sharing: OnceLock<Sharing>,
}

/// A device that isn't offered.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LeftOut {
    pub name: String,
    pub reason: String,
}

impl Adapter {
    pub(super) fn new(instance: &Instance, identity: Identity, physical: vk::PhysicalDevice) -> Result<Self, LeftOut> {
        let profile = settings::get().device_profile;
        // SAFETY: the instance gave us `physical`.
        let core = unsafe { instance.raw.get_physical_device_properties(physical) };
        let mut name = text(core.device_name_as_c_str());
        name.extend(profile.map(|profile| format!(" as {}", profile.name())));
        let left_out = |reason: &str| LeftOut { name: name.clone(), reason: reason.into() };
        if core.api_version < vk::API_VERSION_1_2 {
            let minor = vk::api_version_minor(core.api_version);
            return Err(left_out(&format!("it has Vulkan 1.{minor}, and 1.2 is needed")));
        }
        let reported = profile::report(&instance.raw, physical, profile);
        let missing = reported.features.missing();
        if !missing.is_empty() {
            return Err(left_out(&format!("it lacks the Vulkan features {}", missing.join(", "))));
        }
        let capabilities = Capabilities::of(instance, physical, &reported).map_err(left_out)?;
        let description = Description::of(name, &instance.raw, physical, &reported);
        let is_untested = quirks::is_untested_version(reported.properties.v12.driver_id, core.driver_version);
        let needs_probe = description.kind == Kind::Cpu || is_untested;
        Ok(Self {
            description,
            identity,
            capabilities,
            needs_probe,
            keeps_listings: false,
            sharing: OnceLock::new(),
            host_sharing: OnceLock::new(),
        })
    }

    /// The same device, to be opened with buffers that are bound by descriptors.
    pub(super) fn without_addresses(&self) -> Self {
        let mut adapter = self.clone();
        (adapter.description.max_bindings, adapter.description.target.emulated.addresses) = (Some(1), true);
        adapter
    }
}
