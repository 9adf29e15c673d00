//! `vulcl-compile --hold-clock UUID`: keeps an NVIDIA GPU's clock up, until the standard input closes.
//!
//! NVIDIA's driver keeps it up while any process has a CUDA context there. The application's own process is spared
//! CUDA's threads, memory and address space, and may still use CUDA as it likes.

use std::ffi::{CStr, c_int, c_void};

/// `CU_DEVICE_ATTRIBUTE_COMPUTE_MODE`. In any mode but 0, a context would lock others out.
const COMPUTE_MODE: c_int = 20;

pub fn run(uuid: u128) -> Result<(), String> {
    // SAFETY: the library's initialisers have no needs, and it is never unloaded.
    let cuda = unsafe { libc::dlopen(c"libcuda.so.1".as_ptr(), libc::RTLD_NOW) };
    if cuda.is_null() {
        return Err("there is no libcuda.so.1".into());
    }
    // Calls one of its functions, whose parameters have these types.
    macro_rules! call {
        ($name:literal, $($argument:expr => $type:ty),+) => {{
            let name: &CStr = $name;
            // SAFETY: each type is the one that CUDA's driver API documents, and each pointer is to a live value.
            let code = unsafe {
                let function: Option<extern "C" fn($($type),+) -> c_int> =
                    std::mem::transmute::<*mut c_void, _>(libc::dlsym(cuda, name.as_ptr()));
                function.map(|function| function($($argument),+))
            };
            if code == Some(0) { Ok(()) } else { Err(format!("{name:?} gave {code:?}")) }
        }};
    }
    let (mut device, mut own, mut mode, mut context) = (0, [0u8; 16], 0, std::ptr::null_mut());
    call!(c"cuInit", 0 => u32)?;
    // Past the last device, this fails.
    for ordinal in 0.. {
        call!(c"cuDeviceGet", &mut device => *mut c_int, ordinal => c_int)?;
        call!(c"cuDeviceGetUuid_v2", &mut own => *mut [u8; 16], device => c_int)?;
        if u128::from_be_bytes(own) == uuid {
            break;
        }
    }
    call!(c"cuDeviceGetAttribute", &mut mode => *mut c_int, COMPUTE_MODE => c_int, device => c_int)?;
    if mode != 0 {
        return Err("the GPU is in an exclusive compute mode".into());
    }
    call!(c"cuDevicePrimaryCtxRetain", &mut context => *mut *mut c_void, device => c_int)?;
    std::io::copy(&mut std::io::stdin(), &mut std::io::sink()).map(drop).map_err(|why| why.to_string())
}
