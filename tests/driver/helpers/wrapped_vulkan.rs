//! Runs a test's own code around the driver's calls of chosen Vulkan functions.

use crate::helpers::faulty_vulkan::{self, Call};
use ash::vk;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

/// Gets the function's place among the names, its arguments, and the call to make.
pub type Around = fn(usize, [usize; 6], &dyn Fn() -> vk::Result) -> vk::Result;

const WRAPPERS: [Call; 4] = [wrapper::<0>, wrapper::<1>, wrapper::<2>, wrapper::<3>];
static REAL: [AtomicUsize; WRAPPERS.len()] = [const { AtomicUsize::new(0) }; WRAPPERS.len()];
static CHOSEN: OnceLock<(&[&str], Around)> = OnceLock::new();

/// To be called before the first OpenCL call, in place of [`faulty_vulkan::install`]. Each function must fit [`Call`].
pub fn install(names: &'static [&str], around: Around) {
    CHOSEN.set((names, around)).unwrap();
    faulty_vulkan::install_with(|name, real| {
        let Some(index) = CHOSEN.wait().0.iter().position(|it| it.as_bytes() == name.to_bytes()) else { return real };
        REAL[index].store(real, SeqCst);
        WRAPPERS[index] as usize
    });
}

unsafe extern "system" fn wrapper<const INDEX: usize>(
    a: usize,
    b: usize,
    c: usize,
    d: usize,
    e: usize,
    f: usize,
) -> vk::Result {
    // SAFETY: the real function gets the arguments that it was meant to.
    let call = || unsafe { std::mem::transmute::<usize, Call>(REAL[INDEX].load(SeqCst))(a, b, c, d, e, f) };
    CHOSEN.wait().1(INDEX, [a, b, c, d, e, f], &call)
}
