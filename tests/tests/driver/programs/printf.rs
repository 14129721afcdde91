//! `printf`, from the kernel to the application's standard output.

use tests::in_child;

fn run(body: &str, items: usize) -> Vec<i32> {
    let cl = tests::open();
    let out = cl.zeros::<i32>(items);
    let source = format!("kernel void k(global int *out) {{ int i = get_global_id(0); {body} }}");
    cl.run(cl.kernel(&source, "k").set(&[&out]), &[items], &[]);
    cl.read(&out)
}

#[test]
fn scalars_vectors_and_strings() {
    let output = in_child(&[], || {
        let body = r#"
            out[i] = printf("%d %5u %#x %c %ld|", i - 3, 7u, 255, 'z', -(1L << 40));
            printf("%.2f %e %g|", 1.5f + i, 1024.f, 0.25f);
            printf("%v2hhd %v3hu %#v4hlx %.1v2hlf %v2ld|", (char2)(-1, 2), (ushort3)(65535, 0, 1), (uint4)(10),
                   (float2)(0.5f, -2), (long2)(1L << 33, -1));
            printf("%s %-6s| %.2s 100%%\n", out[i] ? "yes" : "no", "left", "cut");"#;
        assert_eq!(run(body, 1), [0]);
    });
    let expected = "-3     7 0xff z -1099511627776|1.50 1.024000e+03 0.25|\
                    -1,2 65535,0,1 0xa,0xa,0xa,0xa 0.5,-2.0 8589934592,-1|no left  | cu 100%\n";
    assert_eq!(output.stdout, expected);
}

#[test]
fn a_full_buffer_loses_whole_calls_and_says_so() {
    const ITEMS: usize = 300_000;
    let output = in_child(&[], || {
        let failed = run(r#"out[i] = printf("item %d\n", i);"#, ITEMS).iter().filter(|&&status| status == -1).count();
        println!("{failed}");
    });
    let mut lines: Vec<_> = output.stdout.lines().collect();
    let failed: usize = lines.pop().unwrap().parse().unwrap();
    let items: std::collections::BTreeSet<usize> =
        lines.iter().map(|line| line["item ".len()..].parse().unwrap()).collect();
    assert!(failed > 0 && items.len() > 250_000);
    assert_eq!(items.len() + failed, ITEMS);
    assert!(output.stderr.contains("did not fit"), "{}", output.stderr);
}

#[test]
fn programs_that_have_been_silent_print_in_order() {
    let output = in_child(&[], || {
        let cl = tests::open();
        let source = |name| format!(r#"kernel void k(int n) {{ if (n % 3 == 1) printf("{name}%d ", n); }}"#);
        let kernels = ["a", "b"].map(|name| cl.kernel(&source(name), "k"));
        kernels.iter().for_each(|kernel| cl.run(kernel.set(&[&0]), &[1], &[]));
        (0..24).for_each(|n: i32| cl.enqueue(kernels[n as usize / 5 % 2].set(&[&n]), &[1], &[]));
        cl.finish();
    });
    assert_eq!(output.stdout, "a1 a4 b7 a10 a13 b16 b19 a22 ");
}
