//! The geometric functions, on vectors from the smallest normal numbers to the largest.

use fastrand::Rng;
use tests::Cl;

use super::scalar::{FLOAT, Scalar};
use super::{evaluate, for_types, judge_all};

/// Takes two vectors, and gives the result and the magnitude in whose ulp the error is measured.
type Reference = fn(&[f64], &[f64]) -> (f64, f64);

fn length(p: impl IntoIterator<Item = f64>) -> f64 {
    p.into_iter().fold(0.0, f64::hypot)
}

fn own_size(value: f64) -> (f64, f64) {
    (value, value)
}

fn largest_product(p: &[f64], q: &[f64]) -> f64 {
    p.iter().chain(q).fold(0.0, |largest, lane| lane.abs().max(largest)).powi(2)
}

const LENGTH: Reference = |p, _| own_size(length(p.to_vec()));
const DISTANCE: Reference = |p, q| own_size(length(p.iter().zip(q).map(|(a, b)| a - b)));
const NORMALIZE: Reference = |p, _| {
    let infinite = p.iter().any(|lane| lane.is_infinite());
    let p: Vec<_> =
        p.iter().map(|&lane| if infinite { f64::from(lane.is_infinite()).copysign(lane) } else { lane }).collect();
    own_size(if p.iter().all(|&lane| lane == 0.0) { p[0] } else { p[0] / length(p) })
};
const DOT: Reference = |p, q| (p.iter().zip(q).map(|(a, b)| a * b).sum(), largest_product(p, q));
const CROSS: Reference = |p, q| (p[1] * q[2] - p[2] * q[1], largest_product(p, q));

/// Rows of two four-lane vectors with a common scale, then the special vectors.
fn rows(t: Scalar, flushes: bool) -> Vec<[u64; 8]> {
    let (mut rng, top) = (Rng::with_seed(2), t.largest().log2() as i32 - 3);
    // The difference of two tiny lanes would be denormal.
    let bottom = 3 - top + if flushes { t.digits() as i32 } else { 0 };
    let mut rows = Vec::new();
    for row in 0..2000 {
        let scale = 2f64.powi(if row % 2 == 0 { rng.i32(-3..4) } else { rng.i32(bottom..top) });
        rows.push(std::array::from_fn(|_| t.encode((0.1 + rng.f64()) * if rng.bool() { scale } else { -scale })));
    }
    let lopsided = [t.largest().powf(-0.4), t.largest().powf(0.52), 1.0, 1.0];
    for special in [lopsided, [0.0; 4], [f64::INFINITY, 1.0, f64::NEG_INFINITY, 0.0], [-2.0, f64::INFINITY, 1.0, 1.0]] {
        rows.push(std::array::from_fn(|j| t.encode(if j < 4 { special[j] } else { 0.0 })));
    }
    rows
}

fn check(cl: &Cl, t: Scalar) {
    let (mut expressions, mut cases) = (Vec::new(), Vec::new());
    for lanes in 1..=4 {
        let load = |from| if lanes == 1 { format!("a[{from}]") } else { format!("vload{lanes}(0, a + {from})") };
        let (p, q, first, count) = (load(0), load(4), if lanes == 1 { "" } else { ".x" }, lanes as f64);
        let mut add = |text: String, reference: Reference, bound: f64| {
            cases.push((reference, lanes, bound, text.starts_with("fast")));
            expressions.push((t, text));
        };
        add(format!("length({p})"), LENGTH, 2.75 + 0.5 * count);
        add(format!("distance({p}, {q})"), DISTANCE, 2.5 + 2.0 * count);
        add(format!("normalize({p}){first}"), NORMALIZE, 2.0 + count);
        add(format!("dot({p}, {q})"), DOT, 4.0 * count);
        if lanes >= 3 {
            add(format!("cross({p}, {q}).x"), CROSS, 6.0);
        }
        if t == FLOAT {
            add(format!("fast_length({p})"), LENGTH, 8192.0);
            add(format!("fast_distance({p}, {q})"), DISTANCE, 8192.0);
            add(format!("fast_normalize({p}){first}"), NORMALIZE, 8192.0);
        }
    }

    let rows = rows(t, t.flushes(cl));
    judge_all(&expressions, &evaluate(cl, t, "", &expressions, &rows), |index, row, got| {
        let ((reference, lanes, bound, fast), a) = (cases[index], rows[row].map(|bits| t.value(bits)));
        let (p, q) = (&a[..lanes], &a[4..4 + lanes]);
        let (got, (want, size)) = (t.value(got), reference(p, q));
        // The products, and the sums of squares of the fast forms, need not survive leaving the type's range.
        let in_range = (t.smallest_normal() * 4096.0..t.largest() / 16.0).contains(&largest_product(p, q));
        let excused = ((fast || size != want) && !in_range) || t.is_denormal(want / 8.0);
        let right = got == want || (got - want).abs() <= bound * t.ulp(size) || excused;
        (!right).then(|| format!("{p:?} and {q:?} gave {got:e}, not {want:e}"))
    });
}

for_types!(check: half HALF, float FLOAT, double DOUBLE);
