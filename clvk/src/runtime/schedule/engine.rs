//! An opened device: records commands into its stream, and does what is left for the host when they finish.
//!
//! Whichever thread sees the device finish does that work, so that a blocking call needs no other thread. A watcher
//! thread covers for an application that neither flushes nor waits.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread::Thread;
use std::time::{Duration, Instant};

use opencl_sys::*;
use parking_lot::Mutex;
use vk_backend::{Kind, Ticket, Timer};

use super::event::{Event, WaitList};
use super::failure::Position;
use super::queue::Queue;
use crate::error::{Error, Result, contain, error};
use crate::object::Ref;
use crate::runtime::command::{Command, Epilogue};
use crate::runtime::device::{DeviceRef, MAX_DEVICES};
use crate::runtime::process::{exit, workers};
use crate::trace;

/// How long commands may sit unsubmitted, or finished but unnoticed.
const TICK: Duration = Duration::from_millis(1);
/// Waking the watcher costs a launch a system call, so it stays up for this many idle ticks.
const LINGER: u32 = 100;
/// How long a callback's thread polls for the next command of a chain.
const FOLLOW_TIME: Duration = Duration::from_micros(500);

pub struct Engine {
    pub gpu: &'static vk_backend::Device,
    pending: Mutex<Pending>,
    /// Held while pending commands are retired, so that they retire in order. It has the ticket up to which all have.
    retired: Mutex<Ticket>,
    watcher: OnceLock<Thread>,
    is_asleep: AtomicBool,
}

#[derive(Default)]
struct Pending {
    list: VecDeque<PendingCommand>,
    /// Host addresses whose contents depend on commands that have not been retired.
    host_writes: Vec<(Ticket, Range<u64>)>,
    /// A callback waits for this ticket.
    awaited: Ticket,
}

/// A recorded command for which the host still has something to do.
struct PendingCommand {
    ticket: Ticket,
    queue: Ref<Queue>,
    position: Position,
    event: Option<Ref<Event>>,
    waits: WaitList,
    epilogue: Option<Epilogue>,
    timer: Option<Timer>,
    /// What the trace calls the command.
    label: Option<String>,
}

/// By the index of their devices.
static ENGINES: [OnceLock<Result<&'static Engine>>; MAX_DEVICES] = [const { OnceLock::new() }; MAX_DEVICES];

impl Engine {
    /// The device's engine, which is started on first use.
    pub fn of(device: DeviceRef) -> Result<&'static Self> {
        ENGINES[device.index].get_or_init(|| Self::start(device.gpu()?)).clone()
    }

    fn retire_on_all_devices() {
        for engine in ENGINES.iter().filter_map(|slot| slot.get()?.as_ref().ok()) {
            engine.poll(Ticket::default());
        }
    }

    fn start(gpu: &'static vk_backend::Device) -> Result<&'static Self> {
        exit::after_last_commands(Self::retire_on_all_devices);
        let (pending, retired, watcher, is_asleep) = Default::default();
        let engine: &Self = Box::leak(Box::new(Self { gpu, pending, retired, watcher, is_asleep }));
        let watcher = workers::start_thread("clvk-watcher", || engine.watch());
        let watcher = watcher.map_err(|cause| error!(CL_OUT_OF_HOST_MEMORY, "no thread can be started: {cause}"))?;
        engine.watcher.get_or_init(|| watcher);
        Ok(engine)
    }

    /// Records a command. All that it waits for is complete, or recorded on this device.
    pub fn issue(
        &self,
        queue: &Ref<Queue>,
        command: &Command,
        position: Position,
        waits: &[Ref<Event>],
        event: Option<&Ref<Event>>,
    ) -> Result<Ticket> {
        let label = trace::is_on().then(|| command.label().to_owned());
        let is_timed = label.is_some() || event.is_some_and(|event| event.is_profiled());
        let ((), ticket) = self.gpu.record(|recorder| {
            let record = |recorder: &mut vk_backend::Recorder| command.record(recorder, queue.device);
            let (epilogue, timer) = match is_timed {
                true => recorder.timed(queue.is_in_order() || !waits.is_empty() || command.is_marker(), record)?,
                false => (record(recorder)?, None),
            };
            let host_writes = command.host_effects().writes;
            // This is under the stream's lock, so pending commands are in order, and listed before they can finish.
            let passes_on_failures = !waits.is_empty() || command.is_marker();
            if is_timed || event.is_some() || epilogue.is_some() || host_writes.is_some() || passes_on_failures {
                let (ticket, mut pending) = (self.gpu.recorded(), self.pending.lock());
                pending.host_writes.extend(host_writes.map(|range| (ticket, range)));
                let (queue, event, waits) = (queue.clone(), event.cloned(), waits.into());
                pending.list.push_back(PendingCommand {
                    ticket,
                    queue,
                    position,
                    event,
                    waits,
                    epilogue,
                    timer,
                    label,
                });
            }
            Ok(())
        })?;
        self.wake_watcher();
        Ok(ticket)
    }

    /// Whether commands that have not been retired will change any of this host memory.
    pub fn will_write(&self, addresses: &Range<u64>) -> bool {
        self.pending
            .lock()
            .host_writes
            .iter()
            .any(|(_, range)| range.start < addresses.end && addresses.start < range.end)
    }

    /// Waits until the commands up to `ticket` have been retired. After the loss of the device they are all retired as failures.
    pub fn wait(&self, ticket: Ticket) -> Result<()> {
        let outcome = self.gpu.wait(ticket);
        self.retire();
        Ok(outcome?)
    }

    /// Retires what has finished, and says whether that includes `ticket`. It does not wait for the device.
    pub fn poll(&self, ticket: Ticket) -> bool {
        if self.gpu.completed() < ticket && (self.gpu.submitted() < ticket || self.gpu.poll() < ticket) {
            return false;
        }
        self.retire() >= ticket
    }

    /// Has the watcher retire `ticket` as soon as it finishes, not at its next tick.
    pub fn retire_promptly(&self, ticket: Ticket) {
        let awaited = &mut self.pending.lock().awaited;
        *awaited = ticket.max(*awaited);
        self.unpark();
    }

    /// Polls for a command that a callback has enqueued, for as long as this thread has nothing else to do, since
    /// waking two other threads takes longer than a small command. Otherwise it is left to the watcher.
    pub fn follow(&self, ticket: Ticket, is_free: impl Fn() -> bool) {
        let give_up = Instant::now() + FOLLOW_TIME;
        // A software device needs the core for itself.
        if self.gpu.adapter.identity.kind != Kind::Software && is_free() && self.gpu.flush(ticket).is_ok() {
            while is_free() && Instant::now() < give_up {
                if self.poll(ticket) {
                    return;
                }
            }
        }
        self.retire_promptly(ticket);
    }

    fn retire(&self) -> Ticket {
        // Dropping a pending command can run the application's destructor callbacks, so that comes after the lock is released.
        let mut done = smallvec::SmallVec::<[PendingCommand; 1]>::new();
        let mut retired = self.retired.lock();
        let (is_lost, completed) = (self.gpu.check().is_err(), self.gpu.completed());
        if completed == *retired && !is_lost {
            return completed;
        }
        let mut pending = self.pending.lock();
        let count = pending.list.partition_point(|command| is_lost || command.ticket <= completed);
        done.extend(pending.list.drain(..count));
        drop(pending);
        for command in &done {
            let finished = if command.ticket <= completed { Ok(()) } else { self.gpu.check() };
            command.retire(finished.map_err(Error::from));
        }
        self.pending.lock().host_writes.retain(|(ticket, _)| !is_lost && *ticket > completed);
        *retired = completed;
        completed
    }

    #[inline]
    fn wake_watcher(&self) {
        if self.is_asleep.load(SeqCst) && self.is_asleep.swap(false, SeqCst) {
            self.unpark();
        }
    }

    fn unpark(&self) {
        if let Some(watcher) = self.watcher.get() {
            watcher.unpark();
        }
    }

    fn watch(&self) {
        let (mut idle_ticks, mut seen) = (0, Ticket::default());
        loop {
            let tick = || Ok(self.tick());
            let is_idle = contain(tick).unwrap_or(true);
            let recorded = self.gpu.recorded();
            idle_ticks = if is_idle && recorded == seen { idle_ticks + 1 } else { 0 };
            seen = recorded;
            if idle_ticks == 2 {
                exit::note_idle_device();
            }
            if idle_ticks >= LINGER {
                self.is_asleep.store(true, SeqCst);
                std::sync::atomic::fence(SeqCst);
                if self.gpu.recorded() == seen {
                    std::thread::park();
                }
                idle_ticks = 0;
            }
        }
    }

    /// Returns true if the device has nothing left to do.
    fn tick(&self) -> bool {
        let next = {
            let pending = self.pending.lock();
            pending.list.front().map(|command| command.ticket).filter(|&next| next <= pending.awaited)
        };
        // A batch that begins during the pause is left open, since the application is probably still filling it.
        let overdue = self.gpu.recorded();
        if next.is_none() {
            std::thread::park_timeout(TICK);
        }
        // A loss is remembered, and retiring reports it.
        let recorded = self.gpu.recorded();
        let _ = self.gpu.flush(overdue).and_then(|()| self.gpu.sleep_for(next.unwrap_or_default(), TICK));
        self.gpu.poll();
        let retired = self.retire();
        self.gpu.collect();
        retired >= recorded || self.gpu.check().is_err()
    }
}

impl PendingCommand {
    fn retire(&self, finished: Result<()>) {
        let outcome = finished.and_then(|()| {
            contain(|| {
                self.epilogue.as_ref().map_or(Ok(()), Epilogue::run)?;
                Ok(self.timer.as_ref().map(Timer::read).transpose()?)
            })
        });
        if let (Some(label), Ok(Some(times))) = (&self.label, &outcome) {
            trace::on_device(self.queue.device.index, label, *times);
        }
        self.queue.conclude(self.position, &self.waits, self.event.as_ref(), outcome);
    }
}
