//! A launch's own copy of its kernel's arguments, laid out in the block that `vulcl_interface::kernel` describes.
//!
//! It holds every memory object that it names, so the application may release them or set others at once.

use super::facts::{self, Extent};
use super::{bindings::Bindings, images::Images, range::NdRange, replicas::Replicas};
use crate::error::{Result, bail, ensure, error};
use crate::runtime::program::kernel::{Value, place_local_arguments};
use crate::runtime::{Kernel, Memory, Queue, program::Code, storage::Residence};
use crate::vulkan::Span;
use smallvec::{SmallVec, smallvec};
use std::sync::Arc;
use vulcl_interface::{ArgumentKind, Binding, Facts, Hidden, ImageUse, Kernel as Signature};

pub type Extents = SmallVec<[Extent; 8]>;

#[derive(Clone)]
pub struct Arguments {
    /// Most of its hidden arguments are filled in when the launch is recorded.
    pub block: SmallVec<[u8; 96]>,
    buffers: SmallVec<[Arc<Memory>; 6]>,
    pub images: Option<Box<Images>>,
    pub bindings: Bindings,
    pub facts: Facts,
    /// The local memory of a work-group: the kernel's variables, its local arguments, and what its checks take.
    pub local_bytes: u32,
    /// Whether an argument adds to that, so that it may differ between launches.
    pub has_local_arguments: bool,
    /// Whether the kernel may reach memory other than `buffers`.
    pub is_indirect: bool,
}

impl Arguments {
    /// The block is laid out for this signature.
    pub fn take(
        queue: &Queue,
        kernel: &Kernel,
        signature: &Signature,
        range: &NdRange,
        extents: &mut Extents,
        replicas: &mut Replicas,
    ) -> Result<Self> {
        let mut arguments = Self {
            block: smallvec![0; signature.block_bytes as usize],
            buffers: SmallVec::new(),
            images: None,
            bindings: Bindings::default(),
            facts: Facts::default(),
            local_bytes: 0,
            has_local_arguments: false,
            is_indirect: signature.finds_pointers,
        };
        let needed = arguments.fill(queue, kernel, signature, extents, replicas)?;
        arguments.facts = facts::of(signature, extents, range);
        let limit = queue.device.description().local_bytes;
        ensure!(
            needed <= limit.into(),
            CL_OUT_OF_RESOURCES,
            "kernel `{}` needs {needed} bytes of local memory, and the device has {limit}",
            kernel.name()
        );
        arguments.has_local_arguments = needed != u64::from(signature.local_bytes);
        arguments.local_bytes = needed as u32;
        Ok(arguments)
    }

    /// Moves the values to their places in another variant's block. No hidden argument is kept.
    pub fn lay_out_for(&mut self, new: &Code, old: &Code) {
        if std::ptr::eq(new, old) {
            return;
        }
        let former = std::mem::replace(&mut self.block, smallvec![0; new.signature().block_bytes as usize]);
        for (to, from) in new.signature().arguments.iter().zip(&old.signature().arguments) {
            let bytes = to.kind.bytes(new.device().target.address_bytes()) as usize;
            self.block[to.offset as usize..][..bytes].copy_from_slice(&former[from.offset as usize..][..bytes]);
        }
    }

    /// Writes each argument into the block. Gives the bytes of local memory that the launch needs.
    fn fill(
        &mut self,
        queue: &Queue,
        kernel: &Kernel,
        signature: &Signature,
        extents: &mut Extents,
        replicas: &mut Replicas,
    ) -> Result<u64> {
        let (device, bindings) = (queue.device.description(), &mut self.bindings);
        let mut reach = |index: usize, address: u64, memory: &Memory, here: &Residence| {
            if device.target.binds_buffers() {
                bindings.set(Binding::Argument(index as u16), Span::of(here.buffer()).part(memory.origin, memory.size));
            }
            Extent::of(index, address, memory, here, device)
        };
        let values = kernel.values.lock();
        // Each with the index of its argument, if it is one.
        let mut pointers: SmallVec<[_; 4]> =
            kernel.further_pointers.lock().iter().flatten().map(|&it| (it, None)).collect();
        for (index, (argument, value)) in signature.arguments.iter().zip(values.iter()).enumerate() {
            let mut put = |bytes: &[u8]| self.block[argument.offset as usize..][..bytes.len()].copy_from_slice(bytes);
            match value {
                Value::Unset => bail!(CL_INVALID_KERNEL_ARGS, "{} was never set", kernel.describe(index)),
                Value::Null | Value::Local(_) => {}
                Value::Bytes(bytes) => put(bytes),
                Value::Pointer(address) => {
                    put(&address.to_le_bytes()[..queue.device.target.address_bytes() as usize]);
                    pointers.push((*address, Some(index)));
                }
                Value::Buffer(memory) => {
                    let released = || error!(CL_INVALID_KERNEL_ARGS, "{} was released", kernel.describe(index));
                    let memory = memory.upgrade().ok_or_else(released)?;
                    let image = memory.is_image().then(|| memory.image()).transpose()?;
                    image.map(|image| image.ensure_suits(&queue.device)).transpose()?;
                    let writes = matches!(
                        argument.kind,
                        ArgumentKind::Global | ArgumentKind::Image(ImageUse { writes: true, .. })
                    );
                    let here = replicas.locate(queue, &memory, writes)?;
                    if let (Some(image), ArgumentKind::Image(usage)) = (image, argument.kind) {
                        put(image.words().map(u32::to_le_bytes).as_flattened());
                        self.images.get_or_insert_default().add(&memory, here, usage)?;
                    } else {
                        let address = here.buffer().address() + memory.origin as u64;
                        put(&address.to_le_bytes()[..queue.device.target.address_bytes() as usize]);
                        extents.push(reach(index, address, &memory, here));
                    }
                    self.buffers.push(memory);
                }
            }
        }
        for &(address, index) in &pointers {
            let target = Replicas::object_at(queue, address)?;
            let here = target.as_ref().map(|memory| replicas.locate(queue, memory, true)).transpose()?;
            extents.extend(index.filter(|_| address != 0).map(|index| match target.as_ref().zip(here) {
                Some((memory, here)) => reach(index, address, memory, here),
                None => Extent::anywhere(index),
            }));
            // A valid pointer may lie outside its allocation, such as one past its end, so an unknown one keeps all.
            self.is_indirect |= target.is_none() && address != 0;
            self.buffers.extend(target);
        }
        for &(hidden, offset) in &signature.hidden {
            let Hidden::ArgumentBytes(index) = hidden else { continue };
            let bytes = match &values[usize::from(index)] {
                Value::Local(size) => *size,
                Value::Null => 0,
                // Such pointers may lead anywhere, so checks can give no bounds.
                _ if !pointers.is_empty() || self.buffers.iter().any(|it| it.allocation().is_some()) => usize::MAX,
                Value::Buffer(memory) => memory.upgrade().map_or(0, |memory| memory.size),
                _ => 0,
            };
            self.block[offset as usize..][..8].copy_from_slice(&(bytes as u64).to_le_bytes());
        }
        Ok(place_local_arguments(signature, &values, |argument, start| {
            self.block[argument.offset as usize..][..4].copy_from_slice(&(start as u32).to_le_bytes());
        }))
    }
}
