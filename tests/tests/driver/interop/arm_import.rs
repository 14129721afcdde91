//! `clImportMemoryARM`.

use std::ffi::c_void;
use std::ptr::null_mut;

use tests::sys::*;
use tests::{Cl, Code, Mem, in_child, require};

const EXTENSION: &str = "cl_arm_import_memory_host";

pub fn import(
    cl: &Cl,
    flags: cl_mem_flags,
    properties: &[cl_import_properties_arm],
    memory: *mut c_void,
    bytes: usize,
) -> Result<Mem, Code> {
    let properties = [properties, &[0]].concat();
    // SAFETY: each test keeps its memory for as long as the buffer, whose reference is ours.
    unsafe {
        extension!(cl, create clImportMemoryARM as clImportMemoryARM_t(cl.context, flags, properties.as_ptr(), memory, bytes)).map(|raw| Mem::from_raw(raw))
    }
}

fn writes_are_seen_with_no_map_or_transfer() {
    let cl = tests::open();
    require!(cl.has(EXTENSION), "no {EXTENSION}");
    let kernel = cl.kernel("kernel void k(global uchar *x) { x[get_global_id(0)] *= 3; }", "k");
    for (offset, length) in [(0, 8192), (1, 1), (3, 10_001), (4090, 13), (64, 4096)] {
        let mut host = vec![1_u8; 20_000];
        let start = host[offset..].as_mut_ptr();
        let buffer = import(&cl, CL_MEM_READ_WRITE, &[], start.cast(), length).unwrap();
        for value in [2, 50] {
            // SAFETY: the range lies in `host`, and the device is idle.
            unsafe { start.write_bytes(value, length) };
            cl.run(kernel.set(&[&buffer]), &[length], &[]);
            let expected = |at| if (offset..offset + length).contains(&at) { 3 * value } else { 1 };
            assert!(host.iter().enumerate().all(|(at, &byte)| byte == expected(at)), "{length} bytes at {offset}");
        }
        cl.write(&buffer, length - 1, &[7_u8]);
        assert_eq!((host[offset + length - 1], cl.read::<u8>(&buffer)[length - 1]), (7, 7));
    }
}

#[test]
fn host_memory_at_any_alignment() {
    writes_are_seen_with_no_map_or_transfer();
}

#[test]
fn host_memory_on_a_discrete_device() {
    in_child(&[("CLVK_DISCRETE", "on")], writes_are_seen_with_no_map_or_transfer);
}

#[test]
fn bad_imports_are_refused() {
    let cl = tests::open();
    require!(cl.has(EXTENSION), "no {EXTENSION}");
    let mut host = vec![0_u8; 64];
    let memory = host.as_mut_ptr().cast();
    let kind = CL_IMPORT_TYPE_ARM;
    assert_eq!(import(&cl, 0, &[], null_mut(), 64).unwrap_err(), CL_INVALID_VALUE);
    assert_eq!(import(&cl, CL_MEM_COPY_HOST_PTR, &[], memory, 64).unwrap_err(), CL_INVALID_VALUE);
    assert_eq!(import(&cl, 0, &[], memory, 0).unwrap_err(), CL_INVALID_BUFFER_SIZE);
    assert_eq!(import(&cl, 0, &[], memory, usize::MAX).unwrap_err(), CL_INVALID_BUFFER_SIZE);
    assert_eq!(import(&cl, 0, &[kind, 5], memory, 64).unwrap_err(), CL_INVALID_PROPERTY);
    assert_eq!(import(&cl, 0, &[CL_IMPORT_TYPE_PROTECTED_ARM, 1], memory, 64).unwrap_err(), CL_INVALID_PROPERTY);
    // Linux never maps the lowest pages.
    assert_eq!(import(&cl, 0, &[], 64 as *mut c_void, 64).unwrap_err(), CL_INVALID_OPERATION);
    let optional = [
        ("cl_arm_import_memory_dma_buf", CL_IMPORT_TYPE_DMA_BUF_ARM),
        ("cl_arm_import_memory_android_hardware_buffer", CL_IMPORT_TYPE_ANDROID_HARDWARE_BUFFER_ARM),
    ];
    for (_, absent) in optional.into_iter().filter(|(extension, _)| !cl.has(extension)) {
        assert_eq!(import(&cl, 0, &[kind, absent], memory, 64).unwrap_err(), CL_INVALID_PROPERTY);
    }
    assert_eq!(import(&cl, CL_MEM_USE_HOST_PTR, &[kind, CL_IMPORT_TYPE_HOST_ARM], memory, 64).unwrap().size(), 64);
}
