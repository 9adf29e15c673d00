//! Samplers. A sampler is three settings, which a kernel gets packed into one integer.

use super::ffi::{Object, Raw, entry, object, property_list, unknown_query};
use crate::error::{Result, ensure, error};
use crate::handle::Handle;
use crate::runtime::{Context, memory::image};
use opencl_sys::*;
use std::sync::Arc;

/// In the order of OpenCL C's `CLK_ADDRESS_*`, which count in twos.
const ADDRESSING: [cl_addressing_mode; 5] =
    [CL_ADDRESS_NONE, CL_ADDRESS_CLAMP_TO_EDGE, CL_ADDRESS_CLAMP, CL_ADDRESS_REPEAT, CL_ADDRESS_MIRRORED_REPEAT];

/// In the order of OpenCL C's `CLK_FILTER_*`, which are 0x10 and 0x20.
const FILTERS: [cl_filter_mode; 2] = [CL_FILTER_NEAREST, CL_FILTER_LINEAR];

pub struct Sampler {
    handle: Handle,
    pub context: Arc<Context>,
    /// The normalisation, the addressing and the filter, as the application gave them.
    settings: [cl_uint; 3],
    properties: Vec<cl_sampler_properties>,
    /// The same sampler as OpenCL C spells it.
    pub bits: u32,
}

object!(Sampler, "sampler", CL_INVALID_SAMPLER, clRetainSampler, clReleaseSampler);

fn create(context: Arc<Context>, settings: [u64; 3], properties: &[cl_sampler_properties]) -> Result<Raw> {
    ensure!(image::support(&context).next().is_some(), CL_INVALID_OPERATION, "no device of the context has images");
    let place = |known: &[cl_uint], value: u64, what: &str| {
        let found = known.iter().position(|&it| u64::from(it) == value);
        found.map(|place| place as u32).ok_or_else(|| error!(CL_INVALID_VALUE, "{value:#x} isn't {what}"))
    };
    let bits = place(&[CL_FALSE, CL_TRUE], settings[0], "a cl_bool")?
        | place(&ADDRESSING, settings[1], "an addressing mode")? << 1
        | 0x10 << place(&FILTERS, settings[2], "a filter mode")?;
    let (settings, properties) = (settings.map(|it| it as cl_uint), properties.to_vec());
    Ok(Arc::new(Sampler { handle: Handle::default(), context, settings, properties, bits }).hand_out())
}

entry!(
    fn clCreateSampler(
        context: cl_context,
        normalised: cl_bool,
        addressing: cl_addressing_mode,
        filter: cl_filter_mode,
    ) -> Result<Raw> {
        create(Context::from_raw(context)?, [(normalised != CL_FALSE).into(), addressing.into(), filter.into()], &[])
    }

    fn clCreateSamplerWithProperties(context: cl_context, properties: *const cl_sampler_properties) -> Result<Raw> {
        // SAFETY: the caller gives null or a property list.
        let (context, properties) = (Context::from_raw(context)?, unsafe { property_list(properties) });
        let names = [CL_SAMPLER_NORMALIZED_COORDS, CL_SAMPLER_ADDRESSING_MODE, CL_SAMPLER_FILTER_MODE].map(u64::from);
        let mut given = [None; 3];
        for pair in properties.chunks_exact(2) {
            let slot = names.iter().position(|&name| name == pair[0]);
            let is_new = slot.is_some_and(|slot| given[slot].replace(pair[1]).is_none());
            ensure!(is_new, CL_INVALID_VALUE, "{:#x} isn't a sampler property, or is given twice", pair[0]);
        }
        let defaults = [CL_TRUE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST];
        create(context, std::array::from_fn(|slot| given[slot].unwrap_or(defaults[slot].into())), properties)
    }

    fn clGetSamplerInfo(sampler: cl_sampler, name: cl_sampler_info) -> Result<Info> {
        let sampler = Sampler::from_raw(sampler)?;
        Ok(match name {
            CL_SAMPLER_REFERENCE_COUNT => sampler.handle.references().into(),
            CL_SAMPLER_CONTEXT => sampler.context.as_raw().into(),
            CL_SAMPLER_NORMALIZED_COORDS => sampler.settings[0].into(),
            CL_SAMPLER_ADDRESSING_MODE => sampler.settings[1].into(),
            CL_SAMPLER_FILTER_MODE => sampler.settings[2].into(),
            CL_SAMPLER_PROPERTIES => sampler.properties[..].into(),
            _ => return Err(unknown_query(name)),
        })
    }
);
