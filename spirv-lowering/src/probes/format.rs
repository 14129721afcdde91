//! Floats of any width, held in doubles.

use half::f16;

use crate::ir::Ty;

#[derive(Clone, Copy)]
pub struct Format(pub Ty);

/// 2 to the power of `exponent`, which may give a denormal.
pub fn power_of_two(exponent: i32) -> f64 {
    match exponent {
        ..-1022 => f64::from_bits(1 << (exponent + 1074)),
        _ => f64::from_bits(((exponent + 1023) as u64) << 52),
    }
}

impl Format {
    /// The bits of the significand, with the leading one.
    pub fn digits(self) -> i32 {
        match self.0 {
            Ty::F16 => 11,
            Ty::F32 => 24,
            _ => 53,
        }
    }

    /// The largest exponent. The smallest normal one is `1 - bias`.
    pub fn bias(self) -> i32 {
        (1 << (self.0.bits() as i32 - self.digits() - 1)) - 1
    }

    pub fn smallest_normal(self) -> f64 {
        power_of_two(1 - self.bias())
    }

    /// The distance from 1 to the next number.
    pub fn epsilon(self) -> f64 {
        power_of_two(1 - self.digits())
    }

    /// The bits of the nearest number.
    pub fn encode(self, value: f64) -> u64 {
        match self.0 {
            Ty::F16 if !value.is_finite() => f16::from_f64(value).to_bits().into(),
            Ty::F16 => {
                // `half` may round a double twice, so it is given one that needs no rounding.
                let exponent = ((value.to_bits() >> 52 & 0x7ff) as i32 - 1023).max(1 - self.bias());
                let unit = power_of_two(exponent) * self.epsilon();
                f16::from_f64((value / unit).round_ties_even() * unit).to_bits().into()
            }
            Ty::F32 => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        }
    }

    /// Bits above the format's own are ignored.
    pub fn decode(self, bits: u64) -> f64 {
        match self.0 {
            Ty::F16 => f16::from_bits(bits as u16).to_f64(),
            Ty::F32 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    pub fn round(self, value: f64) -> f64 {
        self.decode(self.encode(value))
    }
}
