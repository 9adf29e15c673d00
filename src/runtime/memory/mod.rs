//! Memory objects: buffers and images, and the sub-buffers and images that share a buffer's storage.
//! A command holds the objects that it uses.

pub mod device_address;
pub mod image;
pub mod svm;
pub mod texel;
pub mod usm;

use super::Context;
use super::engine::{Destructors, Engine};
use super::storage::shape::{Extent, Layout, Shape};
use super::storage::table::{self, Owner, Registration};
use super::storage::{Allocation, Residence, Since, Storage};
use crate::error::{Result, bail, ensure, error};
use crate::handle::Handle;
use crate::sys::memory::HostBytes;
use crate::vulkan::BUFFER_ALIGNMENT;
use image::Image;
use opencl_sys::*;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

const DEVICE_ACCESS: cl_mem_flags = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
const HOST_ACCESS: cl_mem_flags = CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
const HOST_POINTER: cl_mem_flags = CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;

// Fields drop in this order: the device lets go of the application's memory before a destructor callback can free
// it, and this object's callbacks are due before its parent's and its context's.
pub struct Memory {
    pub handle: Handle,
    image: Option<Box<Image>>,
    /// Present once its own storage has been mapped.
    mapped: OnceLock<Registration>,
    /// Present once the application has asked for its device address, or for that of a sub-buffer.
    exposed: OnceLock<(Since, Vec<Registration>)>,
    backing: Backing,
    pub destructors: Destructors,
    /// Keeps the host pointer's memory, if that is the driver's own: a map of another object, or a pointer allocation.
    host_owner: Option<Arc<Owner>>,
    pub parent: Option<Arc<Memory>>,
    pub context: Arc<Context>,
    /// Where its bytes start in the storage.
    pub origin: usize,
    pub size: usize,
    pub flags: cl_mem_flags,
    /// As the application gave them.
    pub properties: Vec<cl_mem_properties>,
}

/// Where an object's bytes are.
#[expect(clippy::large_enum_variant, reason = "most objects have their own storage")]
enum Backing {
    Own(Storage),
    Parent,
    /// A buffer that the application made of shared virtual memory.
    Svm(Arc<Allocation>),
    /// A whole allocation of shared virtual memory, which one command sees as a buffer.
    View(Arc<Allocation>),
}

impl Memory {
    /// `host` is the application's pointer, with the buffer's size.
    pub fn buffer(
        context: Arc<Context>,
        properties: &[cl_mem_properties],
        flags: cl_mem_flags,
        size: usize,
        host: Option<HostBytes<'static>>,
    ) -> Result<Arc<Self>> {
        check_flags(flags)?;
        let largest = context.devices.iter().map(|device| device.description().max_buffer_bytes).max().unwrap_or(0);
        ensure!(
            size > 0 && size as u64 <= largest,
            CL_INVALID_BUFFER_SIZE,
            "a buffer has 1 to {largest} bytes here, and not {size}"
        );
        let used = host.filter(|_| flags & CL_MEM_USE_HOST_PTR != 0);
        let Some((allocation, offset)) = used.and_then(|host| context.heap.find(host.start().addr())) else {
            return Self::with_storage(context, properties, flags, size, None, host);
        };
        let (start, room) = (allocation.origin + offset, allocation.size - offset);
        ensure!(
            size <= room,
            CL_INVALID_BUFFER_SIZE,
            "the size {size} exceeds the {room} bytes of shared virtual memory"
        );
        Ok(Arc::new(Self::new(context, properties, flags, start..start + size, Backing::Svm(allocation))))
    }

    pub fn view_of(context: Arc<Context>, allocation: Arc<Allocation>) -> Arc<Self> {
        let bytes = allocation.origin..allocation.origin + allocation.size;
        Arc::new(Self::new(context, &[], CL_MEM_READ_WRITE, bytes, Backing::View(allocation)))
    }

    /// The allocation or buffer of the context that a kernel's pointer leads into, on this engine's device.
    pub fn at_address(context: &Arc<Context>, engine: &Engine, address: u64) -> Option<Arc<Self>> {
        svm::view(context, address as usize)
            .map(|(view, _)| view)
            .or_else(|| table::owner(context.address_space(engine), address)?.downcast().ok())
    }

    /// Makes a buffer of these bytes of its storage, with no parent.
    fn new(
        context: Arc<Context>,
        properties: &[cl_mem_properties],
        flags: cl_mem_flags,
        bytes: Range<usize>,
        backing: Backing,
    ) -> Self {
        let (handle, image, mapped, exposed, destructors, host_owner, parent) = Default::default();
        let (origin, size, properties) = (bytes.start, bytes.len(), properties.to_vec());
        Self {
            handle,
            image,
            mapped,
            exposed,
            backing,
            destructors,
            host_owner,
            parent,
            context,
            origin,
            size,
            flags,
            properties,
        }
    }

    /// A buffer, or an image, that has storage of its own. The flags have been checked.
    pub fn with_storage(
        context: Arc<Context>,
        properties: &[cl_mem_properties],
        flags: cl_mem_flags,
        size: usize,
        image: Option<Image>,
        host: Option<HostBytes<'static>>,
    ) -> Result<Arc<Self>> {
        let (used, copied) = (flags & CL_MEM_USE_HOST_PTR != 0, flags & CL_MEM_COPY_HOST_PTR != 0);
        ensure!(
            host.is_some() == (used || copied),
            CL_INVALID_HOST_PTR,
            "a host pointer must be given exactly with CL_MEM_USE_HOST_PTR or CL_MEM_COPY_HOST_PTR"
        );
        let engine = match &context.devices[..] {
            [only] => Some(context.engine(only)?),
            _ => None,
        };
        let geometry = image.as_ref().map(|image| image.geometry);
        let (kept, contents) = (host.filter(|_| used), host.filter(|_| copied));
        let mut storage = Storage::new(size, geometry, kept, contents, flags & CL_MEM_READ_ONLY != 0, engine)?;
        storage.pins_shadow = flags & CL_MEM_ALLOC_HOST_PTR != 0 && image.is_none();
        let flags = if flags == 0 { CL_MEM_READ_WRITE } else { flags };
        let mut memory = Self::new(context, properties, flags, 0..size, Backing::Own(storage));
        memory.image = image.map(Box::new);
        let is_ours = |owner: &Arc<Owner>| owner.downcast_ref::<Self>().is_none_or(|other| other.host().is_none());
        memory.host_owner = memory.host().and_then(|host| table::host_owner(host.start().addr())).filter(is_ours);
        Ok(Arc::new(memory))
    }

    pub fn sub_buffer(self: &Arc<Self>, flags: cl_mem_flags, origin: usize, size: usize) -> Result<Arc<Self>> {
        let flags = self.flags_of_child(flags)?;
        ensure!(size > 0, CL_INVALID_BUFFER_SIZE, "the sub-buffer is empty");
        self.locate_range(origin, size)?;
        ensure!(
            origin.is_multiple_of(BUFFER_ALIGNMENT),
            CL_MISALIGNED_SUB_BUFFER_OFFSET,
            "the origin {origin} isn't a multiple of {BUFFER_ALIGNMENT}"
        );
        Ok(self.child(&[], flags, origin..origin + size, None))
    }

    /// The image must fit this buffer.
    pub fn image_of_buffer(
        self: &Arc<Self>,
        properties: &[cl_mem_properties],
        flags: cl_mem_flags,
        image: Image,
    ) -> Result<Arc<Self>> {
        Ok(self.child(properties, self.flags_of_child(flags)?, 0..image.bytes(), Some(image.into())))
    }

    fn flags_of_child(&self, flags: cl_mem_flags) -> Result<cl_mem_flags> {
        check_flags(flags)?;
        ensure!(flags & HOST_POINTER == 0, CL_INVALID_VALUE, "the host-pointer flags are inherited from the buffer");
        let inherit = |group| if flags & group == 0 { self.flags & group } else { flags & group };
        let (device_access, host_access) = (inherit(DEVICE_ACCESS), inherit(HOST_ACCESS));
        ensure!(
            [0, CL_MEM_READ_WRITE, device_access].contains(&(self.flags & DEVICE_ACCESS))
                && ([0, host_access].contains(&(self.flags & HOST_ACCESS)) || host_access == CL_MEM_HOST_NO_ACCESS),
            CL_INVALID_VALUE,
            "the flags {flags:#x} allow more than the parent buffer's {:#x}",
            self.flags
        );
        Ok(device_access | host_access | self.flags & HOST_POINTER)
    }

    fn child(
        self: &Arc<Self>,
        properties: &[cl_mem_properties],
        flags: cl_mem_flags,
        bytes: Range<usize>,
        image: Option<Box<Image>>,
    ) -> Arc<Self> {
        let bytes = self.origin + bytes.start..self.origin + bytes.end;
        let mut child = Self::new(self.context.clone(), properties, flags, bytes, Backing::Parent);
        (child.image, child.parent) = (image, Some(self.clone()));
        Arc::new(child)
    }

    pub fn is_image(&self) -> bool {
        self.image.is_some()
    }

    pub fn image(&self) -> Result<&Image> {
        self.image
            .as_deref()
            .ok_or_else(|| error!(CL_INVALID_MEM_OBJECT, "the memory object is a buffer, not an image"))
    }

    pub fn ensure_buffer(&self) -> Result<()> {
        ensure!(!self.is_image(), CL_INVALID_MEM_OBJECT, "the memory object is an image, not a buffer");
        Ok(())
    }

    /// All of this object's bytes in its storage, at the same place on both sides.
    pub fn whole(&self) -> Shape {
        match &self.backing {
            Backing::Own(storage) => storage.whole(),
            _ => Shape::linear(self.origin, self.origin, self.size),
        }
    }

    pub fn storage(&self) -> &Storage {
        match &self.backing {
            Backing::Own(storage) => storage,
            Backing::Parent => self.parent.as_ref().expect("a child has a parent").storage(),
            Backing::Svm(allocation) | Backing::View(allocation) => allocation.storage(),
        }
    }

    /// The shared virtual memory that its bytes are in.
    pub fn allocation(&self) -> Option<&Allocation> {
        match &self.backing {
            Backing::Svm(allocation) | Backing::View(allocation) => Some(allocation),
            _ => self.parent.as_ref()?.allocation(),
        }
    }

    /// Tells its maps apart from the others of its storage. All views of one allocation have the same maps.
    pub fn map_owner(&self) -> usize {
        match &self.backing {
            Backing::View(allocation) => Arc::as_ptr(allocation).addr(),
            _ => std::ptr::from_ref(self).addr(),
        }
    }

    /// The memory that the maps of a settled object point into. Its addresses are entered in the table.
    pub fn registered_mirror(self: &Arc<Self>) -> Result<HostBytes<'_>> {
        if let Some(parent) = &self.parent {
            return parent.registered_mirror();
        }
        let mirror = self.storage().mirror()?;
        if matches!(self.backing, Backing::Own(_)) {
            self.mapped.get_or_init(|| self.storage().register(mirror, Arc::<Self>::downgrade(self)));
        }
        Ok(mirror)
    }

    pub fn settle(&self, engine: &Arc<Engine>) -> Result<&Residence> {
        self.storage().settle(engine)
    }

    pub fn home(&self) -> &Residence {
        self.storage().home()
    }

    /// The application's memory behind this object, for `CL_MEM_USE_HOST_PTR`.
    pub fn host(&self) -> Option<HostBytes<'static>> {
        self.storage().host.map(|host| host.part(self.origin, self.size))
    }

    /// Checks a range of this object, and gives it as one of the storage.
    pub fn locate_range(&self, offset: usize, len: usize) -> Result<Range<usize>> {
        let start = self.locate(Layout::at(offset), [len, 1, 1])?.offset;
        Ok(start..start + len)
    }

    /// Checks a box in this object, and gives it as one in the storage.
    pub fn locate(&self, layout: Layout, extent: Extent) -> Result<Layout> {
        let (start, end, size) = (layout.offset, layout.end(extent), self.size);
        ensure!(end <= size, CL_INVALID_VALUE, "the bytes from {start} to {end} aren't within the buffer's {size}");
        Ok(layout.shifted(self.origin))
    }

    pub fn ensure_host_access(&self, reads: bool, writes: bool) -> Result<()> {
        let flag = match self.flags & HOST_ACCESS {
            CL_MEM_HOST_NO_ACCESS => "CL_MEM_HOST_NO_ACCESS",
            CL_MEM_HOST_WRITE_ONLY if reads => "CL_MEM_HOST_WRITE_ONLY",
            CL_MEM_HOST_READ_ONLY if writes => "CL_MEM_HOST_READ_ONLY",
            _ => return Ok(()),
        };
        bail!(CL_INVALID_OPERATION, "the buffer was made with {flag}, which forbids this access")
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        if !matches!(self.backing, Backing::View(_)) {
            self.storage().close_maps_of(self.map_owner());
        }
    }
}

pub fn check_flags(flags: cl_mem_flags) -> Result<()> {
    let unknown = flags & !(DEVICE_ACCESS | HOST_ACCESS | HOST_POINTER);
    ensure!(unknown == 0, CL_INVALID_VALUE, "the memory flags {unknown:#x} are unknown");
    ensure!(
        (flags & DEVICE_ACCESS).count_ones() <= 1
            && (flags & HOST_ACCESS).count_ones() <= 1
            && (flags & CL_MEM_USE_HOST_PTR == 0 || flags & HOST_POINTER == CL_MEM_USE_HOST_PTR),
        CL_INVALID_VALUE,
        "the memory flags {flags:#x} exclude each other"
    );
    Ok(())
}
