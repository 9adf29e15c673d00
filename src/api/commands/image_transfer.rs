//! Commands on images: reads, writes, copies, fills and maps.

use super::enqueue::{Enqueue, enqueue_entry};
use super::record::recordable_entry;
use super::transfer::{map, transfer};
use crate::api::ffi::{Raw, put, triple};
use crate::error::{Result, ensure};
use crate::runtime::command::{copy, fill_image, transfer::Direction};
use crate::runtime::storage::shape::{Extent, Layout, Shape};
use crate::runtime::{Memory, Queue, memory::image};
use opencl_sys::*;
use std::{ffi::c_void, sync::Arc};

/// An image that the queue can use, and a region that has been checked to lie within it.
struct Texels {
    memory: Arc<Memory>,
    layout: Layout,
    extent: Extent,
}

impl Texels {
    /// # Safety
    /// The origin and the region are each null or three values.
    unsafe fn new(queue: &Queue, image: cl_mem, origin: *const usize, region: *const usize) -> Result<Self> {
        let memory = queue.memory(image)?;
        let image = memory.image()?;
        image.ensure_suits(&queue.device)?;
        // SAFETY: as the caller promises.
        let (layout, extent) = unsafe { image.locate(triple(origin, "origin")?, triple(region, "region")?) }?;
        Ok(Self { memory, layout, extent })
    }

    /// # Safety
    /// `host` is null or leads to the box with these pitches, which lasts until the command has finished.
    unsafe fn transfer(
        self,
        call: Enqueue,
        direction: Direction,
        blocking: cl_bool,
        pitches: [usize; 2],
        host: *const c_void,
    ) -> Result<()> {
        let Self { memory, layout, extent } = self;
        let hosts = image::pitched(memory.image()?.geometry.kind, extent, pitches)?;
        let (command, from, to) = match direction {
            Direction::Read => (CL_COMMAND_READ_IMAGE, layout, hosts),
            Direction::Write => (CL_COMMAND_WRITE_IMAGE, hosts, layout),
        };
        // SAFETY: as the caller promises.
        unsafe { transfer(call, (command, direction), memory, blocking, host, Shape { extent, from, to }) }
    }

    /// The buffer on the other side of an image copy, and where the region's packed texels lie in it.
    fn packed_in(&self, queue: &Queue, buffer: cl_mem, offset: usize) -> Result<(Arc<Memory>, Layout)> {
        let buffer = queue.buffer(buffer)?;
        let is_own = self.memory.parent.as_ref().is_some_and(|parent| Arc::ptr_eq(parent, &buffer));
        ensure!(!is_own, CL_INVALID_MEM_OBJECT, "the image is made of this very buffer");
        buffer.locate_range(offset, self.extent.iter().product())?;
        Ok((buffer, Layout::packed(self.extent).shifted(offset)))
    }
}

enqueue_entry!(
    fn clEnqueueReadImage(
        call: Enqueue,
        image: cl_mem,
        blocking: cl_bool,
        origin: *const usize,
        region: *const usize,
        row_pitch: usize,
        slice_pitch: usize,
        host: *mut c_void,
    ) -> Result<()> {
        let pitches = [row_pitch, slice_pitch];
        // SAFETY: the caller gives null or three values for each, and null or room for the region.
        unsafe {
            Texels::new(&call.queue, image, origin, region)?.transfer(call, Direction::Read, blocking, pitches, host)
        }
    }

    fn clEnqueueWriteImage(
        call: Enqueue,
        image: cl_mem,
        blocking: cl_bool,
        origin: *const usize,
        region: *const usize,
        row_pitch: usize,
        slice_pitch: usize,
        host: *const c_void,
    ) -> Result<()> {
        let pitches = [row_pitch, slice_pitch];
        // SAFETY: the caller gives null or three values for each, and null or the region's bytes.
        unsafe {
            Texels::new(&call.queue, image, origin, region)?.transfer(call, Direction::Write, blocking, pitches, host)
        }
    }

    fn clEnqueueMapImage(
        call: Enqueue,
        image: cl_mem,
        blocking: cl_bool,
        flags: cl_map_flags,
        origin: *const usize,
        region: *const usize,
        row_pitch: *mut usize,
        slice_pitch: *mut usize,
    ) -> Result<Raw> {
        // SAFETY: the caller gives null or three values for each.
        let Texels { memory, layout, extent } = unsafe { Texels::new(&call.queue, image, origin, region) }?;
        let [row, slice] = memory.image()?.pitches();
        let has_room = !row_pitch.is_null() && (slice == 0 || !slice_pitch.is_null());
        ensure!(has_room, CL_INVALID_VALUE, "there is no place for the image's pitches");
        // SAFETY: the caller gives null or a place for each.
        unsafe { [(row_pitch, row), (slice_pitch, slice)].into_iter().for_each(|(place, pitch)| put(place, pitch)) };
        map(call, CL_COMMAND_MAP_IMAGE, &memory, blocking, flags, (layout, extent))
    }
);

recordable_entry!(
    #[command(CL_COMMAND_COPY_IMAGE, clCommandCopyImageKHR)]
    fn clEnqueueCopyImage(
        queue: &Queue,
        from: cl_mem,
        to: cl_mem,
        from_origin: *const usize,
        to_origin: *const usize,
        region: *const usize,
    ) -> Result<Task> {
        // SAFETY: the caller gives null or three values for each.
        let (from, to) =
            unsafe { (Texels::new(queue, from, from_origin, region)?, Texels::new(queue, to, to_origin, region)?) };
        let is_alike = from.memory.image()?.geometry.format == to.memory.image()?.geometry.format;
        ensure!(is_alike, CL_IMAGE_FORMAT_MISMATCH, "the two images have different formats");
        let shape = Shape { extent: from.extent, from: from.layout, to: to.layout };
        copy(queue, from.memory, to.memory, shape)
    }

    #[command(CL_COMMAND_COPY_IMAGE_TO_BUFFER, clCommandCopyImageToBufferKHR)]
    fn clEnqueueCopyImageToBuffer(
        queue: &Queue,
        image: cl_mem,
        buffer: cl_mem,
        origin: *const usize,
        region: *const usize,
        offset: usize,
    ) -> Result<Task> {
        // SAFETY: the caller gives null or three values for each.
        let from = unsafe { Texels::new(queue, image, origin, region) }?;
        let (buffer, to) = from.packed_in(queue, buffer, offset)?;
        copy(queue, from.memory, buffer, Shape { extent: from.extent, from: from.layout, to })
    }

    #[command(CL_COMMAND_COPY_BUFFER_TO_IMAGE, clCommandCopyBufferToImageKHR)]
    fn clEnqueueCopyBufferToImage(
        queue: &Queue,
        buffer: cl_mem,
        image: cl_mem,
        offset: usize,
        origin: *const usize,
        region: *const usize,
    ) -> Result<Task> {
        // SAFETY: the caller gives null or three values for each.
        let to = unsafe { Texels::new(queue, image, origin, region) }?;
        let (buffer, from) = to.packed_in(queue, buffer, offset)?;
        copy(queue, buffer, to.memory, Shape { extent: to.extent, from, to: to.layout })
    }

    #[command(CL_COMMAND_FILL_IMAGE, clCommandFillImageKHR)]
    fn clEnqueueFillImage(
        queue: &Queue,
        image: cl_mem,
        colour: *const c_void,
        origin: *const usize,
        region: *const usize,
    ) -> Result<Task> {
        // SAFETY: the caller gives null or three values for each.
        let Texels { memory, layout, extent } = unsafe { Texels::new(queue, image, origin, region) }?;
        ensure!(!colour.is_null(), CL_INVALID_VALUE, "the colour is null");
        // SAFETY: the caller gives one word for a depth, and four for any other colour.
        let colour = unsafe {
            match memory.image()?.geometry.format.order {
                CL_DEPTH => [colour.cast::<u32>().read_unaligned(); 4],
                _ => colour.cast::<[u32; 4]>().read_unaligned(),
            }
        };
        fill_image(queue, memory, (layout, extent), colour)
    }
);
