//! Tells the user which kernel is compiling, once that has taken so long that the application seems to hang.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

const PATIENCE: Duration = Duration::from_secs(5);

/// Runs `compile`, and logs a warning if it is still running after a few seconds.
pub(super) fn announced<T>(kernel: &str, compile: impl FnOnce() -> T) -> T {
    if !log::log_enabled!(log::Level::Warn) {
        return compile();
    }
    let say = || log::warn!("kernel `{kernel}` is still compiling, after {} s", PATIENCE.as_secs());
    if_slower_than(PATIENCE, say, compile)
}

/// Calls `notify` on another thread if `work` has not returned within `limit`.
fn if_slower_than<T>(limit: Duration, notify: impl FnOnce() + Send, work: impl FnOnce() -> T) -> T {
    std::thread::scope(|scope| {
        // Dropping the sender ends the wait, also in a panic.
        let (_running, finished) = mpsc::channel::<()>();
        let watch = move || {
            if finished.recv_timeout(limit) == Err(RecvTimeoutError::Timeout) {
                notify();
            }
        };
        let thread = std::thread::Builder::new().name("clvk-patience".into());
        // Without a thread there is only no message.
        let _ = os::signals::blocked(|| thread.spawn_scoped(scope, watch));
        work()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_slow_work_is_announced_and_while_it_runs() {
        let (sender, notices) = mpsc::channel();
        let notify = || sender.send("slow").unwrap();
        assert_eq!(if_slower_than(Duration::from_millis(1), notify, || notices.recv().unwrap()), "slow");
        assert_eq!(if_slower_than(Duration::from_secs(1000), notify, || 7), 7);
        assert!(notices.try_recv().is_err());
    }
}
