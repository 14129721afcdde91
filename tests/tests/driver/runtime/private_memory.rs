//! Private arrays that are too large for the Vulkan driver, and so lie in a scratch buffer.

use super::*;

/// Every work-item fills places of its own array that it shares with no neighbour, and reads them after a barrier.
const SPREAD: &str = "
kernel void spread(global uint *p) {
    uint item = get_global_linear_id(), x = p[item], a[WORDS];
    for (uint i = 0; i < 16; i++) a[i * (WORDS / 16) + x % 16] = x + i;
    barrier(CLK_LOCAL_MEM_FENCE);
    uint sum = get_num_groups(0) + get_global_size(1);
    for (uint i = 0; i < 16; i++) sum += a[(15 - i) * (WORDS / 16) + x % 16];
    p[item] = sum;
}";

fn spread(cl: &Cl, bytes: usize) -> Kernel {
    cl.build(SPREAD, &format!("-cl-std=CL3.0 -DWORDS={}", bytes / 4)).kernel("spread")
}

fn spread_once(values: Vec<u32>, global: [usize; 3], local: [usize; 3]) -> Vec<u32> {
    let shape = (global[0].div_ceil(local[0]) + global[1]) as u32;
    values.into_iter().map(|x| x.wrapping_mul(16).wrapping_add(120 + shape)).collect()
}

#[test]
fn ranges_of_any_shape_fit_in_a_bounded_buffer() {
    let child = Child::of(|| {
        let (cl, mut random) = (open(), fastrand::Rng::with_seed(19));
        let kernel = spread(&cl, 32 << 10);
        // The arrays of such a range would take up to a gigabyte.
        for local in [[16, 1, 1], [4, 2, 3]] {
            for rest in [0, 0, 1] {
                let global = local.map(|side| side * random.usize(2..12) + rest);
                let start = counting(global.iter().product());
                let values = cl.buffer(&start);
                cl.run(kernel.set(&[&values]), &global, &local);
                assert!(cl.read::<u32>(&values) == spread_once(start, global, local), "{global:?} in {local:?}");
            }
        }
    });
    child.run(&[("CLVK_MEMORY_LIMIT", "200"), ("CLVK_MAX_GROUPS", "7")]);
    child.run(&[("CLVK_BUFFERS", "descriptors"), ("CLVK_WATCHDOG_MS", "1")]);
}

#[test]
fn launches_that_overlap_have_arrays_of_their_own() {
    let cl = open();
    let (kernels, global, local) = ([16 << 10, 512 << 10].map(|bytes| spread(&cl, bytes)), [512, 1, 1], [32, 1, 1]);
    let queues = [0, 0, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE].map(|properties| cl.new_queue(properties));
    let starts = (0..12).map(|launch| Vec::from_iter(launch * 1000..launch * 1000 + 512));
    let launches: Vec<_> = starts.map(|start: Vec<u32>| (cl.buffer(&start), start)).collect();
    for (index, (values, _)) in launches.iter().enumerate() {
        queues[index % 3].enqueue(kernels[index % 2].set(&[values]), &global, &local);
    }
    queues.iter().for_each(Queue::finish);
    for (values, start) in launches {
        assert_eq!(cl.read::<u32>(&values), spread_once(start, global, local));
    }
}

#[test]
fn a_kernel_reports_its_private_memory() {
    let cl = open();
    // SAFETY: the kernel is live.
    let bytes = |kernel: Kernel| unsafe {
        info!(u64, clGetKernelWorkGroupInfo(kernel.raw(), null_mut(), CL_KERNEL_PRIVATE_MEM_SIZE)).unwrap()[0]
    };
    assert_eq!([cl.kernel(ADD, "add"), spread(&cl, 1 << 10), spread(&cl, 1 << 16)].map(bytes), [0, 1 << 10, 1 << 16]);
}
