//! Keeps the devices usable while the process exits, and lets them finish before their Vulkan driver is taken apart.
//!
//! Applications call OpenCL from exit handlers and static destructors, which normally run after the Vulkan driver's
//! own. So when the exit begins, the driver's are moved behind the application's. The devices then shut down in this
//! library's finaliser, which runs before those of the libraries that it loaded. Where the handlers cannot be moved,
//! the devices shut down just before the driver's handlers run, and later calls are refused.
//!
//! On Windows the order is right as it is. But the driver's threads are ended before libraries' destructors run, so
//! what those release is left to the system, and what needs a thread is refused.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;

use opencl_sys::CL_OUT_OF_RESOURCES;
use os::exit_handlers::LIBRARIES_GO_LAST;
use vk_backend::Kind;

use super::{background, compilers, fork, workers};
use crate::error::{Result, ensure};
use crate::frontend::cache::Cache;

/// For so long the exit lets the background thread start jobs, so that a short program's next run finds their results.
const BACKGROUND_GRACE: Duration = Duration::from_millis(500);

/// The exit has begun, and the driver's handlers have been moved.
static IS_POSTPONED: AtomicBool = AtomicBool::new(false);
/// The driver's handlers may have run.
static IS_DRIVER_GONE: AtomicBool = AtomicBool::new(false);
/// They may have, and the driver runs no commands without what they destroy.
static IS_TOO_LATE: AtomicBool = AtomicBool::new(false);
/// A software driver registers more handlers as it compiles, and they would run before [`postpone`] could move them.
static HAS_COMPILED: AtomicBool = AtomicBool::new(false);
/// The same, until a call has ended with the devices idle.
static AWAITS_IDLE_CALL: AtomicBool = AtomicBool::new(false);
static RETIRE: OnceLock<fn()> = OnceLock::new();
/// How many of the application's threads have called the driver and still run.
static CALLERS: AtomicUsize = AtomicUsize::new(0);

/// Call this after drivers have been loaded and after a device has been opened, so that the handler runs before those
/// that they registered.
pub fn prepare() {
    os::exit_handlers::set_finaliser(shut_down);
    os::exit_handlers::register(before_drivers);
}

/// Sets what the host has to do for the last commands once the devices have finished them.
pub fn after_last_commands(retire: fn()) {
    RETIRE.get_or_init(|| retire);
}

/// Call this before a pipeline is made.
pub fn check_compiler() -> Result<()> {
    ensure!(
        !is_driver_gone(),
        CL_OUT_OF_RESOURCES,
        "the process is exiting, and the Vulkan driver can compile no more"
    );
    Ok(())
}

/// Call this when a pipeline has been made.
pub fn note_compilation() {
    HAS_COMPILED.store(true, Relaxed);
    AWAITS_IDLE_CALL.store(true, Relaxed);
}

/// Call this when a device has been without work for a while, by when it has compiled all that it was given.
pub fn note_idle_device() {
    // During the exit, the handler itself takes the note back.
    if !IS_POSTPONED.load(Relaxed) && HAS_COMPILED.swap(false, Relaxed) {
        os::exit_handlers::register(postpone);
    }
}

fn is_driver_gone() -> bool {
    IS_DRIVER_GONE.load(Relaxed)
}

/// Once a Vulkan driver may be gone, this refuses all calls but those that need no device.
#[inline]
pub fn before_call(name: &str) -> Result<()> {
    if !LIBRARIES_GO_LAST {
        // This fails only if the thread is already ending.
        let _ = CALLER.try_with(|_| ());
    }
    let needs_no_device = || {
        ["clRelease", "clRetain", "clFinish", "clFlush", "clWait", "clSVMFree", "clMemFree", "clMemBlockingFree"]
            .iter()
            .any(|start| name.starts_with(start))
            || name.trim_end_matches("INTEL").ends_with("Info")
    };
    ensure!(
        !IS_TOO_LATE.load(Relaxed) || needs_no_device(),
        CL_OUT_OF_RESOURCES,
        "the process is exiting, and the Vulkan driver has shut down"
    );
    Ok(())
}

/// Puts [`postpone`] ahead of what the driver has registered as it compiled. Another thread may exit as soon as this
/// one has its result, and during the exit those handlers would run before the application's next.
#[inline]
pub fn after_call() {
    if !AWAITS_IDLE_CALL.load(Relaxed) || !fork::owns_devices() {
        return;
    }
    let is_idle = vk_backend::open_devices().iter().all(|streams| streams.device.is_idle());
    if is_idle || IS_POSTPONED.load(Relaxed) {
        AWAITS_IDLE_CALL.store(!is_idle, Relaxed);
        os::exit_handlers::register(postpone);
    }
}

/// A thread's own destructors are all that comes before every exit handler.
struct Caller {
    is_counted: bool,
}

thread_local!(static CALLER: Caller = Caller::new());

impl Caller {
    fn new() -> Self {
        let is_counted = !workers::is_worker();
        CALLERS.fetch_add(is_counted.into(), Relaxed);
        Self { is_counted }
    }
}

impl Drop for Caller {
    /// When the main thread ends, the process is exiting. When another does, it may be.
    fn drop(&mut self) {
        let is_last = self.is_counted && CALLERS.fetch_sub(1, Relaxed) == 1;
        if os::threads::is_main() {
            return postpone();
        }
        if !fork::owns_devices() {
            return;
        }
        if is_last {
            background::drain(BACKGROUND_GRACE);
            vk_backend::settle_where(|adapter| adapter.identity.kind == Kind::Software);
        }
        if HAS_COMPILED.load(Relaxed) {
            os::exit_handlers::register(postpone);
        }
    }
}

extern "C" fn postpone() {
    if fork::has_inherited_drivers()
        && let Some(libraries) = vk_backend::driver_libraries()
    {
        // They would wait for ever for the parent's threads.
        // SAFETY: this is the thread that runs the exit handlers.
        if unsafe { os::exit_handlers::discard(&libraries) } {
            os::exit_handlers::note_status();
        }
    }
    if !fork::owns_devices() || is_driver_gone() || (IS_POSTPONED.load(Relaxed) && !HAS_COMPILED.load(Relaxed)) {
        return;
    }
    finish_work();
    HAS_COMPILED.store(false, Relaxed);
    // SAFETY: this is the thread that runs the exit handlers.
    let move_handlers = |list: Vec<_>| unsafe { os::exit_handlers::postpone(&list) };
    let is_moved = if LIBRARIES_GO_LAST { Some(true) } else { vk_backend::driver_libraries().map(move_handlers) };
    match is_moved {
        Some(true) => {}
        Some(false) => log::info!("the Vulkan driver will exit first: the C library's exit handlers were not found"),
        None => log::info!("the Vulkan driver will exit first: it was loaded before the first OpenCL call"),
    }
    let is_moved = is_moved == Some(true);
    IS_POSTPONED.store(is_moved, Relaxed);
    if !is_moved {
        vk_backend::on_exit();
    }
}

extern "C" fn before_drivers() {
    postpone();
    if fork::owns_devices() && !IS_POSTPONED.load(Relaxed) {
        note_driver_gone();
    }
}

fn note_driver_gone() {
    IS_DRIVER_GONE.store(true, Relaxed);
    IS_TOO_LATE.store(vk_backend::open_devices().iter().any(|open| !open.device.adapter.quirks.outlives_exit), Relaxed);
}

fn shut_down() {
    if fork::owns_devices() && !is_driver_gone() {
        finish_work();
        vk_backend::on_exit();
        note_driver_gone();
    }
    if fork::has_inherited_drivers() {
        // A driver's finalisers would take apart what this process shares with its parent.
        // SAFETY: this library is never unloaded, so its finaliser runs only at the exit.
        unsafe { os::exit_handlers::skip_finalisers() };
    } else {
        crate::check::conclude();
    }
}

/// Leaves the driver's own threads with no Vulkan call to make.
fn finish_work() {
    let _mode = os::float_mode::DefaultMode::enter();
    compilers::close();
    vk_backend::settle_where(|_| true);
    if let Some(retire) = RETIRE.get() {
        retire();
    }
    background::close(if Cache::get().is_some() { BACKGROUND_GRACE } else { Duration::ZERO });
}
