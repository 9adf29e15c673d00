//! A built program on one device. Its data is uploaded by the build, and a variant's shader when it is first needed.

use super::history::{self, History};
use super::pipelines::{Pipelines, Slot};
use super::{Costs, binary::Binary, cache, compiler, sampling::Sampling};
use crate::error::{Result, bail, ensure, error};
use crate::runtime::Device;
use crate::vulkan::{Buffer, Gpu, PipelineStore, Shader, Span, Specialisation};
use parking_lot::Mutex;
use std::ops::Range;
use std::sync::{Arc, OnceLock};
use vulcl_interface::{Argument, ArgumentKind, Assumptions, DataSegment, Executable, Job, Kernel, Object, Target};

pub struct Module {
    shared: Arc<Shared>,
    /// The general variant of each kernel. They are kept so that a kernel object made anew for each launch compiles no
    /// pipeline.
    codes: Mutex<Vec<Option<Arc<Code>>>>,
}

/// What all the variants of a program's kernels share.
struct Shared {
    device: Arc<Device>,
    gpu: Arc<Gpu>,
    binary: Arc<Binary>,
    executable: Arc<Executable>,
    data: Option<Arc<Buffer>>,
    workspace: Mutex<Option<Arc<Buffer>>>,
    fingerprint: OnceLock<u64>,
}

/// A tuned variant, whose compilation gives its code and its one pipeline.
pub type Tuned = history::Tuned<(Arc<Code>, Arc<Slot>)>;

/// One variant of a kernel on one device: all that a launch of it needs, and must hold until it has run.
pub struct Code {
    /// The kernel's name, and the variant's.
    pub name: Arc<str>,
    pub variant: String,
    shader: OnceLock<Shader>,
    pub pipelines: Pipelines,
    /// Present in a general variant that has one.
    pub usual: Option<Arc<Code>>,
    /// This and the next serve only the variants of the build. A tuned one counts as the one that it stands in for.
    pub(super) history: History<(Arc<Code>, Arc<Slot>)>,
    pub costs: Costs,
    /// This and the next serve only a general variant. The variant is `None` if it couldn't be compiled.
    pub(super) sampling: Mutex<Sampling>,
    pub(super) counting_variant: OnceLock<Option<Arc<Code>>>,
    shared: Arc<Shared>,
    signature: Signature,
}

enum Signature {
    /// This and the next have the kernel's index in the build's executable.
    General(usize),
    Usual(usize),
    Tuned(Box<Kernel>),
}

impl Module {
    /// Gives `None` for an object or a library, which has no executable.
    pub fn load(device: &Arc<Device>, gpu: &Arc<Gpu>, binary: &Arc<Binary>) -> Result<Option<Arc<Self>>> {
        let Some((_, executable)) = &binary.shortcut else { return Ok(None) };
        let shared = Shared {
            device: device.clone(),
            gpu: gpu.clone(),
            binary: binary.clone(),
            executable: executable.clone(),
            data: upload(device, gpu, &executable.data)?,
            workspace: Mutex::default(),
            fingerprint: OnceLock::new(),
        };
        Ok(Some(Arc::new(Self { shared: shared.into(), codes: Mutex::new(vec![None; executable.kernels.len()]) })))
    }

    pub fn device(&self) -> &Arc<Device> {
        &self.shared.device
    }

    pub fn variable_bytes(&self) -> u64 {
        self.shared.executable.data.variable_bytes
    }

    /// The data segment, and the bytes in it of a variable that the host may read and write.
    pub fn variable(&self, name: &str) -> Option<(Arc<Buffer>, Range<usize>)> {
        let (_, bytes) = self.shared.executable.data.named.iter().find(|(known, _)| known == name)?;
        Some((self.shared.data.clone()?, bytes.clone()))
    }

    pub fn kernel_names(&self) -> impl Iterator<Item = &str> {
        self.shared.executable.kernels.iter().map(|kernel| kernel.name.as_str())
    }

    /// The general variant. Gives `None` if the program has no such kernel.
    pub fn code(&self, name: &str) -> Result<Option<Arc<Code>>> {
        if let Some((_, why)) = self.shared.executable.left_out.iter().find(|(known, _)| known == name) {
            bail!(CL_INVALID_KERNEL_NAME, "kernel `{name}` was left out of the program: {why}");
        }
        let Some(index) = self.kernel_names().position(|known| known == name) else { return Ok(None) };
        let code = &mut self.codes.lock()[index];
        if code.is_none() {
            let has_usual = self.shared.executable.kernels[index].usual.is_some();
            let usual = has_usual.then(|| Code::new(&self.shared, Signature::Usual(index), None));
            let general = Code::new(&self.shared, Signature::General(index), usual);
            // A kernel that the device can't take fails here, and not in its launch.
            general.usual.as_ref().unwrap_or(&general).shader()?;
            *code = Some(general);
        }
        Ok(code.clone())
    }
}

impl Signature {
    fn within<'a>(&'a self, executable: &'a Executable) -> &'a Kernel {
        match self {
            &Self::General(index) => &executable.kernels[index],
            &Self::Usual(index) => executable.kernels[index].usual.as_ref().expect("the kernel has a usual variant"),
            Self::Tuned(kernel) => kernel,
        }
    }
}

impl Code {
    fn new(shared: &Arc<Shared>, signature: Signature, usual: Option<Arc<Self>>) -> Arc<Self> {
        let kernel = signature.within(&shared.executable);
        let (name, variant) = (kernel.name.as_str().into(), kernel.assumptions.name(&kernel.arguments));
        let (shader, pipelines, history, costs, sampling, counting_variant) = Default::default();
        Arc::new(Self {
            name,
            variant,
            shader,
            pipelines,
            usual,
            history,
            costs,
            sampling,
            counting_variant,
            shared: shared.clone(),
            signature,
        })
    }

    /// The variant that a compiler has made to stand in for this one.
    pub(super) fn tuned(&self, Executable { mut kernels, data, .. }: Executable) -> Result<Arc<Self>> {
        let fits =
            data == self.shared.executable.data && kernels.len() == 1 && kernels[0].can_stand_in_for(self.signature());
        ensure!(fits, CL_BUILD_PROGRAM_FAILURE, "it doesn't fit the program as that was built");
        Ok(Self::new(&self.shared, Signature::Tuned(kernels.remove(0).into()), None))
    }

    /// The variant that counts what this one does. It may keep constant tables that this one has folded away.
    pub(super) fn counting(&self, executable: Executable) -> Result<Arc<Self>> {
        let Shared { device, gpu, binary, executable: own, data, .. } = &*self.shared;
        let is_alike = executable.data == own.data;
        let fits = (is_alike || own.data.variable_bytes == 0)
            && executable.kernels.first().is_some_and(|kernel| kernel.local_bytes <= self.signature().local_bytes);
        ensure!(fits, CL_BUILD_PROGRAM_FAILURE, "its memory would be laid out differently");
        let data = if is_alike { data.clone() } else { upload(device, gpu, &executable.data)? };
        let (device, gpu, binary, workspace) = (device.clone(), gpu.clone(), binary.clone(), Mutex::default());
        let shared = Shared {
            device,
            gpu,
            binary,
            executable: executable.into(),
            data,
            workspace,
            fingerprint: OnceLock::new(),
        };
        Ok(Self::new(&shared.into(), Signature::General(0), None))
    }

    pub fn signature(&self) -> &Kernel {
        self.signature.within(&self.shared.executable)
    }

    /// Tells kernels of one name apart in a trace. A program that is built again has the same.
    pub fn program(&self) -> u64 {
        *self
            .shared
            .fingerprint
            .get_or_init(|| u64::from_le_bytes(cache::key(self.object()).as_bytes().as_chunks().0[0]))
    }

    pub fn device(&self) -> &Device {
        &self.shared.device
    }

    pub fn gpu(&self) -> &Gpu {
        &self.shared.gpu
    }

    pub(super) fn object(&self) -> &Object {
        &self.shared.binary.object
    }

    /// Has the compiler make another variant of this kernel from the program's object, and waits for it.
    pub(super) fn compile_variant(&self, assumptions: Assumptions, target: &Target) -> Result<Executable> {
        let left_out = self.shared.executable.left_out.iter().map(|(name, _)| name.clone()).collect();
        let job = Job::Variant { object: self.object().clone(), left_out, kernel: self.name.to_string(), assumptions };
        let (reply, _) = compiler::run(job, "".as_ref(), target);
        let failed = || error!(CL_BUILD_PROGRAM_FAILURE, "{}", String::from_utf8_lossy(&reply.log).trim_end());
        reply.outcome.ok().and_then(|output| output.executable).ok_or_else(failed)
    }

    pub(super) fn shader(&self) -> Result<&Shader> {
        if let Some(shader) = self.shader.get() {
            return Ok(shader);
        }
        let (kernel @ Kernel { spirv, push_bytes, .. }, device) = (self.signature(), self.device().description());
        let key =
            cache::key(&("pipeline", device.pipeline_cache_uuid, &device.name, &device.driver, spirv, push_bytes));
        let shader = shader(self.gpu(), kernel, cache::folder().map(|_| Box::new(CachedPipelines(key)) as _))?;
        Ok(self.shader.get_or_init(|| shader))
    }

    /// The program's data segment on the device, unless it is empty.
    pub fn data_span(&self) -> Option<Span> {
        self.shared.data.as_deref().map(Span::of)
    }

    /// The value of `Hidden::Data`.
    pub fn data_address(&self) -> u64 {
        self.data_span().map_or(0, |data| data.address)
    }

    /// The program's data segment, as the compiler made it.
    pub fn data(&self) -> &[u8] {
        &self.shared.executable.data.bytes
    }

    /// A workspace of at least this size. A program's kernels share one, which is replaced when it is too small.
    pub fn workspace(&self, bytes: usize) -> Result<Arc<Buffer>> {
        let mut largest = self.shared.workspace.lock();
        match &*largest {
            Some(buffer) if buffer.size() >= bytes => Ok(buffer.clone()),
            _ => Ok(largest.insert(Arc::new(self.gpu().buffer(bytes)?)).clone()),
        }
    }
}

pub fn shader(gpu: &Gpu, kernel: &Kernel, store: Option<Box<dyn PipelineStore>>) -> Result<Shader> {
    let Kernel { name, spirv, push_bytes, arguments, bindings, subgroups, .. } = kernel;
    let image = |it: &Argument| if let ArgumentKind::Image(image) = it.kind { Some(image) } else { None };
    let images: Vec<_> =
        arguments.iter().filter_map(image).flat_map(|it| std::iter::repeat_n(it, it.bindings())).collect();
    let shader =
        crate::exit::guarded(|| Shader::new(&gpu.samplers, name, spirv, *push_bytes, &images, bindings.len(), store))?;
    Ok(shader.with_subgroups(subgroups.map(|it| it.size)))
}

fn upload(device: &Device, gpu: &Gpu, segment: &DataSegment) -> Result<Option<Arc<Buffer>>> {
    crate::sys::headroom::ensure_heap(2 * segment.bytes.len())?;
    let contents = |address| relocated(segment, address, device.target.address_bytes() as usize);
    (!segment.bytes.is_empty()).then(|| gpu.buffer_with(segment.bytes.len(), segment.alignment, contents)).transpose()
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
    fn key(&self, Specialisation { group_size, local_bytes, overhangs, coarsening }: Specialisation) -> cache::Key {
        cache::key(&(self.0.as_bytes(), group_size, local_bytes, overhangs, coarsening))
    }
}

impl PipelineStore for CachedPipelines {
    fn load(&self, specialisation: Specialisation) -> Option<Vec<u8>> {
        cache::load(&self.key(specialisation))
    }

    fn save(&self, specialisation: Specialisation, data: &[u8]) {
        cache::store(&self.key(specialisation), data);
    }
}
