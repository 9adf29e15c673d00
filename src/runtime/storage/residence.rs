//! A storage's buffer or image on one device, and the blocking moves of bytes into and out of it.

use super::{shape::Shape, staging};
use crate::error::Result;
use crate::runtime::engine::Engine;
use crate::sys::memory::{HostBytes, Pages};
use crate::vulkan::{Buffer, Geometry, Resource};
use std::sync::Arc;

pub struct Residence {
    pub resource: Resource,
    pub engine: Arc<Engine>,
    reserved: usize,
}

impl Residence {
    /// Wraps a buffer for which the caller has reserved this many bytes of the device's capacity.
    pub(super) fn of_buffer(engine: &Arc<Engine>, buffer: Buffer, reserved: usize) -> Self {
        Self { resource: Resource::Buffer(buffer.into()), engine: engine.clone(), reserved }
    }

    pub(super) fn new(engine: &Arc<Engine>, size: usize, image: Option<Geometry>) -> Result<Self> {
        engine.capacity.reserve(size)?;
        engine.gpu.commands.retire_uploads();
        let resource = match image {
            Some(geometry) => engine.gpu.image(geometry).map(Resource::Image),
            None => engine.gpu.buffer(size).map(|buffer| Resource::Buffer(buffer.into())),
        };
        let resource = resource.inspect_err(|_| engine.capacity.unreserve(size))?;
        Ok(Self { resource, engine: engine.clone(), reserved: size })
    }

    /// The caller must have checked that the memory object is a buffer.
    pub fn buffer(&self) -> &Buffer {
        let Resource::Buffer(buffer) = &self.resource else { panic!("the memory object is an image") };
        buffer
    }

    /// The buffer, if the host has mapped it in memory that isn't coherent.
    pub fn incoherent(&self) -> Option<&Buffer> {
        let Resource::Buffer(buffer) = &self.resource else { return None };
        (!buffer.is_coherent()).then_some(buffer)
    }

    pub fn read(&self, host: HostBytes, shape: Shape) -> Result<()> {
        self.incoherent().map(|buffer| buffer.invalidate(shape.sources())).transpose()?;
        staging::read(&self.engine.gpu, &self.resource, host, shape).inspect_err(|why| self.engine.notice_loss(why))
    }

    pub fn write(&self, host: HostBytes, shape: Shape) -> Result<()> {
        self.incoherent().map(|buffer| buffer.invalidate_ends(shape.targets())).transpose()?;
        staging::write(&self.engine.gpu, &self.resource, host, shape)
            .inspect_err(|why| self.engine.notice_loss(why))?;
        self.incoherent().map_or(Ok(()), |buffer| buffer.flush(shape.targets()))
    }

    pub(super) fn initialise(&self, host: HostBytes, shape: Shape) -> Result<()> {
        if self.resource.host().is_some() {
            return self.write(host, shape);
        }
        staging::initialise(&self.engine.gpu, &self.resource, host, shape)
            .inspect_err(|why| self.engine.notice_loss(why))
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

impl Drop for Residence {
    fn drop(&mut self) {
        self.engine.gpu.commands.cancel_upload(&self.resource);
        self.engine.capacity.unreserve(self.reserved);
    }
}
