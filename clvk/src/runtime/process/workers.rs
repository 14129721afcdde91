//! The threads on which held commands and callbacks run. They are started when needed and end when idle.
//!
//! A job may block, even on a later job, so there is no limit on their number. But past a few, one more is started
//! only when no job has been taken up for a while.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::Arc;
use std::thread::Thread;
use std::time::Duration;

use locks::{Condvar, Mutex, rank};

use crate::error::contain;

const IDLE_LIFE: Duration = Duration::from_secs(2);

/// This many threads are started as soon as there are jobs for them.
const EAGER_THREADS: usize = 12;
/// How long all threads must be stuck before one more is started.
const PATIENCE: Duration = Duration::from_millis(5);

pub(super) type Job = Box<dyn FnOnce() + Send>;

struct Pool {
    jobs: VecDeque<Job>,
    threads: usize,
    idle: usize,
    /// How many jobs have been taken up.
    started: u64,
    /// A thread watches whether the others are stuck.
    has_standby: bool,
}

static POOL: Mutex<Pool> =
    Mutex::new(Pool { jobs: VecDeque::new(), threads: 0, idle: 0, started: 0, has_standby: false });
static WORK: Condvar = Condvar::new();

/// Runs a job without waiting for any other to end.
pub fn spawn(job: impl FnOnce() + Send + 'static) {
    let mut pool = POOL.lock();
    pool.jobs.push_back(Box::new(job));
    WORK.notify_one();
    pool.provide_thread();
}

impl Pool {
    fn provide_thread(&mut self) {
        let is_eager = self.threads < EAGER_THREADS;
        if self.idle >= self.jobs.len() || (self.has_standby && !is_eager) {
            return;
        }
        match start_thread("clvk-worker", if is_eager { work } else { stand_by }) {
            Ok(_) if is_eager => self.threads += 1,
            Ok(_) => self.has_standby = true,
            Err(error) => log::error!("a command waits for a free thread, because no new one can be started: {error}"),
        }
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
            pool.started += 1;
            drop(pool);
            run(job);
            pool = POOL.lock();
        }
        pool.idle += 1;
        let was_woken = WORK.wait_for(&mut pool, IDLE_LIFE);
        pool.idle -= 1;
        if !was_woken && pool.jobs.is_empty() {
            pool.threads -= 1;
            return;
        }
    }
}

/// Ends when no job waits, or becomes a worker when the others are stuck.
fn stand_by() {
    let mut seen = POOL.lock().started;
    loop {
        std::thread::sleep(PATIENCE);
        let mut pool = POOL.lock();
        if pool.jobs.is_empty() {
            pool.has_standby = false;
            return;
        }
        if std::mem::replace(&mut seen, pool.started) == pool.started {
            pool.has_standby = false;
            pool.threads += 1;
            pool.provide_thread();
            drop(pool);
            return work();
        }
    }
}

pub(super) fn run(job: Job) {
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
    /// The jobs that wait, and how many threads serve them.
    state: Mutex<(VecDeque<Job>, usize), { rank::JOB_QUEUE }>,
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
            let queue = self.clone();
            spawn(move || std::iter::from_fn(|| queue.next()).for_each(run));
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
