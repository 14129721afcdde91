//! The builtin functions, checked by value against references computed on the host.

mod conversions;
mod denormals;
mod expressions;
mod extensions;
mod fma;
mod geometric;
mod groups;
mod integer;
mod math;
mod memory_order;
mod misaligned;
mod scalar;
mod sub_group_sizes;

use std::fmt::Write;

use scalar::Scalar;
use tests::Cl;

/// An OpenCL C expression, and the type of its value.
type Expression = (Scalar, String);

/// Evaluates each expression on each row of operands, and gives the results' bits, zero-extended.
///
/// In an expression `T` is `operands`. `a[j]` is the row's `j`th operand as a `T`, and `x`, `y` and `z` are the first
/// three. `n` is the last as an `int`. `t` and `e` are a spare `T` and a spare `int`, and `h` a spare `ushort`.
fn evaluate<const N: usize>(
    cl: &Cl,
    operands: Scalar,
    options: &str,
    expressions: &[Expression],
    rows: &[[u64; N]],
) -> Vec<Vec<u64>> {
    evaluate_in_groups(cl, operands, options, expressions, rows, &[])
}

/// As [`evaluate`], with one work-item for each row and this work-group size.
fn evaluate_in_groups<const N: usize>(
    cl: &Cl,
    operands: Scalar,
    options: &str,
    expressions: &[Expression],
    rows: &[[u64; N]],
    local: &[usize],
) -> Vec<Vec<u64>> {
    // Drivers compile a few medium kernels faster than one huge one, or many small ones.
    const PER_KERNEL: usize = 6;
    let mut source = format!("{}typedef {} T;\n", scalar::PRAGMAS, operands.name);
    for (kernel, chunk) in expressions.chunks(PER_KERNEL).enumerate() {
        let loads: Vec<_> = (0..N).map(|j| format!("*(global T *)(in + {j})")).collect();
        writeln!(
            source,
            "kernel void k{kernel}(global uint2 *in, global uint2 *out) {{
                in += {N} * get_global_id(0);
                out += get_global_id(0);
                T a[] = {{{}}}, x = a[0], y = a[1 % {N}], z = a[2 % {N}], t;
                int n = in[{N} - 1].x, e;
                ushort h;",
            loads.join(", ")
        )
        .unwrap();
        for (index, (result, text)) in chunk.iter().enumerate() {
            let column = (kernel * PER_KERNEL + index) * rows.len();
            writeln!(source, "*(global {} *)(out + {column}) = ({text});", result.name).unwrap();
        }
        source += "}\n";
    }

    let program = cl.build(&source, options);
    let (input, output) = (cl.buffer(rows), cl.zeros::<u64>(expressions.len() * rows.len()));
    for kernel in 0..expressions.len().div_ceil(PER_KERNEL) {
        cl.run(program.kernel(&format!("k{kernel}")).set(&[&input, &output]), &[rows.len()], local);
    }
    cl.read::<u64>(&output).chunks(rows.len()).map(<[u64]>::to_vec).collect()
}

/// Fails the test with the first wrong result of each expression. `judge` takes the indices of an expression and a
/// row, and the result's bits, and describes the fault if there is one.
#[track_caller]
fn judge_all(expressions: &[Expression], results: &[Vec<u64>], judge: impl Fn(usize, usize, u64) -> Option<String>) {
    let mut report = String::new();
    for (index, column) in results.iter().enumerate() {
        let mut faults = column.iter().enumerate().filter_map(|(row, &bits)| judge(index, row, bits));
        if let Some(first) = faults.next() {
            writeln!(report, "{}: {first} (and {} more)", expressions[index].1, faults.count()).unwrap();
        }
    }
    assert!(report.is_empty(), "wrong results:\n{report}");
}

/// Declares a test for each type, which calls `$check(&cl, TYPE)` if the device has that type.
macro_rules! for_types {
    ($check:ident: $($test:ident $scalar:ident),*) => {$(
        #[test]
        fn $test() {
            let (cl, scalar) = (tests::open(), $crate::builtins::scalar::$scalar);
            tests::require!(scalar.is_on(&cl), "the device lacks the type");
            $check(&cl, scalar);
        }
    )*};
}
use for_types;
