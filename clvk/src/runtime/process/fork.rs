//! What a forked child may do. It has its parent's objects, but not the threads that run their commands, so anything
//! that needs an open device would wait for ever. The last moments of an exit on Windows are the same.

use std::sync::{Once, OnceLock};

use opencl_sys::CL_OUT_OF_RESOURCES;
use os::exit_handlers::have_threads_ended;
use os::fork::Process;

use crate::error::{Result, ensure, fail};

/// The process that listed the devices, which started their drivers.
static STARTER: OnceLock<Process> = OnceLock::new();
/// The process that first opened a device.
static OWNER: OnceLock<Process> = OnceLock::new();

const REFUSAL: &str = "this process was forked after its parent had opened a device, and cannot use it. Fork before \
     making any queue or memory object, or start the child with exec (in Python: multiprocessing's \"spawn\")";

pub fn note_started_drivers() {
    STARTER.get_or_init(Process::current);
}

pub fn has_inherited_drivers() -> bool {
    STARTER.get().is_some_and(|starter| !starter.is_current())
}

pub fn note_opened_device() {
    OWNER.get_or_init(Process::current);
}

pub fn owns_devices() -> bool {
    OWNER.get().is_some_and(|owner| owner.is_current()) && !have_threads_ended()
}

/// Whether the devices were opened by a parent of this process, or have lost their threads to its exit.
#[inline]
pub fn is_orphaned() -> bool {
    OWNER.get().is_some_and(|owner| !owner.is_current()) || have_threads_ended()
}

/// Refuses the calls that an orphaned process cannot make.
#[cold]
pub fn check_call(name: &str) -> Result<()> {
    let is_query = name.ends_with("Info") && !["Event", "Semaphore"].iter().any(|object| name.contains(object));
    if have_threads_ended() {
        let needs_no_thread = is_query || name.starts_with("clRetain");
        ensure!(
            needs_no_thread,
            CL_OUT_OF_RESOURCES,
            "the process is exiting, and the system has ended the driver's threads"
        );
    }
    let needs_no_device = ["IDs", "Program", "Context", "CreateKernel", "KernelArg", "Function", "Unload", "Retain"];
    if is_query || needs_no_device.iter().any(|part| name.contains(part)) {
        return Ok(());
    }
    static WARNING: Once = Once::new();
    WARNING.call_once(|| log::warn!("{name}: {REFUSAL}"));
    fail!(CL_OUT_OF_RESOURCES, "{REFUSAL}")
}
