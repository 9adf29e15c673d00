//! Keeps the host's floating-point environment and the driver's apart.
//!
//! The host may round another way, flush subnormals or trap. Rust's code and Vulkan's drivers assume the default
//! environment, and the threads that they start inherit it, lavapipe's kernel threads among them.

use environment::Environment;
use std::cell::Cell;

thread_local! {
    /// The environment that the innermost call came with, where its modes aren't the default ones.
    static CALLERS: Cell<Option<Environment>> = const { Cell::new(None) };
}

/// While it lives, this thread has the default modes. Dropping it brings back the former modes and exception flags.
pub struct DefaultFloatMode {
    former: Environment,
    is_changed: bool,
}

impl DefaultFloatMode {
    #[inline]
    pub fn enter() -> Self {
        let former = Environment::current();
        let is_changed = !former.has_default_modes();
        if is_changed {
            CALLERS.set(Some(former));
            Environment::install_default();
        }
        Self { former, is_changed }
    }
}

impl Drop for DefaultFloatMode {
    #[inline]
    fn drop(&mut self) {
        if self.is_changed {
            CALLERS.set(None);
        }
        self.former.install();
    }
}

/// Runs a callback that a call makes before it returns, with the modes that the application made the call with.
pub fn as_caller(callback: impl FnOnce()) {
    let (own, callers) = (Environment::current(), CALLERS.take());
    callers.iter().for_each(Environment::install);
    callback();
    own.install();
    CALLERS.set(callers);
}

/// Every call crosses this twice, so it reads the registers itself and writes only those that differ.
#[cfg(target_arch = "x86_64")]
mod environment {
    use std::arch::asm;

    /// The exception flags, in SSE's register and in x87's status word alike.
    const FLAGS: u32 = 0x3f;
    /// Those, the stack fault and the bit that says that a trap is due.
    const X87_FLAGS: u16 = 0xff;

    #[derive(Clone, Copy)]
    pub struct Environment {
        mxcsr: u32,
        x87_control: u16,
        x87_flags: u16,
    }

    impl Environment {
        /// To nearest, with subnormals, and with every exception masked.
        const DEFAULT: Self = Self { mxcsr: 0x1f80, x87_control: 0x37f, x87_flags: 0 };

        #[inline]
        pub fn current() -> Self {
            let (mut mxcsr, mut x87_control, mut status) = (0u32, 0u16, 0u16);
            // SAFETY: each instruction only stores a register to a variable of its size, and none can trap.
            unsafe {
                asm!(
                    "stmxcsr [{}]", "fnstcw [{}]", "fnstsw [{}]",
                    in(reg) &raw mut mxcsr, in(reg) &raw mut x87_control, in(reg) &raw mut status,
                    options(nostack, preserves_flags),
                );
            }
            Self { mxcsr, x87_control, x87_flags: status & X87_FLAGS }
        }

        #[inline]
        pub fn has_default_modes(&self) -> bool {
            self.mxcsr & !FLAGS == Self::DEFAULT.mxcsr && self.x87_control == Self::DEFAULT.x87_control
        }

        pub fn install_default() {
            Self::DEFAULT.install();
        }

        #[inline]
        pub fn install(&self) {
            let current = Self::current();
            if current.mxcsr != self.mxcsr {
                // SAFETY: the value is the default or came from the register. With any other than the default, only
                // the application's code computes.
                unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const self.mxcsr, options(nostack)) };
            }
            if current.x87_flags != self.x87_flags {
                self.install_x87();
            } else if current.x87_control != self.x87_control {
                // SAFETY: as above. The flags are those that go with these masks, so no trap becomes due.
                unsafe { asm!("fldcw [{}]", in(reg) &raw const self.x87_control, options(nostack)) };
            }
        }

        /// The flags must change with the masks, since a flag that is left set traps as soon as it is unmasked.
        #[cold]
        fn install_x87(&self) {
            let mut words = [0u16; 14];
            // SAFETY: the array has the 28 bytes of an x87 environment, and only its modes and flags are changed.
            unsafe {
                asm!("fnstenv [{}]", in(reg) &raw mut words, options(nostack));
                (words[0], words[2]) = (self.x87_control, words[2] & !X87_FLAGS | self.x87_flags);
                asm!("fldenv [{}]", in(reg) &raw const words, options(nostack));
            }
        }
    }
}

/// On AArch64 these functions read two registers, and write the slow one only if it differs.
#[cfg(not(target_arch = "x86_64"))]
mod environment {
    use libc::c_int;

    unsafe extern "C" {
        fn fegetenv(environment: *mut Environment) -> c_int;
        fn fesetenv(environment: *const Environment) -> c_int;
    }

    /// Room for the `fenv_t` of any Linux.
    #[derive(Clone, Copy)]
    #[repr(C, align(16))]
    pub struct Environment([u8; 64]);

    impl Environment {
        pub fn current() -> Self {
            let mut current = Self([0; 64]);
            // SAFETY: there is room for an environment.
            unsafe { fegetenv(&mut current) };
            current
        }

        /// The type is opaque, so it can't tell.
        pub fn has_default_modes(&self) -> bool {
            false
        }

        pub fn install_default() {
            // SAFETY: this is `FE_DFL_ENV`.
            unsafe { fesetenv(std::ptr::without_provenance(usize::MAX)) };
        }

        pub fn install(&self) {
            // SAFETY: `fegetenv` filled it.
            unsafe { fesetenv(self) };
        }
    }
}
