//! Bad input: the specified code, the cause in words, and nothing changed.

use std::ffi::{CStr, c_char};
use std::sync::Mutex;

use super::*;

/// Checks each call's code, naming the call that is wrong.
macro_rules! refused {
    ($($code:ident: $call:expr;)*) => {
        $(assert_eq!($call.map(drop), Err(Code($code)), "{}", stringify!($call));)*
    };
}

#[test]
fn bad_handles_and_regions_change_nothing() {
    let (cl, stranger) = (open(), open());
    let (buffer, foreign, event) = (cl.buffer(&counting(64)), stranger.zeros::<u32>(64), user_event(&stranger));
    let image = Picture::new(CL_MEM_OBJECT_IMAGE2D, CL_R, CL_UNSIGNED_INT8, [4, 4, 1])
        .try_create(&cl, CL_MEM_READ_ONLY, &[3; 16])
        .unwrap();
    let (queue, raw, picture, mut bytes) = (cl.queue(), buffer.raw(), image.raw(), [9u8; 512]);
    let (host, huge, mut out) = (bytes.as_mut_ptr().cast::<c_void>(), usize::MAX, null_mut());
    let [zero, one, five, vast] = [[0; 3], [1; 3], [5, 1, 1], [huge / 2; 3]];
    let [zero, one, five, vast] = [&zero, &one, &five, &vast].map(|triple| triple.as_ptr());
    // SAFETY: every call is refused before it follows a pointer further than is valid.
    unsafe {
        refused! {
            CL_INVALID_COMMAND_QUEUE: enqueue!(clEnqueueWriteBuffer(raw, raw, CL_TRUE, 0, 4, host));
            CL_INVALID_MEM_OBJECT: enqueue!(clEnqueueWriteBuffer(queue, null_mut(), CL_TRUE, 0, 4, host));
            CL_INVALID_MEM_OBJECT: enqueue!(clEnqueueWriteBuffer(queue, queue, CL_TRUE, 0, 4, host));
            CL_INVALID_MEM_OBJECT: enqueue!(clEnqueueWriteBuffer(queue, picture, CL_TRUE, 0, 4, host));
            CL_INVALID_MEM_OBJECT: enqueue!(clEnqueueWriteImage(queue, raw, CL_TRUE, zero, one, 0, 0, host));
            CL_INVALID_CONTEXT: enqueue!(clEnqueueCopyBuffer(queue, foreign.raw(), raw, 0, 0, 4));
            CL_INVALID_VALUE: enqueue!(clEnqueueWriteBuffer(queue, raw, CL_TRUE, 253, 4, host));
            CL_INVALID_VALUE: enqueue!(clEnqueueWriteBuffer(queue, raw, CL_TRUE, huge, 2, host));
            CL_INVALID_VALUE: enqueue!(clEnqueueWriteBuffer(queue, raw, CL_TRUE, 0, 4, null()));
            CL_INVALID_VALUE: enqueue!(clEnqueueFillBuffer(queue, raw, host, 3, 0, 12));
            CL_INVALID_VALUE: enqueue!(clEnqueueWriteBufferRect(queue, raw, CL_TRUE, zero, zero, vast, 0, 0, 0, 0, host));
            CL_INVALID_VALUE: enqueue!(clEnqueueWriteBufferRect(queue, raw, CL_TRUE, vast, zero, one, 4, 4, 0, 0, host));
            CL_INVALID_VALUE: enqueue!(clEnqueueWriteImage(queue, picture, CL_TRUE, zero, five, 0, 0, host));
            CL_INVALID_VALUE: enqueue!(clEnqueueWriteImage(queue, picture, CL_TRUE, vast, one, 0, 0, host));
            CL_INVALID_VALUE: enqueue!(clEnqueueWriteImage(queue, picture, CL_TRUE, zero, [1, 2, 1].as_ptr(), huge, 0, host));
            CL_INVALID_VALUE: enqueue!(clEnqueueCopyImageToBuffer(queue, picture, raw, zero, one, huge));
            CL_INVALID_VALUE: enqueue!(clEnqueueUnmapMemObject(queue, raw, host));
            CL_MEM_COPY_OVERLAP: enqueue!(clEnqueueCopyBuffer(queue, raw, sub_buffer(&buffer, 0, 64).raw(), 4, 0, 8));
            CL_MEM_COPY_OVERLAP: enqueue!(clEnqueueCopyImage(queue, picture, picture, zero, zero, one));
            CL_INVALID_EVENT_WAIT_LIST: check(cl!(clEnqueueFillBuffer(queue, raw, host, 4, 0, 4, 1, null(), &mut out)));
            CL_INVALID_EVENT_WAIT_LIST: check(cl!(clEnqueueFillBuffer(queue, raw, host, 4, 0, 4, 1, &raw, &mut out)));
            CL_INVALID_CONTEXT: check(cl!(clEnqueueFillBuffer(queue, raw, host, 4, 0, 4, 1, &event.raw(), &mut out)));
            CL_INVALID_BUFFER_SIZE: buffer_with(&cl, 0, huge, null_mut());
            CL_INVALID_HOST_PTR: buffer_with(&cl, 0, 4, host);
            CL_INVALID_VALUE: buffer_with(&cl, CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, 4, null_mut());
            CL_INVALID_IMAGE_SIZE: Picture::new(CL_MEM_OBJECT_IMAGE3D, CL_R, CL_FLOAT, [huge; 3]).try_create(&cl, 0, &[]);
            CL_INVALID_IMAGE_FORMAT_DESCRIPTOR: Picture::new(CL_MEM_OBJECT_IMAGE1D, CL_BGRA, CL_FLOAT, [1; 3]).try_create(&cl, 0, &[]);
            CL_INVALID_KERNEL: check(cl!(clRetainKernel(raw)));
        }
    }
    assert!(out.is_null());
    assert_eq!((cl.read::<u32>(&buffer), read_image(&cl, &image, [4, 4, 1])), (counting(64), vec![3; 16]));
}

#[test]
fn bad_launches_are_refused_and_keep_the_arguments() {
    let cl = open();
    let source =
        "kernel void k(global uint *p, local uint *l, uint n) { l[0] = n; barrier(CLK_LOCAL_MEM_FENCE); *p += l[0]; }";
    let (kernel, buffer) = (cl.kernel(source, "k"), cl.zeros::<u32>(1));
    let launch =
        |offset: &[usize], global: &[usize], local: &[usize]| cl.try_launch(&kernel, offset, global, local, None);
    refused! {
        CL_INVALID_KERNEL_ARGS: launch(&[], &[1], &[]);
        CL_OUT_OF_RESOURCES: cl.try_launch(kernel.set(&[&buffer, &Local(usize::MAX), &7u32]), &[], &[1], &[], None);
        CL_INVALID_ARG_INDEX: kernel.set(&[&buffer, &Local(4)]).try_set(3, &0u32);
        CL_INVALID_ARG_SIZE: kernel.try_set(2, &0u64);
        CL_INVALID_ARG_VALUE: kernel.try_set(1, &0usize);
        CL_INVALID_MEM_OBJECT: kernel.try_set(0, &(cl.context as usize));
        CL_INVALID_WORK_DIMENSION: launch(&[], &[1; 4], &[]);
        CL_INVALID_WORK_GROUP_SIZE: launch(&[], &[10], &[4]);
        CL_INVALID_WORK_GROUP_SIZE: launch(&[], &[10], &[0]);
        CL_INVALID_WORK_ITEM_SIZE: launch(&[], &[1 << (usize::BITS / 2)], &[1 << (usize::BITS / 2)]);
        CL_INVALID_GLOBAL_WORK_SIZE: launch(&[], &[usize::MAX >> (usize::BITS / 2 - 8); 3], &[]);
    }
    // The device's `size_t` has 64 bits on any host.
    if usize::BITS == 64 {
        refused! { CL_INVALID_GLOBAL_OFFSET: launch(&[usize::MAX], &[2], &[]); }
    }
    launch(&[], &[0], &[]).unwrap();
    launch(&[], &[1], &[]).unwrap();
    assert_eq!(cl.read::<u32>(&buffer), [7]);
}

#[test]
fn the_cause_reaches_the_log_and_the_callback() {
    static HEARD: Mutex<String> = Mutex::new(String::new());
    extern "C" fn hear(message: *const c_char, _: *const c_void, _: usize, _: *mut c_void) {
        // SAFETY: the message is a C string.
        *HEARD.lock().unwrap() += unsafe { CStr::from_ptr(message) }.to_str().unwrap();
    }
    const CAUSE: &str = "clEnqueueNDRangeKernel: kernel `add`, argument 1: no value set";
    let output = in_child(&[("CLVK_LOG", "info")], || {
        let mut cl = open();
        // SAFETY: the new context replaces the old one's reference.
        unsafe {
            let context = create!(clCreateContext(null(), 1, &cl.device, Some(hear), null_mut())).unwrap();
            ok!(clReleaseContext(std::mem::replace(&mut cl.context, context)));
        }
        let launched = cl.new_queue(0).try_launch(cl.kernel(ADD, "add").set(&[&0usize]), &[], &[1], &[], None);
        assert_eq!(launched.unwrap_err(), CL_INVALID_KERNEL_ARGS);
        assert!(HEARD.lock().unwrap().contains(CAUSE));
    });
    assert!(output.stderr.contains(CAUSE), "{}", output.stderr);
}

#[test]
fn the_calls_of_opencl_1_0_still_work() {
    let cl = open();
    let (kernel, buffer, mut texels) = (cl.kernel(ADD, "add"), cl.zeros::<u32>(1), [1u8, 2, 0, 3, 4, 0]);
    let (format, mut earlier, mut marker) = ([CL_R, CL_UNSIGNED_INT8], 9, null_mut());
    // SAFETY: the texels are two rows with a pitch of 3, and the new references are ours.
    let (image, marker) = unsafe {
        ok!(clSetCommandQueueProperty(cl.queue(), CL_QUEUE_PROFILING_ENABLE, CL_TRUE, &mut earlier));
        enqueue!(clEnqueueTask(cl.queue(), kernel.set(&[&buffer, &3u32]).raw())).unwrap();
        ok!(clEnqueueMarker(cl.queue(), &mut marker));
        ok!(clEnqueueWaitForEvents(cl.queue(), 1, &marker));
        let image = create!(clCreateImage2D(
            cl.context,
            CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR,
            format.as_ptr().cast(),
            2,
            2,
            3,
            texels.as_mut_ptr().cast()
        ));
        (Mem::from_raw(image.unwrap()), Event::from_raw(marker))
    };
    assert_eq!((earlier, cl.read::<u32>(&buffer), read_image(&cl, &image, [2, 2, 1])), (0, vec![3], vec![1, 2, 3, 4]));
    assert!(marker.time(CL_PROFILING_COMMAND_END) > 0);
}
