//! Living in an application's process: its floating-point mode, exit handlers and stack.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use super::*;

unsafe extern "C" {
    safe fn fesetround(mode: libc::c_int) -> libc::c_int;
    safe fn fegetround() -> libc::c_int;
}

const UPWARD: libc::c_int = if cfg!(target_env = "msvc") {
    0x200
} else if cfg!(any(target_arch = "aarch64", target_arch = "arm")) {
    0x40_0000
} else {
    0x800
};

/// Builds a kernel that no cache has seen, and checks what it gives.
pub(super) fn compile_and_run(cl: &Cl, number: u32) {
    let buffer = cl.buffer(&[1u32]);
    cl.run(cl.kernel(&format!("kernel void k(global uint *p) {{ *p += {number}; }}"), "k").set(&[&buffer]), &[1], &[]);
    assert_eq!(cl.read::<u32>(&buffer), [number + 1]);
}

#[test]
fn the_callers_floating_point_mode_reaches_no_result() {
    in_child(&[], || {
        fesetround(UPWARD);
        #[cfg(target_arch = "x86_64")]
        // SAFETY: it sets flush-to-zero and denormals-are-zero, and the rest of the test only compares bits.
        unsafe {
            std::arch::asm!("ldmxcsr [{}]", in(reg) &0xdfc0u32)
        };
        let cl = open();
        let mut source =
            "kernel void k(global float *f) { float one = 1, tiny = 1e-10f; f[0] = one + tiny; f[1] += f[2];"
                .to_owned();
        let doubles = cl.has("cl_khr_fp64");
        source += if doubles { "double least = 0x1p-1022; f[2] = least / 4 == 0 ? 0 : 1; }" } else { "f[2] = 1; }" };
        let buffer = cl.buffer(&[0.0, 1.0, 1e-10f32]);
        cl.run(cl.kernel(&source, "k").set(&[&buffer]), &[1], &[]);
        assert_eq!(cl.read::<u32>(&buffer), [1f32.to_bits(); 3]);
        assert_eq!(fegetround(), UPWARD);
    });
}

#[test]
fn exit_handlers_may_build_and_launch() {
    static LATE: Mutex<Option<Cl>> = Mutex::new(None);
    extern "C" fn first() {
        compile_and_run(LATE.lock().unwrap().as_ref().unwrap(), 2);
    }
    extern "C" fn last() {
        compile_and_run(&LATE.lock().unwrap().take().unwrap(), 3);
        println!("ran at exit");
    }
    let child = Child::of(|| {
        // Registered before the driver is loaded, as static objects' destructors are.
        // SAFETY: the handlers are plain functions.
        assert_eq!(unsafe { [libc::atexit(last), libc::atexit(first)] }, [0, 0]);
        let cl = open();
        if std::env::var_os("COMPILES_EARLY").is_some() {
            compile_and_run(&cl, 1);
        }
        *LATE.lock().unwrap() = Some(cl);
    });
    for early in [&[("COMPILES_EARLY", "1")][..], &[]] {
        assert_eq!(child.run(&[early, &[("MESA_SHADER_CACHE_DISABLE", "true")]].concat()).stdout.trim(), "ran at exit");
    }
}

#[test]
fn a_chain_of_event_callbacks_takes_no_stack() {
    const LINKS: usize = 30_000;
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    /// Each marker is complete by the time that its callback is set.
    extern "C" fn next(_: cl_event, _: cl_int, queue: *mut c_void) {
        if COUNT.fetch_add(1, SeqCst) < LINKS {
            // SAFETY: the queue outlives the chain, and an event lives until its callbacks have run.
            unsafe {
                let event = after!([], clEnqueueMarkerWithWaitList(queue));
                event.wait().unwrap();
                ok!(clSetEventCallback(event.raw(), CL_COMPLETE, Some(next), queue));
            }
        }
    }
    in_child(UNCHECKED, || {
        let cl = open();
        next(null_mut(), CL_COMPLETE, cl.queue());
        // Under an emulator, the whole chain can take longer than one wait may.
        (0..=LINKS).for_each(|link| eventually(|| COUNT.load(SeqCst) > link));
    });
}

#[test]
fn a_chain_of_destructor_callbacks_takes_no_stack() {
    static RELEASED: AtomicUsize = AtomicUsize::new(0);
    extern "C" fn release(_: cl_mem, next: *mut c_void) {
        // SAFETY: the callback was given this reference.
        unsafe { ok!(clReleaseMemObject(next)) };
        RELEASED.fetch_add(1, SeqCst);
    }
    in_child(UNCHECKED, || {
        let cl = open();
        let whole = cl.zeros::<u32>(4);
        let link = |next: Mem, _| {
            let part = sub_buffer(&whole, 0, 4);
            // SAFETY: the reference to `next` passes to the callback.
            unsafe { ok!(clSetMemObjectDestructorCallback(part.raw(), Some(release), next.raw())) };
            std::mem::forget(next);
            part
        };
        drop((0..30_000).fold(sub_buffer(&whole, 0, 4), link));
        eventually(|| RELEASED.load(SeqCst) == 30_000);
    });
}
