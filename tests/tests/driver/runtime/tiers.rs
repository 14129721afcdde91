//! The tiers: when kernels are specialised, how often, what is remembered, and that no result depends on it.

use std::path::Path;

use super::*;

const SUM: &str = "kernel void sum(global uint *out, uint rounds, uint step) {
    for (uint k = 0; k < rounds; k++) out[get_global_id(0)] += (k + 100) / step;
}";

/// Any kernel is hot after one launch.
const EAGER: [(&str, &str); 3] = [("CLVK_HOT_US", "0"), ("CLVK_LOG", "debug"), ("CLVK_TIER", "auto")];
const COMPILED: &str = "compiled a shader for";
const LOADED: &str = "loaded the shader for";

fn check_sum(cl: &Cl, kernel: &Kernel, rounds: u32, step: u32) {
    let out = cl.zeros::<u32>(64);
    cl.run(kernel.set(&[&out, &rounds, &step]), &[64], &[32]);
    assert_eq!(cl.read::<u32>(&out), [(0..rounds).map(|k| (k + 100) / step).sum::<u32>(); 64]);
}

/// Runs the body with a cache that outlasts it, and gives its log.
fn log_of(child: &Child, cache: &Path) -> String {
    child.run(&[&EAGER[..], &[("CLVK_CACHE_DIR", cache.to_str().unwrap())]].concat()).stderr
}

/// How many shaders this process has made, by the trace that it writes.
fn shaders_made() -> usize {
    std::fs::read_to_string(std::env::var_os("CLVK_TRACE").unwrap())
        .unwrap()
        .matches(r#""cat":"build","name":"sum""#)
        .count()
}

#[test]
fn a_program_that_launches_once_finds_its_specialised_shader_in_the_next_run() {
    let child = Child::of(|| {
        let cl = open();
        check_sum(&cl, &cl.kernel(SUM, "sum"), 5, 3);
    });
    let cache = tempfile::tempdir().unwrap();
    // The exit gives up on jobs that a busy machine has not started, and the next run then tries again.
    let first = (0..5).map(|_| log_of(&child, cache.path())).find(|log| log.contains(COMPILED)).unwrap();
    assert!(!first.contains(LOADED), "{first}");
    let second = log_of(&child, cache.path());
    assert!(second.contains(LOADED) && !second.contains(COMPILED), "{second}");
}

#[test]
fn a_hot_kernel_gets_a_verdict_that_the_next_run_keeps() {
    let child = Child::of(|| {
        let cl = open();
        let kernel = cl.kernel(SUM, "sum");
        eventually(|| {
            check_sum(&cl, &kernel, 9, 7);
            shaders_made() > 1 || std::env::var_os("IS_SECOND_RUN").is_some()
        });
        (0..100).for_each(|_| check_sum(&cl, &kernel, 9, 7));
        // The specialised shader must not serve other values.
        check_sum(&cl, &kernel, 9, 5);
        check_sum(&cl, &kernel, 2, 7);
    });
    let folder = tempfile::tempdir().unwrap();
    let [cache, trace] = ["cache", "trace"].map(|name| folder.path().join(name).to_str().unwrap().to_owned());
    let settings = [&EAGER[..], &[("CLVK_CACHE_DIR", &cache), ("CLVK_TRACE", &trace)]].concat();
    let verdicts =
        |more: &[(&str, &str)]| child.run(&[&settings, more].concat()).stderr.matches("the faster tier").count();
    assert_eq!([verdicts(&[]), verdicts(&[("IS_SECOND_RUN", "1")])], [1, 0]);
}

#[test]
fn arguments_that_keep_changing_cost_few_compilations() {
    let output = in_child(&EAGER, || {
        let cl = open();
        let kernel = cl.kernel(SUM, "sum");
        for launch in 0..200 {
            check_sum(&cl, &kernel, launch / 50, 1 + launch / 10);
            std::thread::sleep(Duration::from_millis(1));
        }
    });
    assert!((1..=8).contains(&output.stderr.matches(COMPILED).count()), "{}", output.stderr);
}

#[test]
fn the_setting_forces_either_tier() {
    let child = Child::of(|| {
        let cl = open();
        let kernel = cl.kernel(SUM, "sum");
        [1, 2, 3, 2].into_iter().for_each(|step| check_sum(&cl, &kernel, 4, step));
        println!("{}", shaders_made());
    });
    let trace = tempfile::NamedTempFile::new().unwrap();
    let run = |tier| child.run(&[EAGER[0], ("CLVK_TIER", tier), ("CLVK_TRACE", trace.path().to_str().unwrap())]).stdout;
    assert_eq!([run("general"), run("specialised")], ["1\n", "4\n"]);
}

#[test]
fn long_indices_split_rightly_when_only_some_of_the_divisors_stay_the_same() {
    in_child(&EAGER, || {
        let source = "kernel void k(global uint *out, int width, int height, int depth) {
            ulong row = ((ulong)get_group_id(2) * depth + get_group_id(1)) * height + get_group_id(0);
            for (int x = get_local_id(0); x < width; x += get_local_size(0)) {
                ulong n = row * width + x, rows = n / width, planes = rows / height;
                out[((planes % depth * 3 + planes / depth) * height + rows % height) * width + n % width] = n;
            }
        }";
        let cl = open();
        let kernel = cl.kernel(source, "k");
        for height in (1..40).map(|launch| 1 + launch % 13) {
            let plane = 256 * height;
            let out = cl.zeros::<u32>(6 * plane);
            cl.run(kernel.set(&[&out, &256, &(height as i32), &2]), &[64 * height, 2, 3], &[64, 1, 1]);
            let expected = [0, 2, 4, 1, 3, 5].into_iter().flat_map(|from| from * plane..(from + 1) * plane);
            assert!(cl.read::<u32>(&out).into_iter().map(|n| n as usize).eq(expected), "with a height of {height}");
            std::thread::sleep(Duration::from_millis(5));
        }
    });
}

#[test]
fn long_loops_over_rows_of_a_known_length_read_the_right_elements() {
    in_child(&[("CLVK_TIER", "specialised")], || {
        let source = "kernel void k(global uint *out, global const ELEMENT *in, INDEX first, INDEX end, INDEX pitch) {
            INDEX row = get_global_id(0);
            for (INDEX k = first; k < end; k++) out[row] = out[row] * 3 + in[row * pitch + k];
        }";
        let (cl, mut random) = (open(), fastrand::Rng::with_seed(19));
        let bytes = random_bytes(19, 8 * 200 * 4);
        let input = cl.buffer(&bytes);
        for (index, element, size) in
            [("int", "uint", 4), ("uint", "uint", 4), ("int", "uchar", 1), ("uint", "ushort", 2)]
        {
            let kernel = cl.build(source, &format!("-DINDEX={index} -DELEMENT={element}")).kernel("k");
            let any = [random.u32(..9), random.u32(80..190), random.u32(190..200)];
            for [first, end, pitch] in [[0, 128, 128], [4, 131, 144], any] {
                let out = cl.zeros::<u32>(8);
                cl.run(kernel.set(&[&out, &input, &first, &end, &pitch]), &[8], &[4]);
                let at = |place: u32| {
                    bytes[place as usize * size..][..size].iter().rfold(0, |bits, &byte| bits << 8 | u32::from(byte))
                };
                let sum = |row| (first..end).fold(0u32, |sum, k| sum.wrapping_mul(3).wrapping_add(at(row * pitch + k)));
                assert_eq!(cl.read::<u32>(&out), (0..8).map(sum).collect::<Vec<_>>(), "{index} {element} {end}");
            }
        }
    });
}

#[test]
fn sizes_of_local_arguments_share_shaders() {
    let child = Child::of(|| {
        let cl = open();
        let source = "kernel void sum(global uint *out, local uint *a, local uint *b, uint last) {
            local uint own[3];
            a[last] = 1, b[0] = 2, own[last % 3] = last;
            barrier(CLK_LOCAL_MEM_FENCE);
            *out = a[last] + b[0] + own[last % 3];
        }";
        let (kernel, out) = (cl.kernel(source, "sum"), cl.zeros::<u32>(1));
        let most = (cl.device_info::<u64>(CL_DEVICE_LOCAL_MEM_SIZE) as u32 - 12 - 20) / 4;
        for words in (130..250).chain([most]) {
            cl.run(kernel.set(&[&out, &Local(4 * words as usize), &Local(20), &(words - 1)]), &[1], &[1]);
            assert_eq!(cl.read::<u32>(&out), [words + 2]);
        }
        assert_eq!(shaders_made(), 2);
    });
    let trace = tempfile::NamedTempFile::new().unwrap();
    child.run(&[("CLVK_TIER", "general"), ("CLVK_TRACE", trace.path().to_str().unwrap())]);
}

#[test]
fn a_release_a_fork_and_the_exit_may_come_while_shaders_compile() {
    let child = Child::of(|| {
        let cl = open();
        for number in 0..4 {
            check_sum(&cl, &cl.build(SUM, &format!("-Dsum=sum{number}")).kernel(&format!("sum{number}")), 30, 3);
            #[cfg(target_os = "linux")]
            (0..5).for_each(|_| super::forks::in_fork(|| ()));
        }
        check_sum(&cl, &cl.kernel(SUM, "sum"), 30, 3);
        std::thread::sleep(Duration::from_millis(4));
    });
    for cache in ["on", "off"] {
        child.run(&[&EAGER[..], UNCHECKED, &[("CLVK_CACHE", cache)]].concat());
    }
}

#[test]
fn floats_that_come_from_integers_have_the_same_bits_in_both_tiers() {
    let child = Child::of(|| {
        let cl = open();
        let source = "kernel void k(global float *out, int n) {
            float x = out[0], product = 1, divisor = 3;
            for (int i = 0; i < n - 6; i++) product *= out[1];
            out[0] = x / n;
            out[1] = product;
            out[2] = native_sin((float)n) + native_exp(n > 2 ? 0.3f : x);
            out[3] = pow(1.1f, (float)n) + x * n;
            out[4] = native_rsqrt((float)(n * get_global_size(0)));
            for (int i = 0; i < 9; i++) {
                for (int j = 0; j < n; j++) out[5] /= rint(divisor);
                divisor += x / 16 - out[5];
            }
            for (int i = 0; i < 4 * n + 3; i++) x /= 1.7f;
            out[6] = x;
            out[7] = -1.0f * (n < 9 ? 1e-40f : x);
            out[8] = 2.0f * (get_num_groups(0) < 4 ? 1e-40f : x);
        }";
        for options in ["", "-cl-fast-relaxed-math"] {
            let out = cl.buffer(&[1.2345f32, 1e-40, 0.0, 0.0, 0.0, 77.7, 0.0, 0.0, 0.0]);
            cl.run(cl.build(source, options).kernel("k").set(&[&out, &7]), &[1], &[1]);
            assert!((cl.read::<f32>(&out)[0] - 1.2345 / 7.0).abs() < 1e-6);
            println!("{:x?}", cl.read::<u32>(&out));
        }
    });
    assert_eq!(child.run(&[("CLVK_TIER", "general")]).stdout, child.run(&[("CLVK_TIER", "specialised")]).stdout);
}
