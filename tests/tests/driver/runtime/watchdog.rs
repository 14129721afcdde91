//! Long chains and long ranges, which must be cut into short submissions where the system has a watchdog.

use super::*;

const CHURN: &str = "
kernel void churn(global uint *out, uint rounds) {
    size_t i = (get_global_id(2) * get_global_size(1) + get_global_id(1)) * get_global_size(0) + get_global_id(0);
    uint x = get_group_id(0) + 3 * get_group_id(1) + 5 * get_group_id(2) + get_num_groups(0);
    for (uint round = 0; round < rounds; round++) x = x * x + round;
    out[i] += x;
}";

/// Runs the body with a watchdog of so many milliseconds, and gives the number of its submissions.
fn submissions(child: &Child, watchdog: &str) -> usize {
    let trace = tempfile::NamedTempFile::new().unwrap();
    child.run(&[("CLVK_WATCHDOG_MS", watchdog), ("CLVK_TRACE", trace.path().to_str().unwrap())]);
    std::fs::read_to_string(trace.path()).unwrap().matches("vkQueueSubmit").count()
}

fn expected(group: [usize; 3], groups_in_row: usize, rounds: u32) -> u32 {
    let start = (group[0] + 3 * group[1] + 5 * group[2] + groups_in_row) as u32;
    (0..rounds).fold(start, |x, round| x.wrapping_mul(x).wrapping_add(round))
}

#[test]
fn a_long_range_runs_in_slices_with_every_group_once() {
    let child = Child::of(|| {
        let cl = open();
        // More than any device runs at once, with a last group that is not full.
        let depth = 3 * cl.device_info::<u32>(CL_DEVICE_MAX_COMPUTE_UNITS) as usize;
        let (size @ [width, height, _], local) = ([1000, 20, depth], [32, 2, 1]);
        let (kernel, out) = (cl.build(CHURN, "-cl-std=CL3.0").kernel("churn"), cl.zeros::<u32>(width * height * depth));
        cl.run(kernel.set(&[&out, &20u32]), &size, &local);
        for (index, found) in cl.read::<u32>(&out).into_iter().enumerate() {
            let group = [index % width / 32, index / width % height / 2, index / width / height];
            assert_eq!(found, expected(group, 32, 20), "work-item {index}");
        }
    });
    assert!(submissions(&child, "1") >= submissions(&child, "0") + 7);
}

#[test]
fn a_slice_of_a_uniform_range_sees_the_size_of_the_whole() {
    in_child(&[("CLVK_WATCHDOG_MS", "1")], || {
        let cl = open();
        let groups = 1024 * cl.device_info::<u32>(CL_DEVICE_MAX_COMPUTE_UNITS) as usize;
        let source =
            "kernel void k(global uint *out) { out[get_group_id(0)] = get_global_size(0) + get_num_groups(0); }";
        let out = cl.zeros::<u32>(groups);
        cl.run(cl.kernel(source, "k").set(&[&out]), &[64 * groups], &[64]);
        assert!(cl.read::<u32>(&out).iter().all(|&found| found as usize == 65 * groups));
    });
}

#[test]
fn a_chain_of_slow_kernels_is_submitted_one_at_a_time() {
    const LAUNCHES: usize = 40;
    let child = Child::of(|| {
        let cl = open();
        let (kernel, out) = (cl.kernel(CHURN, "churn"), cl.zeros::<u32>(1));
        // Each round waits for the last, so no two launches fit in a fifth of a millisecond.
        let rounds = if cl.device_text(CL_DRIVER_VERSION).contains("Mesa 22") { 65_000 } else { 600_000u32 };
        (0..LAUNCHES).for_each(|_| cl.enqueue(kernel.set(&[&out, &rounds]), &[1], &[1]));
        assert_eq!(cl.read::<u32>(&out), [expected([0; 3], 1, rounds).wrapping_mul(LAUNCHES as u32)]);
    });
    assert!(submissions(&child, "1") >= LAUNCHES);
}

#[test]
fn the_simulated_watchdog_loses_the_device() {
    let output = in_child(&[("CLVK_LOSE_AFTER_MS", "0")], || {
        let cl = open();
        // SAFETY: there is no host pointer.
        let (kernel, out) = (cl.kernel(CHURN, "churn"), unsafe { buffer_with(&cl, 0, 4, null_mut()) }.unwrap());
        cl.enqueue(kernel.set(&[&out, &50_000u32]), &[1], &[1]);
        // SAFETY: the queue is live.
        eventually(|| unsafe { cl!(clFinish(cl.queue())) } == CL_OUT_OF_RESOURCES);
    });
    assert!(output.stderr.contains("past the watchdog"), "{}", output.stderr);
}
