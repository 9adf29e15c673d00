//! The bytes behind memory objects and pointer allocations. Nothing here knows of contexts or commands.
//!
//! A [`Storage`] backs an image, or a buffer with its sub-buffers and images. It lives on one device, its *home*: in a
//! context with several devices, the first that uses it. It is *settled* once it has one. A kernel on another device
//! works on a replica, which is filled before the launch and copied home after it.

mod coverage;
mod heap;
mod holds;
pub mod open_maps;
pub mod repeats;
mod residence;
pub mod shape;
pub mod slices;
pub mod staging;
pub mod table;

pub use coverage::Coverage;
pub use heap::{Allocation, Heap, Unified, Wish};
pub use holds::Since;
pub use residence::Residence;

use super::engine::Engine;
use crate::error::Result;
use crate::sys::memory::{HostBytes, Pages};
use crate::vulkan::{Buffer, Geometry, Gpu, Resource};
use open_maps::{Mapping, OpenMaps};
use parking_lot::Mutex;
use shape::{Layout, Shape};
use std::sync::{Arc, OnceLock, Weak};
use table::{Owner, Registration, Source};

/// Kernels load vectors whole, and most devices need them aligned to this. `malloc` gives as much.
const IMPORT_ALIGNMENT: usize = 16;

#[derive(Default)]
pub struct Storage {
    size: usize,
    /// `None` for a buffer.
    image: Option<Geometry>,
    /// The application's memory, for `CL_MEM_USE_HOST_PTR`, or the host's side of shared virtual memory.
    pub host: Option<HostBytes<'static>>,
    /// Kernels only read it.
    is_read_only: bool,
    home: OnceLock<Residence>,
    /// The contents while there is no home. Its lock also makes sure that only one home is made.
    unsettled: Mutex<Option<Pages>>,
    replicas: Mutex<Vec<Arc<Residence>>>,
    /// What maps point into, where neither the home nor the application has memory for that.
    shadow: OnceLock<Shadow>,
    /// The application has asked for memory that suits transfers, with `CL_MEM_ALLOC_HOST_PTR`.
    pub pins_shadow: bool,
    pub maps: Mutex<OpenMaps>,
}

/// How bytes get between the device and the memory that maps point into.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Route {
    /// They are the same bytes.
    Direct,
    /// They are the same bytes, but the host's caches aren't coherent.
    Caches,
    /// Maps point into a copy.
    Mirror,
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

impl Storage {
    /// Settles at once where an engine is given. `contents` is copied before this returns.
    pub fn new(
        size: usize,
        image: Option<Geometry>,
        host: Option<HostBytes<'static>>,
        contents: Option<HostBytes>,
        is_read_only: bool,
        engine: Option<&Arc<Engine>>,
    ) -> Result<Self> {
        let storage = Self { size, image, host, is_read_only, ..Self::default() };
        if let Some(engine) = engine {
            storage.settle_with(engine, contents)?;
        } else if let Some(contents) = contents {
            storage.unsettled.lock().insert(Pages::new(size)?).bytes().copy_from(contents);
        }
        Ok(storage)
    }

    /// Storage in a buffer whose maps point at `view`, and for which `size` bytes have been reserved.
    pub fn adopt(engine: &Arc<Engine>, buffer: Buffer, view: HostBytes<'static>, size: usize) -> Self {
        let home = Residence::of_buffer(engine, buffer, size);
        Self { size, host: Some(view), home: home.into(), ..Self::default() }
    }

    /// The home, which is made on this engine's device where there is none yet. Fails if it has lost its pages.
    pub fn settle(&self, engine: &Arc<Engine>) -> Result<&Residence> {
        if self.home.get().is_none() {
            let mut unsettled = self.unsettled.lock();
            if self.home.get().is_none() {
                self.settle_with(engine, unsettled.as_ref().map(Pages::bytes))?;
                *unsettled = None;
            }
        }
        if let (Some(_), Resource::Buffer(buffer)) = (self.host, &self.home().resource) {
            buffer.ensure_pages()?;
        }
        Ok(self.home())
    }

    fn settle_with(&self, engine: &Arc<Engine>, contents: Option<HostBytes>) -> Result<()> {
        let home = match self.import(&engine.gpu) {
            Some(buffer) => Residence::of_buffer(engine, buffer, 0),
            None => {
                let home = Residence::new(engine, self.size, self.image)?;
                if let Some(source) = self.host.or(contents) {
                    let bytes = self.whole().bytes();
                    repeats::note_upload(source, self.whole());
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
        let imported = match gpu.description.quirks.incoherent_line_bytes {
            Some(line) if !self.is_read_only && !host.is_aligned_to(line) => {
                Err(format!("kernels may write it, and it or its size isn't a multiple of {line}"))
            }
            _ if !host.start().addr().is_multiple_of(IMPORT_ALIGNMENT) => {
                Err(format!("it isn't a multiple of {IMPORT_ALIGNMENT}"))
            }
            _ => gpu.import(host).ok_or_else(|| "the device can't import its pages".into()),
        };
        let tell = |why: &String| {
            tracing::info!(target: "vulcl::memory", "the host pointer {:?} gets a copy: {why}", host.start());
        };
        imported.inspect_err(tell).ok()
    }

    /// Whether the device would write its first or last cache line back over the application's other data, so that
    /// every write must be the host's. The storage must be settled.
    pub fn needs_host_writes(&self) -> bool {
        let line = self.home().engine.gpu.description.quirks.incoherent_line_bytes;
        self.is_read_only
            && self.host.zip(line).is_some_and(|(host, line)| !host.is_aligned_to(line))
            && self.route() == Route::Direct
    }

    /// All the bytes but an image's padding, at the same place on both sides.
    pub fn whole(&self) -> Shape {
        let Some(Geometry { format, size: [x, y, z], row_pitch, slice_pitch, .. }) = self.image else {
            return Shape::linear(0, 0, self.size);
        };
        Shape::in_place(Layout { offset: 0, row_pitch, slice_pitch }, [x * format.texel_bytes(), y, z])
    }

    /// The storage must be settled. Commands settle what they use when they are enqueued.
    pub fn home(&self) -> &Residence {
        self.home.get().expect("the storage is settled")
    }

    /// The replica on a device that isn't the home.
    pub fn replica(&self, engine: &Arc<Engine>) -> Result<Arc<Residence>> {
        let mut replicas = self.replicas.lock();
        if let Some(replica) = replicas.iter().find(|replica| Arc::ptr_eq(&replica.engine, engine)) {
            return Ok(replica.clone());
        }
        let replica = Arc::new(Residence::new(engine, self.size, self.image)?);
        replicas.push(replica.clone());
        Ok(replica)
    }

    /// The memory that the maps of settled storage point into.
    pub fn mirror(&self) -> Result<HostBytes<'_>> {
        if let Some(bytes) = self.host.or(self.home().resource.host()).or(self.shadow.get().map(Shadow::bytes)) {
            return Ok(bytes);
        }
        // The system limits pinned memory, and ordinary pages are only slower.
        let pinned = self.pins_shadow.then(|| self.home().engine.gpu.pinned_buffer(self.size).ok()).flatten();
        let shadow =
            pinned.map_or_else(|| Pages::new(self.size).map(Shadow::Pages), |it| Ok(Shadow::Pinned(it.into())))?;
        Ok(self.shadow.get_or_init(|| shadow).bytes())
    }

    /// Enters the [`Self::mirror`] in the table of addresses.
    pub fn register(&self, mirror: HostBytes, owner: Weak<Owner>) -> Registration {
        let source = match self.shadow.get() {
            Some(Shadow::Pinned(buffer)) => {
                Source::Pinned(Arc::downgrade(&self.home().engine.gpu), Arc::downgrade(buffer))
            }
            _ if self.host.is_some() => Source::Application,
            _ => Source::Driver,
        };
        Registration::on_host(mirror, owner, source)
    }

    /// The storage must be settled.
    pub fn route(&self) -> Route {
        match self.home().resource.host() {
            Some(own) if self.host.is_some_and(|host| host.start() != own.start()) => Route::Mirror,
            Some(_) if self.home().incoherent().is_some() => Route::Caches,
            Some(_) => Route::Direct,
            None => Route::Mirror,
        }
    }

    /// Ends a map on [`Route::Caches`], and flushes what it may have written.
    pub fn flush(&self, mapping: &Mapping) -> Result<()> {
        mapping.write_back(|shape| self.home().buffer().flush(shape.sources()))
    }

    /// Ends the maps that an object leaves open when it is dropped.
    pub fn close_maps_of(&self, owner: usize) {
        let mut maps = self.maps.lock();
        while let Some(open) = maps.close_any_of(owner) {
            // What stayed in the host's caches could overwrite the memory's next owner at any time.
            if self.route() == Route::Caches
                && let Err(why) = self.flush(&open)
            {
                tracing::warn!("an open map wasn't flushed: {why}");
            }
        }
    }
}
