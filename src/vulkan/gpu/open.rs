//! Opens an adapter, and finds out what only an open one can tell.

use super::Gpu;
use crate::error::{Result, ensure};
use crate::sys::{headroom, memory::page_bytes};
use crate::vulkan::adapter::{Adapter, Identity, Sharing};
use opencl_sys::{CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY};
use parking_lot::Mutex;
use std::{collections::BTreeMap, sync::Arc, sync::OnceLock};

type Slot = Mutex<Option<Arc<Gpu>>>;

impl Adapter {
    /// The open device that all contexts share. The first call makes it, and so does the first after a loss.
    pub fn open(&self) -> Result<Arc<Gpu>> {
        let slot = self.slot();
        let mut opened = slot.lock();
        match &*opened {
            Some(gpu) if !gpu.is_lost() => Ok(gpu.clone()),
            _ => Ok(opened.insert(Arc::new(Gpu::new(self)?)).clone()),
        }
    }

    /// A device of its own, whose pipelines can show their machine code.
    pub fn open_to_inspect(&self) -> Result<Gpu> {
        let (name, tells) = (&self.description.name, self.capabilities.pipeline_statistics);
        ensure!(tells, CL_INVALID_DEVICE, "{name} lacks VK_KHR_pipeline_executable_properties");
        Gpu::new(&Self { keeps_listings: true, ..self.clone() })
    }

    /// Each adapter has a lock of its own, so that opening one delays no other.
    fn slot(&self) -> Arc<Slot> {
        static SLOTS: Mutex<BTreeMap<Identity, Arc<Slot>>> = Mutex::new(BTreeMap::new());
        SLOTS.lock().entry(self.identity).or_default().clone()
    }

    /// Its shared virtual memory, which is found by trying, at the first call that has the memory for it.
    pub fn sharing(&self) -> Result<Sharing> {
        let in_place = self.description.shares_memory.then(|| self.best_sharing());
        self.first_that_works(&self.sharing, in_place.into_iter().chain([Sharing::Coarse]))
    }

    /// How the device shares memory that stays with the host, even if it has its own: in place, or not at all.
    pub fn host_sharing(&self) -> Result<Sharing> {
        self.first_that_works(&self.host_sharing, [self.best_sharing()])
    }

    fn best_sharing(&self) -> Sharing {
        if self.description.quirks.incoherent_line_bytes.is_some() { Sharing::InPlace } else { Sharing::Fine }
    }

    fn first_that_works(&self, known: &OnceLock<Sharing>, kinds: impl IntoIterator<Item = Sharing>) -> Result<Sharing> {
        match known.get() {
            Some(&known) => Ok(known),
            None => self.try_sharing(kinds).map(|found| *known.get_or_init(|| found)),
        }
    }

    fn try_sharing(&self, kinds: impl IntoIterator<Item = Sharing>) -> Result<Sharing> {
        if self.description.target.emulated.addresses {
            return Ok(Sharing::None);
        }
        // Without a context it opens a device of its own, so that asking leaves no driver threads behind.
        let opened = self.slot().lock().clone().filter(|gpu| !gpu.is_lost());
        let gpu = opened.map_or_else(|| Gpu::new(self).map(Into::into), Ok)?;
        for kind in kinds {
            match gpu.shared_buffer(page_bytes(), kind) {
                Ok(_) => return Ok(kind),
                Err(why) if [CL_OUT_OF_HOST_MEMORY, CL_MEM_OBJECT_ALLOCATION_FAILURE].contains(&why.code) => {
                    return Err(why);
                }
                Err(why) => tracing::info!("no {kind:?} shared virtual memory: {why}"),
            }
            headroom::ensure(0)?;
        }
        Ok(Sharing::None)
    }
}
