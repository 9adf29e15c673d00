//! A kernel's shader, and its pipelines: one for each group size and amount of local memory that it is launched with.

use super::{MachineCode, Samplers, SetLayout, cache::Cache, scratch, statistics};
use crate::error::{Result, ensure};
use crate::exit;
use crate::vulkan::device::LogicalDevice;
use ash::vk;
use std::ffi::CString;
use std::sync::{Arc, LazyLock};
use vulcl_interface::{
    ENTRY_POINT, ImageUse, SPEC_COARSENING, SPEC_GROUP_ITEMS, SPEC_GROUP_SIZE, SPEC_LOCAL_BYTES, SPEC_OVERHANGS,
};

/// A longer shader seldom fits the registers at the greatest width, and takes long to compile twice.
const SHORT_WORDS: usize = 8000;

/// The values of a shader's specialisation constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Specialisation {
    pub group_size: [u32; 3],
    pub local_bytes: u32,
    /// The last groups reach past the end of the range.
    pub overhangs: bool,
    /// Each invocation does the work of two work-items.
    pub coarsening: u32,
}

impl Specialisation {
    /// For a shader of the driver's own, whose group is one row.
    pub(in crate::vulkan) fn row(items: u32) -> Self {
        Self { group_size: [items, 1, 1], local_bytes: 16, overhangs: false, coarsening: 1 }
    }
}

/// Keeps one shader's compiled pipelines between runs, as `VkPipelineCache` data.
pub trait PipelineStore: Send + Sync {
    /// Vulkan drivers trust this data, so it must be exactly what [`Self::save`] was given.
    fn load(&self, specialisation: Specialisation) -> Option<Vec<u8>>;
    fn save(&self, specialisation: Specialisation, data: &[u8]);
}

pub struct Shader {
    /// The name of its kernel.
    pub name: Arc<str>,
    module: Arc<Module>,
    pub store: Option<Box<dyn PipelineStore>>,
    /// The size of the subgroups that it counts on, and whether the device must be asked for it.
    subgroups: Option<(u32, bool)>,
    is_short: bool,
}

struct Module {
    device: Arc<LogicalDevice>,
    raw: vk::ShaderModule,
    layout: vk::PipelineLayout,
    set: Option<SetLayout>,
}

pub struct Pipeline {
    module: Arc<Module>,
    pub(in crate::vulkan) raw: vk::Pipeline,
}

impl Shader {
    /// `spirv` must be a valid module for the device's target.
    pub fn new(
        samplers: &Arc<Samplers>,
        name: &str,
        spirv: &[u32],
        push_bytes: u32,
        images: &[ImageUse],
        buffers: usize,
        store: Option<Box<dyn PipelineStore>>,
    ) -> Result<Self> {
        let device = &samplers.device;
        device.ensure_intact()?;
        let most = device.description.max_bindings.unwrap_or(device.description.target.tuning.most_bindings) as usize;
        ensure!(
            buffers <= most,
            CL_OUT_OF_RESOURCES,
            "kernel `{name}` uses {buffers} buffers; the device binds {most}"
        );
        let set = (images.len() + buffers > 0).then(|| SetLayout::new(samplers, images, buffers)).transpose()?;
        let raw_set = set.as_ref().map(|set| set.raw);
        let mut module = Module { device: device.clone(), raw: Default::default(), layout: Default::default(), set };
        let code = vk::ShaderModuleCreateInfo::default().code(spirv);
        // SAFETY: the compiler's modules are valid for this device.
        module.raw = device.check("vkCreateShaderModule", unsafe { device.raw.create_shader_module(&code, None) })?;
        let range = [vk::PushConstantRange::default().stage_flags(vk::ShaderStageFlags::COMPUTE).size(push_bytes)];
        let layout = vk::PipelineLayoutCreateInfo::default().push_constant_ranges(&range[..(push_bytes > 0).into()]);
        // SAFETY: the compiler keeps `push_bytes` within the device's limit.
        let layout = unsafe { device.raw.create_pipeline_layout(&layout.set_layouts(raw_set.as_slice()), None) };
        module.layout = device.check("vkCreatePipelineLayout", layout)?;
        Ok(Self {
            name: name.into(),
            module: Arc::new(module),
            store,
            subgroups: None,
            is_short: spirv.len() <= SHORT_WORDS,
        })
    }

    /// For a kernel that names a size of subgroups.
    pub fn with_subgroups(self, size: Option<u32>) -> Self {
        let has_choice = self.module.device.description.target.subgroups().is_some_and(|it| it.smallest != it.largest);
        Self { subgroups: size.map(|size| (size, has_choice)), ..self }
    }

    pub fn has_descriptors(&self) -> bool {
        self.module.set.is_some()
    }

    /// Compiles on the calling thread, for a device that has no other work yet.
    pub(in crate::vulkan) fn pipeline(&self, specialisation: Specialisation) -> Result<Arc<Pipeline>> {
        let _turn = self.module.device.pipeline_turn();
        self.create(specialisation, None).map(|(pipeline, _)| Arc::new(pipeline))
    }

    /// Makes a pipeline for a specialisation that is within the device's limits. It may never return. Cache data from an
    /// earlier call makes it quick. Where none is given, it returns such data for the next call, if the driver has any.
    pub fn create(&self, specialisation: Specialisation, cached: Option<&[u8]>) -> Result<(Pipeline, Option<Vec<u8>>)> {
        exit::guarded(|| {
            let device = &self.module.device;
            device.ensure_intact()?;
            crate::sys::headroom::ensure(0)?;
            let cache = Cache::new(device, cached.unwrap_or_default())?;
            let pipeline = match self.widest(specialisation, cache.raw) {
                Some(pipeline) => pipeline,
                None => self.compile(specialisation, self.subgroups, cache.raw)?,
            };
            scratch::check(device, pipeline.raw)?;
            Ok((pipeline, if cached.is_none() { cache.data() } else { None }))
        })
    }

    /// A pipeline with the most work-items in a thread, where that suits the device and takes no spilling.
    fn widest(&self, specialisation: Specialisation, cache: vk::PipelineCache) -> Option<Pipeline> {
        let device = &self.module.device;
        let lanes = device.description.target.subgroups().filter(|it| it.smallest != it.largest)?.largest;
        let fills_threads = specialisation.group_size.iter().product::<u32>().is_multiple_of(lanes);
        if !device.description.quirks.prefers_wide_threads
            || !self.is_short
            || self.subgroups.is_some()
            || !fills_threads
        {
            return None;
        }
        let pipeline = self.compile(specialisation, Some((lanes, true)), cache).ok()?;
        (MachineCode::of(device, pipeline.raw)?.spills()? == 0).then_some(pipeline)
    }

    fn compile(
        &self,
        specialisation: Specialisation,
        subgroups: Option<(u32, bool)>,
        cache: vk::PipelineCache,
    ) -> Result<Pipeline> {
        static NAME: LazyLock<CString> = LazyLock::new(|| CString::new(ENTRY_POINT).unwrap_or_default());
        let ids =
            SPEC_GROUP_SIZE.into_iter().chain([SPEC_LOCAL_BYTES, SPEC_OVERHANGS, SPEC_COARSENING, SPEC_GROUP_ITEMS]);
        let entry =
            |(constant_id, index): (u32, u32)| vk::SpecializationMapEntry { constant_id, offset: index * 4, size: 4 };
        let entries: Vec<_> = ids.zip(0..).map(entry).collect();
        let items: u32 = specialisation.group_size.iter().product();
        let Specialisation { group_size, local_bytes, overhangs, coarsening } = specialisation;
        let values = group_size.into_iter().chain([local_bytes, overhangs.into(), coarsening, items]);
        let values: Vec<u8> = values.flat_map(u32::to_ne_bytes).collect();
        let constants = vk::SpecializationInfo::default().map_entries(&entries).data(&values);
        let mut stage = vk::PipelineShaderStageCreateInfo::default()
            .stage(vk::ShaderStageFlags::COMPUTE)
            .module(self.module.raw)
            .name(&NAME)
            .specialization_info(&constants);
        let mut required = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default();
        if let Some((size, has_choice)) = subgroups {
            required.required_subgroup_size = size;
            if has_choice {
                stage = stage.push_next(&mut required);
            }
            if self.subgroups.is_some() && items.is_multiple_of(size) {
                stage = stage.flags(vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS);
            }
        }
        let device = &self.module.device;
        let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(self.module.layout);
        let info = info.flags(statistics::flags(device));
        // SAFETY: the module and the layout are valid, and `info` outlives the call.
        let created = unsafe { device.raw.create_compute_pipelines(cache, &[info], None) };
        let raw = device.check("vkCreateComputePipelines", created.map_err(|(_, code)| code))?[0];
        Ok(Pipeline { module: self.module.clone(), raw })
    }
}

impl Pipeline {
    /// Where the Vulkan driver tells, and statistics are on.
    pub fn machine_code(&self) -> Option<MachineCode> {
        self.module.device.statistics.as_ref()?;
        exit::guarded(|| MachineCode::of(&self.module.device, self.raw))
    }

    pub(in crate::vulkan) fn layout(&self) -> vk::PipelineLayout {
        self.module.layout
    }

    pub(in crate::vulkan) fn set_layout(&self) -> Option<&SetLayout> {
        self.module.set.as_ref()
    }
}

impl Drop for Pipeline {
    fn drop(&mut self) {
        // SAFETY: work in flight holds its pipelines, so the device is done with this one.
        exit::destroy(|| unsafe { self.module.device.raw.destroy_pipeline(self.raw, None) });
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        // SAFETY: every pipeline holds its module, so none is left. Null handles are allowed.
        exit::destroy(|| unsafe {
            self.device.raw.destroy_pipeline_layout(self.layout, None);
            self.device.raw.destroy_shader_module(self.raw, None);
        });
    }
}
