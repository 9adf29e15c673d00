//! Buffers with addresses, the device's or emulated: allocated, or made of imported host pages.
//!
//! A buffer's bytes start at some offset into its `VkBuffer`, since Vulkan promises no alignment for addresses and
//! imports only whole pages.

use super::pieces::{Pieces, Sparse};
use super::types::{incoherent_types, types_with};
use crate::error::{Result, ensure, error};
use crate::exit;
use crate::sys::memory::HostBytes;
use crate::vulkan::device::{LogicalDevice, WatchedImport};
use ash::vk;
use gpu_allocator::MemoryLocation;
use gpu_allocator::vulkan::{Allocation, AllocationCreateDesc, AllocationScheme};
use std::sync::Arc;

/// Kernels may touch the whole word or vector around a buffer's last byte.
pub(super) const TAIL_ALIGNMENT: usize = 16;

/// Device buffers up to this size are also mapped for reading. Some GPUs can map only 256 MiB of their memory.
const READBACK_BYTES: usize = 4 << 10;

const HOST_PAGES: vk::ExternalMemoryHandleTypeFlags = vk::ExternalMemoryHandleTypeFlags::HOST_ALLOCATION_EXT;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    /// The device's own memory, which the host reaches only by copies.
    Device,
    /// Coherent memory that the host has mapped, cached where the device has such.
    Host,
    /// Like `Host`, but cached even where it then isn't coherent. The host must invalidate and flush its caches.
    Cached,
    /// The device's own memory where the host can map that coherently, and otherwise the host's.
    Mapped,
}

/// Whether a buffer shares a block of memory with others, and so lies near them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pooling {
    Pooled,
    Dedicated,
}

impl Placement {
    /// The memory that suits what the device writes and the host reads. It is `Host` wherever that is cached.
    pub(in crate::vulkan) fn for_results(device: &LogicalDevice) -> Self {
        if incoherent_types(&device.capabilities.memory_types, u32::MAX).is_some() { Self::Cached } else { Self::Host }
    }

    /// The memory that suits kernels.
    pub(in crate::vulkan) fn for_kernels(device: &LogicalDevice) -> Self {
        if device.description.shares_memory { Self::Cached } else { Self::Device }
    }
}

pub struct Buffer {
    pub(super) device: Arc<LogicalDevice>,
    pub(in crate::vulkan) raw: vk::Buffer,
    /// Where the bytes start in `raw`.
    pub(super) offset: usize,
    size: usize,
    address: u64,
    pub(super) host: Option<HostBytes<'static>>,
    readback: Option<HostBytes<'static>>,
    memory: Memory,
}

enum Memory {
    Unbound,
    /// With the memory types that the buffer allows, where the memory may become a spare.
    Allocated(Allocation, Option<u32>),
    Pieces(Pieces),
    Imported(vk::DeviceMemory),
    Watched(WatchedImport),
}

/// What a `VkBuffer` is made for.
#[derive(Clone, Copy, PartialEq)]
enum Source {
    Allocation,
    Pieces,
    Import,
}

impl Buffer {
    pub(in crate::vulkan) fn new(
        device: &Arc<LogicalDevice>,
        size: usize,
        alignment: usize,
        placement: Placement,
    ) -> Result<Self> {
        Self::with(device, size, alignment, placement, Pooling::Pooled)
    }

    pub(super) fn with(
        device: &Arc<LogicalDevice>,
        size: usize,
        alignment: usize,
        placement: Placement,
        pooling: Pooling,
    ) -> Result<Self> {
        let no_room = |why: &dyn std::fmt::Display| {
            error!(CL_MEM_OBJECT_ALLOCATION_FAILURE, "the device has no room for a buffer of {size} bytes: {why}")
        };
        let whole = size.next_multiple_of(TAIL_ALIGNMENT);
        // Where there is no room to pad, the buffer is so large that its memory is its own, and starts a page.
        let padded = (whole + alignment).min(device.capabilities.most_buffer_bytes).max(whole);
        let made = Pieces::are_needed(device, padded as u64).and_then(|are_needed| match are_needed {
            true => Self::in_pieces(device, padded, placement),
            false => Self::allocated(device, padded, placement, size <= READBACK_BYTES, pooling),
        });
        let mut buffer = made.map_err(|why| no_room(&why))?;
        let offset = (buffer.address.next_multiple_of(alignment as u64) - buffer.address) as usize;
        if offset + whole > padded {
            return Err(no_room(&"its address isn't aligned"));
        }
        (buffer.address, buffer.offset, buffer.size) = (buffer.address + offset as u64, offset, size);
        [buffer.host, buffer.readback] = [buffer.host, buffer.readback].map(|bytes| Some(bytes?.part(offset, size)));
        Ok(buffer)
    }

    fn allocated(
        device: &Arc<LogicalDevice>,
        size: usize,
        placement: Placement,
        is_small: bool,
        pooling: Pooling,
    ) -> Result<Self> {
        let (mut buffer, mut requirements) = Self::unbound(device, size, Source::Allocation)?;
        let mut location = match placement {
            Placement::Device => MemoryLocation::GpuOnly,
            Placement::Host | Placement::Cached => MemoryLocation::GpuToCpu,
            Placement::Mapped => MemoryLocation::CpuToGpu,
        };
        if placement == Placement::Cached
            && let Some(types) = incoherent_types(&device.capabilities.memory_types, requirements.memory_type_bits)
        {
            let atom = device.capabilities.atom_bytes;
            (requirements.memory_type_bits, location) = (types, MemoryLocation::Unknown);
            (requirements.size, requirements.alignment) =
                (requirements.size.next_multiple_of(atom), requirements.alignment.max(atom));
        }
        let allocation_scheme = match pooling {
            Pooling::Pooled => AllocationScheme::GpuAllocatorManaged,
            Pooling::Dedicated => AllocationScheme::DedicatedBuffer(buffer.raw),
        };
        let request = AllocationCreateDesc { name: "", requirements, location, linear: true, allocation_scheme };
        let is_on_device = placement == Placement::Device;
        let is_pooled = is_on_device && pooling == Pooling::Pooled;
        let spare_types = is_pooled.then_some(requirements.memory_type_bits);
        let visible = (is_pooled && is_small).then(|| visible_memory(device, request.clone())).flatten();
        let spare = (is_pooled && !is_small).then(|| device.spares.lock().take(requirements)).flatten();
        let is_readable = visible.is_some();
        let allocation = visible
            .or(spare)
            .map_or_else(|| device.allocate(&request), Ok)
            .map_err(|why| error!(CL_MEM_OBJECT_ALLOCATION_FAILURE, "{why}"))?;
        // SAFETY: the memory is only bound, within the allocation's range.
        let (memory, start, mapped) = (unsafe { allocation.memory() }, allocation.offset(), allocation.mapped_ptr());
        buffer.memory = Memory::Allocated(allocation, spare_types);
        buffer.address = buffer.bind(memory, start, size)?;
        // SAFETY: the allocation stays mapped until the buffer is dropped, and no borrow outlasts that.
        let bytes = mapped.map(|mapped| unsafe { HostBytes::new(mapped.as_ptr().cast(), size) });
        buffer.host = bytes.filter(|_| !is_on_device);
        buffer.readback = bytes.filter(|_| is_readable);
        Ok(buffer)
    }

    /// The host can't map it as a whole, so it reaches it by copies even where it shares the device's memory.
    fn in_pieces(device: &Arc<LogicalDevice>, size: usize, placement: Placement) -> Result<Self> {
        let is_for_kernels = placement == Placement::for_kernels(device);
        ensure!(is_for_kernels, CL_MEM_OBJECT_ALLOCATION_FAILURE, "the host can map only one allocation");
        let (mut buffer, requirements) = Self::unbound(device, size, Source::Pieces)?;
        buffer.memory = Memory::Pieces(Pieces::bind(device, Sparse::Buffer(buffer.raw), requirements)?);
        buffer.address = buffer.device_address();
        Ok(buffer)
    }

    pub(in crate::vulkan) fn import(device: &Arc<LogicalDevice>, host: HostBytes<'static>) -> Option<Self> {
        let page = device.capabilities.import_alignment?;
        if device.description.quirks.pins_imports_late && !host.can_be_pinned() {
            return None;
        }
        let offset = host.start().addr() % page;
        if device.capabilities.binding_alignment.is_some_and(|least| !offset.is_multiple_of(least.max(TAIL_ALIGNMENT)))
        {
            return None;
        }
        let (pages, padded) = (host.start().wrapping_sub(offset).cast(), (offset + host.size()).next_multiple_of(page));
        if padded as u64 > device.capabilities.most_allocation_bytes {
            return None;
        }
        let (mut buffer, requirements) = Self::unbound(device, padded, Source::Import).ok()?;

        let mut properties = vk::MemoryHostPointerPropertiesEXT::default();
        let query = device.host_import.fp().get_memory_host_pointer_properties_ext;
        // SAFETY: the extension is enabled, and `pages` is aligned as it asks.
        unsafe { query(device.raw.handle(), HOST_PAGES, pages, &mut properties) }.result().ok()?;
        let allowed = properties.memory_type_bits & requirements.memory_type_bits;
        let having =
            |flags| Some(types_with(&device.capabilities.memory_types, flags) & allowed).filter(|&types| types != 0);
        use vk::MemoryPropertyFlags as Is;
        let types = having(Is::HOST_COHERENT | Is::HOST_CACHED).or_else(|| having(Is::HOST_COHERENT))?;
        if requirements.size > padded as u64 {
            return None;
        }

        let mut source = vk::ImportMemoryHostPointerInfoEXT::default().handle_type(HOST_PAGES).host_pointer(pages);
        let mut flags = vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        let mut info = vk::MemoryAllocateInfo::default()
            .allocation_size(padded as u64)
            .memory_type_index(types.trailing_zeros())
            .push_next(&mut source);
        if device.addresses.is_none() {
            info = info.push_next(&mut flags);
        }
        // SAFETY: each of these pages holds a byte of `host`, so it stays mapped for as long as `host` is valid.
        let memory = unsafe { device.raw.allocate_memory(&info, None) }.ok()?;
        buffer.memory = Memory::Imported(memory);
        buffer.address = buffer.bind(memory, 0, padded).ok()? + offset as u64;
        (buffer.offset, buffer.size, buffer.host) = (offset, host.size(), Some(host));
        Some(buffer)
    }

    /// Prepares an imported buffer for the application's freeing its pages, where that would lose the device.
    pub(in crate::vulkan) fn watching_pages(mut self) -> Self {
        if self.device.description.quirks.pins_imports_late
            && let (&Memory::Imported(memory), Some(host)) = (&self.memory, self.host)
        {
            self.memory = Memory::Watched(WatchedImport::new(&self.device, memory, host));
        }
        self
    }

    /// Fails if the application is known to have freed its pages. No command may use it then.
    pub fn ensure_pages(&self) -> Result<()> {
        if let Memory::Watched(import) = &self.memory { import.ensure_pages() } else { Ok(()) }
    }

    fn unbound(device: &Arc<LogicalDevice>, size: usize, source: Source) -> Result<(Self, vk::MemoryRequirements)> {
        use vk::BufferUsageFlags as Usage;
        device.ensure_intact()?;
        let most = device.capabilities.most_buffer_bytes;
        ensure!(size <= most, CL_MEM_OBJECT_ALLOCATION_FAILURE, "Vulkan's buffers have at most {most} bytes");
        let addressed = if device.addresses.is_none() { Usage::SHADER_DEVICE_ADDRESS } else { Usage::empty() };
        let usage = Usage::STORAGE_BUFFER | addressed | Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
        // Any buffer may become an image's.
        let usage = usage | Usage::UNIFORM_TEXEL_BUFFER | Usage::STORAGE_TEXEL_BUFFER;
        let mut external = vk::ExternalMemoryBufferCreateInfo::default().handle_types(HOST_PAGES);
        let mut info = vk::BufferCreateInfo::default().size(size as u64).usage(usage);
        match source {
            Source::Allocation => {}
            Source::Pieces => info = info.flags(vk::BufferCreateFlags::SPARSE_BINDING),
            Source::Import => info = info.push_next(&mut external),
        }
        // SAFETY: `info` is complete, and its size isn't zero.
        let raw = device.check("vkCreateBuffer", unsafe { device.raw.create_buffer(&info, None) })?;
        let (host, readback, memory) = (None, None, Memory::Unbound);
        let buffer = Self { device: device.clone(), raw, offset: 0, size, address: 0, host, readback, memory };
        // SAFETY: the buffer was just made.
        Ok((buffer, unsafe { device.raw.get_buffer_memory_requirements(raw) }))
    }

    /// Binds the memory, and gives the address of `raw`, which has this size.
    fn bind(&self, memory: vk::DeviceMemory, offset: u64, size: usize) -> Result<u64> {
        let device = &self.device;
        // SAFETY: the buffer is unbound, and the memory meets its requirements.
        device.check("vkBindBufferMemory", unsafe { device.raw.bind_buffer_memory(self.raw, memory, offset) })?;
        device.addresses.as_ref().map_or_else(|| Ok(self.device_address()), |it| it.lock().assign(size, offset))
    }

    fn device_address(&self) -> u64 {
        // SAFETY: the buffer is bound, and it and its memory were made for device addresses.
        unsafe { self.device.raw.get_buffer_device_address(&vk::BufferDeviceAddressInfo::default().buffer(self.raw)) }
    }

    pub fn address(&self) -> u64 {
        self.address
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// The memory, and where the bytes start in it, if the host has mapped them and they aren't coherent.
    pub(super) fn incoherent_place(&self) -> Option<(vk::DeviceMemory, u64)> {
        let Memory::Allocated(allocation, _) = &self.memory else { return None };
        let is_coherent = allocation.memory_properties().contains(vk::MemoryPropertyFlags::HOST_COHERENT);
        // SAFETY: the memory is only flushed and invalidated, within the allocation's range.
        (self.host.is_some() && !is_coherent)
            .then(|| (unsafe { allocation.memory() }, allocation.offset() + self.offset as u64))
    }

    /// The bytes themselves, where the host can reach them. Only [`Placement::Cached`] ones may not be coherent.
    pub fn host(&self) -> Option<HostBytes<'_>> {
        self.host
    }

    /// A mapping for reading a small [`Placement::Device`] buffer across the bus. Each load takes a microsecond.
    pub fn readback(&self) -> Option<HostBytes<'_>> {
        self.readback
    }
}

/// The device's own memory, of a kind that the host can map.
fn visible_memory(device: &LogicalDevice, mut request: AllocationCreateDesc) -> Option<Allocation> {
    use vk::MemoryPropertyFlags as Is;
    let wanted = Is::DEVICE_LOCAL | Is::HOST_VISIBLE | Is::HOST_COHERENT;
    request.requirements.memory_type_bits &= types_with(&device.capabilities.memory_types, wanted);
    (request.requirements.memory_type_bits != 0).then(|| device.allocate(&request).ok())?
}

impl Drop for Buffer {
    fn drop(&mut self) {
        self.device.addresses.iter().for_each(|addresses| addresses.lock().release(self.address - self.offset as u64));
        // SAFETY: work in flight holds the buffers that it uses, so the device is done with this one.
        exit::destroy(|| unsafe { self.device.raw.destroy_buffer(self.raw, None) });
        match std::mem::replace(&mut self.memory, Memory::Unbound) {
            Memory::Unbound | Memory::Watched(_) => {}
            Memory::Pieces(pieces) => drop(pieces),
            Memory::Allocated(allocation, None) => self.device.free(allocation),
            Memory::Allocated(allocation, Some(types)) => {
                let unwanted = self.device.spares.lock().keep(allocation, types);
                unwanted.into_iter().for_each(|memory| self.device.free(memory));
            }
            // SAFETY: only the buffer was bound to this memory.
            Memory::Imported(memory) => exit::destroy(|| unsafe { self.device.raw.free_memory(memory, None) }),
        }
    }
}
