//! Gradual underflow of doubles, bit for bit against the host's arithmetic. Where the driver flushes denormals, this
//! tries the compiler's slow path and its reasons for leaving that out.

use fastrand::Rng;
use tests::Cl;
use tests::sys::{CL_DEVICE_TYPE, CL_DEVICE_TYPE_CPU, cl_device_type};

use super::scalar::{DOUBLE, FLOAT, UINT};
use super::{Expression, evaluate, evaluate_in_groups, judge_all};

/// The smallest denormal.
const UNIT: f64 = f64::from_bits(1);

/// A number of either sign near 2^`exponent`. Many have few digits, which makes exact results and ties.
fn near(rng: &mut Rng, exponent: i32) -> f64 {
    let dropped = [0, rng.u32(..53), rng.u32(48..53)][rng.usize(..3)];
    let fraction = [rng.u64(..1 << 52), (1 << 52) - 1][usize::from(rng.u8(..8) == 0)] >> dropped << dropped;
    let significand = f64::from_bits(u64::from(rng.bool()) << 63 | 1f64.to_bits() | fraction);
    significand * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2)
}

/// Operands that are denormal, or whose sums, products and quotients are, among zeros and ordinary numbers.
pub fn rows_near_underflow<const N: usize>(count: usize) -> Vec<[u64; N]> {
    let mut rng = Rng::with_seed(1074);
    let row = |_| {
        let (low, any, small) = (rng.i32(-1078..-1010), rng.i32(-1074..1024), rng.i32(-60..60));
        let exponents = match rng.u8(..8) {
            0 => [low, rng.i32(-1078..-1010), low + rng.i32(-2..3)],
            1 => [low, small, rng.i32(-1078..-960)],
            2 => [any.min(0), low - any.min(0), low],
            3 => [low + any.abs(), any.abs(), low],
            4 => [small, low, small + low],
            5 => [low + 53, rng.i32(-2..3), low + 53],
            6 => [(); 3].map(|()| rng.i32(-620..-240)),
            _ => [low, any, small],
        };
        let [x, y, z] = exponents.map(|exponent| near(&mut rng, exponent));
        let mut row = match rng.u8(..8) {
            0 => [x, f64::from_bits(x.to_bits() ^ rng.u64(..8)) * [1.0, -1.0][rng.usize(..2)], z],
            1 => [x, y, f64::from_bits((-x * y).to_bits() ^ rng.u64(..4))],
            _ => [x, y, z],
        };
        if rng.u8(..4) == 0 {
            let specials = [0.0, -0.0, UNIT, -UNIT, f64::MIN_POSITIVE, f64::MAX, f64::INFINITY, f64::NAN];
            row[rng.usize(..3)] = specials[rng.usize(..specials.len())];
        }
        std::array::from_fn(|column| row[column % 3].to_bits())
    };
    (0..count).map(row).collect()
}

fn keeps_denormals(cl: &Cl) -> bool {
    DOUBLE.is_on(cl) && !DOUBLE.flushes(cl)
}

fn difference(got: u64, want: f64, operands: impl std::fmt::Debug) -> Option<String> {
    let got = f64::from_bits(got);
    (DOUBLE.distance(got, want) != 0.0).then(|| format!("{operands:?} gave {got:e}, not {want:e}"))
}

type Reference = Box<dyn Fn([f64; 3]) -> f64>;

fn check(cl: &Cl, cases: &[(String, Reference)], count: usize) {
    let expressions: Vec<Expression> = cases.iter().map(|(text, _)| (DOUBLE, text.clone())).collect();
    let rows = rows_near_underflow::<3>(count);
    judge_all(&expressions, &evaluate(cl, DOUBLE, "", &expressions, &rows), |index, row, got| {
        let operands = rows[row].map(f64::from_bits);
        difference(got, cases[index].1(operands), operands)
    });
}

macro_rules! cases {
    ($x:ident $y:ident $z:ident; $($text:literal $value:expr;)*) => {
        [$(($text.to_owned(), Box::new(|#[allow(unused_variables)] [$x, $y, $z]: [f64; 3]| $value) as Reference)),*]
    };
}

#[test]
fn a_processor_has_them() {
    let cl = tests::open();
    let is_processor = cl.device_info::<cl_device_type>(CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU != 0;
    tests::require!(is_processor && DOUBLE.is_on(&cl), "the device is no processor with doubles");
    assert!(!DOUBLE.flushes(&cl));
}

#[test]
fn single_operations() {
    let cl = tests::open();
    tests::require!(keeps_denormals(&cl), "the device has no denormal doubles");
    let cases = cases! { x y z;
        "x + y" x + y;
        "x - y" x - y;
        "x * y" x * y;
        "x / y" x / y;
        "fma(x, y, z)" libm::fma(x, y, z);
        "sqrt(x)" x.sqrt();
        "-x" -x;
        "x * 0x1p-1074" x * UNIT;
        "x + 0x1p-1074" x + UNIT;
        "x - DBL_MIN" x - f64::MIN_POSITIVE;
        "1e-300 / x" 1e-300 / x;
        "x / 1e300" x / 1e300;
        "fma(x, 1e300, 1e-9)" libm::fma(x, 1e300, 1e-9);
        "fma(x, y, 1.0)" libm::fma(x, y, 1.0);
        "x < y" f64::from(x < y);
        "x >= y" f64::from(x >= y);
        "x == y" f64::from(x == y);
        "x != 0" f64::from(x != 0.0);
        "x > 0" f64::from(x > 0.0);
        "x <= -0x1p-1074" f64::from(x <= -UNIT);
        "x < 1 ? x : 1" if x < 1.0 { x } else { 1.0 };
        "x > -1 ? x : -1" if x > -1.0 { x } else { -1.0 };
        "(as_ulong(y < 1 ? x : z) & LONG_MAX) == 0" f64::from(if y < 1.0 { x } else { z } == 0.0);
        "convert_int_sat_rtp(x)" f64::from(x.ceil() as i32);
        "convert_long_sat_rtn(x)" x.floor() as i64 as f64;
        "as_uint(convert_float_rtp(fmin(fabs(x), DBL_MIN)))" f64::from(x != 0.0);
    };
    check(&cl, &cases, 30_000);
}

/// An expression in x, y and z, of operations that round correctly, and how the host computes it.
fn random_expression(rng: &mut Rng, depth: u32) -> (String, Reference) {
    if depth == 0 {
        if let Some(column) = Some(rng.usize(..4)).filter(|&column| column < 3) {
            return (["x", "y", "z"][column].into(), Box::new(move |row| row[column]));
        }
        let exponent = [0, rng.i32(-60..60), rng.i32(-1080..-900), rng.i32(-1074..1024)][rng.usize(..4)];
        let constant = near(rng, exponent);
        return (format!("({constant:e})"), Box::new(move |_| constant));
    }
    type Form = (&'static str, fn(f64, f64, f64) -> f64);
    // A bare product might be fused into a sum.
    let forms: [Form; 9] = [
        ("(A + B)", |a, b, _| a + b),
        ("(A - B)", |a, b, _| a - b),
        ("fma(A, B, -0.0)", |a, b, _| a * b),
        ("fabs(A * B)", |a, b, _| (a * b).abs()),
        ("(A / B)", |a, b, _| a / b),
        ("fma(A, B, C)", |a, b, c| libm::fma(a, b, c)),
        ("fma(-A, B, C)", |a, b, c| libm::fma(-a, b, c)),
        ("sqrt(fabs(A))", |a, _, _| a.abs().sqrt()),
        ("(A < B ? C : A)", |a, b, c| if a < b { c } else { a }),
    ];
    let (form, compute) = forms[rng.usize(..forms.len())];
    let depths = [depth - 1, rng.u32(..depth), rng.u32(..depth.min(2))];
    let [a, b, c] = depths.map(|depth| random_expression(rng, depth));
    let text = form.replace('A', &a.0).replace('B', &b.0).replace('C', &c.0);
    (text, Box::new(move |row| compute(a.1(row), b.1(row), c.1(row))))
}

#[test]
fn random_expressions() {
    let cl = tests::open();
    tests::require!(keeps_denormals(&cl), "the device has no denormal doubles");
    let mut rng = Rng::with_seed(5);
    let cases: Vec<_> = (0..150).map(|index| random_expression(&mut rng, 1 + index % 5)).collect();
    check(&cl, &cases, 4000);
}

#[test]
fn long_runs_and_loops() {
    let cl = tests::open();
    tests::require!(keeps_denormals(&cl), "the device has no denormal doubles");
    let decay = |rounds, [x, y, z]: [f64; 3]| (0..rounds).fold(x, |t, _| libm::fma(t, 0.75, y) - z);
    let round = "t = fma(t, 0.75, y) - z";
    let cases: [(String, Reference); 2] = [
        (format!("t = x, {}t", format!("{round}, ").repeat(150)), Box::new(move |row| decay(150, row))),
        (
            format!("({{ t = x; for (int i = 0; i < (as_long(x) & 31); i++) {round}; t; }})"),
            Box::new(move |row| decay(row[0].to_bits() & 31, row)),
        ),
    ];
    check(&cl, &cases, 2000);
}

/// Loops that load, whose sums sink into the denormals in some rounds and leave them in others.
#[test]
fn sums_of_products() {
    const LENGTH: usize = 24;
    let cl = tests::open();
    tests::require!(keeps_denormals(&cl), "the device has no denormal doubles");
    let source = "kernel void k(global const double2 *terms, global double4 *results, int length) {
        terms += get_global_id(0) * length;
        double sum = 0, nested = 0, largest = 0;
        int i;
        for (i = 0; i < length; i++) sum = fma(terms[i].x, terms[i].y, sum);
        for (int half_of = 0; half_of < 2; half_of++)
            for (i = 0; i < 12; i++) {
                double2 term = terms[12 * half_of + i];
                if (isinf(term.y)) break;
                nested = fma(nested, term.x, term.y);
                largest = fmax(largest, fabs(nested));
            }
        i = 0;
        while (i < length && terms[i].x * terms[i].y != 0) i++;
        results[get_global_id(0)] = (double4)(sum, nested, largest, i);
    }";
    let mut rng = Rng::with_seed(24);
    let mut terms: Vec<[f64; 2]> = Vec::new();
    for _ in 0..1024 {
        let (left, right) = [(0, 0), (-2, -1040), (-520, -520), (-280, -290), (-45, -200)][rng.usize(..5)];
        for _ in 0..LENGTH {
            let mut term = [left, right].map(|exponent| rng.i32(-8..8) + exponent).map(|it| near(&mut rng, it));
            if rng.u8(..40) == 0 {
                term[1] = [0.0, UNIT, f64::INFINITY][rng.usize(..3)];
            }
            terms.push(term);
        }
    }
    let (input, output) = (cl.buffer(&terms), cl.zeros::<[u64; 4]>(1024));
    cl.run(cl.kernel(source, "k").set(&[&input, &output, &(LENGTH as i32)]), &[1024], &[]);
    for (terms, got) in terms.chunks(LENGTH).zip(cl.read::<[u64; 4]>(&output)) {
        let sum = terms.iter().fold(0.0, |sum, [x, y]| libm::fma(*x, *y, sum));
        let before_break = terms.chunks(12).flat_map(|half| half.iter().take_while(|[_, y]| !y.is_infinite()));
        let (nested, largest) = before_break.fold((0f64, 0f64), |(nested, largest), &[x, y]| {
            (libm::fma(nested, x, y), largest.max(libm::fma(nested, x, y).abs()))
        });
        let count = terms.iter().take_while(|[x, y]| x * y != 0.0).count();
        for (got, want) in got.into_iter().zip([sum, nested, largest, count as f64]) {
            assert_eq!(difference(got, want, terms), None);
        }
    }
}

#[test]
fn contracted_products() {
    let cl = tests::open();
    tests::require!(keeps_denormals(&cl), "the device has no denormal doubles");
    let expressions = ["x * y + z", "mad(x, y, z)", "z - -x * y"].map(|text| (DOUBLE, text.to_owned()));
    let rows = rows_near_underflow::<3>(10_000);
    judge_all(&expressions, &evaluate(&cl, DOUBLE, "", &expressions, &rows), |_, row, got| {
        let operands @ [x, y, z] = rows[row].map(f64::from_bits);
        difference(got, x * y + z, operands).and(difference(got, libm::fma(x, y, z), operands))
    });
}

#[test]
fn floats_convert_with_theirs() {
    let cl = tests::open();
    let is_processor = cl.device_info::<cl_device_type>(CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU != 0;
    tests::require!(is_processor && keeps_denormals(&cl), "a GPU may flush a float in a conversion");
    let mut rng = Rng::with_seed(149);
    let rows: Vec<_> =
        (0..4000).map(|row| [near(&mut rng, -152 + row % 30).to_bits(), rng.u64(..) & 0x80ff_ffff]).collect();
    let expressions = [(FLOAT, "x".to_owned()), (DOUBLE, "as_float(n)".to_owned())];
    judge_all(&expressions, &evaluate(&cl, DOUBLE, "", &expressions, &rows), |index, row, got| {
        let (double, float) = (f64::from_bits(rows[row][0]), FLOAT.value(rows[row][1]));
        match index {
            0 => difference(FLOAT.value(got).to_bits(), (double as f32).into(), double),
            _ => difference(got, float, float),
        }
    });
}

#[test]
fn groups_combine_them() {
    const GROUP: usize = 50;
    let cl = tests::open();
    tests::require!(keeps_denormals(&cl), "the device has no denormal doubles");
    tests::require!(cl.has("__opencl_c_subgroups"), "the device has no sub-groups");
    type Combine = fn(f64, f64) -> f64;
    let (mut expressions, mut meanings) = (vec![(UINT, "get_max_sub_group_size()".to_owned())], Vec::new());
    for (op, combine) in [("add", (|a, b| a + b) as Combine), ("min", f64::min), ("max", f64::max)] {
        for (scope, mode) in [("sub", "reduce"), ("sub", "scan_inclusive"), ("work", "reduce")] {
            expressions.push((DOUBLE, format!("{scope}_group_{mode}_{op}(x)")));
            meanings.push((scope, mode, combine));
        }
    }
    // Sums of denormals are exact in any order.
    let mut rng = Rng::with_seed(7);
    let values: Vec<f64> = (0..GROUP).map(|_| f64::from(rng.i32(..) | 1) * UNIT).collect();
    let rows: Vec<_> = values.iter().map(|value| [value.to_bits()]).collect();
    let results = evaluate_in_groups(&cl, DOUBLE, "-cl-std=CL3.0", &expressions, &rows, &[GROUP]);
    judge_all(&expressions[1..], &results[1..], |index, row, got| {
        let (scope, mode, combine) = meanings[index];
        let size = if scope == "sub" { results[0][0] as usize } else { GROUP };
        let first = row - row % size;
        let members = &values[first..if mode == "reduce" { GROUP.min(first + size) } else { row + 1 }];
        difference(got, members.iter().copied().reduce(combine)?, members)
    });
}

#[test]
fn atomics_combine_them() {
    let cl = tests::open();
    tests::require!(keeps_denormals(&cl), "the device has no denormal doubles");
    tests::require!(cl.has("__opencl_c_ext_fp64_global_atomic_add"), "the device has no atomics on doubles");
    let source = "#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
        #pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
        #define HOW memory_order_relaxed, memory_scope_work_group
        kernel void k(global atomic_double *cells) {
            double x = ((int)get_local_id(0) - 20) * 0x1p-1074;
            atomic_fetch_add_explicit(cells, x, HOW);
            atomic_fetch_sub_explicit(cells + 1, x, HOW);
            atomic_fetch_min_explicit(cells + 2, x, HOW);
            atomic_fetch_max_explicit(cells + 3, x, HOW);
        }";
    let cells = cl.zeros::<f64>(4);
    cl.run(cl.build(source, "-cl-std=CL3.0").kernel("k").set(&[&cells]), &[64], &[64]);
    assert_eq!(cl.read::<f64>(&cells), [736.0, -736.0, -20.0, 43.0].map(|count| count * UNIT));
}
