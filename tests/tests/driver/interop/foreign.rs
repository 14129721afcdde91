//! Imports of dma-bufs and Android hardware buffers, which the layer in `examples/stand_in/` gives to lavapipe.

use std::fs::{self, File};
use std::os::fd::{AsRawFd, IntoRawFd};
use std::os::unix::fs::{FileExt, symlink};
use std::{env, ptr};

use tests::sys::*;
use tests::{Cl, Mem, built, in_child, require};

use super::arm_import::import;
use super::is_open;
use super::memory::{BYTES, SIZE, WORDS, acquired, add_index, counting_from, import_buffer, import_image};

const LAYER: &str = "VK_LAYER_CLVK_stand_in";
const DMA_BUF: &str = "VK_EXT_external_memory_dma_buf";
const HANDLE: u64 = CL_EXTERNAL_MEMORY_HANDLE_DMA_BUF_KHR as u64;

/// Runs `body` on a device that has the Vulkan extension.
pub(super) fn with_stand_in(extension: &str, body: impl FnOnce(&Cl)) {
    let (folder, library) = (tempfile::tempdir().unwrap(), built("examples/libstand_in.so"));
    let manifest = format!(
        r#"{{"file_format_version": "1.0.0", "layer": {{"name": "{LAYER}", "type": "GLOBAL", "library_path": {library:?},
        "api_version": "1.4.0", "implementation_version": "1", "description": "",
        "device_extensions": [{{"name": "{extension}", "spec_version": "1"}}]}}}}"#
    );
    fs::write(folder.path().join("layer.json"), manifest).unwrap();
    if extension != DMA_BUF {
        symlink(library, folder.path().join("libnativewindow.so")).unwrap();
    }
    let after = |list, usual: &str| format!("{}:{}", env::var(list).unwrap_or(usual.into()), folder.path().display());
    // The loader stacks layers in the order in which it finds them, and validation must see the driver's own calls.
    let layers = after("VK_LAYER_PATH", "/usr/share/vulkan/explicit_layer.d");
    let libraries = after("LD_LIBRARY_PATH", "/nonexistent");
    let settings = [("VK_LAYER_PATH", &*layers), ("LD_LIBRARY_PATH", &libraries), ("STAND_IN_EXTENSION", extension)];
    in_child(&settings, || {
        // Linux's validation layer does not know the structures of Android and Windows.
        // A profile may have added the stand-in already, which can be in the stack only once.
        let layers = env::var("VK_INSTANCE_LAYERS").unwrap_or_default();
        let validation = layers.split(':').find(|name| name.ends_with("validation") && extension == DMA_BUF);
        // SAFETY: no other thread reads the environment before the first OpenCL call.
        unsafe {
            env::set_var("VK_INSTANCE_LAYERS", validation.map_or(LAYER.into(), |first| format!("{first}:{LAYER}")))
        };
        let cl = tests::open();
        let is_lavapipe = cl.device_text(CL_DEVICE_NAME).starts_with("llvmpipe");
        require!(is_lavapipe && cl.has("cl_arm_import_memory_host"), "the stand-in needs lavapipe's host imports");
        body(&cl);
    });
}

pub(super) fn dma_buf_of(word: u32) -> File {
    let file = tempfile::tempfile().unwrap();
    file.write_all_at(bytemuck::cast_slice(&[word; WORDS]), 0).unwrap();
    file
}

pub(super) fn words_of(file: &File) -> Vec<u32> {
    let mut words = vec![0; WORDS];
    file.read_exact_at(bytemuck::cast_slice_mut(&mut words), 0).unwrap();
    words
}

/// For `clImportMemoryARM`'s buffers, which need no acquire.
fn add_index_at_once(cl: &Cl, buffer: &Mem) {
    let kernel = cl.kernel("kernel void k(global uint *x) { x[get_global_id(0)] += get_global_id(0); }", "k");
    cl.run(kernel.set(&[buffer]), &[WORDS], &[]);
}

#[test]
fn a_dma_buf_is_shared_as_a_buffer() {
    with_stand_in(DMA_BUF, |cl| {
        let file = dma_buf_of(40);
        let fd = file.try_clone().unwrap().into_raw_fd();
        assert_eq!(import_buffer(cl, &[HANDLE, fd as u64], 0, BYTES + 1).unwrap_err(), CL_INVALID_VALUE);
        let buffer = import_buffer(cl, &[HANDLE, fd as u64], 0, BYTES).unwrap();
        add_index(cl, &buffer);
        assert_eq!(words_of(&file), counting_from(40));
        file.write_all_at(&7_u32.to_ne_bytes(), 4).unwrap();
        acquired(cl, &buffer, || assert_eq!(cl.read::<u32>(&buffer)[..3], [40, 7, 42])).unwrap();
    });
}

#[test]
fn a_dma_buf_is_shared_as_a_linear_image() {
    with_stand_in(DMA_BUF, |cl| {
        let file = dma_buf_of(0x0100_0000);
        // Lavapipe pads an image's memory.
        file.set_len(2 * BYTES as u64).unwrap();
        let fd = file.try_clone().unwrap().into_raw_fd();
        // Lavapipe's rows are multiples of 64 bytes.
        assert_eq!(import_image(cl, HANDLE, fd, SIZE - 1).unwrap_err(), CL_INVALID_VALUE);
        let image = import_image(cl, HANDLE, fd, SIZE).unwrap();
        let source = "kernel void k(read_write image2d_t image) {
            int2 at = (int2)(get_global_id(0), get_global_id(1));
            write_imageui(image, at, read_imageui(image, at) + (uint4)(at.x, at.y, 0, 1));
        }";
        let kernel = cl.kernel(source, "k");
        acquired(cl, &image, || cl.enqueue(kernel.set(&[&image]), &[SIZE as usize; 2], &[])).unwrap();
        cl.finish();
        let pixel = |at: u32| 0x0200_0000 + at % SIZE + ((at / SIZE) << 8);
        assert_eq!(words_of(&file), (0..SIZE * SIZE).map(pixel).collect::<Vec<_>>());
    });
}

#[test]
fn the_arm_call_borrows_a_dma_buf() {
    with_stand_in(DMA_BUF, |cl| {
        let file = dma_buf_of(9);
        let (mut fd, kind) = (file.as_raw_fd(), [CL_IMPORT_TYPE_ARM, CL_IMPORT_TYPE_DMA_BUF_ARM]);
        let memory = ptr::from_mut(&mut fd).cast();
        assert_eq!(import(cl, 0, &kind, memory, BYTES + 1).unwrap_err(), CL_INVALID_BUFFER_SIZE);
        let buffer = import(cl, 0, &kind, memory, usize::MAX).unwrap();
        assert!(buffer.size() == BYTES && is_open(fd));
        add_index_at_once(cl, &buffer);
        assert_eq!(words_of(&file), counting_from(9));
    });
}

#[test]
fn the_arm_call_takes_an_android_blob() {
    const BLOB: u32 = 0x21;
    const GPU_DATA_BUFFER: u32 = 1 << 24;
    #[repr(C, align(4096))]
    struct Pages([u32; WORDS]);
    /// As the stand-in has it.
    #[repr(C)]
    struct HardwareBuffer([u32; 10], *mut Pages);

    with_stand_in("VK_ANDROID_external_memory_android_hardware_buffer", |cl| {
        let mut pages = Box::new(Pages([5; WORDS]));
        let memory = &raw mut *pages;
        let import_as = |format, usage| {
            let mut theirs = HardwareBuffer([BYTES as u32, 1, 1, format, usage, 0, 0, 0, 0, 0], memory);
            let kind = [CL_IMPORT_TYPE_ARM, CL_IMPORT_TYPE_ANDROID_HARDWARE_BUFFER_ARM];
            import(cl, 0, &kind, ptr::from_mut(&mut theirs).cast(), usize::MAX)
        };
        assert!(import_as(1, GPU_DATA_BUFFER).is_err() && import_as(BLOB, 0).is_err());
        add_index_at_once(cl, &import_as(BLOB, GPU_DATA_BUFFER).unwrap());
        assert_eq!(pages.0[..], counting_from(5));
    });
}

#[test]
fn host_memory_is_given_back_only_after_vulkan_has_let_go_of_it() {
    type Count = extern "C" fn() -> usize;
    extern "C" fn note(_: cl_mem, data: *mut std::ffi::c_void) {
        // SAFETY: the test passes this pair, and waits for the answer.
        let (freed, answer) = unsafe { &*data.cast::<(Count, std::sync::mpsc::Sender<usize>)>() }.clone();
        answer.send(freed()).unwrap();
    }
    with_stand_in(DMA_BUF, |cl| {
        let (answer, answers) = std::sync::mpsc::channel::<usize>();
        let kernel = cl.kernel("kernel void k(global int *p) { p[get_global_id(0)]++; }", "k");
        let mut host = vec![0u32; WORDS];
        // SAFETY: the layer is loaded already, and the host memory and the pair outlive the callbacks.
        unsafe {
            let layer = libloading::Library::new(built("examples/libstand_in.so")).unwrap();
            let mut pair = (*layer.get::<Count>(b"stand_in_freed").unwrap(), answer);
            for is_busy in [false, true] {
                let raw =
                    tests::create!(clCreateBuffer(cl.context, CL_MEM_USE_HOST_PTR, BYTES, host.as_mut_ptr().cast()));
                let (buffer, before) = (Mem::from_raw(raw.unwrap()), pair.0());
                tests::ok!(clSetMemObjectDestructorCallback(buffer.raw(), Some(note), (&raw mut pair).cast()));
                if is_busy {
                    cl.enqueue(kernel.set(&[&buffer]), &[WORDS], &[]);
                }
                drop(buffer);
                assert_eq!(answers.recv().unwrap(), before + 1);
            }
        }
        assert_eq!(host, [1; WORDS]);
    });
}
