//! Keeps a compilation that outlasts the exit from crashing it.
//!
//! Nothing can stop a thread that is in the Vulkan driver's compiler, and that compiler's static destructors then free
//! what the thread uses. So a fault of such a thread holds only that thread, and the process ends as it meant to.

use libc::{c_int, c_void, sigaction, siginfo_t};
use std::sync::OnceLock;

/// The name of the threads that compile. Those that they start inherit it.
pub const COMPILING_THREAD: &str = "vulcl-pipeline";

const FAULTS: [c_int; 5] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGABRT];
/// A process that is still there after this long may be waiting for the thread, and had better crash than hang.
const HOLD_SECONDS: u32 = 10;

/// The host's action for each of the faults.
static FORMER: OnceLock<[sigaction; FAULTS.len()]> = OnceLock::new();

/// To be called once, by an exit that leaves a compilation running.
pub fn contain() {
    // SAFETY: a zeroed `sigaction` is valid, the pointers outlive the calls, and the library is never unloaded.
    unsafe {
        let former = |signal| {
            let mut action = std::mem::zeroed();
            sigaction(signal, std::ptr::null(), &mut action);
            action
        };
        FORMER.get_or_init(|| FAULTS.map(former));
        let (sa_sigaction, sa_flags) = (on_fault as *const () as usize, libc::SA_SIGINFO | libc::SA_ONSTACK);
        let ours = sigaction { sa_sigaction, sa_flags, ..std::mem::zeroed() };
        FAULTS.into_iter().for_each(|signal| _ = sigaction(signal, &ours, std::ptr::null_mut()));
    }
}

/// Any other thread's fault goes to the host's action at once.
extern "C" fn on_fault(signal: c_int, info: *mut siginfo_t, _: *mut c_void) {
    let mut name = [0u8; 16];
    let former = FAULTS.iter().zip(FORMER.get().into_iter().flatten()).find(|(fault, _)| **fault == signal);
    // SAFETY: these calls are plain system calls, a name takes at most 16 bytes, and the kernel gives a valid `info`.
    unsafe {
        libc::prctl(libc::PR_GET_NAME, name.as_mut_ptr());
        if name.starts_with(COMPILING_THREAD.as_bytes()) {
            libc::sleep(HOLD_SECONDS);
        }
        former.into_iter().for_each(|(_, action)| _ = sigaction(signal, action, std::ptr::null_mut()));
        // A faulting instruction runs again, but a signal that was sent comes only once.
        if (*info).si_code <= 0 {
            libc::raise(signal);
        }
    }
}
