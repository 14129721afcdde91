//! OpenCL C's scalar types as data: their values, their rounding, and operands that find faults in them.

use std::f64::consts::{FRAC_PI_2, PI};

use fastrand::Rng;
use half::f16;
use tests::Cl;
use tests::sys::*;

pub const PRAGMAS: &str = "#ifdef cl_khr_fp16\n#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n#endif\n";

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Signed,
    Unsigned,
    Float,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Scalar {
    pub name: &'static str,
    pub kind: Kind,
    pub bits: u32,
}

macro_rules! scalars {
    ($($constant:ident $name:literal $kind:ident $bits:literal,)*) => {
        $(pub const $constant: Scalar = Scalar { name: $name, kind: Kind::$kind, bits: $bits };)*
        pub const ALL: &[Scalar] = &[$($constant),*];
    };
}

scalars! {
    CHAR "char" Signed 8,
    UCHAR "uchar" Unsigned 8,
    SHORT "short" Signed 16,
    USHORT "ushort" Unsigned 16,
    INT "int" Signed 32,
    UINT "uint" Unsigned 32,
    LONG "long" Signed 64,
    ULONG "ulong" Unsigned 64,
    HALF "half" Float 16,
    FLOAT "float" Float 32,
    DOUBLE "double" Float 64,
}

/// Rounds to an integer in one of the four modes.
pub type Rounding = fn(f64) -> f64;

impl Scalar {
    pub fn is_on(self, cl: &Cl) -> bool {
        match self {
            HALF => cl.has("cl_khr_fp16"),
            DOUBLE => cl.has("cl_khr_fp64"),
            _ => true,
        }
    }

    pub fn is_float(self) -> bool {
        self.kind == Kind::Float
    }

    /// Picks what belongs to half, float or double.
    pub fn choose<T: Copy>(self, options: [T; 3]) -> T {
        options[self.bits.ilog2() as usize - 4]
    }

    pub fn flushes(self, cl: &Cl) -> bool {
        let query = || self.choose([CL_DEVICE_HALF_FP_CONFIG, CL_DEVICE_SINGLE_FP_CONFIG, CL_DEVICE_DOUBLE_FP_CONFIG]);
        self.is_float() && cl.device_info::<cl_device_fp_config>(query()) & CL_FP_DENORM == 0
    }

    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits)
    }

    pub fn min(self) -> i128 {
        if self.kind == Kind::Signed { -1 << (self.bits - 1) } else { 0 }
    }

    pub fn max(self) -> i128 {
        self.min() + i128::from(self.mask())
    }

    pub fn integer(self, bits: u64) -> i128 {
        let value = i128::from(bits & self.mask());
        if value > self.max() { value - (1 << self.bits) } else { value }
    }

    pub fn saturate(self, value: i128) -> i128 {
        value.clamp(self.min(), self.max())
    }

    pub fn value(self, bits: u64) -> f64 {
        match self {
            HALF => f16::from_bits(bits as u16).to_f64(),
            FLOAT => f32::from_bits(bits as u32).into(),
            DOUBLE => f64::from_bits(bits),
            _ => self.integer(bits) as f64,
        }
    }

    /// The bits of the nearest value of a floating-point type.
    pub fn encode(self, value: f64) -> u64 {
        let value = self.round(value, f64::round_ties_even);
        self.choose([f16::from_f64(value).to_bits().into(), (value as f32).to_bits().into(), value.to_bits()])
    }

    pub fn digits(self) -> u32 {
        self.choose([11, 24, 53])
    }

    pub fn smallest_normal(self) -> f64 {
        self.choose([f16::MIN_POSITIVE.to_f64(), f32::MIN_POSITIVE.into(), f64::MIN_POSITIVE])
    }

    pub fn largest(self) -> f64 {
        self.choose([f16::MAX.to_f64(), f32::MAX.into(), f64::MAX])
    }

    pub fn is_denormal(self, value: f64) -> bool {
        value != 0.0 && value.abs() < self.smallest_normal()
    }

    pub fn ulp(self, value: f64) -> f64 {
        let binade = f64::from_bits(value.abs().clamp(self.smallest_normal(), f64::MAX).to_bits() >> 52 << 52);
        binade / (1u64 << (self.digits() - 1)) as f64
    }

    pub fn round(self, value: f64, rounding: Rounding) -> f64 {
        if !value.is_finite() {
            return value;
        }
        let rounded = rounding(value / self.ulp(value)) * self.ulp(value);
        if rounded.abs() <= self.largest() {
            return rounded;
        }
        let outward = rounding(0.75f64.copysign(value)) != 0.0;
        if outward { f64::INFINITY } else { self.largest() }.copysign(value)
    }

    /// How many ulp `got` is from `want`. A wrong NaN or infinity, or a zero of the wrong sign, is infinitely far.
    pub fn distance(self, got: f64, want: f64) -> f64 {
        if !got.is_finite() || !want.is_finite() || (got == 0.0 && want == 0.0) {
            let same = got.to_bits() == self.round(want, f64::round_ties_even).to_bits();
            return if same || (got.is_nan() && want.is_nan()) { 0.0 } else { f64::INFINITY };
        }
        (got - want).abs() / self.ulp(want)
    }

    /// The bits of the values at which functions change their behaviour.
    pub fn edges(self) -> Vec<u64> {
        let top = 1 << (self.bits - 1);
        if !self.is_float() {
            return vec![0, 1, 2, 3, top - 2, top - 1, top, top + 1, self.mask() - 1, self.mask()];
        }
        let values = [0.0, 0.25, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, PI, f64::INFINITY, f64::NAN];
        let scales = [self.smallest_normal(), self.largest(), (1u64 << self.digits()) as f64 - 1.0];
        let neighbours = [1, self.encode(0.5) - 1, self.encode(1.0) - 1, self.encode(1.0) + 1, self.encode(2.0) - 1];
        let near_denormal = [self.encode(self.smallest_normal()) - 1, self.encode(self.smallest_normal()) + 1];
        let positive =
            values.into_iter().chain(scales).map(|value| self.encode(value)).chain(neighbours).chain(near_denormal);
        positive.flat_map(|bits| [bits, bits ^ top]).collect()
    }

    pub fn random(self, rng: &mut Rng) -> u64 {
        if !self.is_float() {
            // Runs of equal bits at either end make carries and ties.
            let run = (rng.i64(..) >> rng.u32(..64) << rng.u32(..self.bits)) as u64;
            return [rng.u64(..), run, run.wrapping_add(1), run.wrapping_sub(1)][rng.usize(..4)] & self.mask();
        }
        let unit = rng.f64() * 2.0 - 1.0;
        self.encode(match rng.u8(..8) {
            0 | 1 => self.value(rng.u64(..)),
            2 => unit,
            3 => unit * 8.0,
            4 => unit * self.largest().ln() * 1.1,
            5 => 1.0 + unit * 0.5f64.powi(rng.i32(0..self.digits() as i32)),
            6 => (unit * 2f64.powi(rng.i32(2..18))).round() * if rng.bool() { 0.5 } else { FRAC_PI_2 },
            _ => unit * 2f64.powi(rng.i32(-30..66)),
        })
    }

    /// Every pair of edges in the first two columns, then `extra` random rows.
    pub fn rows<const N: usize>(self, extra: usize) -> Vec<[u64; N]> {
        let (edges, mut rng) = (self.edges(), Rng::with_seed(self.bits.into()));
        let mut rows = Vec::new();
        for pair in 0..edges.len().pow(N.min(2) as u32) {
            let fixed = [pair % edges.len(), pair / edges.len()];
            rows.push(std::array::from_fn(|j| {
                edges[fixed.get(j).copied().unwrap_or_else(|| rng.usize(..edges.len()))]
            }));
        }
        rows.extend((0..extra).map(|_| std::array::from_fn(|_| self.random(&mut rng))));
        rows
    }
}
