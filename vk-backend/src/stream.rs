//! The device's one stream of commands: batches, when they are submitted, and waiting for them.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, Instant};

use ash::vk;
use os::clock::host_time;
use parking_lot::RwLockReadGuard;

use crate::device::{EXITING, LastUse};
use crate::hazards::{Barrier, Hazards};
use crate::recorder::{Batch, Cursors, Recorder};
use crate::{Device, Error, Kind, Result};

/// A point in a device's stream: the timeline value that one batch signals. The default is already reached.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket(pub(crate) u64);

/// The first batch after the host has waited is short, so that the device starts early. Later ones double in length,
/// because a submission costs as much as several launches.
const FIRST_BATCH: u32 = 8;
const LONGEST_BATCH: u32 = 256;
/// Recording waits when this many batches are unfinished, which bounds the memory that a fast producer takes.
const MAX_IN_FLIGHT: usize = 32;
const MAX_STAGED_BYTES: u64 = 4 << 20;
/// Work-items or bytes that take longer than a submission does. An idle device is given so much at once.
const WORTH_SUBMITTING: u64 = 1 << 20;

/// How far the stream has got. It is read without the stream's lock.
pub(crate) struct Progress {
    semaphore: vk::Semaphore,
    recorded: AtomicU64,
    submitted: AtomicU64,
    completed: AtomicU64,
    lost: AtomicBool,
    /// The host has waited since the last batch began.
    waited: AtomicBool,
    /// The last commands that could reach memory without naming it.
    pub(crate) unnamed_use: LastUse,
}

/// A timeline semaphore that starts at 0.
pub fn new_timeline(device: &ash::Device) -> Result<vk::Semaphore> {
    let mut kind = vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
    // SAFETY: timeline semaphores are enabled on the device.
    Ok(unsafe { device.create_semaphore(&vk::SemaphoreCreateInfo::default().push_next(&mut kind), None) }?)
}

impl Progress {
    pub(crate) fn new(device: &ash::Device) -> Result<Self> {
        let semaphore = new_timeline(device)?;
        let (recorded, submitted, completed, lost, waited, unnamed_use) = Default::default();
        Ok(Self { semaphore, recorded, submitted, completed, lost, waited, unnamed_use })
    }
}

pub(crate) struct Stream {
    queue: vk::Queue,
    open: Option<Batch>,
    in_flight: VecDeque<(Ticket, Batch)>,
    spare: Vec<Batch>,
    /// Begun while the host had nothing better to do.
    ready: Option<Batch>,
    /// What submitted batches have left without a barrier.
    hazards: Hazards,
    cursors: Cursors,
    batch_length: u32,
}

impl Stream {
    pub(crate) fn new(queue: vk::Queue) -> Self {
        let (open, in_flight, spare, ready, hazards, cursors) = Default::default();
        Self { queue, open, in_flight, spare, ready, hazards, cursors, batch_length: FIRST_BATCH }
    }

    fn recycle(&mut self, device: &Device) {
        let completed = device.completed();
        while self.in_flight.front().is_some_and(|(ticket, _)| *ticket <= completed) {
            let finished = self.in_flight.pop_front().map(|(_, batch)| batch);
            self.spare.extend(finished.map(Batch::emptied));
        }
    }

    fn fresh_batch(&mut self, device: &'static Device) -> Result<Batch> {
        if self.in_flight.len() >= MAX_IN_FLIGHT {
            device.sleep_until(self.in_flight[0].0)?;
        } else if self.spare.is_empty() {
            device.poll();
        }
        self.recycle(device);
        let mut batch = match self.spare.pop() {
            Some(batch) => batch,
            None => Batch::new(device, vk::CommandBufferLevel::PRIMARY)?,
        };
        batch.begin(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT)?;
        Ok(batch)
    }

    fn begin(&mut self, device: &'static Device) -> Result<Batch> {
        let mut batch = self.ready.take().map_or_else(|| self.fresh_batch(device), Ok)?;
        std::mem::swap(&mut batch.hazards, &mut self.hazards);
        // Signalling made the finished batches' writes available, and submitting makes them visible.
        if device.completed() == device.submitted() {
            batch.hazards.passed(Barrier::Full);
        }
        let waited = device.progress.waited.swap(false, AcqRel);
        self.batch_length = if waited { FIRST_BATCH } else { (self.batch_length * 2).min(LONGEST_BATCH) };
        device.progress.recorded.fetch_add(1, Release);
        Ok(batch)
    }

    fn submit(&mut self, device: &Device) -> Result<()> {
        device.check()?;
        let Some(mut batch) = self.open.take() else { return Ok(()) };
        let ticket = device.recorded();
        batch.signals.push((device.progress.semaphore, ticket.0));
        let observer = device.on_submit.get().map(|observer| (observer, host_time()));
        let outcome = batch.end().and_then(|()| batch.submit(self.queue));
        if let Some((observer, start)) = observer {
            observer([start, host_time()]);
        }
        std::mem::swap(&mut batch.hazards, &mut self.hazards);
        self.in_flight.push_back((ticket, batch));
        // A batch that did not reach the device leaves a gap in the stream, after which nothing can be trusted.
        outcome.map_err(|error| device.lose(error))?;
        device.progress.submitted.store(ticket.0, Release);
        Ok(())
    }
}

impl Device {
    /// Adds commands to the stream. They take effect as if after all that were recorded before.
    #[inline]
    pub fn record<T>(&'static self, commands: impl FnOnce(&mut Recorder) -> Result<T>) -> Result<(T, Ticket)> {
        let stream = &mut *self.stream.lock();
        self.check()?;
        let batch = match stream.open {
            Some(ref mut batch) => batch,
            None => {
                let batch = stream.begin(self)?;
                stream.open.insert(batch)
            }
        };
        let ticket = self.recorded();
        let value = commands(&mut Recorder { batch, cursors: &mut stream.cursors, ticket: Some(ticket) })?;
        let load = &mut batch.load;
        load.commands += 1;
        let is_full = load.commands >= stream.batch_length || load.staged_bytes >= MAX_STAGED_BYTES;
        let is_heavy = std::mem::take(&mut load.work) >= WORTH_SUBMITTING;
        if is_full || load.is_urgent || (is_heavy && self.poll() == self.submitted()) {
            stream.submit(self)?;
        }
        Ok((value, ticket))
    }

    /// Submits the commands up to `ticket`, if they are not yet.
    pub fn flush(&self, ticket: Ticket) -> Result<()> {
        if ticket <= self.submitted() { Ok(()) } else { self.stream.lock().submit(self) }
    }

    /// The ticket of the newest commands.
    pub fn recorded(&self) -> Ticket {
        Ticket(self.progress.recorded.load(Acquire))
    }

    pub fn submitted(&self) -> Ticket {
        Ticket(self.progress.submitted.load(Acquire))
    }

    /// How far the device is known to have got, without asking it.
    pub fn completed(&self) -> Ticket {
        Ticket(self.progress.completed.load(Acquire))
    }

    /// Asks the device how far it has got.
    pub fn poll(&self) -> Ticket {
        if self.check().is_ok()
            && let Some(_exit_waits) = self.unfinished(self.submitted())
        {
            // SAFETY: the semaphore is this device's timeline.
            match unsafe { self.timelines.get_semaphore_counter_value(self.progress.semaphore) } {
                // Some drivers jump to the largest value when the device is lost.
                Ok(u64::MAX) => drop(self.lose(Error::DeviceLost)),
                Ok(value) => drop(self.progress.completed.fetch_max(value, AcqRel)),
                Err(error) => drop(self.lose(error.into())),
            }
        }
        self.completed()
    }

    /// `None` if `ticket` is known to be reached, which takes no lock. Otherwise a guard that holds the process's exit
    /// back while Vulkan is asked.
    fn unfinished(&self, ticket: Ticket) -> Option<RwLockReadGuard<'static, bool>> {
        let is_ahead = || self.completed() < ticket;
        is_ahead().then(|| EXITING.read_recursive()).filter(|_| is_ahead())
    }

    /// Fails if the device has been lost.
    #[inline]
    pub fn check(&self) -> Result<()> {
        if self.progress.lost.load(Acquire) { Err(Error::DeviceLost) } else { Ok(()) }
    }

    pub(crate) fn lose(&self, cause: Error) -> Error {
        if !self.progress.lost.swap(true, AcqRel) {
            log::error!("{} can run no more commands: {cause}", self.adapter.identity.name);
        }
        Error::DeviceLost
    }

    /// Submits the commands up to `ticket` and waits for them. It polls first, since waking from a sleep takes longer
    /// than a small kernel does.
    pub fn wait(&'static self, ticket: Ticket) -> Result<()> {
        if ticket <= self.completed() {
            return Ok(());
        }
        self.flush(ticket)?;
        self.progress.waited.store(true, Release);
        if let Some(mut stream) =
            self.stream.try_lock().filter(|stream| stream.ready.is_none() && stream.in_flight.len() < MAX_IN_FLIGHT)
        {
            stream.ready = stream.fresh_batch(self).ok();
        }
        // A software device needs the core for itself.
        let is_software = self.adapter.identity.kind == Kind::Software;
        let give_up = Instant::now() + Duration::from_micros(if is_software { 0 } else { 2000 });
        while self.poll() < ticket && self.check().is_ok() && Instant::now() < give_up {
            std::hint::spin_loop();
        }
        self.sleep_until(ticket)
    }

    fn sleep_until(&self, ticket: Ticket) -> Result<()> {
        // In slices, so that a loss that another thread found ends this wait too.
        while !self.sleep_for(ticket, Duration::from_millis(100))? {}
        Ok(())
    }

    /// Sleeps until submitted commands finish or the time is up, and says whether they finished.
    pub fn sleep_for(&self, ticket: Ticket, limit: Duration) -> Result<bool> {
        let Some(_exit_waits) = self.unfinished(ticket) else { return Ok(true) };
        self.check()?;
        let (semaphores, values) = ([self.progress.semaphore], [ticket.0]);
        let info = vk::SemaphoreWaitInfo::default().semaphores(&semaphores).values(&values);
        // SAFETY: the semaphore is this device's timeline.
        match unsafe { self.timelines.wait_semaphores(&info, limit.as_nanos() as u64) } {
            Ok(()) => {
                self.progress.completed.fetch_max(ticket.0, AcqRel);
                Ok(true)
            }
            Err(vk::Result::TIMEOUT) => Ok(false),
            Err(error) => Err(self.lose(error.into())),
        }
    }

    /// Frees what finished commands were holding. It never blocks.
    pub fn collect(&self) {
        if let Some(mut stream) = self.stream.try_lock() {
            stream.recycle(self);
        }
        self.empty_graveyard();
    }

    /// Lets the device finish what it has been given, within a time limit since a command may wait for ever, and frees
    /// what that held. It may be called while recording.
    pub(crate) fn settle(&self) {
        if let Some(mut stream) = self.stream.try_lock_for(Duration::from_millis(10)) {
            // A loss is remembered, and reported by the next command.
            let _ = stream.submit(self);
        }
        let _ = self.sleep_for(self.submitted(), Duration::from_secs(10));
        self.collect();
    }
}
