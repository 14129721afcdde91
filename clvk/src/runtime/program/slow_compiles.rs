//! Tells the user which kernel is compiling, once that has taken so long that the application seems to hang.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

use crate::runtime::process::workers;

const PATIENCE: Duration = Duration::from_secs(5);

/// Logs a warning unless it is dropped within a few seconds.
pub struct Notice {
    /// Dropping it ends the wait of the thread that would log.
    _pending: Sender<()>,
}

impl Notice {
    pub fn compiling(kernel: &str) -> Self {
        Self::warning(format!("kernel `{kernel}` is still compiling"))
    }

    /// For a Vulkan driver that compiles as it dispatches, where the one cannot be told from the other.
    pub fn first_launch(kernel: &str) -> Self {
        Self::warning(format!("kernel `{kernel}` is still compiling, or running for the first time"))
    }

    fn warning(text: String) -> Self {
        Self::after(PATIENCE, move || log::warn!("after {} s, {text}", PATIENCE.as_secs()))
    }

    fn after(limit: Duration, notify: impl FnOnce() + Send + 'static) -> Self {
        let (_pending, dropped) = mpsc::channel();
        // Without a thread there is only no message.
        let _ = workers::start_thread("clvk-patience", move || {
            if dropped.recv_timeout(limit) == Err(RecvTimeoutError::Timeout) {
                notify();
            }
        });
        Self { _pending }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_notice_that_is_kept_speaks() {
        let (sender, said) = mpsc::channel();
        let notice = |limit, word| {
            let sender = sender.clone();
            Notice::after(limit, move || sender.send(word).unwrap())
        };
        let _kept = notice(Duration::from_millis(1), "kept");
        drop(notice(Duration::from_secs(1000), "dropped"));
        drop(sender);
        assert_eq!(said.iter().collect::<Vec<_>>(), ["kept"]);
    }
}
