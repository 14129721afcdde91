//! Lets the devices finish before the process's destructors take the Vulkan driver apart under them.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use opencl_sys::CL_OUT_OF_RESOURCES;
use vk_backend::Ticket;

use crate::error::{Result, ensure};

static IS_TOO_LATE: AtomicBool = AtomicBool::new(false);

/// The process that opened the devices. A forked child has no driver threads to wait for.
static OWNER: OnceLock<u32> = OnceLock::new();

fn is_owner() -> bool {
    OWNER.get() == Some(&std::process::id())
}

/// A software driver registers more destructors as it compiles, and those run before any earlier exit handler. Only the
/// main thread's own destructors come before them all.
struct MainThread;

impl Drop for MainThread {
    fn drop(&mut self) {
        if is_owner() {
            vk_backend::settle_all();
        }
    }
}

thread_local!(static MAIN_THREAD: MainThread = const { MainThread });

extern "C" fn at_exit() {
    if is_owner() {
        vk_backend::on_exit();
        for device in super::platform::get().devices() {
            if let Some(engine) = device.opened_engine() {
                engine.poll(Ticket::default());
            }
            IS_TOO_LATE.fetch_or(!device.adapter.quirks.outlives_exit, Relaxed);
        }
    }
}

/// Once a Vulkan driver may be gone, this refuses all calls but those that need no device.
#[inline]
pub fn check_call(name: &str) -> Result<()> {
    let needs_no_device = || {
        ["clRelease", "clRetain", "clFinish", "clFlush", "clWait", "clSVMFree"]
            .iter()
            .any(|start| name.starts_with(start))
            || name.ends_with("Info")
    };
    ensure!(
        !IS_TOO_LATE.load(Relaxed) || needs_no_device(),
        CL_OUT_OF_RESOURCES,
        "the process is exiting, and the Vulkan driver has shut down"
    );
    Ok(())
}

/// Call this after a device has been opened, so that the handler runs before those that its driver registered.
pub fn prepare() {
    let process = *OWNER.get_or_init(std::process::id);
    // SAFETY: the library is never unloaded, so the handler stays valid. `gettid` has no preconditions.
    let thread = unsafe {
        libc::atexit(at_exit);
        libc::gettid()
    };
    if thread as u32 == process {
        // This fails only if the thread is already exiting.
        let _ = MAIN_THREAD.try_with(|_| ());
    }
}
