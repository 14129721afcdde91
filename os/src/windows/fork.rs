//! Windows has no forks, so there is only one process.

/// The process in which something was made.
#[derive(Clone, Copy, Debug)]
pub struct Process(());

impl Process {
    pub fn current() -> Self {
        Self(())
    }

    #[inline]
    pub fn is_current(self) -> bool {
        true
    }
}
