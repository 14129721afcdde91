//! Semaphores within a context, between contexts, and as file descriptors.

use std::os::fd::{AsRawFd, RawFd};
use std::ptr::{null, null_mut};

use ash::vk;
use tests::sys::*;
use tests::{Cl, Code, Event, Queue, in_child, ok, require};

use super::{gate, is_open, open_descriptors, open_gate, vulkan};

const BINARY: [u64; 2] = [CL_SEMAPHORE_TYPE_KHR as u64, CL_SEMAPHORE_TYPE_BINARY_KHR as u64];

const HANDLE_TYPES: [(&str, u32); 2] = [
    ("cl_khr_external_semaphore_opaque_fd", CL_SEMAPHORE_HANDLE_OPAQUE_FD_KHR),
    ("cl_khr_external_semaphore_sync_fd", CL_SEMAPHORE_HANDLE_SYNC_FD_KHR),
];

const STEP: &str = "kernel void step(global uint *x, uint digit) { *x = *x * 10 + digit; }";

/// It keeps its own release function, so that it can outlive its context.
#[derive(Debug)]
pub struct Semaphore(cl_semaphore_khr, clReleaseSemaphoreKHR_t);

impl Semaphore {
    pub fn new(cl: &Cl, more: &[u64]) -> Result<Self, Code> {
        Self::with(cl, &[&BINARY, more, &[0]].concat())
    }

    fn with(cl: &Cl, properties: &[u64]) -> Result<Self, Code> {
        // SAFETY: every list in these tests is terminated.
        unsafe {
            extension!(cl, create clCreateSemaphoreWithPropertiesKHR as clCreateSemaphoreWithPropertiesKHR_t(cl.context, properties.as_ptr()))
                .map(|raw| Self(raw, cl.extension(c"clReleaseSemaphoreKHR")))
        }
    }

    pub fn signal(&self, cl: &Cl, queue: &Queue) {
        // SAFETY: the handles are live.
        unsafe { extension!(cl, clEnqueueSignalSemaphoresKHR as clEnqueueSignalSemaphoresKHR_t(queue.raw(), 1, &self.0, null(), 0, null(), null_mut())) }.unwrap();
    }

    pub fn wait(&self, cl: &Cl, queue: &Queue) -> Event {
        let mut event = null_mut();
        // SAFETY: the handles are live, and the event's reference is ours.
        unsafe {
            extension!(cl, clEnqueueWaitSemaphoresKHR as clEnqueueWaitSemaphoresKHR_t(queue.raw(), 1, &self.0, null(), 0, null(), &mut event)).unwrap();
            ok!(clFlush(queue.raw()));
            Event::from_raw(event)
        }
    }

    fn payload(&self, cl: &Cl) -> u64 {
        let mut payload = 7_u64;
        let to = (&raw mut payload).cast();
        // SAFETY: there is room for the value.
        unsafe { extension!(cl, clGetSemaphoreInfoKHR as clGetSemaphoreInfoKHR_t(self.0, CL_SEMAPHORE_PAYLOAD_KHR, 8, to, null_mut())) }.unwrap();
        payload
    }

    /// The size of the handle, and its value.
    pub fn export_win32(&self, cl: &Cl, handle_type: u32, room: usize) -> Result<(usize, isize), Code> {
        let (mut size, mut handle) = (0, 0isize);
        let to = (&raw mut handle).cast();
        assert!(room <= size_of::<isize>());
        // SAFETY: there is that much room.
        unsafe { extension!(cl, clGetSemaphoreHandleForTypeKHR as clGetSemaphoreHandleForTypeKHR_t(self.0, cl.device, handle_type, room, to, &mut size)) }.map(|()| (size, handle))
    }

    fn export(&self, cl: &Cl, handle_type: u32) -> Result<RawFd, Code> {
        let mut fd: RawFd = -2;
        let to = (&raw mut fd).cast();
        // SAFETY: there is room for the descriptor.
        unsafe { extension!(cl, clGetSemaphoreHandleForTypeKHR as clGetSemaphoreHandleForTypeKHR_t(self.0, cl.device, handle_type, 4, to, null_mut())) }.map(|()| fd)
    }

    pub fn import_again(&self, cl: &Cl, fd: RawFd) -> Result<(), Code> {
        // SAFETY: the semaphore is live.
        unsafe {
            extension!(cl, clReImportSemaphoreSyncFdKHR as clReImportSemaphoreSyncFdKHR_t(self.0, null_mut(), fd))
        }
    }
}

impl Drop for Semaphore {
    fn drop(&mut self) {
        // SAFETY: this value owns one reference.
        assert!(unsafe { self.1.unwrap()(self.0) } == CL_SUCCESS || std::thread::panicking());
    }
}

#[test]
fn two_queues_take_turns_even_when_the_wait_comes_first() {
    let cl = tests::open();
    let (first, second) = (cl.new_queue(0), cl.new_queue(0));
    let [ping, pong] = [(); 2].map(|()| Semaphore::new(&cl, &[]).unwrap());
    let (kernel, digits) = (cl.kernel(STEP, "step"), cl.zeros::<u32>(1));
    let held = gate(&cl, first.raw());
    for round in 0..4_u32 {
        ping.wait(&cl, &second);
        second.enqueue(kernel.set(&[&digits, &(2 * round + 2)]), &[1], &[]);
        pong.signal(&cl, &second);
        first.enqueue(kernel.set(&[&digits, &(2 * round + 1)]), &[1], &[]);
        ping.signal(&cl, &first);
        pong.wait(&cl, &first);
    }
    // A third queue is not held up by the two that wait.
    assert_eq!(cl.read::<u32>(&cl.buffer(&[5_u32])), [5]);
    open_gate(&held);
    assert_eq!(first.read::<u32>(&digits), [12_345_678]);
}

#[test]
fn the_payload_follows_signals_and_waits() {
    let cl = tests::open();
    let semaphore = Semaphore::new(&cl, &[]).unwrap();
    let held = gate(&cl, cl.queue());
    semaphore.signal(&cl, &cl);
    assert_eq!(semaphore.payload(&cl), 0);
    open_gate(&held);
    cl.finish();
    assert_eq!(semaphore.payload(&cl), 1);
    semaphore.wait(&cl, &cl).wait().unwrap();
    assert_eq!(semaphore.payload(&cl), 0);
}

#[test]
fn malformed_property_lists() {
    let cl = tests::open();
    let (devices, device) = (CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR.into(), cl.device as u64);
    assert_eq!(Semaphore::with(&cl, &[0]).unwrap_err(), CL_INVALID_VALUE);
    assert_eq!(Semaphore::with(&cl, &[BINARY[0], 9, 0]).unwrap_err(), CL_INVALID_PROPERTY);
    let cases: [(&[u64], _); 6] = [
        (&BINARY, CL_INVALID_PROPERTY),
        (&[0x7777, 1], CL_INVALID_PROPERTY),
        (&[CL_SEMAPHORE_HANDLE_OPAQUE_WIN32_KHR.into(), 3], CL_INVALID_DEVICE),
        (&[devices, 0], CL_INVALID_DEVICE),
        (&[devices, device, device, 0], CL_INVALID_DEVICE),
        (&[devices, 0x1000, 0], CL_INVALID_DEVICE),
    ];
    for (more, code) in cases {
        assert_eq!(Semaphore::new(&cl, more).unwrap_err(), code, "{more:x?}");
    }
    let plain = Semaphore::new(&cl, &[CL_MEM_DEVICE_HANDLE_LIST_KHR, device, 0]).unwrap();
    assert_eq!(plain.export(&cl, CL_SEMAPHORE_HANDLE_OPAQUE_FD_KHR).unwrap_err(), CL_INVALID_VALUE);
    assert_eq!(plain.import_again(&cl, -1).unwrap_err(), CL_INVALID_SEMAPHORE_KHR);
}

#[test]
fn an_exported_semaphore_orders_another_context() {
    let (cl, other) = (tests::open(), tests::open());
    require!(cl.has("cl_khr_external_semaphore"), "no external semaphores");
    let kernel = cl.kernel(STEP, "step");
    for (_, handle_type) in HANDLE_TYPES.into_iter().filter(|(extension, _)| cl.has(extension)) {
        let exported = Semaphore::new(&cl, &[CL_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR, handle_type.into(), 0]).unwrap();
        for _ in 0..3 {
            let digits = cl.buffer(&[4_u32]);
            let work = cl.launch(kernel.set(&[&digits, &2_u32]), &[1], &[]);
            exported.signal(&cl, &cl);
            let fd = exported.export(&cl, handle_type).unwrap();
            let imported = Semaphore::new(&other, &[handle_type.into(), fd as u64]).unwrap();
            imported.wait(&other, &other).wait().unwrap();
            work.wait().unwrap();
            assert_eq!(cl.read::<u32>(&digits), [42]);
        }
    }
}

#[test]
fn a_wait_for_vulkan_holds_up_only_its_own_queue() {
    in_child(&[], || {
        let (cl, (extension, handle_type)) = (tests::open(), HANDLE_TYPES[0]);
        require!(cl.has(extension), "no {extension}");
        let (gpu, kind) = (vulkan(&cl), vk::ExternalSemaphoreHandleTypeFlags::OPAQUE_FD);
        let theirs = gpu.semaphore(kind).unwrap();
        let ours =
            Semaphore::new(&cl, &[handle_type.into(), gpu.export_semaphore(theirs, kind).unwrap() as u64]).unwrap();
        let (waiting, kernel, digits) = (cl.new_queue(0), cl.kernel(STEP, "step"), cl.zeros::<u32>(1));
        cl.run(kernel.set(&[&digits, &1_u32]), &[1], &[]);

        // SAFETY: the event is this device's, and the host sets it below.
        let (go, commands) = unsafe {
            let go = gpu.own(gpu.device.create_event(&Default::default(), None).unwrap(), ash::Device::destroy_event);
            let (host, all) = (vk::PipelineStageFlags::HOST, vk::PipelineStageFlags::ALL_COMMANDS);
            (go, gpu.record(|commands| gpu.device.cmd_wait_events(commands, &[go], host, all, &[], &[], &[])).unwrap())
        };
        gpu.submit(commands, None, Some(theirs), vk::Fence::null()).unwrap();
        let arrived = ours.wait(&cl, &waiting);
        waiting.enqueue(kernel.set(&[&digits, &3_u32]), &[1], &[]);
        cl.run(kernel.set(&[&digits, &2_u32]), &[1], &[]);
        let status = arrived.status();
        // SAFETY: as above.
        unsafe { gpu.device.set_event(go) }.unwrap();
        assert!(status > CL_COMPLETE);
        assert_eq!(waiting.read::<u32>(&digits), [123]);
    });
}

#[test]
fn a_bad_descriptor_is_refused_and_left_open() {
    in_child(&[], || {
        let cl = tests::open();
        require!(cl.has("cl_khr_external_semaphore"), "no external semaphores");
        let file = tempfile::tempfile().unwrap();
        for (_, handle_type) in HANDLE_TYPES.into_iter().filter(|(extension, _)| cl.has(extension)) {
            drop(Semaphore::new(&cl, &[CL_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR, handle_type.into(), 0]).unwrap());
            let before = open_descriptors();
            for fd in [file.as_raw_fd(), 999, -64] {
                assert_eq!(Semaphore::new(&cl, &[handle_type.into(), fd as u64]).unwrap_err(), CL_INVALID_VALUE);
            }
            assert!(is_open(file.as_raw_fd()) && open_descriptors() == before);
        }
    });
}
