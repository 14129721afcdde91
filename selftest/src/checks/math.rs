//! Math functions against the host's, within the bounds of the OpenCL C specification's "Relative Error as ULPs".
//!
//! The functions are those that lean most on what a driver's own instructions are believed to do.

use std::ops::Range;

use anyhow::Result;
use test_kit::{Cl, Mem, Verdict};

use crate::compare::none_wrong;

/// The bound on a result that must be correctly rounded.
const ROUNDED: f64 = 0.5;
const RANDOM_ROWS: usize = 4096;
const SPECIAL_VALUES: [f64; 7] = [0.0, -0.0, 1.0, -1.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];

/// The operands `x`, `y` and `z`.
type Row = [f64; 3];

pub struct Function {
    pub name: &'static str,
    expression: &'static str,
    /// For floats and for doubles.
    max_ulps: [f64; 2],
    /// Where the random operands lie.
    range: Range<f64>,
    reference: fn(Row) -> f64,
}

const fn function(
    name: &'static str,
    expression: &'static str,
    max_ulps: [f64; 2],
    range: Range<f64>,
    reference: fn(Row) -> f64,
) -> Function {
    Function { name, expression, max_ulps, range, reference }
}

pub const FUNCTIONS: &[Function] = &[
    function("add", "x + y", [ROUNDED; 2], -1e6..1e6, |[x, y, _]| x + y),
    function("add_zero", "x + 0", [ROUNDED; 2], -1e6..1e6, |[x, ..]| x + 0.0),
    function("multiply", "x * y", [ROUNDED; 2], -1e6..1e6, |[x, y, _]| x * y),
    function("multiply_by_zero", "x * 0", [ROUNDED; 2], -1e6..1e6, |[x, ..]| x * 0.0),
    function("divide", "x / y", [2.5, ROUNDED], -1e6..1e6, |[x, y, _]| x / y),
    function("fma", "fma(x, y, z)", [ROUNDED; 2], -4.0..4.0, |[x, y, z]| libm::fma(x, y, z)),
    function("sqrt", "sqrt(x)", [3.0, ROUNDED], 0.0..1e6, |[x, ..]| x.sqrt()),
    function("rsqrt", "rsqrt(x)", [2.0; 2], 0.0..1e6, |[x, ..]| 1.0 / x.sqrt()),
    function("rint", "rint(x)", [ROUNDED; 2], -1e7..1e7, |[x, ..]| x.round_ties_even()),
    function("fmod", "fmod(x, y)", [ROUNDED; 2], -1e6..1e6, |[x, y, _]| x % y),
    function("exp", "exp(x)", [3.0; 2], -80.0..80.0, |[x, ..]| libm::exp(x)),
    function("exp2", "exp2(x)", [3.0; 2], -120.0..120.0, |[x, ..]| libm::exp2(x)),
    function("log", "log(x)", [3.0; 2], 0.0..1e3, |[x, ..]| libm::log(x)),
    function("pow", "pow(x, y)", [16.0; 2], 0.0..20.0, |[x, y, _]| libm::pow(x, y)),
    function("sin", "sin(x)", [4.0; 2], -1e6..1e6, |[x, ..]| libm::sin(x)),
    function("cos", "cos(x)", [4.0; 2], -1e6..1e6, |[x, ..]| libm::cos(x)),
    function("atan2", "atan2(x, y)", [6.0; 2], -1e3..1e3, |[x, y, _]| x.atan2(y)),
    function("tanh", "tanh(x)", [5.0; 2], -20.0..20.0, |[x, ..]| x.tanh()),
];

/// The type that the device computes in. The host holds both as `f64`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Precision {
    Float,
    Double,
}

impl Precision {
    pub fn type_name(self) -> &'static str {
        match self {
            Self::Float => "float",
            Self::Double => "double",
        }
    }

    fn round(self, value: f64) -> f64 {
        match self {
            Self::Float => (value as f32).into(),
            Self::Double => value,
        }
    }

    fn upload(self, cl: &Cl, values: &[f64]) -> Mem {
        match self {
            Self::Float => cl.buffer(&values.iter().map(|&value| value as f32).collect::<Vec<_>>()),
            Self::Double => cl.buffer(values),
        }
    }

    fn download(self, cl: &Cl, buffer: &Mem) -> Vec<f64> {
        match self {
            Self::Float => cl.read::<f32>(buffer).into_iter().map(f64::from).collect(),
            Self::Double => cl.read(buffer),
        }
    }

    /// The error in units of the last place. It is infinite for a wrong NaN, infinity or sign of zero.
    fn error_in_ulps(self, found: f64, exact: f64) -> f64 {
        const EXPONENT_BITS: u64 = 0x7ff << 52;
        let (epsilon, smallest_normal) = match self {
            Self::Float => (f32::EPSILON.into(), f32::MIN_POSITIVE.into()),
            Self::Double => (f64::EPSILON, f64::MIN_POSITIVE),
        };
        if exact == 0.0 || !self.round(exact).is_finite() || !found.is_finite() {
            let is_same = found.to_bits() == self.round(exact).to_bits() || found.is_nan() && exact.is_nan();
            return if is_same { 0.0 } else { f64::INFINITY };
        }
        // A device may flush a denormal result.
        if exact.abs() < smallest_normal && found == 0.0 {
            return 0.0;
        }
        let power_of_two = f64::from_bits(exact.to_bits() & EXPONENT_BITS).max(smallest_normal);
        (found - exact).abs() / (power_of_two * epsilon)
    }
}

/// Every pair of special values, and then random operands of many magnitudes.
fn operands(range: &Range<f64>, precision: Precision) -> Vec<Row> {
    let mut rows: Vec<Row> = SPECIAL_VALUES.iter().flat_map(|&x| SPECIAL_VALUES.map(|y| [x, y, 1.0])).collect();
    let mut random = fastrand::Rng::with_seed(1);
    let mut operand = || {
        let halvings = if random.bool() { 0 } else { random.i32(1..24) };
        precision.round((range.start + random.f64() * (range.end - range.start)) * 0.5_f64.powi(halvings))
    };
    rows.extend((0..RANDOM_ROWS).map(|_| [operand(), operand(), operand()]));
    rows
}

pub fn check(cl: &Cl, function: &Function, precision: Precision) -> Result<Verdict> {
    if precision == Precision::Double && !cl.has("cl_khr_fp64") {
        return Ok(Verdict::Skipped("the device lacks cl_khr_fp64".into()));
    }
    let (real, expression) = (precision.type_name(), function.expression);
    let source = format!(
        "kernel void evaluate(global const {real} *rows, global {real} *results) {{
            size_t i = get_global_id(0);
            {real} x = rows[3 * i], y = rows[3 * i + 1], z = rows[3 * i + 2];
            results[i] = {expression};
        }}"
    );
    let rows = operands(&function.range, precision);
    let (input, output) = (precision.upload(cl, rows.as_flattened()), precision.upload(cl, &vec![0.0; rows.len()]));
    cl.run(cl.kernel(&source, "evaluate").set(&[&input, &output]), &[rows.len()], &[]);

    let allowed = match (precision, function.max_ulps) {
        (Precision::Float, [ulps, _]) => ulps,
        (Precision::Double, [_, ROUNDED]) => ROUNDED,
        // The host's own double can be off by one.
        (Precision::Double, [_, ulps]) => ulps + 1.0,
    };
    let differences = rows.iter().zip(precision.download(cl, &output)).filter_map(|(&row, found)| {
        let exact = (function.reference)(row);
        let (error, expected) = (precision.error_in_ulps(found, exact), precision.round(exact));
        (error > allowed).then(|| format!("for [x, y, z] = {row:?} it is {found:?}, not {expected:?} ({error:.1} ulp)"))
    });
    none_wrong(&format!("`{expression}`, to within {allowed} ulp"), rows.len(), differences)?;
    Ok(Verdict::Passed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_are_measured_in_the_devices_type() {
        assert_eq!(Precision::Float.error_in_ulps(3.0_f32.next_up().into(), 3.0), 1.0);
        assert_eq!(Precision::Double.error_in_ulps((-3.0_f64).next_up().next_up(), -3.0), 2.0);
        for (found, exact) in [(f64::NAN, f64::NAN), (f64::INFINITY, 1e300), (0.0, 1e-40), (-0.0, -0.0)] {
            assert_eq!(Precision::Float.error_in_ulps(found, exact), 0.0, "{found} for {exact}");
        }
        for (found, exact) in [(f64::NAN, 1.0), (1.0, f64::NAN), (f64::INFINITY, 1.0), (0.0, -0.0)] {
            assert_eq!(Precision::Float.error_in_ulps(found, exact), f64::INFINITY, "{found} for {exact}");
        }
    }
}
