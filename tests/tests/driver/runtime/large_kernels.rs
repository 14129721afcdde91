//! Kernels whose pipelines are made on other threads, while their launches are held.

use super::*;

const STEPS: u32 = 2400;

/// Kernel `k<n>` changes a value by a long chain of steps that depends on `n`.
fn program(cl: &Cl, kernels: u32) -> Program {
    let steps = "x = (x ^ x >> 7) * n;".repeat(STEPS as usize);
    let kernel = |n: u32| format!("kernel void k{n}(global uint *p) {{ *p = chain(*p, {}); }}", 2 * n + 3);
    cl.build(
        format!("uint chain(uint x, uint n) {{ {steps} return x; }} {}", String::from_iter((0..kernels).map(kernel))),
        "",
    )
}

fn chain(x: u32, kernel: u32) -> u32 {
    (0..STEPS).fold(x, |x, _| (x ^ x >> 7).wrapping_mul(2 * kernel + 3))
}

#[test]
fn launches_that_wait_for_their_pipelines_keep_their_order_and_their_arguments() {
    let cl = open();
    let (program, add, [value, other]) = (program(&cl, 2), cl.kernel(ADD, "add"), [1u32, 2].map(|x| cl.buffer(&[x])));
    for n in [0, 1, 0] {
        let kernel = program.kernel(&format!("k{n}"));
        cl.enqueue(kernel.set(&[&value]), &[1], &[1]);
        kernel.set(&[&other]);
        cl.enqueue(add.set(&[&value, &5u32]), &[1], &[1]);
    }
    drop(program);
    assert_eq!(cl.read::<u32>(&value), [[0, 1, 0].into_iter().fold(1, |x, n| chain(x, n).wrapping_add(5))]);
    assert_eq!(cl.read::<u32>(&other), [2]);
}

#[test]
fn a_process_may_exit_while_a_kernel_compiles() {
    let output = in_child(UNCHECKED, || {
        let cl = open();
        cl.enqueue(program(&cl, 1).kernel("k0").set(&[&cl.zeros::<u32>(1)]), &[1], &[1]);
        std::mem::forget(cl);
    });
    assert!(!output.stderr.contains("panicked"), "{}", output.stderr);
}

#[test]
fn a_very_large_kernel_has_one_shader_for_all_group_sizes_unless_it_sees_them() {
    let child = Child::of(|| {
        let cl = open();
        let twice = |n: u32| format!("uint f{}(uint x) {{ return f{n}(f{n}(x)); }}", n + 1);
        let source = format!(
            "uint f0(uint x) {{ return x + 1; }} {}
            kernel void blind(global uint *p) {{ p[get_global_id(0)] = f16(p[get_global_id(0)]); }}
            kernel void sees(global uint *p) {{ p[get_global_id(0)] += f16(get_local_size(0)) >> 16; }}",
            String::from_iter((0..16).map(twice))
        );
        let (program, values) = (cl.build(source, ""), cl.zeros::<u32>(128));
        for (name, size) in [("blind", 1), ("blind", 10), ("blind", 100), ("sees", 10), ("sees", 20)] {
            cl.try_launch(program.kernel(name).set(&[&values]), &[3], &[100], &[size], None).unwrap();
        }
        let expected = Vec::from_iter((0..128).map(|id| if (3..103).contains(&id) { (3 << 16) + 2 } else { 0 }));
        assert_eq!(cl.read::<u32>(&values), expected);
    });
    let dump = tempfile::tempdir().unwrap();
    child.run(&[("CLVK_TIER", "general"), ("CLVK_CACHE", "off"), ("CLVK_DUMP", dump.path().to_str().unwrap())]);
    let names = Vec::from_iter(dump.path().read_dir().unwrap().map(|file| file.unwrap().file_name()));
    let count = |kernel: &str| names.iter().filter(|name| name.to_string_lossy().starts_with(kernel)).count();
    assert_eq!([count("blind"), count("sees")], [1, 2]);
}
