//! All that a physical device reports, in Vulkan's own structs.
//!
//! Nothing else asks Vulkan for features, limits or extensions, so what a profile cuts from here is
//! gone for the whole driver. The struct of an extension that the device lacks is all zeros.

use super::hardware::Hardware;
use super::quirks::{self, PrivateMemory, Quirks};
use ash::{amd, ext, khr, nv, vk};
use std::ffi::CStr;
use vulcl_interface::{FloatTraits, Miscompiles};

pub(super) struct Reported {
    pub extensions: Extensions,
    pub features: Features,
    pub properties: Properties,
    pub families: Vec<vk::QueueFamilyProperties>,
    pub memory: vk::PhysicalDeviceMemoryProperties,
    /// What we know of its `float` and `double` instructions.
    pub arithmetic: (FloatTraits, FloatTraits),
    pub quirks: Quirks,
    pub miscompiles: Miscompiles,
    pub private_memory: PrivateMemory,
    pub hardware: Hardware,
}

pub(super) struct Extensions(Vec<vk::ExtensionProperties>);

#[derive(Default)]
pub(super) struct Features {
    pub core: vk::PhysicalDeviceFeatures,
    pub v11: vk::PhysicalDeviceVulkan11Features<'static>,
    pub v12: vk::PhysicalDeviceVulkan12Features<'static>,
    pub layout: vk::PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR<'static>,
    pub float_atomics: vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT<'static>,
    pub subgroup_sizes: vk::PhysicalDeviceSubgroupSizeControlFeatures<'static>,
    pub dot_product: vk::PhysicalDeviceShaderIntegerDotProductFeatures<'static>,
    pub clock: vk::PhysicalDeviceShaderClockFeaturesKHR<'static>,
    pub reconvergence: vk::PhysicalDeviceShaderSubgroupUniformControlFlowFeaturesKHR<'static>,
}

#[derive(Default)]
pub(super) struct Properties {
    pub core: vk::PhysicalDeviceProperties,
    pub v11: vk::PhysicalDeviceVulkan11Properties<'static>,
    pub v12: vk::PhysicalDeviceVulkan12Properties<'static>,
    pub sizes: vk::PhysicalDeviceMaintenance4Properties<'static>,
    pub import: vk::PhysicalDeviceExternalMemoryHostPropertiesEXT<'static>,
    pub subgroup_sizes: vk::PhysicalDeviceSubgroupSizeControlProperties<'static>,
    pub dot_product: vk::PhysicalDeviceShaderIntegerDotProductProperties<'static>,
    /// `None` without its extension.
    pub pci: Option<vk::PhysicalDevicePCIBusInfoPropertiesEXT<'static>>,
    pub drm: vk::PhysicalDeviceDrmPropertiesEXT<'static>,
    pub nvidia: vk::PhysicalDeviceShaderSMBuiltinsPropertiesNV<'static>,
    pub amd: vk::PhysicalDeviceShaderCoreProperties2AMD<'static>,
}

/// Adds to a chain the structs of the extensions that the device has.
macro_rules! chained {
    ($chain:expr, $extensions:expr, $($name:expr => $part:expr),+ $(,)?) => {{
        let mut chain = $chain;
        $(if $extensions.has($name) {
            chain = chain.push_next(&mut $part);
        })+
        chain
    }};
}

impl Extensions {
    pub fn of(instance: &ash::Instance, physical: vk::PhysicalDevice) -> Self {
        // SAFETY: the instance gave us `physical`.
        Self(unsafe { instance.enumerate_device_extension_properties(physical) }.unwrap_or_default())
    }

    pub fn has(&self, name: &CStr) -> bool {
        self.0.iter().any(|extension| extension.extension_name_as_c_str() == Ok(name))
    }

    pub fn retain(&mut self, keeps: impl Fn(&CStr) -> bool) {
        self.0.retain(|extension| extension.extension_name_as_c_str().is_ok_and(&keeps));
    }
}

impl Reported {
    /// Asks a device with Vulkan 1.2 about its core and these of its extensions.
    pub fn of(instance: &ash::Instance, physical: vk::PhysicalDevice, extensions: Extensions) -> Self {
        let features = Features::of(instance, physical, &extensions);
        let properties = Properties::of(instance, physical, &extensions);
        // SAFETY: the instance gave us `physical`.
        let families = unsafe { instance.get_physical_device_queue_family_properties(physical) };
        // SAFETY: the instance gave us `physical`.
        let memory = unsafe { instance.get_physical_device_memory_properties(physical) };
        let arithmetic = quirks::arithmetic(properties.v12.driver_id, &features.core);
        let quirks = Quirks::of(properties.v12.driver_id, properties.core.device_type);
        let miscompiles = quirks::miscompiles(
            properties.v12.driver_id,
            properties.core.driver_version,
            &features.v12,
            &features.float_atomics,
        );
        let private_memory = PrivateMemory::of(properties.v12.driver_id, &text(properties.core.device_name_as_c_str()));
        let hardware = Hardware::of(
            &properties.core,
            properties.v12.driver_id,
            &properties.drm,
            properties.subgroup_sizes.min_subgroup_size,
        );
        Self {
            extensions,
            features,
            properties,
            families,
            memory,
            arithmetic,
            quirks,
            miscompiles,
            private_memory,
            hardware,
        }
    }

    /// The family whose queues we use, with its index.
    pub fn queue_family(&self) -> Option<(u32, &vk::QueueFamilyProperties)> {
        let can = |family: &vk::QueueFamilyProperties, flag| family.queue_flags.contains(flag);
        let able = (0..).zip(&self.families).filter(|(_, it)| can(it, vk::QueueFlags::COMPUTE));
        able.min_by_key(|(_, it)| self.quirks.prefers_compute_queue && can(it, vk::QueueFlags::GRAPHICS))
    }
}

impl Features {
    fn of(instance: &ash::Instance, physical: vk::PhysicalDevice, extensions: &Extensions) -> Self {
        let mut all = Self::default();
        let mut chain = chained!(
            vk::PhysicalDeviceFeatures2::default().push_next(&mut all.v11).push_next(&mut all.v12),
            extensions,
            khr::workgroup_memory_explicit_layout::NAME => all.layout,
            ext::shader_atomic_float::NAME => all.float_atomics,
            ext::subgroup_size_control::NAME => all.subgroup_sizes,
            khr::shader_integer_dot_product::NAME => all.dot_product,
            khr::shader_subgroup_uniform_control_flow::NAME => all.reconvergence,
            khr::shader_clock::NAME => all.clock,
        );
        // SAFETY: the device has Vulkan 1.2 and every extension in the chain.
        unsafe { instance.get_physical_device_features2(physical, &mut chain) };
        all.core = chain.features;
        all
    }
}

impl Properties {
    fn of(instance: &ash::Instance, physical: vk::PhysicalDevice, extensions: &Extensions) -> Self {
        let mut all = Self::default();
        all.sizes.max_buffer_size = u64::MAX;
        let mut pci = vk::PhysicalDevicePCIBusInfoPropertiesEXT::default();
        let mut chain = chained!(
            vk::PhysicalDeviceProperties2::default().push_next(&mut all.v11).push_next(&mut all.v12),
            extensions,
            khr::maintenance4::NAME => all.sizes,
            ext::external_memory_host::NAME => all.import,
            ext::subgroup_size_control::NAME => all.subgroup_sizes,
            khr::shader_integer_dot_product::NAME => all.dot_product,
            ext::pci_bus_info::NAME => pci,
            ext::physical_device_drm::NAME => all.drm,
            nv::shader_sm_builtins::NAME => all.nvidia,
            amd::shader_core_properties2::NAME => all.amd,
        );
        // SAFETY: the device has Vulkan 1.2 and every extension in the chain.
        unsafe { instance.get_physical_device_properties2(physical, &mut chain) };
        all.core = chain.properties;
        all.pci = extensions.has(ext::pci_bus_info::NAME).then_some(pci);
        all
    }
}

pub(super) fn on(flag: vk::Bool32) -> bool {
    flag != vk::FALSE
}

pub(super) fn text<E>(name: Result<&CStr, E>) -> String {
    name.unwrap_or_default().to_string_lossy().into_owned()
}
