//! `fma` rounds once on every path: the driver's instruction, doubles, and each type's own arithmetic.

use fastrand::Rng;
use tests::sys::*;
use tests::{Child, Cl};

use super::scalar::{DOUBLE, FLOAT, Scalar};
use super::{evaluate, judge_all};

const ROWS: usize = 1 << 17;

/// The bits of a float's fields.
#[derive(Clone, Copy)]
struct Format {
    fraction: u32,
    exponent: u32,
}

impl Format {
    fn largest_field(self) -> i32 {
        (1 << self.exponent) - 1
    }

    fn sign(self) -> u64 {
        1 << (self.fraction + self.exponent)
    }

    fn field(self, bits: u64) -> i32 {
        (bits >> self.fraction) as i32 & self.largest_field()
    }

    /// Fractions of few bits, or of nearly all, make ties and long carries common.
    fn number(self, random: &mut Rng, field: i32) -> u64 {
        let sparse = (0..random.u32(..4)).fold(0, |bits, _| bits | 1 << random.u32(..self.fraction));
        let fraction = [sparse, sparse, !sparse, random.u64(..)][random.usize(..4)] & ((1 << self.fraction) - 1);
        let sign = if random.bool() { self.sign() } else { 0 };
        sign | (field.clamp(0, self.largest_field()) as u64) << self.fraction | fraction
    }

    /// The product is often near an end of the range, and the addend near enough to the product to matter.
    fn operands(self, random: &mut Rng) -> [u64; 3] {
        let (largest, digits) = (self.largest_field(), self.fraction as i32);
        let product = [0, largest, random.i32(0..largest)][random.usize(..3)] + random.i32(-digits - 4..digits);
        let a = random.i32(-8..largest + 8).clamp(0, largest);
        let lead = [random.i32(-1..=1), random.i32(-3 * digits..digits + 8), random.i32(-largest..largest)];
        let c = product + lead[random.usize(..3)];
        [a, product - a + largest / 2, c].map(|field| self.number(random, field))
    }
}

fn check(cl: &Cl, scalar: Scalar, format: Format, config: cl_uint, exact: fn([u64; 3]) -> u64) {
    let mut random = Rng::with_seed(1);
    let rows: Vec<[u64; 3]> = (0..ROWS).map(|_| format.operands(&mut random)).collect();
    let keeps_denormals = cl.device_info::<u64>(config) & CL_FP_DENORM != 0;
    let magnitude = |bits: u64| bits & !format.sign();
    let is_nan = |bits: u64| magnitude(bits) > (format.largest_field() as u64) << format.fraction;
    let is_right = |row: [u64; 3], found: u64| {
        let expected = exact(row);
        // A result that only rounding makes normal may be flushed too.
        let is_flushed = !keeps_denormals && magnitude(found) == 0 && magnitude(expected) <= 1 << format.fraction;
        found == expected || is_nan(found) && is_nan(expected) || is_flushed
    };
    // Without denormals each tiny operand may count as zero, or as itself.
    let flushed = |row: [u64; 3], which: usize| {
        [0, 1, 2].map(|at| {
            if which >> at & 1 == 1 && format.field(row[at]) == 0 { row[at] & format.sign() } else { row[at] }
        })
    };
    let expressions = [(scalar, "fma(x, y, z)".to_owned())];
    for options in ["", "-cl-mad-enable"] {
        judge_all(&expressions, &evaluate(cl, scalar, options, &expressions, &rows), |_, row, found| {
            let (row, readings) = (rows[row], if keeps_denormals { 1 } else { 8 });
            let is_wrong = !(0..readings).any(|which| is_right(flushed(row, which), found));
            is_wrong.then(|| format!("{row:x?} gives {found:x}, and not {:x}", exact(row)))
        });
    }
}

#[test]
fn ties_and_the_ends_of_the_range() {
    let child = Child::of(|| {
        let cl = tests::open();
        check(&cl, FLOAT, Format { fraction: 23, exponent: 8 }, CL_DEVICE_SINGLE_FP_CONFIG, |row| {
            let [a, b, c] = row.map(|bits| f32::from_bits(bits as u32));
            libm::fmaf(a, b, c).to_bits().into()
        });
        if DOUBLE.is_on(&cl) {
            check(&cl, DOUBLE, Format { fraction: 52, exponent: 11 }, CL_DEVICE_DOUBLE_FP_CONFIG, |row| {
                let [a, b, c] = row.map(f64::from_bits);
                libm::fma(a, b, c).to_bits()
            });
        }
    });
    for settings in [&[][..], &[("CLVK_FP64", "off")], &[("CLVK_PROFILE", "adreno6xx")]] {
        child.run(settings);
    }
}
