//! Windows sends no signals to a library's threads, or for a closed pipe.

pub fn blocked<T>(start: impl FnOnce() -> T) -> T {
    start()
}

pub fn end_on_broken_pipe() {}
