//! Stands between the driver and the Vulkan loader, and makes a chosen call fail or lose the device.
//!
//! A library with the loader's name is loaded first, so the driver gets that one. It only passes its one function here.

use ash::vk::{self, Handle};
use std::ffi::{CStr, CString, c_char, c_void};
use std::process::Command;
use std::sync::atomic::{AtomicIsize, AtomicUsize, Ordering::SeqCst};
use std::sync::{Mutex, OnceLock, RwLock};
use std::time::Duration;
use support::ChildOutput;

const STAND_IN: &str = "void *(*hook)(void *, const char *);
void *vkGetInstanceProcAddr(void *instance, const char *name) { return hook(instance, name); }";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// A call that makes, binds, records or submits something finds no memory.
    NoMemory,
    /// The device is lost at a submission or at a look at its timeline.
    Loss(Waits),
}

/// What the timeline of a lost device says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Waits {
    Fail,
    /// Vulkan allows this too.
    Succeed,
    /// It stands still, and only a submission reports the loss.
    TimeOut,
}

/// The functions that can report a loss come first.
const LOSING: usize = 3;
const SUBMIT: usize = 0;
const WAIT: usize = 1;
const COUNTER: usize = 2;

type Lookup = unsafe extern "system" fn(usize, *const c_char) -> usize;
/// Each hooked function takes at most six integers or pointers, and the 64-bit ABIs pass those in registers.
pub type Call = unsafe extern "system" fn(usize, usize, usize, usize, usize, usize) -> vk::Result;

macro_rules! hooks {
    ($($index:literal $name:literal)+) => { [$(($name, hooked::<$index> as Call)),+] };
}

const HOOKS: [(&CStr, Call); 23] = hooks!(
    0 c"vkQueueSubmit" 1 c"vkWaitSemaphores" 2 c"vkGetSemaphoreCounterValue" 3 c"vkCreateDevice" 4 c"vkAllocateMemory"
    5 c"vkMapMemory" 6 c"vkCreateBuffer" 7 c"vkBindBufferMemory" 8 c"vkCreateSemaphore" 9 c"vkCreateCommandPool"
    10 c"vkAllocateCommandBuffers" 11 c"vkBeginCommandBuffer" 12 c"vkEndCommandBuffer" 13 c"vkResetCommandPool"
    14 c"vkCreateShaderModule" 15 c"vkCreatePipelineLayout" 16 c"vkCreateComputePipelines" 17 c"vkCreateQueryPool"
    18 c"vkCreateSampler" 19 c"vkCreateImage" 20 c"vkCreateImageView" 21 c"vkCreateDescriptorPool"
    22 c"vkAllocateDescriptorSets"
);

static REAL: [AtomicUsize; HOOKS.len()] = [const { AtomicUsize::new(0) }; HOOKS.len()];
static INSTANCE_LOOKUP: OnceLock<Lookup> = OnceLock::new();
static DEVICE_LOOKUP: OnceLock<Lookup> = OnceLock::new();
static REPLACE: OnceLock<fn(&CStr, usize) -> usize> = OnceLock::new();
static FAULT: Mutex<Option<Fault>> = Mutex::new(None);
/// How many more calls that could have the fault are let through.
static COUNTDOWN: AtomicIsize = AtomicIsize::new(-1);
static WAITS: Mutex<Waits> = Mutex::new(Waits::Fail);
/// All earlier devices are lost. Submissions hold it for reading.
static DEVICE: RwLock<NewestDevice> = RwLock::new(NewestDevice { handle: 0, table: 0, is_lost: false });
static STRUCK: Mutex<Option<&CStr>> = Mutex::new(None);

struct NewestDevice {
    handle: usize,
    /// The pointer to the loader's table, with which the device and its queues start.
    table: usize,
    is_lost: bool,
}

/// To be called before the first OpenCL call.
pub fn install() {
    install_with(|_, function| function);
}

/// `replace` gets each Vulkan function's name and address, and gives the address that the driver is to call.
pub fn install_with(replace: fn(&CStr, usize) -> usize) {
    REPLACE.set(replace).unwrap();
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("in.c"), STAND_IN).unwrap();
    let flags = ["-shared", "-fPIC", "-Wl,-soname,libvulkan.so.1", "-o", "out.so", "in.c"];
    ChildOutput::of(Command::new("cc").args(flags).current_dir(&folder)).assert_success();
    let stand_in = CString::new(folder.path().join("out.so").to_str().unwrap()).unwrap();
    // SAFETY: the names are C strings, each library is open while its symbols are used, and those have these types.
    unsafe {
        let entry = |library| libc::dlsym(library, c"vkGetInstanceProcAddr".as_ptr());
        let (loader, mut found) = (libc::dlopen(c"libvulkan.so.1".as_ptr(), libc::RTLD_NOW), std::mem::zeroed());
        assert!(libc::dladdr(entry(loader), &mut found) != 0);
        let path = CStr::from_ptr(found.dli_fname).to_owned();
        libc::dlclose(loader);
        let hook = libc::dlsym(libc::dlopen(stand_in.as_ptr(), libc::RTLD_NOW), c"hook".as_ptr());
        hook.cast::<Lookup>().write(instance_lookup);
        let real = entry(libc::dlopen(path.as_ptr(), libc::RTLD_NOW));
        INSTANCE_LOOKUP.set(std::mem::transmute::<*mut c_void, Lookup>(real)).unwrap();
    }
}

/// The fault strikes once, after `skipped` calls that could have had it.
pub fn arm(fault: Fault, skipped: usize) {
    *FAULT.lock().unwrap() = Some(fault);
    COUNTDOWN.store(skipped as isize, SeqCst);
}

/// Gives the function that the fault struck, if it has.
pub fn disarm() -> Option<&'static CStr> {
    let mut fault = FAULT.lock().unwrap();
    *fault = None;
    STRUCK.lock().unwrap().take()
}

unsafe extern "system" fn instance_lookup(instance: usize, name: *const c_char) -> usize {
    // SAFETY: the arguments are those of a valid call, which gives a function of the type that its name says.
    unsafe {
        let (real, name) = (INSTANCE_LOOKUP.wait()(instance, name), CStr::from_ptr(name));
        if name == c"vkGetDeviceProcAddr" {
            DEVICE_LOOKUP.get_or_init(|| std::mem::transmute::<usize, Lookup>(real));
            return device_lookup as Lookup as usize;
        }
        hook(name, real)
    }
}

unsafe extern "system" fn device_lookup(device: usize, name: *const c_char) -> usize {
    // SAFETY: the arguments are those of a valid call.
    unsafe { hook(CStr::from_ptr(name), DEVICE_LOOKUP.wait()(device, name)) }
}

fn hook(name: &CStr, real: usize) -> usize {
    let real = REPLACE.wait()(name, real);
    let Some(index) = HOOKS.iter().position(|(hooked, _)| *hooked == name) else { return real };
    REAL[index].store(real, SeqCst);
    HOOKS[index].1 as usize
}

unsafe extern "system" fn hooked<const INDEX: usize>(
    handle: usize,
    b: usize,
    c: usize,
    d: usize,
    e: usize,
    f: usize,
) -> vk::Result {
    // SAFETY: the real function gets the arguments that it was meant to.
    let call = || unsafe { std::mem::transmute::<usize, Call>(REAL[INDEX].load(SeqCst))(handle, b, c, d, e, f) };
    if strikes(INDEX) == Some(Fault::NoMemory) {
        return vk::Result::ERROR_OUT_OF_DEVICE_MEMORY;
    } else if INDEX >= LOSING {
        let result = call();
        if HOOKS[INDEX].0 == c"vkCreateDevice" && result == vk::Result::SUCCESS {
            // SAFETY: the fourth argument now holds the device.
            let (handle, table) = unsafe { (*(d as *const usize), **(d as *const *const usize)) };
            *DEVICE.write().unwrap() = NewestDevice { handle, table, is_lost: false };
        }
        return result;
    }
    let device = DEVICE.read().unwrap();
    // SAFETY: the handle is a live device or queue.
    let is_lost = device.is_lost || unsafe { *(handle as *const usize) } != device.table;
    let _submitting = (INDEX == SUBMIT).then_some(device);
    if !is_lost {
        return call();
    }
    let waits = *WAITS.lock().unwrap();
    match (INDEX, waits) {
        (WAIT, Waits::Succeed) => vk::Result::SUCCESS,
        (WAIT, Waits::TimeOut) => {
            std::thread::sleep(Duration::from_nanos(c as u64));
            vk::Result::TIMEOUT
        }
        (COUNTER, Waits::TimeOut) => {
            // SAFETY: the third argument is where the value goes.
            unsafe { *(c as *mut u64) = 0 };
            vk::Result::SUCCESS
        }
        _ => vk::Result::ERROR_DEVICE_LOST,
    }
}

fn strikes(index: usize) -> Option<Fault> {
    let armed = FAULT.lock().unwrap();
    let suits =
        |fault: &Fault| if *fault == Fault::NoMemory { index == SUBMIT || index >= LOSING } else { index < LOSING };
    let fault = armed.filter(|fault| suits(fault) && COUNTDOWN.fetch_sub(1, SeqCst) == 0)?;
    *STRUCK.lock().unwrap() = Some(HOOKS[index].0);
    if let Fault::Loss(waits) = fault {
        let mut device = DEVICE.write().unwrap();
        *WAITS.lock().unwrap() = waits;
        device.is_lost = true;
        // A device that is really lost has stopped, and the driver will free what its work used.
        // SAFETY: the device is live, and our lock keeps submissions out.
        unsafe {
            let idle = DEVICE_LOOKUP.wait()(device.handle, c"vkDeviceWaitIdle".as_ptr());
            let idle = std::mem::transmute::<usize, vk::PFN_vkDeviceWaitIdle>(idle);
            assert_eq!(idle(vk::Device::from_raw(device.handle as u64)), vk::Result::SUCCESS);
        }
    }
    Some(fault)
}
