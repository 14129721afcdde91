//! The threads on which the Vulkan driver compiles large shaders, one for each core, while the application goes on to
//! enqueue more kernels. The exit waits for them.

use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use locks::{Condvar, Mutex};

use super::workers::JobQueue;

/// Each may take a gigabyte of memory.
const MAX_THREADS: usize = 8;
/// A job that takes longer than this is taken to be stuck.
const LONGEST_JOB: Duration = Duration::from_secs(600);

struct State {
    /// The jobs that wait or run.
    jobs: usize,
    is_closed: bool,
}

static STATE: Mutex<State> = Mutex::new(State { jobs: 0, is_closed: false });
static FINISHED: Condvar = Condvar::new();
static JOBS: LazyLock<Arc<JobQueue>> =
    LazyLock::new(|| JobQueue::new(std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS)));

/// Counts a job out, even if it panics.
struct Counted;

impl Drop for Counted {
    fn drop(&mut self) {
        STATE.lock().jobs -= 1;
        FINISHED.notify_all();
    }
}

/// Starts a job, and says so, unless the process is exiting.
pub fn start(job: impl FnOnce() + Send + 'static) -> bool {
    let mut state = STATE.lock();
    if state.is_closed {
        return false;
    }
    state.jobs += 1;
    drop(state);
    JOBS.push(move || {
        let _counted = Counted;
        job();
    });
    true
}

/// Waits for all jobs. No more are started afterwards.
pub(super) fn close() {
    let (mut state, end) = (STATE.lock(), Instant::now() + LONGEST_JOB);
    state.is_closed = true;
    while state.jobs > 0 && Instant::now() < end {
        FINISHED.wait_for(&mut state, end.saturating_duration_since(Instant::now()));
    }
}
