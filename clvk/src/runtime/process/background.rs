//! The thread for work that nothing waits for: compiling specialised shaders, and saving what was learnt of them.
//!
//! It runs one job at a time, so it never takes more than a core from the application. Its jobs call the Vulkan driver,
//! so the exit waits for the one that is running.

use std::cell::Cell;
use std::collections::VecDeque;
use std::time::{Duration, Instant};

use locks::{Condvar, Mutex};

use super::workers::{self, Job};

/// A job that takes longer than this is taken to be stuck.
const LONGEST_JOB: Duration = Duration::from_secs(60);

struct State {
    /// Each with the earliest time for it to start.
    jobs: VecDeque<(Instant, Job)>,
    has_thread: bool,
    /// Jobs start without their delay.
    is_hurried: bool,
    is_closed: bool,
}

static STATE: Mutex<State> =
    Mutex::new(State { jobs: VecDeque::new(), has_thread: false, is_hurried: false, is_closed: false });
static CHANGED: Condvar = Condvar::new();

thread_local!(static IS_BACKGROUND: Cell<bool> = const { Cell::new(false) });

/// Runs a job after those before it, and after `delay`. It may never run.
pub fn push(delay: Duration, job: impl FnOnce() + Send + 'static) {
    let mut state = STATE.lock();
    state.jobs.push_back((Instant::now() + delay, Box::new(job)));
    if !state.has_thread && !state.is_closed {
        state.has_thread = workers::start_thread("clvk-background", work).is_ok();
    }
}

fn work() {
    IS_BACKGROUND.set(true);
    let mut state = STATE.lock();
    while let Some(&(start, _)) = state.jobs.front().filter(|_| !state.is_closed) {
        let delay = start.saturating_duration_since(Instant::now());
        if !delay.is_zero() && !state.is_hurried {
            CHANGED.wait_for(&mut state, delay);
        } else if let Some((_, job)) = state.jobs.pop_front() {
            drop(state);
            workers::run(job);
            state = STATE.lock();
        }
    }
    (state.has_thread, state.is_hurried) = (false, false);
    CHANGED.notify_all();
}

/// Waits until no job is left, for at most `limit`.
pub(super) fn drain(limit: Duration) {
    let (mut state, end) = (STATE.lock(), Instant::now() + limit);
    state.is_hurried = state.has_thread;
    CHANGED.notify_all();
    while state.has_thread && !IS_BACKGROUND.get() && Instant::now() < end {
        CHANGED.wait_for(&mut state, end.saturating_duration_since(Instant::now()));
    }
}

/// Lets jobs start for `grace` more, and then waits for the last of them. No job runs afterwards.
pub(super) fn close(grace: Duration) {
    drain(grace);
    if !std::mem::replace(&mut STATE.lock().is_closed, true) {
        drain(LONGEST_JOB);
    }
}
