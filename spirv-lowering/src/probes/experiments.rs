//! What the probes compute, on which operands, and what an ideal driver gives.

use fastrand::Rng;

use super::format::{Format, power_of_two};
use crate::ir::Ty;

/// One work-item computes each row.
pub const ROWS: usize = 1024;

/// What is true of a driver that passes all the experiments with this claim.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Claim {
    Runs,
    FusedFma,
    KeepsDenormals,
    ExactDivideSqrt,
    PreciseExp2,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    Copy,
    Add,
    Mul,
    /// A product in the next wider type, with the conversions to it and back.
    WideMul,
    Div,
    Fma,
    Max,
    /// 1 if the first operand is less than the second, and else 0.
    Less,
    Sqrt,
    InverseSqrt,
    Exp2,
}

/// How an operand reaches the instruction. A driver may use other code for each: it folds constants, turns a division
/// by one into a product, and has a scalar unit for what all work-items share.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    Varying,
    /// Every work-item loads the first row's.
    Uniform,
    /// The first row's is in the shader.
    Constant,
}
use Source::{Constant, Uniform, Varying};

type Row = [f64; 3];

pub struct Experiment {
    pub claim: Claim,
    pub operation: Operation,
    pub sources: [Source; 3],
    pub rows: Vec<Row>,
    /// How many steps from the correctly rounded result are allowed.
    tolerance: u64,
}

impl Experiment {
    /// `row` makes each row, given its number.
    fn new(claim: Claim, operation: Operation, sources: [Source; 3], row: impl FnMut(usize) -> Row) -> Self {
        let mut rows: Vec<Row> = (0..ROWS).map(row).collect();
        let first = rows[0];
        for column in (0..3).filter(|&column| sources[column] != Varying) {
            rows.iter_mut().for_each(|row| row[column] = first[column]);
        }
        Experiment { claim, operation, sources, rows, tolerance: 0 }
    }

    /// The correctly rounded result. A double has so many digits that rounding to it first changes no narrower result,
    /// except that of an f32 multiply-add.
    pub fn expected(&self, format: Format, [a, b, c]: Row) -> f64 {
        format.round(match self.operation {
            Operation::Copy => a,
            Operation::Add => a + b,
            Operation::Mul | Operation::WideMul => a * b,
            Operation::Div => a / b,
            Operation::Fma if format.0 == Ty::F32 => libm::fmaf(a as f32, b as f32, c as f32).into(),
            Operation::Fma => libm::fma(a, b, c),
            Operation::Max => a.max(b),
            Operation::Less => f64::from(a < b),
            Operation::Sqrt => a.sqrt(),
            Operation::InverseSqrt => 1.0 / a.sqrt(),
            Operation::Exp2 => libm::exp2(a),
        })
    }

    /// Without denormals, rows with a tiny operand are ignored, and a tiny result need only be tiny.
    pub fn passes(&self, format: Format, results: &[u64], with_denormals: bool) -> bool {
        let is_tiny = |value: f64| value.abs() <= format.smallest_normal();
        self.rows.iter().zip(results).all(|(&row, &bits)| {
            let (expected, found) = (self.expected(format, row), format.decode(bits));
            if !with_denormals && row.iter().any(|&operand| operand != 0.0 && is_tiny(operand)) {
                true
            } else if !with_denormals && is_tiny(expected) {
                is_tiny(found)
            } else if expected.is_nan() {
                found.is_nan()
            } else {
                let tolerance = if expected.is_finite() && found.is_finite() { self.tolerance } else { 0 };
                format.encode(found).abs_diff(format.encode(expected)) <= tolerance
            }
        })
    }
}

/// Makes operands. They are the same in every run.
struct Numbers {
    format: Format,
    random: Rng,
}

impl Numbers {
    /// An integer with as many bits as the significand.
    fn integer(&mut self) -> u64 {
        let digits = self.format.digits();
        self.random.u64(1 << (digits - 1)..1 << digits)
    }

    /// A number in [1, 2).
    fn significand(&mut self) -> f64 {
        self.integer() as f64 * self.format.epsilon()
    }

    /// A number of either sign, with one of these exponents.
    fn within(&mut self, exponents: std::ops::RangeInclusive<i32>) -> f64 {
        let sign = if self.random.bool() { 1.0 } else { -1.0 };
        self.format.round(sign * self.significand() * power_of_two(self.random.i32(exponents)))
    }

    fn denormal(&mut self) -> f64 {
        let smallest_normal = 1 - self.format.bias();
        self.within(smallest_normal - self.format.digits() + 4..=smallest_normal - 2)
    }

    /// Any number: of any size, or sometimes a special one.
    fn any(&mut self) -> f64 {
        match self.random.u32(..32) {
            0 => [0.0, -0.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN][self.random.usize(..5)],
            1 => self.denormal(),
            2 => self.within(self.format.bias() - 1..=self.format.bias()),
            _ => self.within(1 - self.format.bias()..=self.format.bias()),
        }
    }

    /// Operands for which some way of rounding twice is wrong.
    fn multiply_add(&mut self, row: usize) -> Row {
        let (format, half_range) = (self.format, power_of_two(self.format.bias() / 2));
        let (a, b) = (self.within(1..=3), self.within(1..=3));
        match row % 4 {
            // Only the product's rounding error is left.
            0 => [a, b, -format.round(a * b)],
            // The product is half-way between two numbers, and an addend that even a double would lose decides.
            1 => {
                let (low, high) = (format.digits() / 2, format.digits() - format.digits() / 2);
                let mut factor =
                    |bits: i32| (1.0 + f64::from(self.random.u32(..4) * 2 + 1) * power_of_two(-bits)) * half_range;
                [factor(low), factor(high), (2.0 * format.smallest_normal()).copysign(a)]
            }
            // The product overflows, and the sum does not.
            2 => [1.5 * power_of_two(format.bias()), 1.5, -self.significand() * power_of_two(format.bias())],
            _ => [a, b, self.within(0..=6)],
        }
    }

    /// A dividend and a divisor whose quotient is as near to half-way between two numbers as any can be.
    fn hard_quotient(&mut self) -> Row {
        let modulus = 2u128 << self.format.digits();
        // Solves midpoint * divisor = dividend * modulus ± 1. Each of Newton's steps doubles the inverse's bits.
        let divisor = u128::from(self.integer() | 1);
        let inverse = (0..6).fold(1u128, |x, _| x.wrapping_mul(2u128.wrapping_sub(divisor.wrapping_mul(x))));
        let midpoint = (inverse % modulus).max(modulus - inverse % modulus);
        let dividend = (midpoint * divisor + 1) / modulus;
        [dividend as f64, divisor as f64, 0.0]
    }

    /// The root of a number next to 1 is very nearly half-way between two numbers.
    fn hard_root(&mut self) -> f64 {
        let steps = f64::from(self.random.u32(..64) * 2 + 1) * self.format.epsilon();
        if self.random.bool() { 1.0 + steps } else { 1.0 - steps / 2.0 }
    }
}

/// `has_wider` says whether the device has the next wider float.
pub fn all(format: Format, has_wider: bool) -> Vec<Experiment> {
    let numbers = &mut Numbers { format, random: Rng::with_seed(1) };
    let mut all = vec![Experiment::new(Claim::Runs, Operation::Copy, [Varying; 3], |_| [numbers.significand(); 3])];
    all.extend(fused_fma(numbers));
    all.extend(keeps_denormals(numbers, has_wider));
    // The library computes halves' quotients, roots and powers as floats.
    if format.0 != Ty::F16 {
        all.extend(exact_divide_sqrt(numbers));
    }
    if format.0 == Ty::F32 {
        all.extend(precise_exp2(numbers));
    }
    all
}

fn fused_fma(numbers: &mut Numbers) -> [Experiment; 7] {
    let mixes = [
        [Varying; 3],
        [Varying, Varying, Constant],
        [Varying, Constant, Varying],
        [Varying, Constant, Constant],
        [Varying, Uniform, Uniform],
        [Uniform; 3],
        [Constant; 3],
    ];
    mixes.map(|sources| {
        // The rows at the ends of the range are of use only with all three of their own operands.
        let kind = |row: usize| if sources == [Varying; 3] { row } else { row % 2 * 3 };
        Experiment::new(Claim::FusedFma, Operation::Fma, sources, |row| numbers.multiply_add(kind(row)))
    })
}

fn keeps_denormals(numbers: &mut Numbers, has_wider: bool) -> Vec<Experiment> {
    use Operation::*;
    let mut all = Vec::new();
    for operation in [Add, Mul, WideMul, Fma, Max, Less, Div, Sqrt, InverseSqrt] {
        let is_inexact = matches!(operation, Div | Sqrt | InverseSqrt);
        // The library computes doubles' quotients and roots from normal numbers, unless the driver's are exact.
        let is_unused = numbers.format.0 == Ty::F64 && is_inexact;
        if is_unused || operation == WideMul && !has_wider {
            continue;
        }
        for sources in [[Varying; 3], [Uniform; 3], [Varying, Constant, Constant]] {
            let experiment = Experiment::new(Claim::KeepsDenormals, operation, sources, |_| match operation {
                Mul | WideMul | Fma | Div => [numbers.denormal(), 2.0, numbers.denormal()],
                _ => [numbers.denormal().abs(), numbers.denormal().abs(), 0.0],
            });
            all.push(Experiment { tolerance: if is_inexact { 2 } else { 0 }, ..experiment });
        }
    }
    all
}

fn exact_divide_sqrt(numbers: &mut Numbers) -> Vec<Experiment> {
    let new = |operation, sources, row: &mut dyn FnMut(usize) -> Row| {
        Experiment::new(Claim::ExactDivideSqrt, operation, sources, row)
    };
    let mut all = vec![
        new(Operation::Div, [Varying; 3], &mut |_| [numbers.any(), numbers.any(), 0.0]),
        new(Operation::Div, [Constant, Varying, Varying], &mut |_| [1.0, numbers.any(), 0.0]),
        new(Operation::Sqrt, [Varying; 3], &mut |_| [numbers.any(), 0.0, 0.0]),
    ];
    for sources in [[Varying; 3], [Varying, Uniform, Varying], [Varying, Constant, Varying], [Uniform; 3]] {
        all.push(new(Operation::Div, sources, &mut |_| numbers.hard_quotient()));
    }
    for sources in [[Varying; 3], [Uniform; 3]] {
        all.push(new(Operation::Sqrt, sources, &mut |_| [numbers.hard_root(), 0.0, 0.0]));
    }
    all
}

fn precise_exp2(numbers: &mut Numbers) -> Vec<Experiment> {
    let experiment = |index: usize| {
        let sources = if index == 0 { [Uniform; 3] } else { [Varying; 3] };
        let experiment = Experiment::new(Claim::PreciseExp2, Operation::Exp2, sources, |_| match index {
            1 => [numbers.any(), 0.0, 0.0],
            2 => [numbers.within(6..=7), 0.0, 0.0],
            _ => [numbers.within(-4..=5), 0.0, 0.0],
        });
        Experiment { tolerance: 2, ..experiment }
    };
    (0..8).map(experiment).collect()
}
