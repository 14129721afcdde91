//! Tells a process from the children that it forks, which have its memory but none of its threads.

use std::sync::Once;
use std::sync::atomic::Ordering::{self, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicU32};

static FORKS: AtomicU32 = AtomicU32::new(0);

/// The process in which something was made. Unlike a process id, it is compared without a system call.
#[derive(Clone, Copy, Debug)]
pub struct Process(u32);

impl Process {
    pub fn current() -> Self {
        extern "C" fn in_child() {
            FORKS.fetch_add(1, Relaxed);
        }
        static WATCH: Once = Once::new();
        // SAFETY: the handler only counts, and the C library forgets it if this library is unloaded.
        WATCH.call_once(|| unsafe {
            libc::pthread_atfork(None, None, Some(in_child));
        });
        Self(FORKS.load(Relaxed))
    }

    #[inline]
    pub fn is_current(self) -> bool {
        self.0 == FORKS.load(Relaxed)
    }
}

/// Runs a brief call that takes a lock of the C library's, and has any fork wait for it. A child that was forked while
/// another thread held such a lock could never exit.
pub(crate) fn held_back<T>(call: impl FnOnce() -> T) -> T {
    static IS_LOCKED: AtomicBool = AtomicBool::new(false);
    extern "C" fn lock() {
        while IS_LOCKED.swap(true, Ordering::Acquire) {
            std::thread::yield_now();
        }
    }
    extern "C" fn unlock() {
        IS_LOCKED.store(false, Ordering::Release);
    }
    static WATCH_FORKS: Once = Once::new();
    // SAFETY: these are plain functions.
    WATCH_FORKS.call_once(|| _ = unsafe { libc::pthread_atfork(Some(lock), Some(unlock), Some(unlock)) });

    lock();
    let result = call();
    unlock();
    result
}
