//! Records a launch, or its current slice, into a batch: first the hidden arguments, and then the dispatches.

use super::{Launch, arguments::Arguments, bindings::StrayFlag, guards::Guard, variant::value_of};
use crate::error::Result;
use crate::vulkan::{Batch, Span};
use smallvec::SmallVec;
use vulcl_interface::{Binding, Divisor, Hidden, Kernel};

impl Launch {
    /// Gives the kernel the driver's buffers, and the hidden arguments that all its dispatches share.
    pub(super) fn prepare(&mut self, batch: &mut Batch) -> Result<()> {
        let (signature, range, is_guarded) = (self.code.signature(), &self.range, self.is_guarded());
        let Arguments { block, bindings, local_bytes, .. } = &mut self.arguments;
        let printed = self.output.as_mut().map(|output| output.record(batch)).transpose()?;
        bindings.offer(signature, Binding::Data, self.code.data_span());
        bindings.offer(signature, Binding::Printf, printed.map(|buffer| batch.span(buffer)));
        bindings.offer(signature, Binding::Workspace, self.workspace.as_ref().map(|it| Span::of(&it.buffer)));
        if is_guarded {
            let (gpu, earlier) = (self.code.gpu(), self.guard.take().map(|guard| *guard));
            self.guard = Some(Box::new(Guard::record(gpu, batch, signature, bindings, earlier)?));
        }
        let record =
            self.instruments.as_mut().map(|instruments| instruments.record(batch, *local_bytes)).transpose()?;
        bindings.offer(signature, Binding::Instruments, record);
        if StrayFlag::is_used_by(signature) {
            self.stray = Some(Box::new(StrayFlag::record(batch, bindings)?));
        }
        let reciprocal = |divisor: &Divisor| divisor.reciprocal(|number| value_of(number, signature, block, range));
        let reciprocals: SmallVec<[_; 4]> = signature.divisors.iter().map(reciprocal).collect();
        put_hidden(signature, block, |hidden| match hidden {
            Hidden::Multiplier(index) => Some(reciprocals[usize::from(index)].multiplier),
            Hidden::Shift(index) => Some(reciprocals[usize::from(index)].shift.into()),
            Hidden::Data => Some(self.code.data_address()),
            Hidden::Printf => printed.map(|buffer| batch.address(buffer)),
            Hidden::Workspace => self.workspace.as_ref().map(|workspace| workspace.buffer.address()),
            Hidden::GlobalOffset(axis) => Some(range.offset[axis as usize]),
            Hidden::GlobalSize(axis) => Some(range.global[axis as usize]),
            Hidden::GroupCount(axis) => Some(range.group_count(axis.into())),
            Hidden::EnqueuedGroupSize(axis) => Some(range.group[axis as usize].into()),
            Hidden::Dimensions => Some(range.dimensions.into()),
            Hidden::Control => self.guard.as_ref().map(|guard| guard.control),
            Hidden::Instruments => record.map(|record| record.address),
            Hidden::Spill
            | Hidden::DispatchItems(_)
            | Hidden::GlobalIdBase(_)
            | Hidden::GroupIdBase(_)
            | Hidden::RendezvousStart
            | Hidden::ArgumentBytes(_) => None,
        });
        Ok(())
    }

    /// Binds the pipeline of each part of the range, and covers the part with dispatches that fit the device's limits.
    pub(super) fn dispatch(&mut self, batch: &mut Batch) -> Result<()> {
        let (signature, range, limit) =
            (self.code.signature(), &self.range, self.code.gpu().description.max_group_count);
        let Arguments { block, bindings, images, .. } = &mut self.arguments;
        let views = images.as_ref().map_or(&[][..], |images| &images.views);
        let (pushed, spilled) = block.split_at_mut(signature.push_bytes as usize);
        let spill = if spilled.is_empty() { None } else { Some(batch.constants(spilled)?) };
        bindings.offer(signature, Binding::Spill, spill);
        let buffers = bindings.of(signature, batch)?;
        // A tuned variant may need none.
        let workspace = self.workspace.as_ref().filter(|_| signature.workspace_bytes > 0);
        let shadow_limit = self.instruments.as_ref().and_then(|instruments| instruments.most_groups());
        let limit = shadow_limit.unwrap_or(limit);
        let slice = self.slices.as_ref().and_then(|slices| slices.current());
        if let Some(groups) = &slice {
            tracing::debug!(target: "vulcl::slice", "groups {groups:?} of kernel `{}`", signature.name);
        }
        for (index, part) in range.boxes(slice) {
            let pipeline = self.pipelines[index].pipeline().expect("the launch has waited for its pipelines");
            batch.bind(pipeline, views, &buffers)?;
            let most_groups = workspace.map_or(limit, |it| it.limit(&part, limit));
            for (first, groups) in part.dispatches(most_groups) {
                if workspace.is_some() || shadow_limit.is_some() {
                    batch.barrier();
                }
                let first_id = |axis: usize| range.offset[axis] + first[axis] * u64::from(range.group[axis]);
                put_hidden(signature, pushed, |hidden| match hidden {
                    Hidden::Spill => spill.map(|span| span.address),
                    Hidden::GlobalIdBase(axis) => Some(first_id(axis.into())),
                    Hidden::DispatchItems(axis) => Some(range.items_from(first, axis.into()).into()),
                    Hidden::GroupIdBase(axis) => Some(first[axis as usize]),
                    _ => None,
                });
                batch.dispatch(pipeline, pushed, groups);
            }
        }
        Ok(())
    }
}

/// Writes each hidden argument for which `value_of` has a value.
fn put_hidden(signature: &Kernel, block: &mut [u8], value_of: impl Fn(Hidden) -> Option<u64>) {
    for &(hidden, offset) in &signature.hidden {
        if let Some(value) = value_of(hidden) {
            let len = hidden.bytes() as usize;
            block[offset as usize..][..len].copy_from_slice(&value.to_le_bytes()[..len]);
        }
    }
}
