//! Each open device's watcher: a thread that submits what the application has left unflushed, retires what has
//! finished unnoticed, and gives unused memory back.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread::Thread;
use std::time::{Duration, Instant};

use opencl_sys::CL_OUT_OF_HOST_MEMORY;
use vk_backend::{Frontier, STREAMS, StreamId};

use super::engine::Engine;
use crate::error::{Result, contain, error};
use crate::runtime::process::{exit, workers};

/// How long commands may sit unsubmitted, or finished but unnoticed.
const TICK: Duration = Duration::from_millis(1);
/// Waking the watcher costs a launch a system call, so it stays up for this many idle ticks.
const LINGER: u32 = 100;
/// How often the watcher looks for memory to give back.
const TRIM_PERIOD: Duration = Duration::from_millis(500);

/// After a kernel has run for this long, the user is told which it is.
const LONG_RUN: Duration = Duration::from_secs(10);

/// For how long a stream has been at one batch.
#[derive(Clone, Copy, Default)]
struct Standstill {
    batch: u64,
    since: Option<Instant>,
    is_told: bool,
}

#[derive(Default)]
pub(super) struct Watcher {
    thread: OnceLock<Thread>,
    is_asleep: AtomicBool,
}

impl Watcher {
    /// Call this after recording a command.
    #[inline]
    pub(super) fn wake(&self) {
        if self.is_asleep.load(SeqCst) && self.is_asleep.swap(false, SeqCst) {
            self.interrupt();
        }
    }

    /// Ends the watcher's pause between two ticks.
    pub(super) fn interrupt(&self) {
        if let Some(thread) = self.thread.get() {
            thread.unpark();
        }
    }
}

impl Engine {
    pub(super) fn start_watcher(&'static self) -> Result<()> {
        let thread = workers::start_thread("clvk-watcher", || self.watch());
        let thread = thread.map_err(|cause| error!(CL_OUT_OF_HOST_MEMORY, "no thread can be started: {cause}"))?;
        self.watcher.thread.get_or_init(|| thread);
        Ok(())
    }

    fn recorded(&self) -> Frontier {
        StreamId::all().map(|stream| self.gpu.recorded(stream)).collect()
    }

    fn watch(&self) {
        let (mut idle_ticks, mut seen) = (0, Frontier::default());
        let (mut trimmed, mut standstills) = (Instant::now(), [Standstill::default(); STREAMS]);
        loop {
            let is_idle = contain(|| Ok(self.tick())).unwrap_or(true);
            let recorded = self.recorded();
            idle_ticks = if is_idle && recorded == seen { idle_ticks + 1 } else { 0 };
            seen = recorded;
            if idle_ticks == 2 {
                exit::note_idle_device();
            }
            if idle_ticks >= LINGER {
                idle_ticks = LINGER;
                self.watcher.is_asleep.store(true, SeqCst);
                std::sync::atomic::fence(SeqCst);
                if self.recorded() == seen {
                    std::thread::park_timeout(TRIM_PERIOD);
                }
            }
            if trimmed.elapsed() >= TRIM_PERIOD {
                trimmed = Instant::now();
                self.gpu.trim_pool();
                StreamId::all().for_each(|stream| self.tell_of_long_run(stream, &mut standstills[stream.index()]));
            }
        }
    }

    fn tell_of_long_run(&self, stream: StreamId, standstill: &mut Standstill) {
        let batch = self.gpu.completed(stream).batch;
        let running =
            self.gpu.running_kernels([stream]).filter(|_| batch == standstill.batch && self.gpu.check().is_ok());
        let Some(kernels) = running else { return *standstill = Standstill { batch, ..Standstill::default() } };
        if standstill.since.get_or_insert_with(Instant::now).elapsed() >= LONG_RUN && !standstill.is_told {
            standstill.is_told = true;
            log::warn!("still running after {} s: {kernels}", LONG_RUN.as_secs());
        }
    }

    /// Returns true if the device has nothing left to do.
    fn tick(&self) -> bool {
        // A batch that begins during the pause is left open, since the application is probably still filling it.
        let overdue = self.recorded();
        let awaited = overdue.tickets().find_map(|ticket| self.next_awaited(ticket.stream));
        if awaited.is_none() {
            std::thread::park_timeout(TICK);
        }
        let recorded = self.recorded();
        // A loss is remembered, and retiring reports it.
        let _ = self.streams.flush_all(&overdue).and_then(|()| self.gpu.sleep_for(awaited.unwrap_or_default(), TICK));
        recorded.tickets().for_each(|ticket| self.gpu.refresh(ticket.stream));
        self.retire_all();
        self.streams.collect();
        recorded.tickets().all(|ticket| self.is_retired(ticket)) || self.gpu.check().is_err()
    }
}
