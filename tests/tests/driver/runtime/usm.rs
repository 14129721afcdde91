//! Intel's unified shared memory.

use super::*;

const HOST: cl_uint = CL_MEM_TYPE_HOST_INTEL;
const DEVICE: cl_uint = CL_MEM_TYPE_DEVICE_INTEL;
const SHARED: cl_uint = CL_MEM_TYPE_SHARED_INTEL;

type Pointer = *mut c_void;

/// Calls a function of the extension. Each argument has the type of its parameter, and the pointers are valid.
macro_rules! call {
    ($cl:expr, $name:literal($($argument:expr),*) -> $result:ty) => {{
        // SAFETY: see the macro's comment.
        unsafe { $cl.extension::<unsafe extern "C" fn($(call!(@any $argument)),*) -> $result>($name)($($argument),*) }
    }};
    (@any $argument:expr) => { _ };
}

/// Likewise for a command with no wait list. It gives the command's event.
macro_rules! command {
    ($cl:expr, $name:literal($($argument:expr),*)) => {{
        let mut event: cl_event = null_mut();
        let code = call!($cl, $name($($argument,)* 0u32, null::<cl_event>(), &raw mut event) -> cl_int);
        // SAFETY: the new reference is ours.
        check(code).map(|()| unsafe { Event::from_raw(event) })
    }};
}

fn kinds(cl: &Cl) -> Vec<cl_uint> {
    let queries = [
        (HOST, CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL),
        (DEVICE, CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL),
        (SHARED, CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL),
    ];
    let has = |query| cl.try_device_info::<u64>(query).is_ok_and(|bits| bits != [0]);
    queries.into_iter().filter(|row| has(row.1)).map(|row| row.0).collect()
}

fn try_allocate(
    cl: &Cl,
    kind: cl_uint,
    device: cl_device_id,
    properties: &[u64],
    size: usize,
    align: u32,
) -> Result<Pointer, Code> {
    let (mut code, list) = (1, if properties.is_empty() { null() } else { properties.as_ptr() });
    let out = &raw mut code;
    let pointer = match kind {
        HOST => call!(cl, c"clHostMemAllocINTEL"(cl.context, list, size, align, out) -> Pointer),
        DEVICE => call!(cl, c"clDeviceMemAllocINTEL"(cl.context, device, list, size, align, out) -> Pointer),
        _ => call!(cl, c"clSharedMemAllocINTEL"(cl.context, device, list, size, align, out) -> Pointer),
    };
    assert_eq!(pointer.is_null(), code != CL_SUCCESS);
    check(code).map(|()| pointer)
}

fn allocate(cl: &Cl, kind: cl_uint, size: usize) -> Pointer {
    try_allocate(cl, kind, cl.device, &[], size, 0).unwrap()
}

fn free(cl: &Cl, pointer: Pointer) -> cl_int {
    call!(cl, c"clMemBlockingFreeINTEL"(cl.context, pointer) -> cl_int)
}

fn copy(cl: &Cl, queue: cl_command_queue, to: Pointer, from: *const c_void, size: usize) -> Result<Event, Code> {
    command!(cl, c"clEnqueueMemcpyINTEL"(queue, CL_TRUE, to, from, size))
}

fn write<T>(cl: &Cl, to: Pointer, values: &[T]) {
    copy(cl, cl.queue(), to, values.as_ptr().cast(), size_of_val(values)).unwrap();
}

fn read<T: Clone + Default>(cl: &Cl, from: Pointer, count: usize) -> Vec<T> {
    let mut values = vec![T::default(); count];
    copy(cl, cl.queue(), values.as_mut_ptr().cast(), from, count * size_of::<T>()).unwrap();
    values
}

fn set_pointer(cl: &Cl, kernel: &Kernel, index: cl_uint, pointer: Pointer) -> cl_int {
    call!(cl, c"clSetKernelArgMemPointerINTEL"(kernel.raw(), index, pointer) -> cl_int)
}

fn adding<'a>(cl: &Cl, kernel: &'a Kernel, pointer: Pointer, amount: u32) -> &'a Kernel {
    assert_eq!(set_pointer(cl, kernel, 0, pointer), CL_SUCCESS);
    kernel.try_set(1, &amount).unwrap();
    kernel
}

fn device_of(queue: &Queue) -> cl_device_id {
    // SAFETY: the queue is live.
    unsafe { info!(usize, clGetCommandQueueInfo(queue.raw(), CL_QUEUE_DEVICE)) }.unwrap()[0] as cl_device_id
}

#[test]
fn every_kind_is_filled_copied_and_reached_by_kernels() {
    let child = Child::of(|| {
        let cl = open();
        require!(!kinds(&cl).is_empty(), "the device has no unified shared memory");
        let (add, walk) = (cl.kernel(ADD, "add"), cl.kernel(super::svm::LIST, "walk"));
        let blocks: Vec<_> = kinds(&cl).into_iter().map(|kind| allocate(&cl, kind, 1024)).collect();
        for (&block, kind) in blocks.iter().zip(kinds(&cl)) {
            let at = |offset| block.wrapping_byte_add(offset);
            command!(cl, c"clEnqueueMemsetINTEL"(cl.queue(), block, 0i32, 1024usize)).unwrap();
            command!(cl, c"clEnqueueMemFillINTEL"(cl.queue(), block, [7u32].as_ptr(), 4usize, 768usize)).unwrap();
            write(&cl, at(256), &counting(64));
            cl.enqueue(adding(&cl, &add, at(256), 100), &[128], &[]);
            copy(&cl, cl.queue(), block, at(256), 128).unwrap();
            let moved: Vec<u32> = (100..164).collect();
            let expected = [&moved[..32], &[7; 32], &moved, &[107; 64], &[0; 64]].concat();
            assert_eq!(read::<u32>(&cl, block, 256), expected);
            if kind != DEVICE {
                // SAFETY: the host may read such an allocation, and no command is using it.
                assert_eq!(unsafe { std::slice::from_raw_parts(block.cast::<u32>(), 256) }, expected);
            }
        }

        for (index, &block) in blocks.iter().enumerate() {
            write(&cl, block, &[blocks.get(index + 1).map_or(0, |&next| next as u64), 5]);
        }
        set_pointer(&cl, &walk, 0, blocks[0]);
        // SAFETY: the size is that of the list.
        unsafe {
            let (name, size) = (CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL, size_of_val(&blocks[..]));
            ok!(clSetKernelExecInfo(walk.raw(), name, size, blocks.as_ptr().cast()));
        }
        cl.enqueue(&walk, &[1], &[]);
        for (&block, sum) in blocks.iter().zip([5, 10, 15]) {
            assert_eq!(read::<u64>(&cl, block, 2)[1], sum);
        }
        blocks.iter().for_each(|&block| assert_eq!(free(&cl, block), CL_SUCCESS));
    });
    child.run(&[]);
    child.run(&[STAGED[0], ("CLVK_TRANSLATE_SVM", "on")]);
}

#[test]
fn a_pointer_past_an_allocation_is_ordered_with_its_other_users() {
    let cl = open();
    require!(!kinds(&cl).is_empty(), "the device has no unified shared memory");
    let double_last = cl.kernel("kernel void k(global uint *end) { end[-1 - get_global_id(0)] *= 2; }", "k");
    let (add, blocks) = (cl.kernel(ADD, "add"), [(); 4].map(|()| allocate(&cl, DEVICE, 65536)));
    for block in blocks {
        write(&cl, block, &[0u32; 16384]);
        set_pointer(&cl, &double_last, 0, block.wrapping_byte_add(65536));
        for _ in 0..4 {
            cl.enqueue(adding(&cl, &add, block, 1), &[16384], &[]);
            cl.enqueue(&double_last, &[16384], &[]);
        }
        assert_eq!(read::<u32>(&cl, block, 16384), [30; 16384]);
    }
}

#[test]
fn queries_describe_the_allocation_around_a_pointer() {
    let cl = open();
    require!(!kinds(&cl).is_empty(), "the device has no unified shared memory");
    let describe = |pointer: Pointer| {
        let flags = CL_MEM_ALLOC_FLAGS_INTEL as cl_uint;
        [CL_MEM_ALLOC_TYPE_INTEL, CL_MEM_ALLOC_BASE_PTR_INTEL, CL_MEM_ALLOC_SIZE_INTEL, CL_MEM_ALLOC_DEVICE_INTEL, flags].map(|name| {
            let get = |size: usize, value: Pointer, given: *mut usize| {
                call!(cl, c"clGetMemAllocInfoINTEL"(cl.context, pointer, name, size, value, given) -> cl_int)
            };
            query::<u32>(get).unwrap().iter().rfold(0, |high, &low| high << 32 | u64::from(low))
        })
    };
    let unknown = [CL_MEM_TYPE_UNKNOWN_INTEL.into(), 0, 0, 0, 0];
    for kind in kinds(&cl) {
        let properties = [CL_MEM_ALLOC_FLAGS_INTEL, CL_MEM_ALLOC_WRITE_COMBINED_INTEL, 0];
        let block = try_allocate(&cl, kind, cl.device, &properties, 100, 128).unwrap();
        assert!(block.addr().is_multiple_of(128));
        let device = if kind == HOST { 0 } else { cl.device as u64 };
        assert_eq!(describe(block.wrapping_byte_add(99)), [kind.into(), block as u64, 100, device, properties[1]]);
        assert_eq!(describe(block.wrapping_byte_add(100)), unknown);
        assert_eq!(call!(cl, c"clMemFreeINTEL"(cl.context, block) -> cl_int), CL_SUCCESS);
        assert_eq!(describe(block), unknown);
    }
    assert_eq!(describe(null_mut()), unknown);
    assert_eq!(describe(usize::MAX as Pointer), unknown);
}

#[test]
fn bad_calls_get_the_specified_codes() {
    let cl = open();
    require!(!kinds(&cl).is_empty(), "the device has no unified shared memory");
    let (flags, on_host) = (CL_MEM_ALLOC_FLAGS_INTEL, CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL);
    for kind in kinds(&cl) {
        let placement = if kind == SHARED { on_host | CL_MEM_ALLOC_INITIAL_PLACEMENT_DEVICE_INTEL } else { on_host };
        let cases: [(&[u64], usize, u32, cl_int); 7] = [
            (&[], 0, 0, CL_INVALID_BUFFER_SIZE),
            (&[], usize::MAX, 0, CL_INVALID_BUFFER_SIZE),
            (&[], 8, 3, CL_INVALID_VALUE),
            (&[], 8, 256, CL_INVALID_VALUE),
            (&[1, 0, 0], 8, 0, CL_INVALID_PROPERTY),
            (&[flags, 0, flags, 0, 0], 8, 0, CL_INVALID_PROPERTY),
            (&[flags, placement, 0], 8, 0, CL_INVALID_PROPERTY),
        ];
        for (properties, size, align, code) in cases {
            assert_eq!(try_allocate(&cl, kind, cl.device, properties, size, align).unwrap_err(), code);
        }
    }
    assert_eq!(try_allocate(&cl, DEVICE, null_mut(), &[], 8, 0).unwrap_err(), CL_INVALID_DEVICE);

    let (block, queue, kernel) = (allocate(&cl, DEVICE, 64), cl.queue(), cl.kernel(ADD, "add"));
    let at = |offset| block.wrapping_byte_add(offset);
    assert_eq!(copy(&cl, queue, at(8), block, 16).unwrap_err(), CL_MEM_COPY_OVERLAP);
    assert_eq!(copy(&cl, queue, null_mut(), block, 0).unwrap_err(), CL_INVALID_VALUE);
    assert_eq!(copy(&cl, queue, at(60), block, 8).unwrap_err(), CL_INVALID_VALUE);
    let fill = |to: Pointer, length: usize, size: usize| {
        command!(cl, c"clEnqueueMemFillINTEL"(queue, to, [0u64].as_ptr(), length, size))
    };
    for (to, length, size) in [(null_mut(), 4, 4), (at(2), 4, 4), (block, 3, 6), (block, 4, 6), (block, 4, 68)] {
        assert_eq!(fill(to, length, size).unwrap_err(), CL_INVALID_VALUE);
    }
    let migrate = |flags: u64| command!(cl, c"clEnqueueMigrateMemINTEL"(queue, block, 64usize, flags));
    let advise = |advice: u32| command!(cl, c"clEnqueueMemAdviseINTEL"(queue, block, 64usize, advice));
    assert_eq!(migrate(1 << 20).unwrap_err(), CL_INVALID_VALUE);
    assert_eq!(advise(1 << 20).unwrap_err(), CL_INVALID_VALUE);
    let events = [fill(block, 8, 64), copy(&cl, queue, at(32), block, 32), migrate(0), advise(0)];
    for (event, kind) in events.into_iter().zip(CL_COMMAND_MEMFILL_INTEL..) {
        let event = event.unwrap();
        // SAFETY: the event is live.
        assert_eq!(unsafe { info!(u32, clGetEventInfo(event.raw(), CL_EVENT_COMMAND_TYPE)) }.unwrap(), [kind]);
    }
    assert_eq!(set_pointer(&cl, &kernel, 1, block), CL_INVALID_ARG_VALUE);
    assert_eq!(set_pointer(&cl, &kernel, 2, block), CL_INVALID_ARG_INDEX);
    // SAFETY: both calls are refused before they touch the memory.
    unsafe {
        assert_eq!(enqueue!(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ, block, 8)).unwrap_err(), CL_INVALID_VALUE);
        assert_eq!(buffer_with(&cl, CL_MEM_COPY_HOST_PTR, 8, block).unwrap_err(), CL_INVALID_HOST_PTR);
    }
    assert_eq!([at(8), null_mut(), block].map(|pointer| free(&cl, pointer)), [CL_INVALID_VALUE, 0, 0]);
}

#[test]
fn a_blocking_free_waits_for_held_commands_that_use_the_memory_and_for_no_others() {
    let cl = open();
    require!(!kinds(&cl).is_empty(), "the device has no unified shared memory");
    let (kernel, gate) = (cl.kernel(ADD, "add"), user_event(&cl));
    let [used, unused] = [(); 2].map(|()| allocate(&cl, DEVICE, 1024));
    let launch = launch_after(&cl, &[&gate], adding(&cl, &kernel, used, 1), 256);
    assert_eq!(free(&cl, unused), CL_SUCCESS);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            std::thread::sleep(Duration::from_millis(50));
            set_status(&gate, CL_COMPLETE);
        });
        assert_eq!(free(&cl, used), CL_SUCCESS);
        assert_eq!(launch.status(), CL_COMPLETE);
    });
}

#[test]
fn several_devices_share_host_memory_and_copy_between_their_own() {
    let child = Child::of(|| {
        let (cl, queues) = open_all(0);
        require!(kinds(&cl).contains(&HOST), "the device has no host allocations");
        let program = build_on_all(&cl, &format!("{ADD} {}", super::svm::LIST));
        let (add, walk) = (program.kernel("add"), program.kernel("walk"));
        // The second is longer than a slot of the address table.
        let (head, tail) = (allocate(&cl, HOST, 16), allocate(&cl, HOST, 20 << 20).wrapping_byte_add(19 << 20));
        // SAFETY: the context is live.
        let svm = unsafe { cl!(clSVMAlloc(cl.context, 0, 16, 0)) };
        let own = [0, 1].map(|index| try_allocate(&cl, DEVICE, device_of(&queues[index]), &[], 16, 0).unwrap());
        for (queue, own) in queues.iter().zip(own) {
            for (node, next) in [(own, head), (head, svm), (svm, tail), (tail, null_mut())] {
                write(&cl, node, &[next as u64, 3]);
            }
            set_pointer(&cl, &walk, 0, own);
            queue.run(&walk, &[1], &[]);
            queue.run(adding(&cl, &add, tail.wrapping_byte_add(8), 100), &[1], &[]);
            assert_eq!([own, head, svm, tail].map(|node| read::<u64>(&cl, node, 2)[1]), [3, 6, 9, 112]);
        }
        write(&cl, own[0], &[41u32]);
        copy(&cl, queues[1].raw(), own[1], own[0], 4).unwrap();
        queues[1].run(adding(&cl, &add, own[1], 1), &[1], &[]);
        assert_eq!(read::<u32>(&cl, own[1], 1), [42]);
        let refused = queues[0].try_launch(&add, &[], &[1], &[], None);
        assert_eq!(refused.unwrap_err(), CL_INVALID_KERNEL_ARGS);
    });
    child.run(&[TWO_DEVICES]);
    child.run(&[TWO_DEVICES, STAGED[0]]);
}
