//! The platform under test, its devices, and contexts.

use crate::environment::{assert_driver_is_fresh, is_vulcl};
use crate::handle::{handle, queries};
use crate::{create, validation, watchdog};
use opencl_sys::*;
use std::ffi::{CStr, c_char, c_void};
use std::ptr::{null, null_mut};
use std::sync::OnceLock;
use std::sync::mpsc::{self, Receiver, Sender};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Platform(cl_platform_id);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Device(cl_device_id);

queries!(Platform, clGetPlatformInfo);
queries!(Device, clGetDeviceInfo);

// SAFETY: platforms and root devices live for ever, and may be used from any thread.
unsafe impl Send for Platform {}
// SAFETY: as above.
unsafe impl Sync for Platform {}
// SAFETY: as above.
unsafe impl Send for Device {}
// SAFETY: as above.
unsafe impl Sync for Device {}

/// vulcl, or the driver that `VULCL_TEST_ICD` names.
pub fn platform() -> Platform {
    static PLATFORM: OnceLock<Platform> = OnceLock::new();
    watchdog::watch_current_test();
    *PLATFORM.get_or_init(|| {
        assert_driver_is_fresh();
        let (mut all, mut count) = ([null_mut(); 16], 0);
        // SAFETY: `all` has room for as many as stated.
        let code = unsafe { clGetPlatformIDs(all.len() as u32, all.as_mut_ptr(), &mut count) };
        let all: Vec<_> = all.into_iter().take(count as usize).map(Platform).collect();
        let names: Vec<_> = all.iter().map(|platform| platform.info_string(CL_PLATFORM_NAME)).collect();
        // Some loaders add the system's platforms whatever they are told.
        let wanted = names.iter().position(|name| (name == "vulcl") == is_vulcl());
        let index = wanted.unwrap_or_else(|| panic!("the ICD loader didn't load the driver: {names:?}, code {code}"));
        if !is_vulcl() {
            // PoCL finds no device when two threads ask first at once.
            all[index].devices();
        }
        all[index]
    })
}

impl Platform {
    pub fn devices(&self) -> Vec<Device> {
        let (mut all, mut count) = ([null_mut(); 64], 0);
        // SAFETY: `all` has room for as many as stated.
        let code = unsafe { clGetDeviceIDs(self.0, CL_DEVICE_TYPE_ALL, 64, all.as_mut_ptr(), &mut count) };
        assert!(code == CL_SUCCESS, "clGetDeviceIDs returned {code}: see `vulcl info`");
        all.into_iter().take(count as usize).map(Device).collect()
    }
}

impl Device {
    /// Whether it has an optional feature of OpenCL C 3.0, such as `__opencl_c_subgroups`.
    pub fn has_feature(&self, name: &str) -> bool {
        // Each is a version, and then a name in 64 bytes.
        let features = self.info_vec::<u8>(CL_DEVICE_OPENCL_C_FEATURES);
        features.chunks(68).any(|entry| entry[4..].split(|&byte| byte == 0).next() == Some(name.as_bytes()))
    }

    pub fn has_extension(&self, name: &str) -> bool {
        self.info_string(CL_DEVICE_EXTENSIONS).split_whitespace().any(|extension| extension == name)
    }
}

handle!(Handle, clRetainContext, clReleaseContext, clGetContextInfo);

/// A context on the first device. Dropping it fails the test if the validation layer spoke during its life.
#[derive(Clone, Debug)]
pub struct Context {
    handle: Handle,
    device: Device,
    messages_before: usize,
}

impl Context {
    #[track_caller]
    #[expect(clippy::new_without_default, reason = "it starts a driver")]
    pub fn new() -> Self {
        Self::try_new().expect("clCreateContext")
    }

    pub fn try_new() -> Result<Self, cl_int> {
        Self::with_listener(None)
    }

    /// Also gives the messages that its error callback gets.
    #[track_caller]
    pub fn listening() -> (Self, Receiver<String>) {
        let (sender, messages) = mpsc::channel();
        (Self::with_listener(Some(Box::leak(Box::new(sender)))).expect("clCreateContext"), messages)
    }

    fn with_listener(listener: Option<&'static Sender<String>>) -> Result<Self, cl_int> {
        extern "C" fn notify(message: *const c_char, _: *const c_void, _: usize, listener: *mut c_void) {
            // SAFETY: the driver passes a C string, and the data that it is given below.
            let (message, listener) = unsafe { (CStr::from_ptr(message), &*listener.cast::<Sender<String>>()) };
            _ = listener.send(message.to_string_lossy().into());
        }
        let messages_before = validation::count();
        let device = platform().devices()[0];
        let data = listener.map_or(null_mut(), |listener| std::ptr::from_ref(listener).cast_mut().cast());
        // SAFETY: the device is live, and the callback's data lasts for ever.
        let raw =
            create(|code| unsafe { clCreateContext(null(), 1, &device.0, listener.map(|_| notify as _), data, code) });
        let handle = Handle(raw?);
        validation::assert_loaded();
        Ok(Self { handle, device, messages_before })
    }

    pub fn device(&self) -> Device {
        self.device
    }
}

impl std::ops::Deref for Context {
    type Target = Handle;

    fn deref(&self) -> &Handle {
        &self.handle
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        let clean = validation::count() == self.messages_before;
        assert!(clean || std::thread::panicking(), "the validation layer gave messages during this test: see stderr");
    }
}
