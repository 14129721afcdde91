//! Keeps background threads out of the Vulkan driver once the process has begun to take it apart.

use std::time::Duration;

use parking_lot::{RwLock, RwLockReadGuard};

/// It stands outside the lock order: readers never wait for one another, and the one writer gives up after a while.
static EXITING: RwLock<bool> = RwLock::new(false);

/// Call this when the devices have settled, before the Vulkan driver's own destructors run. Objects dropped afterwards
/// are left to the operating system.
pub fn on_exit() {
    if let Some(mut is_exiting) = EXITING.try_write_for(Duration::from_secs(1)) {
        *is_exiting = true;
    }
}

/// Waits for the threads that are asking a device how far it has got, or freeing what it has finished with.
pub(crate) fn await_calls() {
    drop(EXITING.try_write_for(Duration::from_secs(1)));
}

/// Whether [`on_exit`] has been called.
pub fn is_exiting() -> bool {
    *hold_back()
}

/// Holds the exit back while Vulkan is called. The guard says whether it is too late already.
pub(crate) fn hold_back() -> RwLockReadGuard<'static, bool> {
    EXITING.read_recursive()
}
