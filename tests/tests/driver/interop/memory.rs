//! Buffers and images that Vulkan exports and OpenCL imports.

use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::process::CommandExt;
use std::ptr::{null, null_mut};
use std::time::Duration;

use ash::vk::{self, ExternalSemaphoreHandleTypeFlags as SemaphoreType, ImageLayout, ImageUsageFlags as Usage};
use tests::sys::*;
use tests::{Child, Cl, Code, Mem, Sandbox, create, in_child, require, run_with_limit};

use super::gpu::{Backing, Gpu, whole_copy};
use super::semaphores::Semaphore;
use super::{is_open, open_descriptors, vulkan};

const EXTENSION: &str = "cl_khr_external_memory_opaque_fd";
const OPAQUE_FD: u64 = CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_FD_KHR as u64;
pub const SIZE: u32 = 64;
pub const WORDS: usize = (SIZE * SIZE) as usize;
pub const BYTES: usize = 4 * WORDS;

pub fn import_buffer(cl: &Cl, properties: &[u64], flags: cl_mem_flags, bytes: usize) -> Result<Mem, Code> {
    let properties = [properties, &[0]].concat();
    // SAFETY: the list is terminated, and the buffer's reference is ours.
    unsafe {
        create!(clCreateBufferWithProperties(cl.context, properties.as_ptr(), flags, bytes, null_mut()))
            .map(|raw| Mem::from_raw(raw))
    }
}

pub fn import_image(cl: &Cl, handle: u64, fd: RawFd, size: u32) -> Result<Mem, Code> {
    let properties = [handle, fd as u64, CL_MEM_DEVICE_HANDLE_LIST_KHR, cl.device as u64, 0, 0];
    let format = cl_image_format { image_channel_order: CL_RGBA, image_channel_data_type: CL_UNSIGNED_INT8 };
    let size = size as usize;
    // SAFETY: the description is plain data, the list is terminated, and the image's reference is ours.
    unsafe {
        let shape = cl_image_desc {
            image_type: CL_MEM_OBJECT_IMAGE2D,
            image_width: size,
            image_height: size,
            ..std::mem::zeroed()
        };
        create!(clCreateImageWithProperties(
            cl.context,
            properties.as_ptr(),
            CL_MEM_READ_WRITE,
            &format,
            &shape,
            null_mut()
        ))
        .map(|raw| Mem::from_raw(raw))
    }
}

/// Enqueues `work` between an acquire and a release.
pub fn acquired(cl: &Cl, memory: &Mem, work: impl FnOnce()) -> Result<(), Code> {
    // SAFETY: the handles are live.
    unsafe {
        extension!(cl, clEnqueueAcquireExternalMemObjectsKHR as clEnqueueAcquireExternalMemObjectsKHR_t(cl.queue(), 1, &memory.raw(), 0, null(), null_mut()))?;
        work();
        extension!(cl, clEnqueueReleaseExternalMemObjectsKHR as clEnqueueReleaseExternalMemObjectsKHR_t(cl.queue(), 1, &memory.raw(), 0, null(), null_mut()))
    }
}

pub fn add_index(cl: &Cl, buffer: &Mem) {
    let kernel = cl.kernel("kernel void k(global uint *x) { x[get_global_id(0)] += get_global_id(0); }", "k");
    acquired(cl, buffer, || cl.enqueue(kernel.set(&[buffer]), &[WORDS], &[])).unwrap();
    cl.finish();
}

/// Vulkan's side: a device, and a mapped buffer through which the test reaches the shared memory.
struct Native {
    gpu: Gpu,
    window: vk::Buffer,
    words: *mut [u32; WORDS],
}

impl Native {
    fn new(cl: &Cl) -> Self {
        let gpu = vulkan(cl);
        let (window, memory) = gpu.buffer(BYTES as u64, Backing::Mapped).unwrap();
        Self { words: gpu.map(memory).unwrap().cast(), gpu, window }
    }

    fn run(&self, wait: Option<vk::Semaphore>, signal: Option<vk::Semaphore>, record: impl FnOnce(vk::CommandBuffer)) {
        let commands = self.gpu.record(|commands| {
            self.gpu.barrier(commands);
            record(commands);
            self.gpu.barrier(commands);
        });
        self.gpu.submit(commands.unwrap(), wait, signal, vk::Fence::null()).unwrap();
    }

    fn window(&self) -> Vec<u32> {
        self.gpu.wait_idle().unwrap();
        // SAFETY: the device is idle.
        unsafe { (*self.words).to_vec() }
    }

    fn fill(&self, buffer: vk::Buffer, value: u32) {
        // SAFETY: the buffer is this device's.
        self.run(None, None, |commands| unsafe {
            self.gpu.device.cmd_fill_buffer(commands, buffer, 0, BYTES as u64, value)
        });
        self.gpu.wait_idle().unwrap();
    }

    fn read(&self, buffer: vk::Buffer) -> Vec<u32> {
        let whole = [vk::BufferCopy::default().size(BYTES as u64)];
        // SAFETY: both buffers have that size.
        self.run(None, None, |commands| unsafe {
            self.gpu.device.cmd_copy_buffer(commands, buffer, self.window, &whole)
        });
        self.window()
    }

    fn exported_buffer(&self) -> (vk::Buffer, RawFd) {
        let (buffer, memory) = self.gpu.buffer(BYTES as u64, Backing::Exported).unwrap();
        (buffer, self.gpu.export_memory(memory).unwrap())
    }
}

pub fn counting_from(first: u32) -> Vec<u32> {
    (first..).take(WORDS).collect()
}

fn each_side_sees_the_others_writes() {
    let cl = tests::open();
    require!(cl.has(EXTENSION), "no {EXTENSION}");
    let native = Native::new(&cl);
    let (theirs, fd) = native.exported_buffer();
    let ours = import_buffer(&cl, &[OPAQUE_FD, fd as u64], CL_MEM_READ_WRITE, BYTES).unwrap();
    for first in [1000, 50_000] {
        native.fill(theirs, first);
        add_index(&cl, &ours);
        assert_eq!(native.read(theirs), counting_from(first));
    }
    native.fill(theirs, 9);
    let transfers = || {
        assert_eq!(cl.read::<u32>(&ours), [9; WORDS]);
        cl.write(&ours, 0, &counting_from(3));
    };
    acquired(&cl, &ours, transfers).unwrap();
    cl.finish();
    assert_eq!(native.read(theirs), counting_from(3));
}

#[test]
fn a_buffer_is_shared_without_a_copy() {
    each_side_sees_the_others_writes();
}

#[test]
fn a_buffer_is_shared_on_a_discrete_device() {
    in_child(&[("CLVK_DISCRETE", "on")], each_side_sees_the_others_writes);
}

#[test]
fn a_buffer_is_shared_between_processes() {
    let child = Child::of(|| {
        let cl = tests::open();
        let fd = std::env::var("SHARED_FD").unwrap().parse().unwrap();
        add_index(&cl, &import_buffer(&cl, &[OPAQUE_FD, fd], 0, BYTES).unwrap());
    });
    let cl = tests::open();
    require!(cl.has(EXTENSION), "no {EXTENSION}");
    let (native, sandbox) = (Native::new(&cl), Sandbox::checked());
    let (buffer, fd) = native.exported_buffer();
    native.fill(buffer, 77);
    let mut command = child.command(&sandbox);
    // SAFETY: `fcntl` may be called between fork and exec. It lets the child inherit the descriptor.
    unsafe {
        command.pre_exec(move || {
            if libc::fcntl(fd, libc::F_SETFD, 0) == 0 { Ok(()) } else { Err(std::io::Error::last_os_error()) }
        })
    };
    run_with_limit(command.env("SHARED_FD", fd.to_string()), Duration::from_secs(120)).expect_success();
    sandbox.check();
    assert_eq!(native.read(buffer), counting_from(77));
}

/// The calls of Khronos's `open_cl_interop` sample, in its order. A device without opaque-fd semaphores, on which the
/// sample does not start, waits on the host in their place.
#[test]
fn the_calls_of_khronoss_sample() {
    let cl = tests::open();
    require!(cl.has(EXTENSION), "no {EXTENSION}");
    require!(cl.device_info::<usize>(CL_DEVICE_MAX_WORK_GROUP_SIZE) >= 256, "the sample's groups are too large");
    let has_semaphores = cl.has("cl_khr_external_semaphore_opaque_fd");
    let of_platform = cl.platform_text(CL_PLATFORM_EXTENSIONS);
    let wanted = [
        "cl_khr_external_memory",
        EXTENSION,
        "cl_khr_device_uuid",
        "cl_khr_external_semaphore",
        "cl_khr_external_semaphore_opaque_fd",
    ];
    for name in &wanted[..if has_semaphores { 5 } else { 3 }] {
        assert!(of_platform.split(' ').any(|have| have == *name), "{name}");
    }
    let native = Native::new(&cl);
    let gpu = &native.gpu;
    let source = "kernel void k(read_write image2d_t image, uint step) {
        int2 at = (int2)(get_global_id(0), get_global_id(1));
        write_imageui(image, at, read_imageui(image, at) + (uint4)(at.x, at.y, step, 0));
    }";
    let kernel = cl.kernel(source, "k");

    let usage = Usage::STORAGE | Usage::SAMPLED | Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
    let (texture, memory) = gpu.image(SIZE, usage, Backing::Exported).unwrap();
    let image = import_image(&cl, OPAQUE_FD, gpu.export_memory(memory).unwrap(), SIZE).unwrap();
    let shared_semaphore = || {
        let theirs = gpu.semaphore(SemaphoreType::OPAQUE_FD).unwrap();
        let fd = gpu.export_semaphore(theirs, SemaphoreType::OPAQUE_FD).unwrap();
        let properties =
            [CL_SEMAPHORE_HANDLE_OPAQUE_FD_KHR.into(), fd as u64, CL_MEM_DEVICE_HANDLE_LIST_KHR, cl.device as u64, 0];
        (theirs, Semaphore::new(&cl, &properties).unwrap())
    };
    let (drawn, shown) = has_semaphores.then(|| (shared_semaphore(), shared_semaphore())).unzip();
    let [vk_drawn, vk_shown] = [&drawn, &shown].map(|pair| pair.as_ref().map(|pair| pair.0));

    let outward = [gpu.family, vk::QUEUE_FAMILY_EXTERNAL];
    native.fill(native.window, 0xff00_0201);
    native.run(None, vk_shown, |commands| {
        gpu.transfer(commands, texture, ImageLayout::UNDEFINED, [gpu.family; 2]);
        // SAFETY: the buffer holds as many pixels as the image.
        unsafe {
            gpu.device.cmd_copy_buffer_to_image(
                commands,
                native.window,
                texture,
                ImageLayout::GENERAL,
                &whole_copy(SIZE),
            )
        };
        gpu.transfer(commands, texture, ImageLayout::GENERAL, outward);
    });
    for frame in 1..=3_u32 {
        match &shown {
            Some((_, semaphore)) => drop(semaphore.wait(&cl, &cl)),
            None => gpu.wait_idle().unwrap(),
        }
        acquired(&cl, &image, || cl.enqueue(kernel.set(&[&image, &5_u32]), &[SIZE as usize; 2], &[16, 16])).unwrap();
        match &drawn {
            Some((_, semaphore)) => semaphore.signal(&cl, &cl),
            None => cl.finish(),
        }
        native.run(vk_drawn, vk_shown, |commands| {
            gpu.transfer(commands, texture, ImageLayout::GENERAL, [outward[1], outward[0]]);
            // SAFETY: as above.
            unsafe {
                gpu.device.cmd_copy_image_to_buffer(
                    commands,
                    texture,
                    ImageLayout::GENERAL,
                    native.window,
                    &whole_copy(SIZE),
                )
            };
            gpu.transfer(commands, texture, ImageLayout::GENERAL, outward);
        });
        let pixel = |at: u32| 0xff00_0201 + frame * (at % SIZE + ((at / SIZE) << 8) + (5 << 16));
        assert_eq!(native.window(), (0..SIZE * SIZE).map(pixel).collect::<Vec<_>>());
    }
    drop((image, kernel, cl));
    drop((drawn, shown));
}

#[test]
fn a_failed_import_leaves_the_descriptor_and_a_good_one_takes_it() {
    in_child(&[], || {
        let cl = tests::open();
        require!(cl.has(EXTENSION), "no {EXTENSION}");
        let native = Native::new(&cl);
        let (pipe, _writer) = std::io::pipe().unwrap();
        let (_, memory) = native.gpu.buffer(BYTES as u64, Backing::Exported).unwrap();
        let export = || native.gpu.export_memory(memory).unwrap();
        drop(import_buffer(&cl, &[OPAQUE_FD, export() as u64], 0, BYTES).unwrap());
        let plain = cl.zeros::<u32>(1);
        let before = open_descriptors();

        let fd = export();
        let (good, devices) = ([OPAQUE_FD, fd as u64], CL_MEM_DEVICE_HANDLE_LIST_KHR);
        let cases: [(&[u64], _, _, _); 10] = [
            (&[OPAQUE_FD, 999], 0, BYTES, CL_INVALID_VALUE),
            (&[OPAQUE_FD, -64_i64 as u64], 0, BYTES, CL_INVALID_VALUE),
            (&[OPAQUE_FD, pipe.as_raw_fd() as u64], 0, BYTES, CL_INVALID_VALUE),
            (&good, 0, 0, CL_INVALID_BUFFER_SIZE),
            (&good, CL_MEM_ALLOC_HOST_PTR, BYTES, CL_INVALID_VALUE),
            (&[good, good].concat(), 0, BYTES, CL_INVALID_PROPERTY),
            (&[CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_WIN32_KHR.into(), fd as u64], 0, BYTES, CL_INVALID_DEVICE),
            (&[devices, cl.device as u64, 0], 0, BYTES, CL_INVALID_PROPERTY),
            (&[OPAQUE_FD, fd as u64, devices, 0], 0, BYTES, CL_INVALID_DEVICE),
            (&[OPAQUE_FD, fd as u64, devices, 0x1000, 0], 0, BYTES, CL_INVALID_DEVICE),
        ];
        for (properties, flags, bytes, code) in cases {
            assert_eq!(
                import_buffer(&cl, properties, flags, bytes).unwrap_err(),
                code,
                "{properties:x?}, {bytes} bytes"
            );
        }
        if !cl.has("cl_khr_external_memory_dma_buf") {
            let as_dma_buf = [CL_EXTERNAL_MEMORY_HANDLE_DMA_BUF_KHR.into(), fd as u64];
            assert_eq!(import_buffer(&cl, &as_dma_buf, 0, BYTES).unwrap_err(), CL_INVALID_DEVICE);
        }
        assert!([fd, pipe.as_raw_fd()].into_iter().all(is_open));
        assert_eq!(acquired(&cl, &plain, || ()).unwrap_err(), CL_INVALID_MEM_OBJECT);

        drop(import_buffer(&cl, &good, 0, BYTES).unwrap());
        assert_eq!(open_descriptors(), before);
    });
}

/// For what only the Vulkan driver can refuse. `import` gets a good descriptor and that of an ordinary file.
fn check_refusal_by_vulkan(import: impl Fn(&Cl, RawFd, RawFd) -> Result<Mem, Code>) {
    in_child(&[], || {
        let cl = tests::open();
        require!(cl.has(EXTENSION), "no {EXTENSION}");
        let (native, file) = (Native::new(&cl), tempfile::tempfile().unwrap());
        let (theirs, fd) = native.exported_buffer();
        let before = open_descriptors();
        assert_eq!(import(&cl, fd, file.as_raw_fd()).unwrap_err(), CL_INVALID_VALUE);
        assert!(is_open(fd) && is_open(file.as_raw_fd()));
        assert_eq!(open_descriptors(), before);

        assert_eq!(cl.read::<u32>(&cl.buffer(&[7_u32])), [7], "an allocation after the refusal");
        native.fill(theirs, 5);
        add_index(&cl, &import_buffer(&cl, &[OPAQUE_FD, fd as u64], 0, BYTES).unwrap());
        assert_eq!(native.read(theirs), counting_from(5));
    });
}

#[test]
fn an_ordinary_file_is_refused() {
    check_refusal_by_vulkan(|cl, _, file| import_buffer(cl, &[OPAQUE_FD, file as u64], 0, BYTES));
}

#[test]
fn a_buffer_beyond_the_allocation_is_refused() {
    check_refusal_by_vulkan(|cl, fd, _| import_buffer(cl, &[OPAQUE_FD, fd as u64], 0, 64 << 20));
}

#[test]
fn an_image_beyond_the_allocation_is_refused() {
    check_refusal_by_vulkan(|cl, fd, _| import_image(cl, OPAQUE_FD, fd, 4096));
}
