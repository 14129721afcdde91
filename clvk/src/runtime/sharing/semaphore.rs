//! Semaphores. Within OpenCL a wait simply follows the event of its signal, so Vulkan's semaphores appear only where
//! another program is on the other side.
//!
//! A wait for another program is held on the host, like a command behind a user event, so that it stalls no other
//! queue. But once a shared signal is enqueued, the application may rely on its being submitted. The held waits then
//! go into the device's stream, and so do later waits on their semaphores: a frame loop never waits on the host.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock, Weak};

use interop::{Arrival, SemaphoreKind};
use locks::{Mutex, rank};
use opencl_sys::*;
use os::handles::{Borrowed, Descriptor, Owned};
use vk_backend::Recorder;

use crate::error::{Result, ensure, error, fail};
use crate::object::{ApiObject, Object, Ref};
use crate::runtime::command::effects::Effect;
use crate::runtime::command::{Action, Command, Epilogue, Step};
use crate::runtime::context::Context;
use crate::runtime::device::{DeviceRef, MAX_DEVICES};
use crate::runtime::process::workers;
use crate::runtime::schedule::event::{Event, WaitList};
use crate::runtime::schedule::failure::Failure;
use crate::runtime::schedule::queue::{self, Queue};

pub struct Semaphore {
    pub context: Ref<Context>,
    pub device: DeviceRef,
    /// As the application gave them, with the closing 0.
    pub properties: Vec<u64>,
    pub sharing: Sharing,
    /// The semaphore that an opaque handle shares.
    opaque: Option<Arc<interop::Semaphore>>,
    /// Waits for another program go straight into the device's stream.
    waits_in_stream: Arc<AtomicBool>,
    state: Mutex<State, { rank::SEMAPHORE }>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sharing {
    None,
    Exported(SemaphoreKind),
    Imported(SemaphoreKind),
}

/// Signals and waits pair up in the order in which they are enqueued, so one of the two lists is empty.
#[derive(Default)]
struct State {
    signals: VecDeque<Signal>,
    /// The gate of each wait that came before its signal.
    waits: VecDeque<Ref<Event>>,
}

enum Signal {
    /// With the Vulkan semaphore from which it can be exported as a sync file.
    Enqueued(Ref<Event>, Option<Arc<interop::Semaphore>>),
    SyncFile(Descriptor, Arc<interop::Semaphore>),
    /// The sync file -1.
    Past,
}

/// A context's waits that are held until another program signals.
#[derive(Default)]
struct ForeignWaits(Mutex<Vec<ForeignWait>>);

/// The wait's gate, and its semaphore's `waits_in_stream`.
type ForeignWait = (Weak<Object<Event>>, Arc<AtomicBool>);

/// What a wait or a signal has to tell Vulkan.
#[derive(Default)]
struct Operations {
    waits: Vec<Arc<interop::Semaphore>>,
    arrivals: Vec<Arc<Arrival>>,
    signals: Vec<Arc<interop::Semaphore>>,
}

impl Step for Operations {
    fn effects(&self, _: &mut dyn FnMut(Effect)) {}

    fn record(&self, recorder: &mut Recorder, _: DeviceRef) -> vk_backend::Result<Option<Epilogue>> {
        self.arrivals.iter().for_each(|arrival| arrival.wait(recorder));
        // SAFETY: OpenCL leaves it to the application to alternate a shared semaphore's signals and waits.
        unsafe {
            self.waits.iter().for_each(|semaphore| semaphore.wait(recorder));
            self.signals.iter().for_each(|semaphore| semaphore.signal(recorder));
        }
        Ok(None)
    }
}

impl ApiObject for Semaphore {
    const INVALID: cl_int = CL_INVALID_SEMAPHORE_KHR;
    const NAME: &'static str = "semaphore";

    fn context(&self) -> Option<&Context> {
        Some(&self.context)
    }
}

impl Semaphore {
    /// `handle` is the one to import, which stays the caller's. A sync file may be absent.
    pub fn new(
        context: Ref<Context>,
        device: DeviceRef,
        properties: Vec<u64>,
        sharing: Sharing,
        handle: Option<Borrowed>,
    ) -> Result<Ref<Self>> {
        let gpu = device.gpu()?;
        let opaque = match (sharing, handle) {
            (
                Sharing::None | Sharing::Exported(SemaphoreKind::SyncFd) | Sharing::Imported(SemaphoreKind::SyncFd),
                _,
            ) => None,
            (Sharing::Exported(kind), _) => Some(interop::Semaphore::exportable(gpu, kind)?),
            (Sharing::Imported(kind), Some(handle)) => Some(interop::Semaphore::import(gpu, kind, handle)?),
            (Sharing::Imported(_), None) => fail!(CL_INVALID_VALUE, "-1 is not a descriptor"),
        };
        let (waits_in_stream, state) = Default::default();
        let semaphore = Self { context, device, properties, sharing, opaque, waits_in_stream, state };
        if sharing == Sharing::Imported(SemaphoreKind::SyncFd) {
            semaphore.import_sync_file(handle)?;
        }
        Ok(Object::new(semaphore))
    }

    /// Replaces the semaphore's state. `file` stays the caller's, and none stands for a signal that has happened.
    pub fn import_sync_file(&self, file: Option<Borrowed>) -> Result<()> {
        let signal = match file {
            None => Signal::Past,
            Some(file @ Borrowed::Descriptor(fd)) => {
                let imported = interop::Semaphore::import(self.device.gpu()?, SemaphoreKind::SyncFd, file)?;
                Signal::SyncFile(fd.duplicate(3).map_err(|_| vk_backend::Error::OutOfHostMemory)?, imported)
            }
            Some(other) => fail!(CL_INVALID_VALUE, "{other} is not a sync file"),
        };
        self.state.lock().signals = [signal].into();
        Ok(())
    }

    /// Exporting a sync file consumes the signal, and gives none if that has already happened.
    pub fn export(&self) -> Result<Option<Owned>> {
        let source = match &self.opaque {
            Some(opaque) => opaque.clone(),
            None => {
                let signal = self.state.lock().signals.pop_front();
                let Some(Signal::Enqueued(event, Some(source))) = signal else {
                    fail!(CL_INVALID_OPERATION, "a sync file can be exported only after a signal has been enqueued");
                };
                event.await_recording(|| false);
                ensure!(event.is_recorded(), CL_INVALID_OPERATION, "the semaphore's signal has failed");
                source
            }
        };
        // SAFETY: both kinds were made exportable, and recording a signal submits it.
        Ok(unsafe { source.export() }?)
    }

    /// Whether a signal has happened that no wait has been enqueued for. Vulkan cannot say whether another program has
    /// signalled or consumed an opaque semaphore.
    pub fn is_signaled(&self) -> bool {
        let event = match self.state.lock().signals.front() {
            None => return false,
            Some(Signal::Past) => return true,
            Some(Signal::SyncFile(fd, _)) => return fd.has_signaled(),
            Some(Signal::Enqueued(event, _)) => event.clone(),
        };
        event.is_complete()
    }

    /// Adds what a wait on this semaphore has to follow, and to tell Vulkan.
    fn prepare_wait(&self, follows: &mut WaitList, operations: &mut Operations) -> Result<()> {
        let mut state = self.state.lock();
        match (state.signals.pop_front(), &self.opaque) {
            (Some(Signal::Past), _) => {}
            (Some(Signal::Enqueued(event, _)), opaque) => {
                follows.push(event);
                operations.waits.extend(opaque.clone());
            }
            (Some(Signal::SyncFile(fd, imported)), _) => {
                if !self.waits_in_stream.load(Relaxed) && !fd.has_signaled() {
                    follows.push(self.gate_until(move || fd.await_signal()));
                }
                operations.waits.push(imported);
            }
            (None, Some(opaque)) => match relay_of(self.device).filter(|_| !self.waits_in_stream.load(Relaxed)) {
                None => operations.waits.push(opaque.clone()),
                Some(relay) => {
                    // SAFETY: OpenCL leaves it to the application to submit the signal first.
                    let arrival = Arc::new(unsafe { relay.wait(opaque) }?);
                    operations.arrivals.push(arrival.clone());
                    // If the device is lost, the wait fails when it is recorded.
                    follows.push(self.gate_until(move || drop(arrival.sleep())));
                }
            },
            (None, None) => {
                state.waits.push_back(Event::user(self.context.clone()));
                follows.extend(state.waits.back().cloned());
            }
        }
        Ok(())
    }

    /// An event that completes when `sleep` returns, or sooner if the wait moves into the stream.
    fn gate_until(&self, sleep: impl FnOnce() + Send + 'static) -> Ref<Event> {
        let gate = Event::user(self.context.clone());
        let mut waits = self.context.state::<ForeignWaits>().0.lock();
        waits.retain(|(gate, _)| gate.strong_count() > 0);
        waits.push((Arc::downgrade(&gate), self.waits_in_stream.clone()));
        drop(waits);
        let opened = gate.clone();
        workers::spawn(move || {
            sleep();
            let _already_open = opened.set_by_user(CL_COMPLETE);
        });
        gate
    }

    /// The Vulkan semaphore that a signal has to reach, if any.
    fn signal_target(&self) -> Result<Option<Arc<interop::Semaphore>>> {
        Ok(match self.sharing {
            Sharing::Exported(kind @ SemaphoreKind::SyncFd) => {
                Some(interop::Semaphore::exportable(self.device.gpu()?, kind)?)
            }
            _ => self.opaque.clone(),
        })
    }

    fn add_signal(&self, event: &Ref<Event>, target: Option<Arc<interop::Semaphore>>) {
        let mut state = self.state.lock();
        if self.opaque.is_some() {
            // The other program consumes signals unseen, and a relayed wait could take one that is meant for it.
            state.signals.clear();
            self.waits_in_stream.store(true, Relaxed);
        }
        match state.waits.pop_front() {
            None => state.signals.push_back(Signal::Enqueued(event.clone(), target)),
            Some(gate) => {
                drop(state);
                event.forward_to(gate);
            }
        }
    }
}

impl Drop for Semaphore {
    /// No signal can come any more, so what still waits for one fails rather than hangs.
    fn drop(&mut self) {
        for gate in self.state.get_mut().waits.drain(..) {
            let cause = error!(CL_INVALID_SEMAPHORE_KHR, "a semaphore was released while a command waited for it");
            let _already_open = gate.set(cause.code, Some(Failure::new(cause)));
        }
    }
}

pub fn wait(
    queue: &Ref<Queue>,
    semaphores: &[Ref<Semaphore>],
    mut follows: WaitList,
    wants_event: bool,
) -> Result<Option<Ref<Event>>> {
    let mut operations = Operations::default();
    semaphores.iter().try_for_each(|semaphore| semaphore.prepare_wait(&mut follows, &mut operations))?;
    if !operations.waits.is_empty() {
        // Vulkan waits at the start of a batch, which would hold up the commands that are already in it.
        queue.stream.flush(queue.stream.recorded())?;
    }
    queue::enqueue(
        queue,
        Command::new(CL_COMMAND_SEMAPHORE_WAIT_KHR, Action::Step(Arc::new(operations))),
        follows,
        wants_event,
    )
}

pub fn signal(queue: &Ref<Queue>, semaphores: &[Ref<Semaphore>], follows: WaitList) -> Result<Ref<Event>> {
    let targets = semaphores.iter().map(|semaphore| semaphore.signal_target()).collect::<Result<Vec<_>>>()?;
    let operations = Operations { signals: targets.iter().flatten().cloned().collect(), ..Operations::default() };
    let is_shared = !operations.signals.is_empty();
    let command = Command::new(CL_COMMAND_SEMAPHORE_SIGNAL_KHR, Action::Step(Arc::new(operations)));
    let event = queue::enqueue(queue, command, follows, true)?.expect("an event was asked for");
    semaphores.iter().zip(targets).for_each(|(semaphore, target)| semaphore.add_signal(&event, target));
    if is_shared && !event.is_recorded() {
        queue.context.state::<ForeignWaits>().move_into_stream();
        // With a user event open, the signal may be waiting for this very thread.
        event.await_recording(|| queue.context.open_user_events.load(Relaxed) > 0);
    }
    Ok(event)
}

impl ForeignWaits {
    fn move_into_stream(&self) {
        let waits = std::mem::take(&mut *self.0.lock());
        for (gate, in_stream) in waits {
            in_stream.store(true, Relaxed);
            let _already_open = gate.upgrade().map(|gate| gate.set_by_user(CL_COMPLETE));
        }
    }
}

/// The queue that waits for other programs' semaphores, if the device has one to spare.
fn relay_of(device: DeviceRef) -> Option<&'static interop::Relay> {
    static RELAYS: [OnceLock<Option<interop::Relay>>; MAX_DEVICES] = [const { OnceLock::new() }; MAX_DEVICES];
    RELAYS[device.index].get_or_init(|| interop::Relay::new(device.gpu().ok()?).ok()?).as_ref()
}
