//! Buffers: transfers of every size and shape, fills, host pointers, maps and aliasing.

use super::*;

#[test]
fn transfers_of_every_route_keep_their_bytes() {
    on_both_routes(|cl| {
        // Direct, staged in the batch, and cut into pieces for several threads.
        for size in [1, 4093, 300_001, (2 << 20) + 1, 19_000_003] {
            let (first, second) = (random_bytes(1, size + 5), random_bytes(2, size));
            let (buffer, copy) = (cl.buffer(&first), cl.zeros::<u8>(size + 5));
            let mut found = vec![0u8; size + 5];
            let (queue, from, to) = (cl.queue(), second.as_ptr().cast(), found.as_mut_ptr().cast());
            // SAFETY: both vectors outlive the finish.
            unsafe {
                enqueue!(clEnqueueWriteBuffer(queue, buffer.raw(), CL_FALSE, 3, size, from)).unwrap();
                enqueue!(clEnqueueCopyBuffer(queue, buffer.raw(), copy.raw(), 0, 0, size + 5)).unwrap();
                enqueue!(clEnqueueReadBuffer(queue, copy.raw(), CL_FALSE, 0, size + 5, to)).unwrap();
            }
            cl.finish();
            assert!(found == [&first[..3], &second, &first[size + 3..]].concat(), "{size} bytes");
        }
    });
}

#[test]
fn fills_take_every_pattern_at_every_alignment() {
    on_both_routes(|cl| {
        let mut model = random_bytes(3, 400_000);
        let buffer = cl.buffer(&model);
        for length in (0..8).map(|power| 1 << power) {
            for (start, repeats) in [(0, 1), (1, 3), (4, 8), (3, 300_000 / length)] {
                let (pattern, at, size) = (random_bytes(start as u64, length), start * length, repeats * length);
                // SAFETY: the pattern is copied by the call.
                unsafe {
                    enqueue!(clEnqueueFillBuffer(cl.queue(), buffer.raw(), pattern.as_ptr().cast(), length, at, size))
                }
                .unwrap();
                model[at..at + size].copy_from_slice(&pattern.repeat(repeats));
                assert!(cl.read::<u8>(&buffer) == model, "{repeats} times {length} bytes at {at}");
            }
        }
    });
}

#[test]
fn rectangles_move_only_their_own_bytes() {
    on_both_routes(|cl| {
        let (mut random, source) = (fastrand::Rng::with_seed(4), random_bytes(4, 8192));
        for _ in 0..60 {
            let region = [random.usize(1..12), random.usize(1..6), random.usize(1..4)];
            let [a, b, c] = [(); 3].map(|()| {
                let row = region[0] + random.usize(..3);
                ([random.usize(..5), random.usize(..3), random.usize(..3)], row, row * (region[1] + random.usize(..2)))
            });
            let (first, second, mut found) = (cl.zeros::<u8>(8192), cl.zeros::<u8>(8192), vec![0u8; 8192]);
            let (queue, size, from, to) =
                (cl.queue(), region.as_ptr(), source.as_ptr().cast(), found.as_mut_ptr().cast());
            let (one, two) = (first.raw(), second.raw());
            // SAFETY: every box lies within its 8192 bytes, and the last call blocks.
            unsafe {
                enqueue!(clEnqueueWriteBufferRect(
                    queue,
                    one,
                    CL_FALSE,
                    b.0.as_ptr(),
                    a.0.as_ptr(),
                    size,
                    b.1,
                    b.2,
                    a.1,
                    a.2,
                    from
                ))
                .unwrap();
                enqueue!(clEnqueueCopyBufferRect(
                    queue,
                    one,
                    two,
                    b.0.as_ptr(),
                    c.0.as_ptr(),
                    size,
                    b.1,
                    b.2,
                    c.1,
                    c.2
                ))
                .unwrap();
                enqueue!(clEnqueueReadBufferRect(
                    queue,
                    two,
                    CL_TRUE,
                    c.0.as_ptr(),
                    b.0.as_ptr(),
                    size,
                    c.1,
                    c.2,
                    b.1,
                    b.2,
                    to
                ))
                .unwrap();
            }
            let mut expected = vec![0; 8192];
            for (y, z) in (0..region[1]).flat_map(|y| (0..region[2]).map(move |z| (y, z))) {
                let [from, to] =
                    [a, b].map(|(origin, row, slice)| origin[0] + (origin[1] + y) * row + (origin[2] + z) * slice);
                expected[to..][..region[0]].copy_from_slice(&source[from..][..region[0]]);
            }
            assert!(found == expected, "{region:?} from {a:?} by {c:?} to {b:?}");
        }
    });
}

#[test]
fn a_host_pointer_works_at_any_alignment() {
    on_both_routes(|cl| {
        let kernel = cl.kernel("kernel void k(global uchar *p) { p[get_global_id(0)] += 1; }", "k");
        for skip in [0, 1, 2, 4, 17, 4095] {
            let mut host = vec![5u8; 10_000];
            let pointer = host[skip..].as_mut_ptr();
            // SAFETY: `host` outlives the buffer's commands.
            let buffer = unsafe { buffer_with(cl, CL_MEM_USE_HOST_PTR, 5000, pointer.cast()) }.unwrap();
            cl.run(kernel.set(&[&buffer]), &[5000], &[]);
            if cl.device_info::<cl_bool>(CL_DEVICE_HOST_UNIFIED_MEMORY) == CL_TRUE
                && cl.has("cl_arm_import_memory_host")
            {
                assert_eq!(host[skip], 6, "the kernel worked on a copy");
            }
            with_map(cl, &buffer, CL_MAP_WRITE, 100, 50, |bytes| {
                assert_eq!((bytes.as_mut_ptr(), &bytes[..]), (pointer.wrapping_add(100), &[6; 50][..]));
                bytes.fill(9);
            });
            cl.enqueue(&kernel, &[5000], &[]);
            with_map(cl, &buffer, CL_MAP_READ, 0, 5000, |_| ());
            cl.finish();
            assert_eq!(host, [vec![5; skip], vec![7; 100], vec![10; 50], vec![7; 4850], vec![5; 5000 - skip]].concat());
        }
    });
}

#[test]
fn maps_overlap_and_serve_as_fast_host_memory() {
    on_both_routes(|cl| {
        let (buffer, other) = (cl.buffer(&random_bytes(5, 4096)), cl.zeros::<u8>(1000));
        with_map(cl, &buffer, CL_MAP_READ, 0, 3000, |outer| {
            with_map(cl, &buffer, CL_MAP_READ, 1000, 3000, |inner| {
                assert_eq!(outer[1000..], inner[..2000]);
                // SAFETY: the buffer is live.
                assert_eq!(unsafe { info!(u32, clGetMemObjectInfo(buffer.raw(), CL_MEM_MAP_COUNT)) }.unwrap(), [2]);
            });
            cl.write(&other, 0, &outer[7..1007]);
        });
        with_map(cl, &buffer, CL_MAP_WRITE_INVALIDATE_REGION, 2048, 1000, |bytes| cl.read_into(&other, 0, bytes));
        let mut expected = random_bytes(5, 4096);
        expected.copy_within(7..1007, 2048);
        assert_eq!(cl.read::<u8>(&buffer), expected);
    });
}

#[test]
fn arguments_may_be_null_or_the_same_memory() {
    let cl = open();
    let source = "kernel void k(global uint *a, global uint *b, global uint *none) {
        a[256] = 1; b[0] = 2; a[257] = a[256] + (none ? 100 : 10); }";
    let (kernel, whole, apart) = (cl.kernel(source, "k"), cl.zeros::<u32>(512), cl.zeros::<u32>(1));
    cl.run(kernel.set(&[&whole, &apart, &0usize]), &[1], &[]);
    assert_eq!(cl.read::<u32>(&whole)[256..258], [1, 11]);
    let part = sub_buffer(&whole, 1024, 16);
    cl.run(kernel.set(&[&whole, &part, &0usize]), &[1], &[]);
    assert_eq!(cl.read::<u32>(&part), [2, 12, 0, 0]);
}

#[test]
fn the_largest_allocation_can_be_used_to_its_end() {
    let cl = open();
    let size = cl.device_info::<u64>(CL_DEVICE_MAX_MEM_ALLOC_SIZE) as usize;
    // SAFETY: there is no host pointer.
    let buffer = unsafe { buffer_with(&cl, 0, size, null_mut()) }.unwrap();
    cl.write(&buffer, size - 4, &[40u32]);
    cl.try_launch(cl.kernel(ADD, "add").set(&[&buffer, &2u32]), &[size / 4 - 1], &[1], &[], None).unwrap();
    let mut last = [0u32];
    cl.read_into(&buffer, size - 4, &mut last);
    assert_eq!(last, [42]);
}

#[test]
fn an_immutable_buffer_is_read_but_never_written() {
    let cl = open();
    require!(cl.has("cl_ext_immutable_memory_objects"), "no immutable objects");
    let (mut values, other) = (counting(64), cl.zeros::<u32>(64));
    let (queue, host) = (cl.queue(), values.as_mut_ptr().cast());
    // SAFETY: the values are copied, and the calls that would write are refused.
    unsafe {
        assert_eq!(buffer_with(&cl, CL_MEM_IMMUTABLE_EXT, 256, null_mut()).unwrap_err(), CL_INVALID_VALUE);
        let buffer = buffer_with(&cl, CL_MEM_IMMUTABLE_EXT | CL_MEM_COPY_HOST_PTR, 256, host).unwrap();
        let part = sub_buffer(&buffer, 0, 16);
        let refusals = [
            enqueue!(clEnqueueWriteBuffer(queue, part.raw(), CL_TRUE, 0, 4, host)),
            enqueue!(clEnqueueFillBuffer(queue, buffer.raw(), host, 4, 0, 256)),
            enqueue!(clEnqueueCopyBuffer(queue, other.raw(), buffer.raw(), 0, 0, 256)),
        ];
        assert_eq!(refusals, [Err(Code(CL_INVALID_OPERATION)); 3]);
        enqueue!(clEnqueueCopyBuffer(queue, buffer.raw(), other.raw(), 0, 0, 256)).unwrap();
    }
    assert_eq!(cl.read::<u32>(&other), values);
}

#[test]
fn descriptors_serve_pointers_chosen_at_run_time_and_contain_stray_writes() {
    let child = Child::of(|| {
        let cl = open();
        assert!(!cl.has("cl_ext_buffer_device_address") && cl.device_info::<u64>(CL_DEVICE_SVM_CAPABILITIES) == 0);
        let source = "
        kernel void pick(global uint *a, global uint *b, global uint *part, global uint *none) {
            uint i = get_global_id(0);
            global uint *choices[] = {a, b, part, none};
            global uint *p = choices[a[i + 8] % 4];
            if (p) p[i] = i * 10 + (part - a);
        }
        kernel void stray(global uint *p) { p[(long)get_global_id(0) * 1021 - 5000] = 7; }";
        let program = cl.build(source, "");
        let (a, b) = (cl.buffer(&counting(512)), cl.zeros::<u32>(4));
        let part = sub_buffer(&a, 1024, 16);
        cl.run(program.kernel("pick").set(&[&a, &b, &part, &0usize]), &[4], &[]);
        let found = cl.read::<u32>(&a);
        assert_eq!((found[0], found[258], cl.read::<u32>(&b)), (256, 276, vec![0, 266, 0, 0]));

        let [before, target, after] = [(); 3].map(|()| cl.zeros::<u32>(1024));
        cl.run(program.kernel("stray").set(&[&target]), &[4096], &[]);
        assert!([before, after].iter().all(|buffer| cl.read::<u32>(buffer) == [0; 1024]));
    });
    child.run(&[("CLVK_BUFFERS", "descriptors")]);
    child.run(&[("CLVK_PROFILE", "minimal")]);
}

#[test]
fn a_read_into_a_buffers_host_memory_does_not_land_after_a_later_kernel() {
    on_both_routes(|cl| {
        let (kernel, source) = (cl.kernel(ADD, "add"), cl.zeros::<u32>(256));
        let set = cl.kernel("kernel void set(global uint *p, uint n) { p[get_global_id(0)] = n; }", "set");
        let mut host = vec![0u32; 256];
        let pointer = host.as_mut_ptr().cast();
        // SAFETY: the vector outlives the buffer, and is looked at only after a blocking read.
        unsafe {
            let lent = buffer_with(cl, CL_MEM_USE_HOST_PTR, 1024, pointer).unwrap();
            for round in 1..=20u32 {
                cl.enqueue(kernel.set(&[&source, &100u32]), &[256], &[]);
                enqueue!(clEnqueueReadBuffer(cl.queue(), source.raw(), CL_FALSE, 0, 1024, pointer)).unwrap();
                cl.enqueue(set.set(&[&lent, &round]), &[256], &[]);
                enqueue!(clEnqueueReadBuffer(cl.queue(), lent.raw(), CL_TRUE, 0, 1024, pointer)).unwrap();
                assert_eq!(*pointer.cast::<[u32; 256]>(), [round; 256]);
            }
        }
    });
}

#[test]
fn guarded_and_atomic_loads_stay_within_a_mapping() {
    let cl = open();
    let source = "
        kernel void k(global int *out, global const int *in, int count) {
            int id = get_local_id(0), sum = 0;
            for (int i = 0; i < count; i++) {
                if (id == 0) sum += in[i + id];
                if (get_global_id(0) == 1) sum += ((volatile global const int *)in)[i + id - 1];
        #ifdef __opencl_c_subgroups
                if (get_sub_group_local_id() == count) sum += in[i + count];
        #endif
            }
            for (int i = 0; i < count; i++)
                sum += atomic_load_explicit((global atomic_int *)in + i, memory_order_relaxed, memory_scope_work_group);
            out[id] = sum;
        }";
    let (edge, out) = (EndOfMapping::new(&cl, &[1; 200]), cl.zeros::<u32>(4));
    cl.run(cl.build(source, "-cl-std=CL3.0").kernel("k").set(&[&out, &edge.buffer, &200]), &[4], &[4]);
    assert_eq!(cl.read::<u32>(&out), [400, 400, 200, 200]);
}
