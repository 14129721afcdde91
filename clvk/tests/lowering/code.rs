//! Properties of the generated code that speed depends on, and that no result would show.

use spirv_lowering::{MemoryUse, Shader, Target};

use crate::modules::{compile, lower};
use crate::smallest_target;

const OP_STORE: u32 = 62;
const OP_BITWISE_XOR: u32 = 198;
const OP_ULESS_THAN: u32 = 176;
const OP_IEQUAL: u32 = 170;
const OP_CONVERT_U_TO_PTR: u32 = 120;
const OP_SELECTION_MERGE: u32 = 247;
const OP_LOOP_MERGE: u32 = 246;

fn shader(source: &str) -> Shader {
    lower(&compile(source), &Target::with_everything()).expect("it lowers").remove(0)
}

fn count(shader: &Shader, opcode: u32) -> usize {
    let next = |&at: &usize| Some(at + (shader.words[at] >> 16) as usize).filter(|&next| next < shader.words.len());
    std::iter::successors(Some(5), next).filter(|&at| shader.words[at] & 0xFFFF == opcode).count()
}

#[test]
fn vectors_and_structs_move_in_wide_accesses() {
    let shader = shader(
        "typedef struct { float x, y, z, w; } Point;
         kernel void k(global uchar16 *bytes, global float *floats, global Point *points) {
             size_t i = get_global_id(0);
             bytes[i] += (uchar16)(1);
             vstore4(vload4(i, floats) * 2.0f, i, floats);
             points[i] = points[i + 1];
         }",
    );
    assert_eq!(count(&shader, OP_CONVERT_U_TO_PTR), 6);
}

#[test]
fn unions_and_structs_stay_out_of_memory() {
    let shader = shader(
        "typedef union { float4 v; uchar bytes[16]; struct { int a; long b; } s; } U;
         U change(U u, int *n) { u.bytes[3] = *n; u.s.b++; return u; }
         kernel void k(global float4 *p, int n) { U u = {*p}; for (int i = 0; i < n; i++) u = change(u, &i); *p = u.v; }",
    );
    assert_eq!(shader.private_bytes, 0);
}

#[test]
fn a_sorted_window_stays_out_of_memory() {
    let shader = shader(
        "kernel void k(global float *p) {
             float window[20];
             for (int row = 0, n = 0; row < 4; row++)
                 for (int column = 0; column < 5; column++) {
                     float x = p[row * 100 + column];
                     int at = n++;
                     for (; at > 0 && window[at - 1] > x; at--) window[at] = window[at - 1];
                     window[at] = x;
                 }
             *p = window[10];
         }",
    );
    assert_eq!((shader.private_bytes, count(&shader, OP_LOOP_MERGE), count(&shader, OP_SELECTION_MERGE)), (0, 0, 0));
}

#[test]
fn arrays_that_are_never_live_together_share_their_memory() {
    let helpers = "int f(int x) { int a[1000]; a[x % 1000] = x; return a[x / 7]; }
                   int g(int x) { char a[9000]; a[x % 9000] = x; return a[x / 7]; }
                   int both(int x) { int a[100]; a[x % 100] = x; return a[f(x)]; }";
    let bytes = |body: &str| {
        let shader = shader(&format!("{helpers} kernel void k(global int *p) {{ {body} }}"));
        (shader.private_bytes, shader.scratch_bytes)
    };
    assert_eq!(bytes("while (*p) *p = f(f(f(*p)));"), (4000, 0));
    assert_eq!(bytes("*p = both(*p);"), (4400, 4000));
    assert_eq!(bytes("*p = g(f(g(*p)));"), (13000, 9000));
    let block = "if (p[3]) { int a[500]; a[p[0]] = 1; p[1] = a[p[2]]; }";
    assert_eq!(bytes(&block.repeat(3)), (2000, 0));
}

#[test]
fn a_struct_argument_is_copied_only_if_it_is_changed() {
    let bytes = |words: u32, statement: &str| {
        let source = format!(
            "typedef struct {{ long pad; int a[{words}]; }} T;
             int pick(T t, int i) {{ {statement} return t.a[i]; }}
             kernel void k(T t, global int *p) {{ *p = pick(t, *p) + t.a[p[1]]; }}"
        );
        shader(&source).private_bytes
    };
    assert_eq!([bytes(40, ""), bytes(1000, "")], [0, 0]);
    assert_eq!([bytes(40, "t.a[i / 2] = 1;"), bytes(40, "t.a[0] = t.a[1];")], [168, 168]);
}

#[test]
fn a_shader_grows_with_its_source_and_not_with_its_calls() {
    let layer = |n: u32| {
        let cases: String = (0..6).map(|case| format!("case {case}: return f{}(x + {case}) ^ x;", n - 1)).collect();
        format!("uint f{n}(uint x) {{ switch (x >> {n} & 7) {{ {cases} }} return x; }}")
    };
    let layers: String = (1..=20).map(layer).collect();
    let shader = shader(&format!(
        "uint f0(uint x) {{ return x * x; }} {layers} kernel void k(global uint *p) {{ *p = f20(*p); }}"
    ));
    assert!(shader.words.len() < 1 << 20, "{} words", shader.words.len());
    assert_eq!(crate::complaint(&shader), None);
}

#[test]
fn arrays_that_reach_no_result_are_dropped() {
    let stores = |result: &str| {
        let source =
            "kernel void k(global int *p) { int a[2] = {p[0], p[1]}, b[2] = {1, 2}; b[a[p[2]]]++; *p = RESULT; }";
        count(&shader(&source.replace("RESULT", result)), OP_STORE)
    };
    assert_eq!(["0", "a[0]", "b[0]"].map(stores), [1, 3, 6]);
}

#[test]
fn doubles_share_their_slow_paths_or_need_none() {
    let mut target = Target::with_everything();
    (target.features.is_software, target.floats.exact_divide_sqrt.f64) = (true, true);
    let slow_paths = |expression: &str| {
        let source = "kernel void k(global double *p, int n) { double x = p[0], y = p[1]; *p = RESULT; }";
        let module = compile(&source.replace("RESULT", expression));
        let [with, without] = [false, true].map(|driver_keeps_denormals| {
            let mut target = target;
            target.floats.keeps_denormals.f64 = driver_keeps_denormals;
            let shader = lower(&module, &target).expect("it lowers");
            count(&shader[0], OP_SELECTION_MERGE) + count(&shader[0], OP_LOOP_MERGE)
        });
        with - without
    };
    assert_eq!(["(x + 1) * (y - 2) * n", "x < y", "log(x)"].map(slow_paths), [0; 3]);
    assert_eq!(slow_paths("x * y"), 1);
    assert_eq!(slow_paths("x * y + 1"), 1);
    assert_eq!(slow_paths("(x * y - x) / y"), slow_paths("fabs(x * x + y * y) * (x - y) / (x + y) - x * y"));
}

#[test]
fn workarounds_touch_only_the_code_that_needs_them() {
    let mut target = Target::with_everything();
    (target.workarounds.drops_shift_masks, target.workarounds.misreads_private_indices) = (true, true);
    let hidden = |body: &str| {
        let source = format!("kernel void k(global int *p) {{ int a[80] = {{p[0], p[1], p[2]}}; {body}; }}");
        count(&lower(&compile(&source), &target).expect("it lowers")[0], OP_BITWISE_XOR)
    };
    let counted = "for (int i = 0; i < p[3]; i++) *p += a[i] << 2";
    assert_eq!([counted, "*p = a[a[p[3]]]", "*p = a[0] << p[3]"].map(hidden), [0, 2, 1]);
}

#[test]
fn structured_source_keeps_its_shape() {
    let shader = shader(
        "kernel void k(global int *p, int n) {
             for (int i = 0; i < n && n < 100; i++) { if (p[i] > 0 && i > 2) p[i] = 0; else p[i + 1] = 1; }
         }",
    );
    assert_eq!([OP_LOOP_MERGE, OP_SELECTION_MERGE, OP_IEQUAL].map(|opcode| count(&shader, opcode)), [1, 2, 0]);
}

#[test]
fn checks_that_the_ids_cannot_fail_are_dropped() {
    let shader = shader("kernel void k(global int *p) { if (get_local_id(0) < 8) p[get_global_id(0)] = 1; }");
    assert_eq!(count(&shader, OP_ULESS_THAN) + count(&shader, OP_SELECTION_MERGE), 0);
}

#[test]
fn a_software_device_gets_one_copy_of_a_loops_shadow_code() {
    let size = |pragma: &str| {
        let mut target = Target::with_everything();
        (target.features.is_software, target.checks.bounds, target.checks.races) = (true, true, true);
        let source = format!("kernel void k(global int *p) {{\n{pragma}\nfor (int i = 0; i < 64; i++) p[p[i]] = i; }}");
        lower(&compile(&source), &target).expect("it lowers")[0].words.len()
    };
    assert_eq!(size("#pragma unroll"), size(""));
}

#[test]
fn the_use_of_each_buffer_is_reported() {
    let [none, read, write] =
        [(false, false), (true, false), (false, true)].map(|(reads, writes)| MemoryUse { reads, writes });
    let direct =
        shader("kernel void k(global int *a, global int *b, global int *c, global int *d) { *(*c ? a : b) = 1; }");
    assert_eq!((&direct.arg_use[..], direct.other_use), (&[write, write, read, none][..], none));
    let indirect = shader("kernel void k(global ulong *a, global int *b) { *(global int *)*a = 1; }");
    assert_eq!((indirect.arg_use[1], indirect.other_use), (write, write));
}

#[test]
fn a_device_with_only_32_bit_types_gets_valid_code() {
    let module = compile(
        "kernel void k(global char *c, global short *s, global long *l, local uchar *tile) {
             size_t i = get_global_id(0);
             tile[get_local_id(0)] = c[i] / c[i + 1];
             barrier(CLK_LOCAL_MEM_FENCE);
             s[i] = max(s[i], (short)tile[3]);
             l[i] = l[i] * l[i + 1] / (l[i + 2] >> s[0]) + (long)(float)l[0];
         }",
    );
    for (storage, int64) in [(false, false), (true, false), (true, true)] {
        let mut target = smallest_target();
        (target.features.storage8, target.features.storage16, target.features.int64) = (storage, storage, int64);
        assert_eq!(crate::complaint(&lower(&module, &target).expect("it lowers")[0]), None);
    }
}

#[test]
fn counted_loops_free_the_arrays_that_they_index() {
    let shader = shader(
        "constant int weights[4] = {1, 3, 3, 1};
         kernel void k(global int *p, int n) {
             int sums[8][4] = {0};
             for (int t = 0; t < n; t++)
                 for (int i = 0; i < 8; i++)
                     for (int j = 0; j < 4; j++) sums[i][j] += p[t + i] * weights[j];
             for (int i = 0; i < 32; i++) p[i] = sums[i / 4][i % 4];
         }",
    );
    // The loop over `t` remains, once for several rounds at a time and once for the rest.
    assert_eq!((shader.private_bytes, count(&shader, OP_LOOP_MERGE)), (0, 2));
    assert!(shader.params.iter().all(|&(_, param)| param != spirv_lowering::Param::Data));
}

#[test]
fn only_doubtful_pointers_pay_for_misalignment() {
    const OP_ATOMIC_AND: u32 = 240;
    let atomics = |start: &str, step: &str| {
        let source = format!(
            "kernel void k(local char *bytes, global int *p, int n) {{
                 for (int at = {start}; at < n; at += {step}) *(local int *)(bytes + at) = at;
                 *p = *(local int *)bytes;
             }}"
        );
        count(&shader(&source), OP_ATOMIC_AND) > 0
    };
    assert_eq!(
        [atomics("0", "4"), atomics("8 * *p", "n << 2"), atomics("0", "6"), atomics("*p", "4")],
        [false, false, true, true]
    );
}

#[test]
fn only_volatile_local_memory_gets_sub_group_barriers() {
    const OP_CONTROL_BARRIER: u32 = 224;
    let barriers = |qualifiers: &str| {
        let source = "int i = get_local_id(0); if (i < 4) part[i] += part[i + 4]; *p = part[0];";
        count(
            &shader(&format!("kernel void k({qualifiers} int *part, global int *p) {{ {source} }}")),
            OP_CONTROL_BARRIER,
        )
    };
    assert_eq!(["volatile local", "local", "volatile global"].map(barriers), [2, 0, 0]);
}

#[test]
fn a_sequentially_consistent_fence_makes_atomics_read_and_write() {
    const OP_ATOMIC_LOAD: u32 = 227;
    const OP_ATOMIC_STORE: u32 = 228;
    let plain = |order: &str| {
        let shader = shader(&format!(
            "kernel void k(global atomic_int *x, global int *p) {{
                 atomic_store_explicit(x, 1, memory_order_relaxed, memory_scope_device);
                 atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, {order}, memory_scope_device);
                 *p = atomic_load_explicit(x + 1, memory_order_relaxed, memory_scope_device);
                 barrier(CLK_GLOBAL_MEM_FENCE);
             }}"
        ));
        count(&shader, OP_ATOMIC_LOAD) + count(&shader, OP_ATOMIC_STORE)
    };
    assert_eq!(["memory_order_seq_cst", "memory_order_acq_rel"].map(plain), [0, 2]);
}
