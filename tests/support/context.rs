//! The platform under test, and contexts that the validation layer watches.

use crate::scratch::fail;
use crate::settings::{driver_dir, is_vulcl, setting};
use crate::{spirv, validation, watchdog};
use bytemuck::Pod;
use opencl_sys::{CL_DEVICE_OPENCL_C_FEATURES, CL_MEM_READ_WRITE, cl_int};
use std::sync::OnceLock;
use std::sync::mpsc::{self, Receiver, Sender};
use std::{fs, path::Path};
use vulcl_client::{self as client, Buffer, BuildError, Device, Platform, Program};

/// vulcl, or the driver that `VULCL_TEST_ICD` names.
pub fn platform() -> Platform {
    static PLATFORM: OnceLock<Platform> = OnceLock::new();
    watchdog::watch_current_test();
    *PLATFORM.get_or_init(|| {
        assert_driver_is_fresh();
        client::load(client::SYSTEM_LOADER).expect("no OpenCL loader");
        let names = client::platform_names();
        // Some loaders add the system's platforms whatever they are told.
        let wanted = names.iter().position(|name| (name == "vulcl") == is_vulcl());
        let index = wanted.unwrap_or_else(|| panic!("the ICD loader didn't load the driver: {names:?}"));
        let platform = client::platforms()[index].select();
        if !is_vulcl() {
            // PoCL finds no device when two threads ask first at once.
            platform.devices();
        }
        platform
    })
}

/// `cargo test` doesn't build the driver for us, so compare it with the sources that Cargo lists beside it.
fn assert_driver_is_fresh() {
    if !is_vulcl() || setting("DRIVER_DIR").is_some() {
        return;
    }
    const ADVICE: &str = "run the tests with tools/test";
    let modified = |path: &Path| fs::metadata(path).and_then(|file| file.modified()).ok();
    for name in ["libvulcl.so", "vulcl-compile"] {
        let product = driver_dir().join(name);
        let Some(built) = modified(&product) else { fail(&format!("{} is missing: {ADVICE}", product.display())) };
        let rule = fs::read_to_string(product.with_extension("d")).unwrap_or_default();
        if let Some(source) = rule.split_whitespace().skip(1).find(|source| modified(source.as_ref()) > Some(built)) {
            fail(&format!("{name} is older than {source}: {ADVICE}"));
        }
    }
}

/// The queries of a device that only tests make.
pub trait DeviceExt {
    /// Whether it has an optional feature of OpenCL C 3.0, such as `__opencl_c_subgroups`.
    fn has_feature(&self, name: &str) -> bool;
}

impl DeviceExt for Device {
    fn has_feature(&self, name: &str) -> bool {
        self.version_of(CL_DEVICE_OPENCL_C_FEATURES, name).is_some()
    }
}

/// A context on the first device. Dropping it fails the test if the validation layer gave a message during its life.
#[derive(Clone, Debug)]
pub struct Context {
    inner: client::Context,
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
        let messages_before = validation::count();
        let device = *platform().devices().first().expect("there is no device: see `vulcl info`");
        let inner = client::Context::try_new(device, listener)?;
        validation::assert_loaded();
        Ok(Self { inner, device, messages_before })
    }

    pub fn device(&self) -> Device {
        self.device
    }

    /// A buffer of `length` elements whose contents are undefined.
    #[track_caller]
    pub fn empty_buffer<T: Pod>(&self, length: usize) -> Buffer<T> {
        // SAFETY: there is no host pointer.
        unsafe { self.buffer_with(CL_MEM_READ_WRITE, length, std::ptr::null_mut()) }
    }

    #[track_caller]
    pub fn try_build(&self, source: impl AsRef<[u8]>, options: &str) -> Result<Program, BuildError> {
        let program = match spirv::translate(source.as_ref(), options) {
            Some(module) => self.try_spirv_program(&module).expect("clCreateProgramWithIL"),
            None => self.program(source),
        };
        program.try_build(options).map(|()| program)
    }

    #[track_caller]
    pub fn build(&self, source: impl AsRef<[u8]>, options: &str) -> Program {
        match self.try_build(source, options) {
            Ok(program) => program,
            Err(BuildError { code, log }) => panic!("clBuildProgram gave error {code}:\n{log}"),
        }
    }
}

impl std::ops::Deref for Context {
    type Target = client::Context;

    fn deref(&self) -> &client::Context {
        &self.inner
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        let clean = validation::count() == self.messages_before;
        assert!(clean || std::thread::panicking(), "the validation layer gave messages during this test: see stderr");
    }
}
