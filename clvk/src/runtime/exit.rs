//! Lets the devices finish before the process's destructors take the Vulkan driver apart under them.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use opencl_sys::CL_OUT_OF_RESOURCES;
use vk_backend::{Kind, Ticket};

use crate::error::{Result, ensure};

static IS_TOO_LATE: AtomicBool = AtomicBool::new(false);

/// The process that opened the devices. A forked child has no driver threads to wait for.
static OWNER: OnceLock<u32> = OnceLock::new();

fn is_owner() -> bool {
    OWNER.get() == Some(&std::process::id())
}

/// How many of the application's threads have called the driver and still run.
static CALLERS: AtomicUsize = AtomicUsize::new(0);

/// A software driver registers more destructors as it compiles, and those run before any earlier exit handler. Only a
/// thread's own destructors come before them all. So the devices finish when the main thread ends, or, since that may
/// never call the driver, when the last thread that did ends.
struct Caller {
    is_counted: bool,
}

impl Caller {
    fn new() -> Self {
        let is_counted = !super::workers::is_worker();
        CALLERS.fetch_add(is_counted.into(), Relaxed);
        Self { is_counted }
    }
}

impl Drop for Caller {
    fn drop(&mut self) {
        let is_last = self.is_counted && CALLERS.fetch_sub(1, Relaxed) == 1;
        // SAFETY: `gettid` has no preconditions.
        let is_main = unsafe { libc::gettid() } as u32 == std::process::id();
        if is_owner() && is_main {
            wind_down();
        } else if is_owner() && is_last {
            vk_backend::settle_where(|adapter| adapter.identity.kind == Kind::Software);
        }
    }
}

thread_local!(static CALLER: Caller = Caller::new());

/// Leaves the driver's own threads with no Vulkan call to make.
fn wind_down() {
    vk_backend::on_exit();
    for engine in super::platform::get().devices().filter_map(|device| device.opened_engine()) {
        engine.poll(Ticket::default());
    }
}

extern "C" fn at_exit() {
    if is_owner() {
        wind_down();
        let mut devices = super::platform::get().devices();
        IS_TOO_LATE.store(devices.any(|device| !device.adapter.quirks.outlives_exit), Relaxed);
    }
}

/// Once a Vulkan driver may be gone, this refuses all calls but those that need no device.
#[inline]
pub fn check_call(name: &str) -> Result<()> {
    // This fails only if the thread is already ending.
    let _ = CALLER.try_with(|_| ());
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
    OWNER.get_or_init(std::process::id);
    // SAFETY: the library is never unloaded, so the handler stays valid.
    unsafe { libc::atexit(at_exit) };
}
