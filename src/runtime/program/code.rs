//! A built program on one device. Its data is uploaded by the build, and a kernel's shader by its first kernel object.

use super::{Costs, binary::Binary, cache, variants::Variants};
use crate::error::Result;
use crate::runtime::Device;
use crate::vulkan::{Adapter, Buffer, Gpu, PipelineStore, Shader, Variant};
use parking_lot::Mutex;
use std::sync::Arc;
use vulcl_interface::{Argument, ArgumentKind, DataSegment, Executable, Kernel};

pub struct Module {
    pub device: Arc<Device>,
    gpu: Arc<Gpu>,
    executable: Arc<Executable>,
    data: Option<Arc<Buffer>>,
    workspace: Arc<Mutex<Option<Arc<Buffer>>>>,
    /// One for each kernel. They are kept so that a kernel object made anew for each launch compiles no pipeline.
    codes: Mutex<Vec<Option<Arc<Code>>>>,
}

/// All that a launch of one kernel on one device needs, and must hold until it has run.
pub struct Code {
    pub shader: Shader,
    pub variants: Variants,
    pub gpu: Arc<Gpu>,
    pub adapter: &'static Adapter,
    pub costs: Costs,
    workspace: Arc<Mutex<Option<Arc<Buffer>>>>,
    executable: Arc<Executable>,
    index: usize,
    data: Option<Arc<Buffer>>,
}

impl Module {
    /// Gives `None` for an object or a library, which has no executable.
    pub fn load(device: &Arc<Device>, gpu: &Arc<Gpu>, binary: &Binary) -> Result<Option<Arc<Self>>> {
        let Some((_, executable)) = &binary.shortcut else { return Ok(None) };
        let segment = &executable.data;
        crate::sys::headroom::ensure_heap(2 * segment.bytes.len())?;
        let contents = |address| relocated(segment, address, device.target.address_bytes() as usize);
        let upload = || gpu.buffer_with(segment.bytes.len(), segment.alignment, contents);
        Ok(Some(Arc::new(Self {
            device: device.clone(),
            gpu: gpu.clone(),
            executable: executable.clone(),
            data: (!segment.bytes.is_empty()).then(upload).transpose()?,
            workspace: Arc::default(),
            codes: Mutex::new(vec![None; executable.kernels.len()]),
        })))
    }

    pub fn variable_bytes(&self) -> u64 {
        self.executable.data.variable_bytes
    }

    pub fn kernel_names(&self) -> impl Iterator<Item = &str> {
        self.executable.kernels.iter().map(|kernel| kernel.name.as_str())
    }

    /// Gives `None` if the program has no such kernel.
    pub fn code(&self, name: &str) -> Result<Option<Arc<Code>>> {
        let Some(index) = self.kernel_names().position(|known| known == name) else { return Ok(None) };
        let code = &mut self.codes.lock()[index];
        if code.is_none() {
            let kernel @ Kernel { spirv, push_bytes, .. } = &self.executable.kernels[index];
            let device = self.device.description();
            let key =
                cache::key(&("pipeline", device.pipeline_cache_uuid, &device.name, &device.driver, spirv, push_bytes));
            let store = cache::folder().map(|_| Box::new(CachedPipelines(key)) as _);
            let shader = shader(&self.gpu, kernel, store)?;
            let (gpu, executable, data) = (self.gpu.clone(), self.executable.clone(), self.data.clone());
            let (variants, costs) = Default::default();
            let (adapter, workspace) = (self.device.adapter, self.workspace.clone());
            *code = Some(Arc::new(Code { shader, variants, gpu, adapter, costs, workspace, executable, index, data }));
        }
        Ok(code.clone())
    }
}

impl Code {
    pub fn signature(&self) -> &Kernel {
        &self.executable.kernels[self.index]
    }

    /// The value of `Hidden::Data`.
    pub fn data_address(&self) -> u64 {
        self.data.as_ref().map_or(0, |data| data.address())
    }

    /// The program's data segment, as the compiler made it.
    pub fn data(&self) -> &[u8] {
        &self.executable.data.bytes
    }

    /// A workspace of at least this size. A program's kernels share one, which is replaced when it is too small.
    pub fn workspace(&self, bytes: usize) -> Result<Arc<Buffer>> {
        let mut largest = self.workspace.lock();
        match &*largest {
            Some(buffer) if buffer.size() >= bytes => Ok(buffer.clone()),
            _ => Ok(largest.insert(Arc::new(self.gpu.buffer(bytes)?)).clone()),
        }
    }
}

pub fn shader(gpu: &Gpu, kernel: &Kernel, store: Option<Box<dyn PipelineStore>>) -> Result<Shader> {
    let Kernel { name, spirv, push_bytes, arguments, bindings, subgroups, .. } = kernel;
    let image = |it: &Argument| if let ArgumentKind::Image(image) = it.kind { Some(image) } else { None };
    let images: Vec<_> = arguments.iter().filter_map(image).collect();
    let shader = Shader::new(&gpu.samplers, name, spirv, *push_bytes, &images, bindings.len(), store)?;
    Ok(shader.with_subgroups(subgroups.map(|it| it.size)))
}

fn relocated(segment: &DataSegment, address: u64, address_bytes: usize) -> Vec<u8> {
    let mut bytes = segment.bytes.clone();
    for &offset in &segment.relocations {
        let (pointer, mut word) = (&mut bytes[offset as usize..][..address_bytes], [0; 8]);
        word[..address_bytes].copy_from_slice(pointer);
        pointer.copy_from_slice(&u64::from_le_bytes(word).wrapping_add(address).to_le_bytes()[..address_bytes]);
    }
    bytes
}

/// One shader's pipelines in the disk cache.
struct CachedPipelines(cache::Key);

impl CachedPipelines {
    fn key(&self, Variant { group_size, local_bytes, overhangs, is_coarsened }: Variant) -> cache::Key {
        cache::key(&(self.0.as_bytes(), group_size, local_bytes, overhangs, is_coarsened))
    }
}

impl PipelineStore for CachedPipelines {
    fn load(&self, variant: Variant) -> Option<Vec<u8>> {
        cache::load(&self.key(variant))
    }

    fn save(&self, variant: Variant, data: &[u8]) {
        cache::store(&self.key(variant), data);
    }
}
