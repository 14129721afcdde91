//! Measures how the time to lower a kernel grows with its size: `cargo bench -p clvk --bench lowering`.

#[path = "../tests/lowering/modules.rs"]
mod modules;

use std::time::Instant;

/// Each shape's name, what surrounds its statements, and its statement number `#`.
const SHAPES: [(&str, &str, &str); 7] = [
    ("arithmetic", "@", "x = (x ^ p[#]) * 31 + (x >> 3);"),
    ("branches", "@", "if (p[#] > x) p[x] = #; else x += p[x];"),
    ("early returns", "@", "if (p[#] == x) return; x += p[x];"),
    ("loops", "@", "for (int i = 0; i < p[#]; i++) { if (p[i] == x) break; x += p[i]; }"),
    ("switch", "switch (x) { @ }", "case #: x = p[x + #]; if (x) break;"),
    ("goto", "@", "l#: x += p[x]; if (x & 1) goto l0; if (p[#]) goto l9;"),
    ("calls", "@", "{ int a[4] = {x, #}; x += helper(a, p); }"),
];

fn seconds(around: &str, statement: &str, size: usize) -> f64 {
    let statements: String = (0..size).map(|n| statement.replace('#', &n.to_string())).collect();
    let module = modules::compile(&format!(
        "int helper(int *a, global int *p) {{ return a[*p & 3] + (int)sqrt((float)a[1]); }}
         kernel void k(global int *p) {{ int x = *p; {} *p = x; }}",
        around.replace('@', &statements)
    ));
    let time = |_| {
        let start = Instant::now();
        modules::lower(&module, &spirv_lowering::Target::with_everything()).expect("it lowers");
        start.elapsed().as_secs_f64()
    };
    (0..7).map(time).fold(f64::INFINITY, f64::min)
}

fn main() {
    println!("| Statements | 300, ms | 3,000, ms | Ratio |\n|---|---|---|---|");
    for (name, around, statement) in SHAPES {
        let [small, large] = [300, 3000].map(|size| seconds(around, statement, size));
        println!("| {name} | {:.1} | {:.1} | {:.1} |", small * 1e3, large * 1e3, large / small);
    }
}
