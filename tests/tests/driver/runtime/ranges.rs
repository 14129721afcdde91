//! NDRanges: offsets, non-uniform groups, ranges past the device's group count, and the default group size.

use super::*;

const SOURCE: &str = "
kernel void ids(global uint *out) {
    size_t at = 0;
    for (int d = 2; d >= 0; d--) at = at * get_global_size(d) + get_global_id(d) - get_global_offset(d);
    for (int d = 0; d < 3; d++) {
        uint facts[] = {get_global_id(d), get_group_id(d), get_local_id(d), get_local_size(d), get_num_groups(d)};
        for (int f = 0; f < 5; f++) out[(at * 3 + d) * 5 + f] += facts[f];
    }
}";

#[test]
fn every_work_item_runs_once_and_knows_its_place() {
    let child = Child::of(|| {
        let cl = open();
        let kernel = cl.build(SOURCE, "-cl-std=CL3.0").kernel("ids");
        for (offset, global, local) in [([0; 3], [16, 8, 4], [2, 2, 1]), ([5, 0, 1 << 20], [13, 7, 4], [3, 2, 1])] {
            let items = global.iter().product::<usize>();
            let out = cl.zeros::<u32>(items * 15);
            cl.try_launch(kernel.set(&[&out]), &offset, &global, &local, None).unwrap();
            let mut expected = Vec::new();
            for at in 0..items {
                for (d, id) in
                    [at % global[0], at / global[0] % global[1], at / global[0] / global[1]].into_iter().enumerate()
                {
                    let group = id / local[d];
                    let size = local[d].min(global[d] - group * local[d]);
                    expected.extend(
                        [offset[d] + id, group, id % local[d], size, global[d].div_ceil(local[d])].map(|n| n as u32),
                    );
                }
            }
            assert_eq!(cl.read::<u32>(&out), expected, "{global:?} in groups of {local:?}");
        }
    });
    child.run(&[]);
    child.run(&[("CLVK_MAX_GROUPS", "3")]);
}

#[test]
fn awkward_and_huge_ranges_are_covered_exactly() {
    let cl = open();
    let kernel = cl.kernel(ADD, "add");
    for (items, local) in [(100_003, &[][..]), (97, &[]), (70_000, &[1])] {
        let buffer = cl.zeros::<u32>(items + 300);
        cl.run(kernel.set(&[&buffer, &1u32]), &[items], local);
        assert!(cl.read::<u32>(&buffer) == [vec![1; items], vec![0; 300]].concat(), "{items} items");
    }
}

#[test]
fn the_suggested_size_is_the_one_that_is_used() {
    let cl = open();
    let kernel =
        cl.kernel("kernel void k(global uint *p) { p[0] = get_local_size(0); p[1] = get_local_size(1); }", "k");
    let (out, global, mut suggested) = (cl.zeros::<u32>(2), [640usize, 360], [0usize; 2]);
    cl.run(kernel.set(&[&out]), &global, &[]);
    type Suggest =
        unsafe extern "C" fn(cl_command_queue, cl_kernel, u32, *const usize, *const usize, *mut usize) -> cl_int;
    // SAFETY: the type is the extension's, and both arrays have two entries.
    let code = unsafe {
        let suggest: Suggest = cl.extension(c"clGetKernelSuggestedLocalWorkSizeKHR");
        suggest(cl.queue(), kernel.raw(), 2, null(), global.as_ptr(), suggested.as_mut_ptr())
    };
    assert_eq!((code, cl.read::<u32>(&out)), (CL_SUCCESS, suggested.map(|side| side as u32).to_vec()));
    assert!(suggested[0] * suggested[1] >= 64, "{suggested:?}");
}

#[test]
fn arguments_are_taken_when_a_launch_is_enqueued() {
    let cl = open();
    let source = "typedef struct { uint v[300]; } Big; kernel void k(global uint *p, Big big) { p[0] = p[0] * 10 + big.v[299]; }";
    let (kernel, out, gate) = (cl.kernel(source, "k"), cl.zeros::<u32>(1), user_event(&cl));
    for digit in 1..=4u32 {
        let waits = if digit == 3 { &[&gate][..] } else { &[] };
        launch_after(&cl, waits, kernel.set(&[&out, &[[digit; 30]; 10]]), 1);
    }
    set_status(&gate, CL_COMPLETE);
    assert_eq!(cl.read::<u32>(&out), [1234]);
}
