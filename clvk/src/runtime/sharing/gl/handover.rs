//! Acquires and releases: the copies between shared objects and OpenGL's, and their order with the work of both sides.

use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

use interop::Direction;
use opencl_sys::cl_egl::*;
use opencl_sys::*;
use opengl::{Contents, DeviceCopy, Gl, Pitches};
use vk_backend::{Extent, HostRegion, Recorder};

use super::Peer;
use super::object::Link;
use super::semaphores::Semaphore;
use crate::error::Result;
use crate::object::Ref;
use crate::runtime::command::effects::Effect;
use crate::runtime::command::{Action, Call, Command, Epilogue, Step};
use crate::runtime::device::DeviceRef;
use crate::runtime::memory::{self, Memory};
use crate::runtime::schedule::event::{Event, WaitList};
use crate::runtime::schedule::queue::{self, Queue};
use crate::runtime::schedule::user_events;
use crate::runtime::sharing::ownership;

/// One call of the application's. Each object has a [`Link`].
pub struct Handover<'a> {
    pub queue: &'a Ref<Queue>,
    pub objects: Vec<Ref<Memory>>,
    pub kind: cl_command_type,
}

fn link(memory: &Memory) -> &Link {
    Link::of(memory).expect("only shared objects are handed over")
}

impl Handover<'_> {
    fn direction(&self) -> Direction {
        let acquires = [CL_COMMAND_ACQUIRE_GL_OBJECTS, CL_COMMAND_ACQUIRE_EGL_OBJECTS_KHR].contains(&self.kind);
        if acquires { Direction::Acquire } else { Direction::Release }
    }

    /// The objects whose contents have to be copied.
    fn copied(&self) -> impl Iterator<Item = &Ref<Memory>> {
        self.objects.iter().filter(|memory| self.direction() == Direction::Acquire || memory.may_have_changed())
    }

    fn enqueue_after(&self, waits: WaitList, action: Action) -> Result<Ref<Event>> {
        Ok(queue::enqueue(self.queue, Command::new(self.kind, action), waits, true)?.expect("an event was asked for"))
    }

    pub fn enqueue(&self, waits: WaitList) -> Result<Ref<Event>> {
        let Some(first) = self.objects.first().map(|memory| link(memory)) else {
            return self.enqueue_after(waits, Action::Marker);
        };
        if first.is_egl_image {
            // For these, the application orders the two sides itself.
            return self.on_session_threads(waits);
        }
        let (session, names) = (&first.peer.session, self.objects.iter().map(|memory| link(memory)));
        let names: Vec<_> = names.flat_map(|link| [link.object, link.contents.object()]).collect();
        let check_names = move |gl: &Gl| names.iter().try_for_each(|&object| gl.check_exists(object));
        if let Some(gl) = session.current_with_semaphores().filter(|_| self.can_stay_on_device(&first.peer)) {
            check_names(gl)?;
            return self.with_semaphores(gl, &first.peer, waits);
        }
        // A context that is current on this thread must be in step with no more than this call.
        let is_current = session.current().inspect(|gl| gl.finish()).is_some();
        session.run(check_names)?;
        let event = self.on_session_threads(waits)?;
        if is_current && self.direction() == Direction::Release {
            event.await_recording(|| user_events::holds_back(&event));
        }
        Ok(event)
    }

    /// Whether the copies can go into the application's own commands now, with semaphores to order them.
    fn can_stay_on_device(&self, peer: &Peer) -> bool {
        self.objects.iter().all(|memory| link(memory).twin.is_some())
            && self.queue.device.shares_semaphores(interop::SemaphoreKind::NATIVE)
            && self.queue.context.open_user_events.load(Relaxed) == 0
            && peer.pending_copies.load(Acquire) == 0
    }

    /// OpenGL's commands go after an acquire's earlier ones, and before a release's later ones. No thread waits for them.
    fn with_semaphores(&self, caller: &Gl, peer: &Arc<Peer>, mut waits: WaitList) -> Result<Ref<Event>> {
        let take = || peer.semaphores.take(&peer.session, self.queue.device);
        let (direction, copied) = (self.direction(), take()?);
        let mut transfer = Some((self.objects.clone(), direction));
        let released = (direction == Direction::Release).then(take).transpose()?;
        if released.is_some() {
            let first = Turn { transfer: transfer.take(), signal: released.clone(), wait: None };
            let event = self.enqueue_after(waits, Action::Step(Arc::new(first)))?;
            event.await_recording(|| false);
            if !event.is_recorded() {
                return Ok(event);
            }
            waits = [event].into_iter().collect();
        }

        let twins: Vec<_> = self.objects.iter().filter_map(|memory| link(memory).twin.clone()).collect();
        let copies: Vec<_> = self.copied().filter_map(|memory| device_copy(memory, direction)).collect();
        let suits_caller = copies.iter().all(DeviceCopy::suits_any_context);
        let (awaited, signalled) = (released.as_ref().map(|semaphore| semaphore.in_gl), copied.in_gl);
        let job = move |gl: &Gl| {
            awaited.into_iter().for_each(|semaphore| gl.wait(semaphore, &twins));
            copies.iter().for_each(|copy| gl.copy(copy));
            gl.signal(signalled, if awaited.is_none() { &twins } else { &[] });
        };
        match direction {
            _ if suits_caller => job(caller),
            Direction::Acquire => peer.session.run_after(caller, job)?,
            Direction::Release => peer.session.run_before(caller, job)?,
        }

        // A release too waits for OpenGL's copy, since other contexts may use the object once it is complete.
        let last =
            Turn { wait: Some((peer.clone(), [copied].into_iter().chain(released).collect())), transfer, signal: None };
        // Vulkan waits at the start of a batch, which would hold up the commands that are already in it.
        self.queue.stream.flush(self.queue.stream.recorded())?;
        self.enqueue_after(waits, Action::Step(Arc::new(last)))
    }

    /// The copies run on the host when their turn comes, between the device's changes of ownership.
    fn on_session_threads(&self, mut waits: WaitList) -> Result<Ref<Event>> {
        let (direction, device) = (self.direction(), self.queue.device);
        let (mut before, mut after, mut jobs) = (Vec::new(), Vec::new(), Vec::new());
        for memory in self.copied() {
            let mut map = |origin, extent| {
                let flags = if direction == Direction::Acquire { CL_MAP_WRITE_INVALIDATE_REGION } else { CL_MAP_READ };
                let view = memory::view(memory.parent.as_ref().unwrap_or(memory), origin, extent);
                let (action, mapping) = view.map(device, flags)?;
                before.push(action);
                after.push(view.unmap(device, &mapping)?);
                Ok((mapping.place, extent))
            };
            jobs.push((Pending::new(memory), Transfer::plan(memory, direction, &mut map)?));
        }
        let function = Box::new(move || {
            jobs.iter().try_for_each(|(pending, transfer)| {
                let transfer = transfer.clone();
                // SAFETY: the command's maps have been made, and last until this function returns.
                Ok(link(&pending.0).peer.session.run(move |gl| unsafe { transfer.run(gl, direction) })?)
            })
        });
        let mut actions = vec![Action::Call(Arc::new(Call { before, function, after }))];
        let twinned: Vec<_> = self.objects.iter().filter(|memory| link(memory).twin.is_some()).cloned().collect();
        if !twinned.is_empty() {
            let turn = Turn { transfer: Some((twinned, direction)), ..Turn::default() };
            actions.insert(usize::from(direction == Direction::Acquire), Action::Step(Arc::new(turn)));
        }
        for action in actions {
            waits = [self.enqueue_after(waits, action)?].into_iter().collect();
        }
        Ok(waits.remove(0))
    }
}

/// Counts a copy among its peer's pending ones, for as long as its command exists.
struct Pending(Ref<Memory>);

impl Pending {
    fn new(memory: &Ref<Memory>) -> Self {
        link(memory).peer.pending_copies.fetch_add(1, AcqRel);
        Self(memory.clone())
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        link(&self.0).peer.pending_copies.fetch_sub(1, AcqRel);
    }
}

/// One object's copy, as a job for OpenGL.
#[derive(Clone)]
enum Transfer {
    Device(DeviceCopy),
    /// With the mapped box of the buffer, or of each level.
    Host(Contents, Vec<(HostRegion, Extent)>),
}

fn device_copy(memory: &Memory, direction: Direction) -> Option<DeviceCopy> {
    let (theirs, twin) = (&link(memory).contents, link(memory).twin.as_ref()?);
    Some(if direction == Direction::Acquire { twin.filling_from(theirs) } else { twin.emptying_into(theirs) })
}

impl Transfer {
    fn plan(
        memory: &Memory,
        direction: Direction,
        map: &mut impl FnMut([u64; 3], Extent) -> Result<(HostRegion, Extent)>,
    ) -> Result<Self> {
        if let Some(copy) = device_copy(memory, direction) {
            return Ok(Self::Device(copy));
        }
        let contents = link(memory).contents.clone();
        let boxes = match (&contents, &memory.image) {
            (Contents::Texels(_), Some(image)) => (0..image.desc.levels).map(|level| image.desc.level(level)).collect(),
            _ => vec![([0; 3], Extent::line(memory.storage.size))],
        };
        Ok(Self::Host(contents, boxes.into_iter().map(|(origin, extent)| map(origin, extent)).collect::<Result<_>>()?))
    }

    /// # Safety
    /// The boxes are mapped, and nothing else uses them.
    unsafe fn run(&self, gl: &Gl, direction: Direction) -> opengl::Result<()> {
        let (contents, boxes) = match self {
            Self::Device(copy) => {
                gl.copy(copy);
                return gl.finish_copies();
            }
            Self::Host(contents, boxes) => (contents, boxes),
        };
        for (index, (place, extent)) in boxes.iter().enumerate() {
            // SAFETY: by the caller's promise.
            let bytes = unsafe { std::slice::from_raw_parts_mut(place.pointer(), place.span(*extent).count()) };
            // Every level is mapped with the first one's pitches.
            let pitches = |levels: &[opengl::Surface]| -> Pitches { levels[0].packed() };
            match (contents, direction) {
                (Contents::Bytes(span, _), Direction::Acquire) => gl.read_bytes(*span, bytes),
                (Contents::Bytes(span, _), Direction::Release) => gl.write_bytes(*span, bytes),
                (Contents::Texels(levels), Direction::Acquire) => {
                    gl.read_texels(&levels[index], pitches(levels), bytes)
                }
                (Contents::Texels(levels), Direction::Release) => {
                    gl.write_texels(&levels[index], pitches(levels), bytes)
                }
            }?;
        }
        gl.finish_copies()
    }
}

/// Vulkan's part of a handover, in the order of the fields.
#[derive(Default)]
struct Turn {
    /// The semaphore to wait for, and any others whose waits have then finished too.
    wait: Option<(Arc<Peer>, Vec<Semaphore>)>,
    transfer: Option<(Vec<Ref<Memory>>, Direction)>,
    signal: Option<Semaphore>,
}

impl Step for Turn {
    fn effects(&self, _: &mut dyn FnMut(Effect)) {}

    fn record(&self, recorder: &mut Recorder, device: DeviceRef) -> vk_backend::Result<Option<Epilogue>> {
        if let Some((peer, semaphores)) = &self.wait {
            // SAFETY: OpenGL has submitted its signal, and only this step waits for it.
            unsafe { semaphores[0].in_vulkan.wait(recorder) };
            for semaphore in semaphores {
                recorder.hold(semaphore.in_vulkan.clone());
                peer.semaphores.give_back(semaphore.clone());
            }
        }
        self.transfer.iter().for_each(|(objects, direction)| ownership::record(objects, *direction, recorder, device));
        // SAFETY: the pool gives out only semaphores whose last signal has been waited for.
        self.signal.iter().for_each(|semaphore| unsafe { semaphore.in_vulkan.signal(recorder) });
        Ok(None)
    }
}
