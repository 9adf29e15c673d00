//! A kernel's shader, and a pipeline for each group size and amount of local memory that it is launched with.

use super::descriptors::SetLayout;
use super::device::Device;
use super::{Gpu, exit, statistics};
use crate::error::{Result, ensure};
use ash::vk;
use parking_lot::Mutex;
use std::ffi::CString;
use std::sync::{Arc, LazyLock};
use tracing::field::{Empty, debug};
use vulcl_interface::{
    ENTRY_POINT, ImageUse, SPEC_GROUP_ITEMS, SPEC_GROUP_SIZE, SPEC_LOCAL_BYTES, SPEC_OVERHANGS, SPEC_TWINS,
};

/// The values of a shader's specialisation constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variant {
    pub group_size: [u32; 3],
    pub local_bytes: u32,
    pub overhangs: bool,
    pub twins: bool,
}

/// Keeps one shader's compiled pipelines between runs, as `VkPipelineCache` data.
pub trait PipelineStore: Send + Sync {
    /// Vulkan drivers trust this data, so it must be exactly what [`Self::save`] was given.
    fn load(&self, variant: Variant) -> Option<Vec<u8>>;
    fn save(&self, variant: Variant, data: &[u8]);
}

pub struct Shader {
    /// Its kernel's.
    pub name: Arc<str>,
    module: Arc<Module>,
    store: Option<Box<dyn PipelineStore>>,
    /// The size of the subgroups that it counts on, and whether the device must be asked for it.
    subgroups: Option<(u32, bool)>,
    /// The most recently used comes first.
    pipelines: Mutex<Vec<(Variant, Arc<Pipeline>)>>,
    /// Keeps two threads from compiling one variant.
    compiling: Mutex<()>,
}

/// A program that sweeps over group sizes mustn't fill memory with pipelines.
const KEPT_PIPELINES: usize = 256;

struct Module {
    device: Arc<Device>,
    raw: vk::ShaderModule,
    layout: vk::PipelineLayout,
    set: Option<SetLayout>,
}

pub struct Pipeline {
    module: Arc<Module>,
    pub(super) raw: vk::Pipeline,
}

impl Shader {
    /// `spirv` must be a valid module for the device's target.
    pub fn new(
        gpu: &Gpu,
        name: &str,
        spirv: &[u32],
        push_bytes: u32,
        images: &[ImageUse],
        buffers: usize,
        store: Option<Box<dyn PipelineStore>>,
    ) -> Result<Self> {
        let device = &gpu.device;
        device.ensure_intact()?;
        let most = gpu.description.max_bindings.unwrap_or(0) as usize;
        ensure!(
            buffers <= most,
            CL_OUT_OF_RESOURCES,
            "kernel `{name}` uses {buffers} buffers; the device binds {most}"
        );
        let set = (images.len() + buffers > 0).then(|| SetLayout::new(&gpu.samplers, images, buffers)).transpose()?;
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
            pipelines: Mutex::default(),
            compiling: Mutex::default(),
        })
    }

    /// For a kernel that names a size of subgroups.
    pub fn with_subgroups(self, gpu: &Gpu, size: Option<u32>) -> Self {
        let has_choice = gpu.description.target.subgroups().is_some_and(|it| it.smallest != it.largest);
        Self { subgroups: size.map(|size| (size, has_choice)), ..self }
    }

    /// Compiles the variant at its first use. It must be within the device's limits.
    pub fn pipeline(&self, variant: Variant) -> Result<Arc<Pipeline>> {
        if let Some(pipeline) = self.compiled(variant) {
            return Ok(pipeline);
        }
        let _compiling = self.compiling.lock();
        if let Some(pipeline) = self.compiled(variant) {
            return Ok(pipeline);
        }
        let (kernel, group, statistics) = (&*self.name, debug(variant.group_size), Empty);
        let span = tracing::debug_span!(target: "vulcl::build", "pipeline", kernel, group, statistics).entered();
        let pipeline = Arc::new(exit::guarded(|| self.compile(variant))?);
        span.record("statistics", statistics::of(&self.module.device, pipeline.raw));
        let mut pipelines = self.pipelines.lock();
        pipelines.insert(0, (variant, pipeline.clone()));
        let _evicted = (pipelines.len() > KEPT_PIPELINES).then(|| pipelines.pop());
        drop(pipelines);
        Ok(pipeline)
    }

    /// Never waits for a compilation.
    pub fn compiled(&self, variant: Variant) -> Option<Arc<Pipeline>> {
        let mut pipelines = self.pipelines.lock();
        let index = pipelines.iter().position(|(known, _)| *known == variant)?;
        pipelines[..=index].rotate_right(1);
        Some(pipelines[0].1.clone())
    }

    fn compile(&self, variant: Variant) -> Result<Pipeline> {
        self.module.device.ensure_intact()?;
        let Some(store) = &self.store else { return self.create(variant, vk::PipelineCache::null()) };
        let device = &self.module.device;
        let stored = store.load(variant);
        let info = vk::PipelineCacheCreateInfo::default().initial_data(stored.as_deref().unwrap_or_default());
        // SAFETY: the store gives back only what a driver wrote, and a driver ignores another's data.
        let cache = unsafe { device.raw.create_pipeline_cache(&info, None) }.unwrap_or_default();
        let pipeline = self.create(variant, cache);
        if pipeline.is_ok() && stored.is_none() && cache != vk::PipelineCache::null() {
            // SAFETY: the cache is valid.
            let data = unsafe { device.raw.get_pipeline_cache_data(cache) }.unwrap_or_default();
            if data.len() > size_of::<vk::PipelineCacheHeaderVersionOne>() {
                store.save(variant, &data);
            }
        }
        // SAFETY: a pipeline doesn't depend on the cache that it came from.
        unsafe { device.raw.destroy_pipeline_cache(cache, None) };
        pipeline
    }

    fn create(&self, variant: Variant, cache: vk::PipelineCache) -> Result<Pipeline> {
        static NAME: LazyLock<CString> = LazyLock::new(|| CString::new(ENTRY_POINT).unwrap_or_default());
        let ids = SPEC_GROUP_SIZE.into_iter().chain([SPEC_LOCAL_BYTES, SPEC_OVERHANGS, SPEC_TWINS, SPEC_GROUP_ITEMS]);
        let entry =
            |(constant_id, index): (u32, u32)| vk::SpecializationMapEntry { constant_id, offset: index * 4, size: 4 };
        let entries: Vec<_> = ids.zip(0..).map(entry).collect();
        let items: u32 = variant.group_size.iter().product();
        let values = variant.group_size.into_iter().chain([
            variant.local_bytes,
            variant.overhangs.into(),
            variant.twins.into(),
            items,
        ]);
        let values: Vec<u8> = values.flat_map(u32::to_ne_bytes).collect();
        let constants = vk::SpecializationInfo::default().map_entries(&entries).data(&values);
        let mut stage = vk::PipelineShaderStageCreateInfo::default()
            .stage(vk::ShaderStageFlags::COMPUTE)
            .module(self.module.raw)
            .name(&NAME)
            .specialization_info(&constants);
        let mut required = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default();
        if let Some((size, has_choice)) = self.subgroups {
            required.required_subgroup_size = size;
            if has_choice {
                stage = stage.push_next(&mut required);
            }
            if items.is_multiple_of(size) {
                stage = stage.flags(vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS);
            }
        }
        let device = &self.module.device;
        let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(self.module.layout);
        let info = info.flags(statistics::flags(device));
        let _turn = device.take_turn();
        // SAFETY: the module and the layout are valid, and `info` outlives the call.
        let created = unsafe { device.raw.create_compute_pipelines(cache, &[info], None) };
        let raw = device.check("vkCreateComputePipelines", created.map_err(|(_, code)| code))?[0];
        Ok(Pipeline { module: self.module.clone(), raw })
    }
}

impl Pipeline {
    pub(super) fn layout(&self) -> vk::PipelineLayout {
        self.module.layout
    }

    pub(super) fn set_layout(&self) -> Option<&SetLayout> {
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
