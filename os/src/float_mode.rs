//! The processor's floating-point mode: rounding, flushing of denormals, and traps.
//!
//! Each thread has its own, and hands it to the threads that it starts. An application may set any, with `fesetround`
//! or by linking with `-ffast-math`. Rust code, the compiler's constant folding and a software device's threads all
//! count on the default.

/// Gives this thread the default mode for as long as it lives, and then puts the earlier one back.
pub struct DefaultMode(Option<register::Mode>);

impl DefaultMode {
    #[inline]
    pub fn enter() -> Self {
        let earlier = Some(register::read()).filter(|&mode| mode != register::DEFAULT);
        if earlier.is_some() {
            register::write(register::DEFAULT);
        }
        Self(earlier)
    }
}

impl Drop for DefaultMode {
    #[inline]
    fn drop(&mut self) {
        if let Some(earlier) = self.0 {
            register::write(earlier);
        }
    }
}

/// Runs the application's code, and undoes any change that it makes to the mode.
pub fn preserved<T>(foreign: impl FnOnce() -> T) -> T {
    let earlier = register::read();
    let result = foreign();
    if register::read() != earlier {
        register::write(earlier);
    }
    result
}

#[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
mod register {
    use std::arch::asm;

    /// MXCSR without its status flags, and the x87 control word, from which the C library takes its rounding.
    pub type Mode = (u32, u16);
    /// Windows starts the x87 unit at the precision of a double.
    pub const DEFAULT: Mode = (0x1f80, if cfg!(windows) { 0x027f } else { 0x037f });
    const STATUS_FLAGS: u32 = 0x3f;

    #[inline]
    pub fn read() -> Mode {
        let (mut sse, mut x87) = (0, 0);
        // SAFETY: each instruction stores into a variable of its size.
        unsafe { asm!("stmxcsr [{}]", "fnstcw [{}]", in(reg) &mut sse, in(reg) &mut x87, options(nostack)) };
        (sse & !STATUS_FLAGS, x87)
    }

    #[cold]
    pub fn write((control, x87): Mode) {
        let mut sse = 0u32;
        // SAFETY: the values came from these registers. A pending x87 exception is cleared before it can be unmasked.
        unsafe {
            asm!("stmxcsr [{}]", in(reg) &mut sse, options(nostack));
            sse = sse & STATUS_FLAGS | control;
            asm!("ldmxcsr [{}]", "fnclex", "fldcw [{}]", in(reg) &sse, in(reg) &x87, options(nostack));
        }
    }
}

#[cfg(target_arch = "aarch64")]
mod register {
    use std::arch::asm;

    /// FPCR.
    pub type Mode = u64;
    pub const DEFAULT: Mode = 0;

    #[inline]
    pub fn read() -> Mode {
        let mode;
        // SAFETY: it only reads a register.
        unsafe { asm!("mrs {}, fpcr", out(reg) mode, options(nostack)) };
        mode
    }

    #[cold]
    pub fn write(mode: Mode) {
        // SAFETY: the value is the default, or came from this register.
        unsafe { asm!("msr fpcr, {}", in(reg) mode, options(nostack)) };
    }
}

#[cfg(target_arch = "arm")]
mod register {
    use std::arch::asm;

    /// FPSCR without its status flags.
    pub type Mode = u32;
    pub const DEFAULT: Mode = 0;
    const STATUS_FLAGS: u32 = 0xf800_009f;

    #[inline]
    pub fn read() -> Mode {
        let mode: u32;
        // SAFETY: it only reads a register.
        unsafe { asm!("vmrs {}, fpscr", out(reg) mode, options(nostack)) };
        mode & !STATUS_FLAGS
    }

    #[cold]
    pub fn write(mode: Mode) {
        // SAFETY: the value is the default, or came from this register.
        unsafe { asm!("vmsr fpscr, {}", in(reg) mode, options(nostack)) };
    }
}

#[cfg(not(any(target_arch = "x86", target_arch = "x86_64", target_arch = "arm", target_arch = "aarch64")))]
mod register {
    /// The rounding direction, which is all that C can ask for.
    pub type Mode = libc::c_int;
    pub const DEFAULT: Mode = 0;

    unsafe extern "C" {
        safe fn fegetround() -> Mode;
        safe fn fesetround(mode: Mode) -> libc::c_int;
    }

    pub fn read() -> Mode {
        fegetround()
    }

    pub fn write(mode: Mode) {
        fesetround(mode);
    }
}
