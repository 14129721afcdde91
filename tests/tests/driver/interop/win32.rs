//! Win32's handles of memory and semaphores. Wine has none, so the layer in `examples/stand_in/` gives them to lavapipe.

use std::os::fd::AsRawFd;

use tests::sys::*;
use tests::{cl, info, ok, open};

use super::foreign::{dma_buf_of as memory_of, with_stand_in, words_of};
use super::is_open;
use super::memory::{BYTES, add_index, counting_from, import_buffer};
use super::semaphores::Semaphore;

const MEMORY_NAME: u32 = 0x2069;
const SEMAPHORE_NAME: u32 = 0x2068;

const ITEMS: usize = 4096;
const SLOW: &str = "kernel void slow(global uint *words) {
    uint x = words[get_global_id(0)];
    for (uint i = 0; i < 30000; i++) x = x * x ^ i;
    words[get_global_id(0)] = x;
}";

fn wide(text: &str) -> Vec<u16> {
    text.encode_utf16().chain([0]).collect()
}

fn listed(cl: &tests::Cl, query: u32) -> Vec<u32> {
    // SAFETY: the device is live.
    unsafe { info!(u32, clGetDeviceInfo(cl.device, query)) }.unwrap()
}

#[test]
fn memory_is_imported_by_handle_and_by_name() {
    with_stand_in("VK_KHR_external_memory_win32", |cl| {
        let kinds =
            [CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_WIN32_KHR, CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_WIN32_KMT_KHR, MEMORY_NAME];
        assert!(cl.has("cl_khr_external_memory_win32"));
        assert!(listed(cl, CL_DEVICE_EXTERNAL_MEMORY_IMPORT_HANDLE_TYPES_KHR).ends_with(&kinds));
        for kind in kinds {
            let file = memory_of(kind);
            let name = wide(&format!("/proc/self/fd/{}", file.as_raw_fd()));
            let handle = if kind == MEMORY_NAME { name.as_ptr() as u64 } else { file.as_raw_fd() as u64 };
            add_index(cl, &import_buffer(cl, &[kind.into(), handle], 0, BYTES).unwrap());
            assert!(is_open(file.as_raw_fd()), "the handle stays the application's");
            assert_eq!(words_of(&file), counting_from(kind));

            let unknown = wide("Global\\ничего");
            for wrong in [0, if kind == MEMORY_NAME { unknown.as_ptr() as u64 } else { 99_999 }] {
                assert_eq!(import_buffer(cl, &[kind.into(), wrong], 0, BYTES).unwrap_err(), CL_INVALID_VALUE);
            }
        }
    });
}

#[test]
fn a_semaphore_orders_another_context() {
    with_stand_in("VK_KHR_external_semaphore_win32", |cl| {
        let kinds = [CL_SEMAPHORE_HANDLE_OPAQUE_WIN32_KHR, CL_SEMAPHORE_HANDLE_OPAQUE_WIN32_KMT_KHR];
        assert!(cl.has("cl_khr_external_semaphore_win32"));
        assert_eq!(listed(cl, CL_DEVICE_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR), kinds);
        assert_eq!(listed(cl, CL_DEVICE_SEMAPHORE_IMPORT_HANDLE_TYPES_KHR), [kinds[0], kinds[1], SEMAPHORE_NAME]);
        let exportable = |kind: u32| Semaphore::new(cl, &[CL_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR, kind.into(), 0]);
        assert_eq!(exportable(SEMAPHORE_NAME).unwrap_err(), CL_INVALID_PROPERTY);

        let (other, kernel) = (open(), cl.kernel(SLOW, "slow"));
        let last = (0..30_000).fold(0_u32, |x, i| x.wrapping_mul(x) ^ i);
        for (exported_as, imported_as) in [(kinds[0], kinds[0]), (kinds[1], kinds[1]), (kinds[0], SEMAPHORE_NAME)] {
            let ours = exportable(exported_as).unwrap();
            assert_eq!(ours.export_win32(cl, exported_as, 2).unwrap_err(), CL_INVALID_VALUE);
            // The stand-in refuses to give a handle twice, as Vulkan may.
            let [_, (size, handle)] = [(); 2].map(|()| ours.export_win32(cl, exported_as, size_of::<isize>()).unwrap());
            assert_eq!(size, size_of::<isize>());
            let name = wide(&handle.to_string());
            let value = if imported_as == SEMAPHORE_NAME { name.as_ptr() as u64 } else { handle as u64 };
            let theirs = Semaphore::new(&other, &[imported_as.into(), value]).unwrap();

            // Lavapipe's kernels write fine-grained memory in place, so only the semaphore keeps the read from being early.
            // SAFETY: the allocation has a word for each work-item, and is freed after the kernel.
            unsafe {
                let words = cl!(clSVMAlloc(cl.context, CL_MEM_SVM_FINE_GRAIN_BUFFER, 4 * ITEMS, 0)).cast::<u32>();
                words.write_bytes(0, ITEMS);
                ok!(clSetKernelArgSVMPointer(kernel.raw(), 0, words.cast()));
                cl.enqueue(&kernel, &[ITEMS], &[]);
                ours.signal(cl, cl);
                theirs.wait(&other, &other).wait().unwrap();
                assert_eq!(*words.cast::<[u32; ITEMS]>(), [last; ITEMS]);
                cl.finish();
                cl!(clSVMFree(cl.context, words.cast()));
            }
        }
        assert_eq!(Semaphore::new(cl, &[kinds[0].into(), 99_999]).unwrap_err(), CL_INVALID_VALUE);
    });
}
