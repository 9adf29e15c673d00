//! The generation and the layout of an Intel GPU, by which oneAPI's libraries size their work.

use crate::api::extensions::{Extension, Kind, always};
use opencl_sys::*;

pub const EXTENSIONS: &[Extension] = &[Extension {
    suits: |device| device.hardware.intel.is_some(),
    describe: |device, name| {
        let it = device.description();
        let (model, units) = (it.hardware.intel?, it.reported_compute_units());
        let subslices = units.div_ceil(model.units_in_subslice);
        let slices = subslices.div_ceil(model.subslices_in_slice);
        Some(match name {
            CL_DEVICE_IP_VERSION_INTEL => model.ip_version().into(),
            CL_DEVICE_ID_INTEL => it.device_id.into(),
            CL_DEVICE_NUM_SLICES_INTEL => slices.into(),
            CL_DEVICE_NUM_SUB_SLICES_PER_SLICE_INTEL => subslices.div_ceil(slices).into(),
            CL_DEVICE_NUM_EUS_PER_SUB_SLICE_INTEL => units.div_ceil(subslices).into(),
            CL_DEVICE_NUM_THREADS_PER_EU_INTEL => model.threads_in_unit.into(),
            // No kernel here can reach the matrix engines, so their flag stays off.
            CL_DEVICE_FEATURE_CAPABILITIES_INTEL => {
                if it.fast_dot_products[0] { CL_DEVICE_FEATURE_FLAG_DP4A_INTEL } else { 0 }.into()
            }
            _ => return None,
        })
    },
    ..Extension::new("cl_intel_device_attribute_query", Kind::Host, always)
}];
