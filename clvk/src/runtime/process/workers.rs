//! The threads on which held commands and callbacks run. They are started when needed and end when idle.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::Arc;
use std::thread::Thread;
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::error::contain;

const IDLE_LIFE: Duration = Duration::from_secs(2);

type Job = Box<dyn FnOnce() + Send>;

struct Pool {
    jobs: VecDeque<Job>,
    idle: usize,
}

static POOL: Mutex<Pool> = Mutex::new(Pool { jobs: VecDeque::new(), idle: 0 });
static WORK: Condvar = Condvar::new();

/// Runs a job without waiting for any other, since jobs may block.
pub fn spawn(job: impl FnOnce() + Send + 'static) {
    let mut pool = POOL.lock();
    pool.jobs.push_back(Box::new(job));
    if pool.idle >= pool.jobs.len() {
        WORK.notify_one();
    } else if let Err(error) = start_thread("clvk-worker", work) {
        log::error!("a command waits for a free thread, because no new one can be started: {error}");
    }
}

thread_local!(static IS_WORKER: Cell<bool> = const { Cell::new(false) });

/// Whether this thread is one of the driver's own.
pub(super) fn is_worker() -> bool {
    IS_WORKER.get()
}

/// Starts one of the driver's own threads.
pub fn start_thread(name: &str, work: impl FnOnce() + Send + 'static) -> std::io::Result<Thread> {
    let body = || {
        IS_WORKER.set(true);
        let _mode = os::float_mode::DefaultMode::enter();
        work();
    };
    let started = os::signals::blocked(|| std::thread::Builder::new().name(name.into()).spawn(body))?;
    Ok(started.thread().clone())
}

fn work() {
    let mut pool = POOL.lock();
    loop {
        while let Some(job) = pool.jobs.pop_front() {
            MutexGuard::unlocked(&mut pool, || run(job));
        }
        pool.idle += 1;
        let timed_out = WORK.wait_for(&mut pool, IDLE_LIFE).timed_out();
        pool.idle -= 1;
        if timed_out && pool.jobs.is_empty() {
            return;
        }
    }
}

fn run(job: Job) {
    let job = || {
        job();
        Ok(())
    };
    if let Err(error) = contain(job) {
        log::error!("{error}");
    }
}

/// Jobs that start in order, with a limit on how many run at once.
pub struct JobQueue {
    width: usize,
    /// The jobs that wait, and how many threads serve the lane.
    state: Mutex<(VecDeque<Job>, usize)>,
}

impl JobQueue {
    pub fn new(width: usize) -> Arc<Self> {
        Arc::new(Self { width, state: Mutex::default() })
    }

    pub fn push(self: &Arc<Self>, job: impl FnOnce() + Send + 'static) {
        let (jobs, threads) = &mut *self.state.lock();
        jobs.push_back(Box::new(job));
        if *threads < self.width {
            *threads += 1;
            let lane = self.clone();
            spawn(move || std::iter::from_fn(|| lane.next()).for_each(run));
        }
    }

    /// Whether no job waits for its turn.
    pub fn is_clear(&self) -> bool {
        self.state.lock().0.is_empty()
    }

    fn next(&self) -> Option<Job> {
        let (jobs, threads) = &mut *self.state.lock();
        let job = jobs.pop_front();
        *threads -= usize::from(job.is_none());
        job
    }
}

/// For clean-up that waits for a device.
pub static BACKGROUND: std::sync::LazyLock<Arc<JobQueue>> = std::sync::LazyLock::new(|| JobQueue::new(4));
