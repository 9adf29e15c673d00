//! Dot products of four 8-bit integers.

use crate::api::extensions::{Extension, Kind, with_language};
use crate::api::ffi::version;
use opencl_sys::*;

pub const EXTENSIONS: &[Extension] = &[Extension {
    // This version added the queries about acceleration.
    version: version(2, 0),
    features: |_| {
        vec!["__opencl_c_integer_dot_product_input_4x8bit", "__opencl_c_integer_dot_product_input_4x8bit_packed"]
    },
    describe: |device, name| match name {
        CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES => Some(
            (CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT | CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_PACKED).into(),
        ),
        // The last three are those with a saturating sum, which takes instructions of its own.
        CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT
        | opencl_sys::CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED => {
            Some([device.description().fast_dot_products, [false; 3]].as_flattened().into())
        }
        _ => None,
    },
    ..Extension::new("cl_khr_integer_dot_product", Kind::Macro, with_language)
}];
