//! Programs at the documented limits are lowered, and those past them are refused by name.

use spirv_lowering::{Error, MAX_MODULE_BYTES, Target, summarize};

use crate::modules::{compile, lower};

fn refusal(source: &str) -> String {
    match lower(&compile(source), &Target::with_everything()) {
        Err(Error::Limit(message)) => message,
        other => panic!("not refused for its size: {:?}", other.map(drop)),
    }
}

fn accepts(source: &str) {
    let shaders = lower(&compile(source), &Target::with_everything()).expect("within the limits");
    assert_eq!(crate::complaint(&shaders[0]), None);
}

/// Each of `depth` functions calls the one before it `calls` times.
fn call_tree(depth: usize, calls: usize) -> String {
    let function = |n: usize| format!("void f{n}(global int *p) {{ {} }}\n", format!("f{}(p);", n - 1).repeat(calls));
    let functions: String = (1..=depth).map(function).collect();
    format!("void f0(global int *p) {{ p[*p]++; }}\n{functions}kernel void k(global int *p) {{ f{depth}(p); }}")
}

#[test]
fn growth_by_inlining() {
    accepts(&call_tree(8, 2));
    accepts(&call_tree(60, 2));
    // A function that has a sub-group operation cannot share its body.
    let unshared = call_tree(60, 2).replace("p[*p]++;", "*p = sub_group_reduce_add(*p);");
    assert!(refusal(&unshared).contains("inlining grows the kernel"));
}

#[test]
fn call_depth() {
    accepts(&call_tree(120, 1));
    assert!(refusal(&call_tree(140, 1)).contains("calls are nested more than 128 deep"));
}

#[test]
fn loop_depth() {
    let nest =
        |depth| format!("kernel void k(global int *p) {{ {} p[1]++; }}", "for (int i = 0; i < *p; i++)".repeat(depth));
    accepts(&nest(64));
    assert!(refusal(&nest(65)).contains("loops are nested more than 64 deep"));
}

#[test]
fn branches_nest_without_limit() {
    let early_returns = "if (*p++ == 7) return; *p = 1;".repeat(1100);
    accepts(&format!("kernel void k(global int *p) {{ {early_returns} }}"));
}

#[test]
fn type_depth() {
    let structs: String = (1..=140).map(|n| format!("struct s{n} {{ struct s{} inner; }};", n - 1)).collect();
    let source = format!("struct s0 {{ int x; }}; {structs} kernel void k(global struct s140 *p) {{ p[0] = p[1]; }}");
    assert!(refusal(&source).contains("nested more than 128 deep"));
}

#[test]
fn memory_sizes() {
    let private = |words| format!("kernel void k(global int *p) {{ int a[{words}]; a[p[0]] = 1; p[1] = a[p[2]]; }}");
    accepts(&private(128 << 10));
    assert!(refusal(&private((128 << 10) + 1)).contains("512 KiB of private memory"));
    let data = "constant char big[300 << 20] = {0}; kernel void k(global int *p) { *p = big[*p]; }";
    assert!(refusal(data).contains("256 MiB"));
}

#[test]
fn module_size() {
    assert!(matches!(summarize(&vec![0; MAX_MODULE_BYTES / 4 + 1]), Err(Error::Limit(_))));
}

#[test]
fn a_truncated_module_is_never_accepted() {
    let module = compile("int twice(int x) { return 2 * x; } kernel void k(global int *p) { *p = twice(*p); }");
    for length in 0..module.len() {
        let result = lower(&module[..length], &Target::with_everything());
        // A module may have no kernels, so the first few instructions alone are valid.
        assert!(result.is_err() || result.is_ok_and(|shaders| shaders.is_empty()), "cut to {length} words");
    }
}
