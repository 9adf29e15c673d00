//! Asks i915 and xe, Linux's drivers of Intel's GPUs, for what Vulkan doesn't tell. Every request only reads.
//!
//! The structs and numbers are those of Linux's `drm.h`, `i915_drm.h` and `xe_drm.h`.

use rustix::ioctl::{self, Opcode, Updater, opcode::read_write};
use std::fs::{self, File};

/// Each is `None` or empty where Linux doesn't tell.
#[derive(Debug, Default, PartialEq)]
pub struct IntelGpu {
    pub execution_units: Option<u32>,
    /// The highest clock that the system allows.
    pub clock_mhz: Option<u32>,
    pub cache_banks: Option<u32>,
    /// The firmware's description of the GPU, as pairs of a key and its first value.
    pub firmware: Vec<(u32, u32)>,
}

#[repr(C)]
#[derive(Default)]
struct Version {
    numbers: [i32; 3],
    /// The lengths and addresses of the name, the date and the description.
    texts: [[usize; 2]; 3],
}

#[repr(C)]
struct I915Parameter {
    which: i32,
    value: *mut i32,
}

#[repr(C)]
struct I915Query {
    count: u32,
    flags: u32,
    items: u64,
}

#[repr(C)]
struct I915QueryItem {
    which: u64,
    /// The room at `data`, and afterwards the answer's size or a negative error.
    size: i32,
    flags: u32,
    data: u64,
}

#[repr(C)]
#[derive(Default)]
struct XeQuery {
    extensions: u64,
    which: u32,
    size: u32,
    data: u64,
    reserved: [u64; 2],
}

const VERSION: Opcode = read_write::<Version>(b'd', 0x00);
const I915_GETPARAM: Opcode = read_write::<I915Parameter>(b'd', 0x46);
const I915_QUERY: Opcode = read_write::<I915Query>(b'd', 0x79);
const XE_DEVICE_QUERY: Opcode = read_write::<XeQuery>(b'd', 0x40);

const I915_PARAM_EU_TOTAL: i32 = 34;
const I915_QUERY_HWCONFIG_BLOB: u64 = 5;
const XE_QUERY_HWCONFIG: u32 = 4;
const XE_QUERY_GT_TOPOLOGY: u32 = 5;

/// Primary nodes have the minor numbers below this.
const CARDS: u32 = 64;

impl IntelGpu {
    /// Asks the GPU whose render node has this minor number.
    pub fn of(minor: i64) -> Option<Self> {
        let node = Node(File::open(format!("/dev/dri/renderD{minor}")).ok()?);
        let number = |name: &str| -> Option<u32> {
            fs::read_to_string(format!("/sys/class/drm/renderD{minor}/device/{name}")).ok()?.trim().parse().ok()
        };
        // A request's number means something else to each driver.
        match &node.driver()?[..] {
            b"i915" => Some(Self {
                execution_units: node.i915_parameter(I915_PARAM_EU_TOTAL),
                clock_mhz: (0..CARDS).find_map(|card| number(&format!("drm/card{card}/gt_max_freq_mhz"))),
                cache_banks: None,
                firmware: firmware_table(&node.i915_query(I915_QUERY_HWCONFIG_BLOB).unwrap_or_default()),
            }),
            b"xe" => Some(Self {
                clock_mhz: number("tile0/gt0/freq0/max_freq"),
                firmware: firmware_table(&node.xe_query(XE_QUERY_HWCONFIG).unwrap_or_default()),
                ..Self::from_topology(&node.xe_query(XE_QUERY_GT_TOPOLOGY).unwrap_or_default())
            }),
            _ => None,
        }
    }

    /// Counts the bits of xe's masks. Each has a header with its GT, its type and its size. GT 0 runs our kernels.
    fn from_topology(mut bytes: &[u8]) -> Self {
        let (mut subslices, mut units_each, mut banks) = (0, 0, 0);
        while let Some((&[g0, g1, t0, t1, s0, s1, s2, s3], rest)) = bytes.split_first_chunk()
            && let Some((mask, rest)) = rest.split_at_checked(u32::from_ne_bytes([s0, s1, s2, s3]) as usize)
        {
            let count = mask.iter().map(|byte| byte.count_ones()).sum();
            match (u16::from_ne_bytes([g0, g1]), u16::from_ne_bytes([t0, t1])) {
                // The subslices that draw, and those that compute. Gen12 lists only the first.
                (0, 1 | 2) => subslices = u32::max(subslices, count),
                (0, 3) => banks = count,
                // Units that are 8 lanes wide, or 16.
                (0, 4 | 5) => units_each = count,
                _ => {}
            }
            bytes = rest;
        }
        let known = |count: u32| (count > 0).then_some(count);
        Self { execution_units: known(subslices * units_each), cache_banks: known(banks), ..Self::default() }
    }
}

/// Each entry is a key, a count and that many values, all of 32 bits.
fn firmware_table(bytes: &[u8]) -> Vec<(u32, u32)> {
    let (mut words, mut table) = (bytes.as_chunks().0.iter().map(|&word| u32::from_ne_bytes(word)), Vec::new());
    while let Some((key, count)) = words.next().zip(words.next()) {
        let values: Vec<_> = words.by_ref().take(count as usize).collect();
        table.extend(values.first().map(|&value| (key, value)));
    }
    table
}

struct Node(File);

impl Node {
    /// # Safety
    /// `T` is what the node's driver takes for `REQUEST`, and each address in it has the room that it claims.
    unsafe fn ask<const REQUEST: Opcode, T>(&self, argument: &mut T) -> Option<()> {
        // SAFETY: the caller's promise.
        rustix::io::retry_on_intr(|| unsafe { ioctl::ioctl(&self.0, Updater::<REQUEST, T>::new(argument)) }).ok()
    }

    fn driver(&self) -> Option<Vec<u8>> {
        let (mut name, mut version) = (vec![0u8; 16], Version::default());
        version.texts[0] = [name.len(), name.as_mut_ptr().expose_provenance()];
        // SAFETY: every DRM driver takes this request, and the other texts claim no room.
        unsafe { self.ask::<VERSION, _>(&mut version) }?;
        name.truncate(version.texts[0][0]);
        Some(name)
    }

    fn i915_parameter(&self, which: i32) -> Option<u32> {
        let mut value = 0;
        // SAFETY: the driver is i915, which writes one integer.
        unsafe { self.ask::<I915_GETPARAM, _>(&mut I915Parameter { which, value: &raw mut value }) }?;
        value.try_into().ok()
    }

    fn i915_query(&self, which: u64) -> Option<Vec<u8>> {
        sized_answer(|size, data| {
            let mut item = I915QueryItem { which, size: size as i32, flags: 0, data };
            let mut query = I915Query { count: 1, flags: 0, items: (&raw mut item).expose_provenance() as u64 };
            // SAFETY: the driver is i915, there is one item, and `data` has room for `size` bytes.
            unsafe { self.ask::<I915_QUERY, _>(&mut query) }?;
            item.size.try_into().ok()
        })
    }

    fn xe_query(&self, which: u32) -> Option<Vec<u8>> {
        sized_answer(|size, data| {
            let mut query = XeQuery { which, size, data, ..XeQuery::default() };
            // SAFETY: the driver is xe, and `data` has room for `size` bytes.
            unsafe { self.ask::<XE_DEVICE_QUERY, _>(&mut query) }.map(|()| query.size)
        })
    }
}

/// `ask` takes the size and the address of some room, and gives the answer's size. With no room it gives only that.
fn sized_answer(ask: impl Fn(u32, u64) -> Option<u32>) -> Option<Vec<u8>> {
    let size = ask(0, 0)?;
    let mut bytes = vec![0u8; size as usize];
    ask(size, bytes.as_mut_ptr().expose_provenance() as u64).map(|_| bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mask(gt: u16, kind: u16, bits: &[u8]) -> Vec<u8> {
        [&gt.to_ne_bytes()[..], &kind.to_ne_bytes(), &(bits.len() as u32).to_ne_bytes(), bits].concat()
    }

    #[test]
    fn xes_topology_counts_only_the_first_gt_and_may_be_cut_short() {
        let graphics = [mask(0, 1, &[0x7f, 0]), mask(0, 2, &[0x7f, 0]), mask(0, 3, &[0x0f]), mask(0, 5, &[0xff, 0])];
        let bytes = [graphics.concat(), mask(1, 3, &[0]), mask(1, 4, &[0, 0])].concat();
        let gpu = IntelGpu::from_topology(&bytes);
        assert_eq!((gpu.execution_units, gpu.cache_banks), (Some(56), Some(4)));
        assert_eq!(IntelGpu::from_topology(&bytes[..28]), IntelGpu::default());
    }

    #[test]
    fn the_firmwares_entries_may_have_any_length() {
        let words: [u32; 12] = [1, 0, 2, 3, 8, 9, 10, 64, 1, 512, 70, 5];
        assert_eq!(firmware_table(&words.map(u32::to_ne_bytes).concat()), [(2, 8), (64, 512)]);
    }
}
