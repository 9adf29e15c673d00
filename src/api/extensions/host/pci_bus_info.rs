//! Where a device is on the PCI bus.

use crate::api::extensions::{Extension, Kind, always};
use opencl_sys::CL_DEVICE_PCI_BUS_INFO_KHR;

pub const EXTENSIONS: &[Extension] = &[Extension {
    suits: |device| device.pci_address.is_some(),
    describe: |device, name| match name {
        CL_DEVICE_PCI_BUS_INFO_KHR => Some(device.description().pci_address?[..].into()),
        _ => None,
    },
    ..Extension::new("cl_khr_pci_bus_info", Kind::Host, always)
}];
