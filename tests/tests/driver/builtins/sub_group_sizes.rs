//! Kernels that require a size of sub-group, which may be narrower or wider than the device's own.

use tests::sys::*;
use tests::{Cl, Kernel, cl, require};

/// It fits the smallest device, and leaves the last sub-group partial at every size above 4.
const GROUP: usize = 124;

/// The sizes that the device lists. This driver also has 4, which is narrower than any device's own.
fn sizes(cl: &Cl) -> Vec<usize> {
    let mut sizes = cl.try_device_info::<usize>(CL_DEVICE_SUB_GROUP_SIZES_INTEL).unwrap_or_default();
    if cl.is_clvk() {
        assert!([8, 16, 32, 64].iter().all(|size| sizes.contains(size)), "{sizes:?}");
        sizes.push(4);
    }
    sizes
}

fn build(cl: &Cl, size: usize, body: &str) -> Kernel {
    let source = format!(
        "uint tripled(uint x) {{ return 3 * x; }}
        __attribute__((intel_reqd_sub_group_size(SIZE))) kernel void k(global uint *data) {{ {body} }}"
    );
    cl.build(source, &format!("-cl-std=CL3.0 -DSIZE={size}")).kernel("k")
}

/// Runs `body` on two work-groups at each size. `model` gets each sub-group's id and data, and does the same.
fn check(body: &str, model: impl Fn(usize, &mut [u32])) {
    let cl = tests::open();
    require!(!sizes(&cl).is_empty(), "the device lacks required sizes");
    for size in sizes(&cl) {
        let mut random = fastrand::Rng::with_seed(size as u64);
        let mut data: Vec<u32> = (0..2 * GROUP).map(|_| random.u32(..1000)).collect();
        let buffer = cl.buffer(&data);
        cl.run(build(&cl, size, body).set(&[&buffer]), &[2 * GROUP], &[GROUP]);
        let sub_groups = data.chunks_mut(GROUP).flat_map(|group| group.chunks_mut(size).enumerate());
        sub_groups.for_each(|(id, lanes)| model(id, lanes));
        assert_eq!(cl.read::<u32>(&buffer), data, "with sub-groups of {size}");
    }
}

/// One sub-group returns early, and the others loop for different lengths. Barriers alone would hang.
#[test]
fn sub_groups_of_every_size_go_their_own_ways() {
    let body = "
        if (get_sub_group_id() == 2) return;
        uint x = data[get_global_id(0)], last = 0;
        for (uint round = 0; round <= get_sub_group_id() % 3 + sub_group_broadcast(x, 0) % 2; round++) {
            last = sub_group_reduce_max(x);
            if (round == 1) continue;
            for (uint step = 0; step < x % 4; step++) x += 8;
            x += sub_group_scan_exclusive_add(x) % 7;
        }
        data[get_global_id(0)] = x + last;";
    check(body, |id, lanes| {
        let (mut round, mut last) = (0, 0);
        while id != 2 && round <= id as u32 % 3 + lanes[0] % 2 {
            last = *lanes.iter().max().unwrap();
            let mut sum = 0;
            for x in lanes.iter_mut().filter(|_| round != 1) {
                *x += *x % 4 * 8;
                (sum, *x) = (sum + *x, *x + sum % 7);
            }
            round += 1;
        }
        lanes.iter_mut().for_each(|x| *x += last);
    });
}

#[test]
fn work_items_leave_a_loop_one_by_one() {
    let body = "
        uint x = data[get_global_id(0)], seen = 0, round = 0;
        do seen = seen * 3 + sub_group_non_uniform_reduce_add(x) + sub_group_ballot_bit_count(sub_group_ballot(x & 8));
        while (round++ < x % 5);
        data[get_global_id(0)] = seen + sub_group_reduce_min(round);";
    check(body, |_, lanes| {
        let share = |round| lanes.iter().filter(|&x| x % 5 >= round).map(|x| x + (x >> 3 & 1)).sum::<u32>();
        let (shares, least) = ([0, 1, 2, 3, 4].map(share), lanes.iter().map(|x| x % 5 + 1).min().unwrap());
        lanes
            .iter_mut()
            .for_each(|x| *x = shares[..=*x as usize % 5].iter().fold(0, |seen, share| seen * 3 + share) + least);
    });
}

#[test]
fn a_barrier_of_some_sub_groups_holds_up_no_others() {
    let body = "
        local uint slots[128];
        uint own = get_local_id(0), x = data[get_global_id(0)];
        if (get_sub_group_id() % 2 == 1) {
            slots[own] = x;
            sub_group_barrier(CLK_LOCAL_MEM_FENCE);
            x = slots[own ^ 3];
        }
        data[get_global_id(0)] = x;";
    check(body, |id, lanes| lanes.chunks_mut(4).filter(|_| id % 2 == 1).for_each(<[u32]>::reverse));
}

#[test]
fn volatile_local_memory_keeps_the_required_size_in_step() {
    let body = "
        volatile local uint sums[128];
        uint own = get_local_id(0);
        sums[own] = data[get_global_id(0)];
        for (uint step = SIZE / 2; step > 0; step /= 2)
            if (own % SIZE < step && own + step < get_local_size(0)) sums[own] += sums[own + step];
        data[get_global_id(0)] = sums[own / SIZE * SIZE];";
    check(body, |_, lanes| lanes.fill(lanes.iter().sum()));
}

#[test]
fn so_does_plain_local_memory_in_a_kernel_that_uses_sub_groups() {
    require!(
        tests::open().device_info::<cl_device_type>(CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU != 0,
        "a GPU's own sub-groups may drift apart"
    );
    let body = "
        local uint sums[128];
        uint own = get_local_id(0);
        sums[own] = data[get_global_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint step = get_max_sub_group_size() / 2; step > 0; step /= 2)
            if (get_sub_group_local_id() < step && own + step < get_local_size(0)) sums[own] += sums[own + step];
        barrier(CLK_LOCAL_MEM_FENCE);
        data[get_global_id(0)] = sums[own / SIZE * SIZE];";
    check(body, |_, lanes| lanes.fill(lanes.iter().sum()));
}

#[test]
fn queries_give_the_required_size_and_an_impossible_one_fails_only_its_kernel() {
    let cl = tests::open();
    require!(cl.is_clvk(), "other drivers fail the build");
    let source = "
        __attribute__((intel_reqd_sub_group_size(12))) kernel void impossible(global uint *out) { *out = 1; }
        __attribute__((intel_reqd_sub_group_size(64))) kernel void k(global uint *out) { *out = sub_group_reduce_add(1u); }";
    let (program, out) = (cl.build(source, "-cl-std=CL3.0"), cl.zeros::<u32>(1));
    let kernel = program.kernel("k");
    for items in [3, 64] {
        cl.run(kernel.set(&[&out]), &[items], &[items]);
        assert_eq!(cl.read::<u32>(&out), [items as u32]);
    }
    let ask = |name| {
        // SAFETY: the input is one size.
        let get = |size, value, given| unsafe {
            cl!(clGetKernelSubGroupInfo(
                kernel.raw(),
                cl.device,
                name,
                size_of::<usize>(),
                [100usize].as_ptr().cast(),
                size,
                value,
                given
            ))
        };
        tests::query::<usize>(get).unwrap()[0]
    };
    let names = [
        CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE,
        CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE,
        CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL,
    ];
    assert_eq!(names.map(ask), [64, 2, 64]);
    assert!(cl.try_launch(program.kernel("impossible").set(&[&out]), &[], &[12], &[12], None).is_err());
}

/// A large function gets one body, which work-items enter and leave through a loop of the compiler's own.
#[test]
fn sub_groups_meet_again_after_a_shared_function() {
    tests::in_child(&[("CLVK_INLINE_LIMIT", "0")], || {
        let body = "
            uint x = data[get_global_id(0)];
            if (x % 2 == 0) x = tripled(x);
            if (get_sub_group_id() != 1) x = tripled(sub_group_reduce_add(x));
            data[get_global_id(0)] = x;";
        check(body, |id, lanes| {
            lanes.iter_mut().filter(|x| **x % 2 == 0).for_each(|x| *x *= 3);
            if id != 1 {
                lanes.fill(3 * lanes.iter().sum::<u32>());
            }
        });
    });
}
