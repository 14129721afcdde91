//! Lets the devices finish before the process's destructors take the Vulkan driver apart under them.

use std::sync::OnceLock;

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
    }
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
