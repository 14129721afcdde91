//! Shared virtual memory and buffer device addresses, with pointers inside the data.

use super::*;

pub const LIST: &str = "
typedef struct Node { global struct Node *next; ulong value; } Node;
kernel void walk(global Node *node) {
    for (ulong sum = 0; node; node = node->next) node->value = sum += node->value;
}";

fn allocate(cl: &Cl, flags: cl_svm_mem_flags, bytes: usize) -> *mut c_void {
    // SAFETY: the context is live.
    let pointer = unsafe { cl!(clSVMAlloc(cl.context, flags, bytes, 0)) };
    assert!(!pointer.is_null(), "clSVMAlloc of {bytes} bytes");
    pointer
}

fn has_svm(cl: &Cl, kind: cl_device_svm_capabilities) -> bool {
    cl.device_info::<u64>(CL_DEVICE_SVM_CAPABILITIES) & kind != 0
}

/// Links one node in each of several allocations, and has a kernel sum along them.
fn sum_along_a_list(cl: &Cl, flags: cl_svm_mem_flags) {
    let (queue, kernel) = (cl.queue(), cl.kernel(LIST, "walk"));
    let mut blocks = [16, 5000, 16, 40 << 20, 64].map(|bytes| allocate(cl, flags, bytes));
    // SAFETY: each node is the first 16 bytes of an allocation, and is touched only while the host may.
    unsafe {
        let with_node = |block: *mut c_void, work: &dyn Fn(&mut [u64; 2])| {
            if flags & CL_MEM_SVM_FINE_GRAIN_BUFFER != 0 {
                return work(&mut *block.cast());
            }
            enqueue!(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, block, 16)).unwrap();
            work(&mut *block.cast());
            enqueue!(clEnqueueSVMUnmap(queue, block)).unwrap();
        };
        for (index, &block) in blocks.iter().enumerate() {
            with_node(block, &|node| *node = [blocks.get(index + 1).map_or(0, |&next| next as u64), index as u64 + 1]);
        }
        ok!(clSetKernelArgSVMPointer(kernel.raw(), 0, blocks[0]));
        ok!(clSetKernelExecInfo(
            kernel.raw(),
            CL_KERNEL_EXEC_INFO_SVM_PTRS,
            size_of_val(&blocks),
            blocks.as_ptr().cast()
        ));
        cl.run(&kernel, &[1], &[]);
        for (&block, sum) in blocks.iter().zip([1, 3, 6, 10, 15]) {
            with_node(block, &|node| assert_eq!(node[1], sum));
        }
        enqueue!(clEnqueueSVMFree(queue, 5, blocks.as_mut_ptr().cast(), None, null_mut())).unwrap();
        cl.finish();
        assert_eq!(
            enqueue!(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ, blocks[0], 16)).unwrap_err(),
            CL_INVALID_VALUE
        );
    }
}

#[test]
fn coarse_grained_memory_holds_pointers() {
    on_both_routes(|cl| {
        require!(has_svm(cl, CL_DEVICE_SVM_COARSE_GRAIN_BUFFER), "no SVM");
        sum_along_a_list(cl, CL_MEM_READ_WRITE);
    });
}

#[test]
fn fine_grained_memory_needs_no_maps() {
    let cl = open();
    require!(has_svm(&cl, CL_DEVICE_SVM_FINE_GRAIN_BUFFER), "no fine-grained SVM");
    sum_along_a_list(&cl, CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER);
}

#[test]
fn fills_copies_and_buffers_all_see_the_same_memory() {
    on_both_routes(|cl| {
        require!(has_svm(cl, CL_DEVICE_SVM_COARSE_GRAIN_BUFFER), "no SVM");
        let (queue, kernel, block) = (cl.queue(), cl.kernel(ADD, "add"), allocate(cl, 0, 1024));
        let (source, mut found) = (counting(64), vec![0u32; 256]);
        // SAFETY: all ranges lie within the allocation and the vectors, and the last copy blocks.
        unsafe {
            enqueue!(clEnqueueSVMMemFill(queue, block, [7u32].as_ptr().cast(), 4, 1024)).unwrap();
            enqueue!(clEnqueueSVMMemcpy(queue, CL_FALSE, block.byte_add(256), source.as_ptr().cast(), 256)).unwrap();
            let buffer = buffer_with(cl, CL_MEM_USE_HOST_PTR, 512, block).unwrap();
            assert_eq!(info!(cl_bool, clGetMemObjectInfo(buffer.raw(), CL_MEM_USES_SVM_POINTER)).unwrap(), [CL_TRUE]);
            cl.enqueue(kernel.set(&[&buffer, &100u32]), &[128], &[]);
            enqueue!(clEnqueueSVMMemcpy(queue, CL_FALSE, block.byte_add(768), block.byte_add(256), 256)).unwrap();
            enqueue!(clEnqueueSVMMemcpy(queue, CL_TRUE, found.as_mut_ptr().cast(), block, 1024)).unwrap();
            drop(buffer);
            cl!(clSVMFree(cl.context, block));
        }
        let moved: Vec<u32> = (100..164).collect();
        assert_eq!(found, [&[107; 64], &moved[..], &[7; 64], &moved[..]].concat());
    });
}

#[test]
fn device_addresses_reach_buffers_on_every_device() {
    const PRIVATE_ADDRESS: u64 = 0x5000;
    const DEVICE_POINTERS: u32 = 0x5002;
    let child = Child::of(|| {
        let (cl, queues) = open_all(0);
        require!(cl.has("cl_ext_buffer_device_address"), "no device addresses");
        let kernel = build_on_all(&cl, LIST).kernel("walk");
        // SAFETY: the properties end with 0, and the extension's function has this type.
        unsafe {
            let set: unsafe extern "C" fn(cl_kernel, u32, u64) -> cl_int =
                cl.extension(c"clSetKernelArgDevicePointerEXT");
            let make = |()| {
                create!(clCreateBufferWithProperties(cl.context, [PRIVATE_ADDRESS, 1, 0].as_ptr(), 0, 32, null_mut()))
            };
            let [head, tail] = [(); 2].map(|()| Mem::from_raw(make(()).unwrap()));
            for (index, queue) in queues.iter().enumerate() {
                let [first, second] = [&head, &tail].map(|buffer| {
                    info!(u64, clGetMemObjectInfo(buffer.raw(), CL_MEM_DEVICE_ADDRESS_EXT)).unwrap()[index]
                });
                queues[0].write(&head, 16, &[second, 20]);
                queues[0].write(&tail, 0, &[0u64, 22]);
                assert_eq!(set(kernel.raw(), 0, first + 16), CL_SUCCESS);
                ok!(clSetKernelExecInfo(kernel.raw(), DEVICE_POINTERS, 8, (&raw const second).cast()));
                queue.run(&kernel, &[1], &[]);
                assert_eq!(queues[0].read::<u64>(&tail)[1], 42);
            }
        }
    });
    child.run(&[TWO_DEVICES]);
}

#[test]
fn pointers_work_where_the_host_cannot_map_device_addresses() {
    let child = Child::of(|| {
        let cl = open();
        require!(has_svm(&cl, CL_DEVICE_SVM_COARSE_GRAIN_BUFFER), "the device has no SVM");
        sum_along_a_list(&cl, 0);
    });
    child.run(&[("CLVK_TRANSLATE_SVM", "on")]);
    child.run(&[("CLVK_TRANSLATE_SVM", "on"), ("CLVK_PROFILE", "rpi4")]);
}
