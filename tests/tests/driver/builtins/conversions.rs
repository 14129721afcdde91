//! Every conversion, with each rounding mode and with saturation, and the loads and stores of halves.

use tests::Cl;

use super::scalar::{ALL, FLOAT, HALF, Rounding, Scalar, USHORT};
use super::{evaluate, for_types, judge_all};

const MODES: [(&str, Rounding); 4] =
    [("_rte", f64::round_ties_even), ("_rtz", f64::trunc), ("_rtp", f64::ceil), ("_rtn", f64::floor)];

#[derive(Clone, Copy)]
struct Conversion {
    to: Scalar,
    rounding: Rounding,
    saturate: bool,
}

impl Conversion {
    /// The result's bits, or `None` where they are undefined.
    fn of_integer(self, value: i128) -> Option<u64> {
        if !self.to.is_float() {
            return Some(if self.saturate { self.to.saturate(value) } else { value } as u64 & self.to.mask());
        }
        // A double cannot hold the value, so it is rounded from its last kept bit and two that stand for the rest.
        let dropped = (128 - value.abs().leading_zeros()).saturating_sub(self.to.digits());
        let (kept, rest) = (value.abs() >> dropped, value.abs() & ((1 << dropped) - 1));
        let fraction = if rest == 0 { 0.0 } else { 0.5 + 0.25 * ((2 * rest).cmp(&(1 << dropped)) as i8 as f64) };
        let last = (self.rounding)(((kept & 1) as f64 + fraction) * value.signum() as f64) as i128;
        self.of_float((((kept & !1) * value.signum() + last) << dropped) as f64)
    }

    fn of_float(self, value: f64) -> Option<u64> {
        if self.to.is_float() {
            return Some(self.to.encode(self.to.round(value, self.rounding)));
        }
        let whole = (self.rounding)(value) as i128;
        let defined = self.saturate || (!value.is_nan() && whole == self.to.saturate(whole));
        self.of_integer(whole).filter(|_| defined)
    }
}

/// Adds operands at and beside the limits of every type, and halfway between neighbours of the narrower formats.
fn rows(from: Scalar) -> Vec<[u64; 1]> {
    let mut rows = from.rows(1500);
    let mut near = |bits: u64| rows.extend((-2..3).map(|step| [bits.wrapping_add_signed(step) & from.mask()]));
    for &to in ALL {
        for bits in to.rows::<1>(60).concat() {
            let value = to.value(bits) + if to.is_float() { to.ulp(to.value(bits)) / 2.0 } else { 0.5 };
            near(if from.is_float() { from.encode(value) } else { value as i128 as u64 });
        }
    }
    rows
}

fn check(cl: &Cl, from: Scalar) {
    let (mut expressions, mut conversions) = (Vec::new(), Vec::new());
    for &to in ALL.iter().filter(|to| to.is_on(cl)) {
        let default: Rounding = if to.is_float() { f64::round_ties_even } else { f64::trunc };
        let modes = MODES.into_iter().filter(|_| from.is_float() || to.is_float()).chain([("", default)]);
        for (suffix, rounding) in modes {
            for (infix, saturate) in [("", false), ("_sat", true)].into_iter().take(if to.is_float() { 1 } else { 2 }) {
                expressions.push((to, format!("convert_{}{infix}{suffix}(x)", to.name)));
                conversions.push((Conversion { to, rounding, saturate }, to.flushes(cl)));
            }
        }
    }
    if from.is_float() && from != HALF {
        for (suffix, rounding) in MODES.into_iter().chain([("", MODES[0].1)]) {
            expressions.push((USHORT, format!("vstore_half{suffix}(x, 0, (private half *)&h), h")));
            conversions.push((Conversion { to: HALF, rounding, saturate: false }, false));
        }
    }

    let (rows, from_flushes) = (rows(from), from.flushes(cl));
    judge_all(&expressions, &evaluate(cl, from, "", &expressions, &rows), |index, row, got| {
        let ((conversion, to_flushes), [x]) = (conversions[index], rows[row]);
        let (to, value) = (conversion.to, from.value(x));
        let want = if from.is_float() { conversion.of_float(value) } else { conversion.of_integer(from.integer(x)) }?;
        let flushed = (from_flushes && from.is_denormal(value)) || (to_flushes && to.is_denormal(value));
        let right = got == want || (to.value(got).is_nan() && value.is_nan()) || (flushed && to.value(got) == 0.0);
        (!right).then(|| format!("x = {value:e} ({x:#x}) gave {got:#x}, not {want:#x}"))
    });
}

for_types!(check: from_char CHAR, from_uchar UCHAR, from_short SHORT, from_ushort USHORT);
for_types!(check: from_int INT, from_uint UINT, from_long LONG, from_ulong ULONG);
for_types!(check: from_half HALF, from_float FLOAT, from_double DOUBLE);

#[test]
fn every_half_loads_exactly() {
    let expressions = [(FLOAT, "vload_half(0, (private half *)&x)".to_owned())];
    let rows: Vec<_> = (0..1 << 16).map(|bits| [bits]).collect();
    judge_all(&expressions, &evaluate(&tests::open(), USHORT, "", &expressions, &rows), |_, row, got| {
        let (got, want) = (FLOAT.value(got), HALF.value(row as u64));
        (FLOAT.distance(got, want) != 0.0).then(|| format!("{row:#x} gave {got:e}, not {want:e}"))
    });
}
