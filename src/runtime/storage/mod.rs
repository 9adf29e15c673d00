//! The bytes behind an image, or behind a buffer with its sub-buffers and images.
//!
//! They live on one device, their *home*: in a context with several devices, the first that uses them. A kernel on
//! another device works on a replica, which is filled before the launch and copied home after it.

pub mod coverage;
pub mod holds;
pub mod open_maps;
pub mod shape;
pub mod staging;
pub mod table;

use super::engine::{Engine, notice_loss};
use crate::error::Result;
use crate::sys::memory::{HostBytes, Pages};
use crate::vulkan::{Buffer, Geometry, Gpu, Resource};
use open_maps::OpenMaps;
use parking_lot::Mutex;
use shape::{Layout, Shape};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

/// Kernels load vectors whole, and most devices need them aligned to this. `malloc` gives as much.
const IMPORT_ALIGNMENT: usize = 16;

pub struct Storage {
    size: usize,
    /// `None` for a buffer.
    image: Option<Geometry>,
    /// The application's memory, for `CL_MEM_USE_HOST_PTR`, or the host's side of shared virtual memory.
    pub host: Option<HostBytes<'static>>,
    home: OnceLock<Residence>,
    /// The contents while there is no home. Its lock also makes sure that only one home is made.
    unsettled: Mutex<Option<Pages>>,
    replicas: Mutex<Vec<Arc<Residence>>>,
    /// What maps point into, where neither the home nor the application has memory for that.
    shadow: OnceLock<Shadow>,
    /// The application has asked for memory that suits transfers.
    pub pins_shadow: bool,
    pub maps: Mutex<OpenMaps>,
}

enum Shadow {
    Pages(Pages),
    Pinned(Arc<Buffer>),
}

impl Shadow {
    fn bytes(&self) -> HostBytes<'_> {
        match self {
            Self::Pages(pages) => pages.bytes(),
            Self::Pinned(buffer) => buffer.host().expect("pinned memory is mapped"),
        }
    }
}

/// A buffer or an image on one device.
pub struct Residence {
    resource: Resource,
    pub engine: Arc<Engine>,
    reserved: usize,
}

impl Storage {
    /// Settles at once where an engine is given. `contents` is copied before this returns.
    pub fn new(
        size: usize,
        image: Option<Geometry>,
        host: Option<HostBytes<'static>>,
        contents: Option<HostBytes>,
        engine: Option<&Arc<Engine>>,
    ) -> Result<Self> {
        let (home, unsettled, replicas, shadow, pins_shadow, maps) = Default::default();
        let storage = Self { size, image, host, home, unsettled, replicas, shadow, pins_shadow, maps };
        if let Some(engine) = engine {
            storage.settle_with(engine, contents)?;
        } else if let Some(contents) = contents {
            storage.unsettled.lock().insert(Pages::new(size)?).bytes().copy_from(contents);
        }
        Ok(storage)
    }

    /// Storage in a buffer whose maps point at `view`, and for which `size` bytes have been reserved.
    pub fn adopt(engine: &Arc<Engine>, buffer: Buffer, view: HostBytes<'static>, size: usize) -> Self {
        let home = Residence { resource: Resource::Buffer(buffer.into()), engine: engine.clone(), reserved: size };
        let (image, unsettled, replicas, shadow, pins_shadow, maps) = Default::default();
        Self { size, image, host: Some(view), home: home.into(), unsettled, replicas, shadow, pins_shadow, maps }
    }

    /// The home, which is made on this engine's device where there is none yet.
    pub fn settle(&self, engine: &Arc<Engine>) -> Result<&Residence> {
        if self.home.get().is_none() {
            let mut unsettled = self.unsettled.lock();
            if self.home.get().is_none() {
                self.settle_with(engine, unsettled.as_ref().map(Pages::bytes))?;
                *unsettled = None;
            }
        }
        Ok(self.home())
    }

    fn settle_with(&self, engine: &Arc<Engine>, contents: Option<HostBytes>) -> Result<()> {
        let home = match self.import(&engine.backend.gpu) {
            Some(buffer) => {
                Residence { resource: Resource::Buffer(buffer.into()), engine: engine.clone(), reserved: 0 }
            }
            None => {
                let home = Residence::new(engine, self)?;
                if let Some(source) = self.host.or(contents) {
                    let bytes = self.whole().bytes();
                    tracing::debug_span!(target: "vulcl::memory", "initial contents", bytes)
                        .in_scope(|| home.initialise(source, self.whole()))?;
                }
                home
            }
        };
        self.home.get_or_init(|| home);
        Ok(())
    }

    /// The application's own memory as a buffer, where it can be one.
    fn import(&self, gpu: &Gpu) -> Option<Buffer> {
        let host = self.host.filter(|_| self.image.is_none() && gpu.description.shares_memory)?;
        let is_aligned = host.start().addr().is_multiple_of(IMPORT_ALIGNMENT);
        let imported = is_aligned.then(|| gpu.import(host)).flatten();
        if imported.is_none() {
            let why = if is_aligned { "the device can't import its pages" } else { "it isn't a multiple of 16" };
            tracing::info!(target: "vulcl::memory", "the host pointer {:?} gets a copy: {why}", host.start());
        }
        imported
    }

    /// All the bytes but an image's padding, at the same place on both sides.
    pub fn whole(&self) -> Shape {
        let Some(Geometry { format, size: [x, y, z], row_pitch, slice_pitch, .. }) = self.image else {
            return Shape::linear(0, 0, self.size);
        };
        Shape::in_place(Layout { offset: 0, row_pitch, slice_pitch }, [x * format.texel_bytes(), y, z])
    }

    /// For commands, which settle their buffers when they are enqueued.
    pub fn home(&self) -> &Residence {
        self.home.get().expect("the storage is settled")
    }

    /// The replica on a device that isn't the home.
    pub fn replica(&self, engine: &Arc<Engine>) -> Result<Arc<Residence>> {
        let mut replicas = self.replicas.lock();
        if let Some(replica) = replicas.iter().find(|replica| Arc::ptr_eq(&replica.engine, engine)) {
            return Ok(replica.clone());
        }
        let replica = Arc::new(Residence::new(engine, self)?);
        replicas.push(replica.clone());
        Ok(replica)
    }

    /// The memory that the maps of settled storage point into.
    pub fn mirror(&self) -> Result<HostBytes<'_>> {
        if let Some(bytes) = self.host.or(self.home().resource.host()).or(self.shadow.get().map(Shadow::bytes)) {
            return Ok(bytes);
        }
        // The system limits pinned memory, and ordinary pages are only slower.
        let pinned = self.pins_shadow.then(|| self.home().engine.backend.gpu.pinned_buffer(self.size).ok()).flatten();
        let shadow = pinned.map_or_else(|| Pages::new(self.size).map(Shadow::Pages), |it| Ok(Shadow::Pinned(it)))?;
        Ok(self.shadow.get_or_init(|| shadow).bytes())
    }

    /// Whether maps of settled storage point at the very bytes that kernels use.
    pub fn maps_directly(&self) -> bool {
        self.home().resource.host().is_some_and(|own| self.host.is_none_or(|host| host.start() == own.start()))
    }
}

impl Residence {
    fn new(engine: &Arc<Engine>, &Storage { size, image, .. }: &Storage) -> Result<Self> {
        engine.backend.reserve(size)?;
        engine.backend.gpu.retire_uploads();
        let resource = match image {
            Some(geometry) => engine.backend.gpu.image(geometry).map(Resource::Image),
            None => engine.backend.gpu.buffer(size).map(|buffer| Resource::Buffer(buffer.into())),
        };
        let resource = resource.inspect_err(|_| engine.backend.unreserve(size))?;
        Ok(Self { resource, engine: engine.clone(), reserved: size })
    }

    pub fn resource(&self) -> &Resource {
        &self.resource
    }

    /// For commands that have checked that their object is a buffer.
    pub fn buffer(&self) -> &Buffer {
        let Resource::Buffer(buffer) = &self.resource else { panic!("the memory object is an image") };
        buffer
    }

    /// The buffer, if the host has mapped it in memory that isn't coherent.
    pub fn incoherent(&self) -> Option<&Buffer> {
        if let Resource::Buffer(buffer) = &self.resource {
            Some(&**buffer).filter(|it| !it.is_coherent())
        } else {
            None
        }
    }

    pub fn read(&self, host: HostBytes, shape: Shape) -> Result<()> {
        self.incoherent().map(|buffer| buffer.invalidate(sources(shape))).transpose()?;
        staging::read(&self.engine.backend.gpu, &self.resource, host, shape)
            .inspect_err(|why| notice_loss(&self.engine, why))
    }

    pub fn write(&self, host: HostBytes, shape: Shape) -> Result<()> {
        let targets = || shape.regions().map(|run| run.to..run.to + run.len);
        self.incoherent().map(|buffer| buffer.invalidate_ends(targets())).transpose()?;
        staging::write(&self.engine.backend.gpu, &self.resource, host, shape)
            .inspect_err(|why| notice_loss(&self.engine, why))?;
        self.incoherent().map_or(Ok(()), |buffer| buffer.flush(targets()))
    }

    fn initialise(&self, host: HostBytes, shape: Shape) -> Result<()> {
        if self.resource.host().is_some() {
            return self.write(host, shape);
        }
        staging::initialise(&self.engine.backend.gpu, &self.resource, host, shape)
            .inspect_err(|why| notice_loss(&self.engine, why))
    }

    /// Copies to another residence by way of the host.
    pub fn send(&self, shape: Shape, to: &Residence) -> Result<()> {
        match [self, to].map(|side| side.resource.host().filter(|_| side.incoherent().is_none())) {
            [Some(source), _] => to.write(source, shape),
            [None, Some(target)] => self.read(target, shape),
            [None, None] => {
                let between = Pages::new(shape.bytes())?;
                self.read(between.bytes(), shape.gather())?;
                to.write(between.bytes(), shape.scatter())
            }
        }
    }
}

/// The runs of bytes that a shape is copied from.
pub fn sources(shape: Shape) -> impl Iterator<Item = Range<usize>> {
    shape.regions().map(|run| run.from..run.from + run.len)
}

impl Drop for Residence {
    fn drop(&mut self) {
        self.engine.backend.gpu.cancel_upload(&self.resource);
        self.engine.backend.unreserve(self.reserved);
    }
}
