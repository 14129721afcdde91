//! The math and common functions, within the specification's ulp bounds and with its edge cases.
//!
//! The references are the host's double functions. For double results they are themselves off by up to an ulp, which
//! the bounds absorb.

use std::f64::consts::PI;

use fastrand::Rng;
use tests::Cl;
use tests::sys::{CL_DEVICE_SINGLE_FP_CONFIG, CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT, cl_device_fp_config};

use super::denormals::rows_near_underflow;
use super::scalar::{DOUBLE, FLOAT, INT, Scalar};
use super::{evaluate, for_types, judge_all};

unsafe extern "C" {
    safe fn acosh(x: f64) -> f64;
    safe fn asinh(x: f64) -> f64;
    safe fn atanh(x: f64) -> f64;
    safe fn erf(x: f64) -> f64;
    safe fn erfc(x: f64) -> f64;
    safe fn tgamma(x: f64) -> f64;
    safe fn logb(x: f64) -> f64;
    safe fn ldexp(x: f64, by: i32) -> f64;
    safe fn remainder(x: f64, y: f64) -> f64;
    safe fn lgamma_r(x: f64, sign: &mut i32) -> f64;
    safe fn frexp(x: f64, exponent: &mut i32) -> f64;
}

#[derive(Clone, Copy)]
struct Operands {
    t: Scalar,
    x: f64,
    y: f64,
    z: f64,
    n: i32,
}

#[derive(Clone, Copy)]
struct Case {
    text: &'static str,
    /// For half, float and double. 0 means correctly rounded.
    ulp: [f64; 3],
    /// `None` where the specification leaves the result open.
    reference: fn(Operands) -> Option<f64>,
}

macro_rules! cases {
    ($t:ident $x:ident $y:ident $z:ident $n:ident; $($text:literal $ulp:tt $value:expr $(, if $defined:expr)?;)*) => {
        &[$(Case {
            text: $text,
            ulp: $ulp,
            reference: |operands| {
                #[allow(unused_variables)]
                let Operands { t: $t, x: $x, y: $y, z: $z, n: $n } = operands;
                (true $(&& $defined)?).then(|| $value)
            },
        }),*]
    };
}

const EXACT: [f64; 3] = [0.0; 3];

const ARITHMETIC: &[Case] = cases! { t x y z n;
    "x / y" [1.0, 2.5, 0.0] x / y;
    "(T)1 / x" [0.0, 2.5, 0.0] 1.0 / x;
    "sqrt(x)" [1.5, 3.0, 0.0] x.sqrt();
    "rsqrt(x)" [1.0, 2.0, 2.0] 1.0 / x.sqrt();
    "fma(x, y, z)" EXACT fused(t, x, y, z);
    "fma(x, y, -(x * y))" EXACT fused(t, x, y, -nearest(t, x * y)),
        if [x, y, x * y * t.ulp(1.0)].iter().all(|value| value.abs() > t.smallest_normal());
    "mad(x, (T)2, z)" EXACT 2.0 * x + z, if (2.0 * x).abs() <= t.largest();
    "(float)x" EXACT nearest(FLOAT, x), if !FLOAT.is_denormal(x);
    "fabs(x)" EXACT x.abs();
    "ceil(x)" EXACT x.ceil();
    "floor(x)" EXACT x.floor();
    "trunc(x)" EXACT x.trunc();
    "rint(x)" EXACT x.round_ties_even();
    "round(x)" EXACT x.round();
    "copysign(x, y)" EXACT x.copysign(y), if !y.is_nan();
    "fmin(x, y)" EXACT x.min(y), if x != 0.0 || y != 0.0;
    "fmax(x, y)" EXACT x.max(y), if x != 0.0 || y != 0.0;
    "minmag(x, y)" EXACT if x.abs() < y.abs() { x } else if y.abs() < x.abs() { y } else { x.min(y) }, if x != y;
    "maxmag(x, y)" EXACT if x.abs() > y.abs() { x } else if y.abs() > x.abs() { y } else { x.max(y) }, if x != y;
    "fdim(x, y)" EXACT if x <= y { 0.0 } else { x - y };
    "nextafter(x, y)" EXACT next_after(t, x, y);
    "modf(x, &t)" EXACT if x.is_infinite() { 0.0 } else { x.fract() }.copysign(x);
    "modf(x, &t), t" EXACT x.trunc();
    "fract(x, &t)" EXACT fract(t, x);
    "fract(x, &t), t" EXACT x.floor();
    "frexp(x, &e)" EXACT frexp(x, &mut 0);
    "frexp(x, &e), (int)e" EXACT if x == 0.0 || !x.is_finite() { 0.0 } else { logb(x) + 1.0 };
    "ldexp(x, n)" EXACT ldexp(x, n);
    "logb(x)" EXACT logb(x);
    "(int)ilogb(x)" EXACT f64::from(if x.is_nan() { i32::MAX } else { logb(x) as i32 });
    "fmod(x, y)" EXACT x % y;
    "remainder(x, y)" EXACT remainder(x, y);
    "remquo(x, y, &e)" EXACT remainder(x, y);
    "remquo(x, y, &e), (int)e % 128" EXACT low_quotient(x, y), if (128.0 * y).is_finite();
    "hypot(x, y)" [2.0, 4.0, 4.0] x.hypot(y);
    "sign(x)" EXACT if x.is_nan() { 0.0 } else if x == 0.0 { x } else { x.signum() };
    "step(x, y)" EXACT f64::from(y >= x), if !(x - y).is_nan();
    "clamp(x, (T)-1.5f, (T)2.5f)" EXACT x.clamp(-1.5, 2.5), if !x.is_nan();
    "max(x, (T)1) + min(y, (T)1)" EXACT x.max(1.0) + y.min(1.0), if (x + y).is_finite();
    "degrees(x)" [2.0, 2.0, 2.0] x.to_degrees();
    "radians(x)" [2.0, 2.0, 2.0] x.to_radians();
    "mix((T)2, (T)3, x)" [1.0, 1.0, 1.0] 2.0 + x, if (0.0..=1.0).contains(&x);
    "smoothstep((T)-1, (T)1, x) + (T)1" [4.0, 4.0, 4.0] smoothstep(x) + 1.0, if !x.is_nan();
    "(int)(isnan(x) + 2 * isinf(x) + 4 * isfinite(x) + 8 * isnormal(x))" EXACT class(t, x);
    "(int)signbit(x)" EXACT f64::from(x.is_sign_negative()), if !x.is_nan();
    "(int)(isless(x, y) + 2 * isequal(x, y) + 4 * isunordered(x, y) + 8 * islessgreater(x, y))" EXACT
        x.partial_cmp(&y).map_or(4.0, |order| [9.0, 2.0, 8.0][(order as i8 + 1) as usize]);
    "bitselect(x, y, (T)-0.0f)" EXACT x.copysign(y), if !y.is_nan();
};

const EXPONENTIAL: &[Case] = cases! { t x y z n;
    "exp(x)" [2.0, 3.0, 3.0] x.exp();
    "exp2(x)" [2.0, 3.0, 3.0] x.exp2();
    "exp10(x)" [2.0, 3.0, 3.0] 10f64.powf(x);
    "expm1(x)" [2.0, 3.0, 3.0] x.exp_m1();
    "log(x)" [2.0, 3.0, 3.0] x.ln();
    "log2(x)" [2.0, 3.0, 3.0] x.log2();
    "log10(x)" [2.0, 3.0, 3.0] x.log10();
    "log1p(x)" [2.0, 2.0, 2.0] x.ln_1p();
    "pow(x, y)" [4.0, 16.0, 16.0] x.powf(y);
    "pown(x, n)" [4.0, 16.0, 16.0] x.powf(n.into());
    "powr(x, y)" [4.0, 16.0, 16.0] powr(x, y);
    "rootn(x, n)" [4.0, 16.0, 16.0] rootn(x, n);
    "cbrt(x)" [2.0, 2.0, 2.0] x.cbrt();
    "sinh(x)" [2.0, 4.0, 4.0] x.sinh();
    "cosh(x)" [2.0, 4.0, 4.0] x.cosh();
    "tanh(x)" [2.0, 5.0, 5.0] x.tanh();
    "asinh(x)" [2.0, 4.0, 4.0] asinh(x);
    "acosh(x)" [2.0, 4.0, 4.0] acosh(x);
    "atanh(x)" [2.0, 5.0, 5.0] atanh(x);
    "erf(x)" [4.0, 16.0, 16.0] erf(x);
    "erfc(x)" [4.0, 16.0, 16.0] erfc(x);
    "tgamma(x)" [4.0, 16.0, 16.0] tgamma(x);
    // The specification sets no bound, and next to its zeros on the negative axis no implementation keeps one.
    "lgamma(x)" [4.0, 64.0, 64.0] lgamma_r(x, &mut 0), if x >= 0.0 || x == x.trunc() || lgamma_r(x, &mut 0).abs() > 1.0;
    "lgamma_r(x, &e), (int)e" EXACT if x <= 0.0 && x == x.trunc() { 0.0 } else { tgamma(x).signum() }, if x.is_finite();
};

const TRIGONOMETRIC: &[Case] = cases! { t x y z n;
    "sin(x)" [2.0, 4.0, 4.0] x.sin();
    "cos(x)" [2.0, 4.0, 4.0] x.cos();
    "tan(x)" [2.0, 5.0, 5.0] x.tan();
    "sincos(x, &t)" [2.0, 4.0, 4.0] x.sin();
    "sincos(x, &t), t" [2.0, 4.0, 4.0] x.cos();
    "sinpi(x)" [2.0, 4.0, 4.0] sinpi(x);
    "cospi(x)" [2.0, 4.0, 4.0] cospi(x);
    "tanpi(x)" [2.0, 6.0, 6.0] sinpi(x) / cospi(x);
    "asin(x)" [2.0, 4.0, 4.0] x.asin();
    "acos(x)" [2.0, 4.0, 4.0] x.acos();
    "atan(x)" [2.0, 5.0, 5.0] x.atan();
    "atan2(x, y)" [2.0, 6.0, 6.0] x.atan2(y);
    "asinpi(x)" [2.0, 5.0, 5.0] x.asin() / PI;
    "acospi(x)" [2.0, 5.0, 5.0] x.acos() / PI;
    "atanpi(x)" [2.0, 5.0, 5.0] x.atan() / PI;
    "atan2pi(x, y)" [2.0, 6.0, 6.0] x.atan2(y) / PI;
};

/// Results that the specification prescribes or that programs count on, which an ulp bound alone would let slip.
const LANDMARKS: &[Case] = cases! { t x y z n;
    "asinpi(x)" EXACT x / 2.0, if x == 0.0 || x.abs() == 1.0;
    "acospi(x)" EXACT (1.0 - x) / 2.0, if x == 0.0 || x.abs() == 1.0;
    "atanpi(x)" EXACT x.atan() / PI, if x == 0.0 || x.abs() == 1.0 || x.is_infinite();
    "atan2pi(x, y)" EXACT x.atan2(y) / PI, if [x, y].iter().all(|it| *it == 0.0 || it.abs() == 1.0 || it.is_infinite());
    "cosh(x)" EXACT 1.0, if x == 0.0;
    "tanh(x)" EXACT x.signum(), if x.abs() > 20.0;
    "expm1(x)" EXACT -1.0, if x < -40.0;
    "erf(x)" EXACT x.signum(), if x.abs() > 6.0;
    "erfc(x)" EXACT 1.0 - x.signum(), if x.is_infinite();
    "lgamma(x)" EXACT 0.0, if x == 1.0 || x == 2.0;
    "cbrt(x * x * x)" EXACT x, if x.abs() <= 6.0 && (2.0 * x).fract() == 0.0;
};

/// Operands for which every fast function is defined, and far from its zeros.
fn tame(x: f64) -> bool {
    (0.25..0.75).contains(&x)
}

const LOOSE: [f64; 3] = [8192.0; 3];

const FAST: &[Case] = cases! { t x y z n;
    "half_sin(x)" LOOSE x.sin(), if x.abs() <= 65536.0;
    "half_cos(x)" LOOSE x.cos(), if x.abs() <= 65536.0;
    "half_tan(x)" LOOSE x.tan(), if x.abs() <= 65536.0;
    "half_exp(x)" LOOSE x.exp();
    "half_exp2(x)" LOOSE x.exp2();
    "half_exp10(x)" LOOSE 10f64.powf(x);
    "half_log(x)" LOOSE x.ln();
    "half_log2(x)" LOOSE x.log2();
    "half_log10(x)" LOOSE x.log10();
    "half_powr(x, y)" LOOSE powr(x, y);
    "half_sqrt(x)" LOOSE x.sqrt();
    "half_rsqrt(x)" LOOSE 1.0 / x.sqrt();
    "half_recip(x)" LOOSE 1.0 / x;
    "half_divide(x, y)" LOOSE x / y;
    "native_sin(x)" LOOSE x.sin(), if tame(x);
    "native_cos(x)" LOOSE x.cos(), if tame(x);
    "native_tan(x)" LOOSE x.tan(), if tame(x);
    "native_exp(x)" LOOSE x.exp(), if tame(x);
    "native_exp2(x)" LOOSE x.exp2(), if tame(x);
    "native_exp10(x)" LOOSE 10f64.powf(x), if tame(x);
    "native_log(x)" LOOSE x.ln(), if tame(x);
    "native_log2(x)" LOOSE x.log2(), if tame(x);
    "native_log10(x)" LOOSE x.log10(), if tame(x);
    "native_powr(x, y)" LOOSE x.powf(y), if tame(x) && y.abs() < 8.0;
    "native_sqrt(x)" LOOSE x.sqrt(), if tame(x);
    "native_rsqrt(x)" LOOSE 1.0 / x.sqrt(), if tame(x);
    "native_recip(x)" LOOSE 1.0 / x, if tame(x);
    "native_divide(y, x)" LOOSE y / x, if tame(x) && y.abs() < 8.0;
    "nan((uint)n)" EXACT f64::NAN;
};

const RELAXED: &[Case] = cases! { t x y z n;
    "y / x" [2.5, 2.5, 2.5] y / x, if tame(x) && (0.01..8.0).contains(&y);
    "exp(x)" [5.0, 5.0, 5.0] x.exp(), if x.abs() < 1.5;
    "exp2(x)" [5.0, 5.0, 5.0] x.exp2(), if x.abs() < 1.5;
    "exp10(x)" LOOSE 10f64.powf(x), if tame(x);
    "log(x)" [3.0, 3.0, 3.0] x.ln(), if (2.0..1e30).contains(&x);
    "log2(x)" [3.0, 3.0, 3.0] x.log2(), if (2.0..1e30).contains(&x);
    "sin(x)" LOOSE x.sin(), if tame(x);
    "cos(x)" LOOSE x.cos(), if tame(x);
    "tan(x)" LOOSE x.tan(), if tame(x);
    "sinpi(x)" LOOSE sinpi(x), if tame(x);
    "cospi(x)" LOOSE cospi(x), if x.abs() < 0.25;
    "pow(x, y)" LOOSE x.powf(y), if tame(x.abs()) && y.abs() < 8.0 && (x > 0.0 || y == y.trunc());
    "pown(x, n)" LOOSE x.powi(n), if tame(x.abs()) && (-8..8).contains(&n);
    "rootn(x, n)" LOOSE rootn(x, n), if tame(x) && n != 0;
};

const CORRECTLY_ROUNDED: &[Case] = cases! { t x y z n;
    "x / y" EXACT x / y;
    "sqrt(x)" EXACT x.sqrt();
};

fn nearest(t: Scalar, value: f64) -> f64 {
    t.round(value, f64::round_ties_even)
}

fn fused(t: Scalar, x: f64, y: f64, z: f64) -> f64 {
    if t == FLOAT { libm::fmaf(x as f32, y as f32, z as f32).into() } else { libm::fma(x, y, z) }
}

fn next_after(t: Scalar, x: f64, y: f64) -> f64 {
    match x.partial_cmp(&y) {
        None => f64::NAN,
        Some(order) if order.is_eq() => y,
        Some(_) if x == 0.0 => t.value(1).copysign(y),
        Some(order) => t.value(t.encode(x).wrapping_add_signed(if order.is_lt() == (x > 0.0) { 1 } else { -1 })),
    }
}

fn fract(t: Scalar, x: f64) -> f64 {
    if x == 0.0 || x.is_infinite() { 0f64.copysign(x) } else { (x - x.floor()).clamp(0.0, next_after(t, 1.0, 0.0)) }
}

fn low_quotient(x: f64, y: f64) -> f64 {
    let reduced = x % (128.0 * y);
    f64::from((reduced / y - remainder(reduced, y) / y).round() as i32 % 128)
}

fn smoothstep(x: f64) -> f64 {
    let along = ((x + 1.0) / 2.0).clamp(0.0, 1.0);
    along * along * (3.0 - 2.0 * along)
}

fn class(t: Scalar, x: f64) -> f64 {
    let flags = [x.is_nan(), x.is_infinite(), x.is_finite(), x.is_finite() && x.abs() >= t.smallest_normal()];
    flags.iter().rev().fold(0.0, |sum, &flag| 2.0 * sum + f64::from(flag))
}

fn powr(x: f64, y: f64) -> f64 {
    if (y * x.ln()).is_nan() { f64::NAN } else { x.abs().powf(y) }
}

fn rootn(x: f64, n: i32) -> f64 {
    if n == 0 || (x < 0.0 && n % 2 == 0) {
        return f64::NAN;
    }
    // The rounding of 1 / n would cost a double hundreds of ulp.
    let inverse = 1.0 / f64::from(n);
    let correction = x.abs().ln() * libm::fma(-inverse, n.into(), 1.0) * inverse;
    let root = x.abs().powf(inverse) * if correction.is_finite() { 1.0 + correction } else { 1.0 };
    if n % 2 == 0 { root } else { root.copysign(x) }
}

fn sinpi(x: f64) -> f64 {
    let turns = remainder(x, 2.0);
    if turns.fract() == 0.0 {
        0f64.copysign(x)
    } else {
        (turns.abs().min(1.0 - turns.abs()) * PI).sin().copysign(turns)
    }
}

fn cospi(x: f64) -> f64 {
    ((0.5 - remainder(x, 2.0).abs()) * PI).sin()
}

impl Case {
    fn result_type(&self, t: Scalar) -> Scalar {
        if self.text.contains("(int)") { INT } else { t }
    }

    /// `any_zero` says that an operand may have been flushed, which leaves the sign of a zero result open.
    fn accepts(&self, operands: Operands, got: f64, flushes: bool, any_zero: bool) -> bool {
        let (t, Some(want)) = (operands.t, (self.reference)(operands)) else { return true };
        let bound = t.choose(self.ulp);
        if self.result_type(t) == INT {
            return got == want;
        }
        let may_flush = flushes && want.abs() <= t.smallest_normal() + bound * t.ulp(0.0) && (want != 0.0 || any_zero);
        (got == 0.0 && may_flush) || t.distance(got, if bound == 0.0 { nearest(t, want) } else { want }) <= bound
    }
}

fn check(cl: &Cl, t: Scalar, options: &str, cases: &[Case]) {
    check_rows(cl, t, options, cases, t.rows(6000));
}

fn check_rows(cl: &Cl, t: Scalar, options: &str, cases: &[Case], mut rows: Vec<[u64; 4]>) {
    tests::require!(!cfg!(all(windows, target_env = "gnu")), "MinGW's functions are too inexact to be references");
    let mut rng = Rng::with_seed(1);
    for row in &mut rows {
        row[3] = [rng.i32(-5..6), rng.i32(-300..300), rng.i32(..) >> rng.u32(..24)][rng.usize(..3)] as u64;
    }
    let expressions: Vec<_> = cases.iter().map(|case| (case.result_type(t), case.text.to_owned())).collect();
    let flushes = t.flushes(cl);
    // A denormal operand may be taken as it is, or as a zero of either sign.
    let readings = |bits| {
        let value = t.value(bits);
        [value, 0.0, -0.0].into_iter().take(if flushes && t.is_denormal(value) { 3 } else { 1 })
    };
    judge_all(&expressions, &evaluate(cl, t, options, &expressions, &rows), |index, row, bits| {
        let (case, [x, y, z, n]) = (&cases[index], rows[row]);
        let (got, n) = (case.result_type(t).value(bits), n as i32);
        let any_zero = [x, y, z].iter().any(|&bits| t.is_denormal(t.value(bits)));
        let accepts = |x, y, z| case.accepts(Operands { t, x, y, z, n }, got, flushes, any_zero);
        if readings(x).any(|x| readings(y).any(|y| readings(z).any(|z| accepts(x, y, z)))) {
            return None;
        }
        let [x, y, z] = [x, y, z].map(|bits| t.value(bits));
        let want = (case.reference)(Operands { t, x, y, z, n })?;
        Some(format!("x = {x:e}, y = {y:e}, z = {z:e}, n = {n} gave {got:e}, not {want:e}"))
    });
}

fn arithmetic(cl: &Cl, t: Scalar) {
    check(cl, t, "", ARITHMETIC);
}

fn exponential(cl: &Cl, t: Scalar) {
    check(cl, t, "", EXPONENTIAL);
}

fn trigonometric(cl: &Cl, t: Scalar) {
    check(cl, t, "", TRIGONOMETRIC);
}

fn landmarks(cl: &Cl, t: Scalar) {
    check(cl, t, "", LANDMARKS);
}

fn large_angles(cl: &Cl, t: Scalar) {
    let mut rng = Rng::with_seed(2);
    let angles = (15..t.largest().log2().ceil() as i32).map(|exponent| (1.0 + rng.f64()) * 2f64.powi(exponent));
    let rows = angles.flat_map(|angle| [angle, -angle]).map(|angle| [t.encode(angle); 4]);
    check_rows(cl, t, "", &TRIGONOMETRIC[..3], rows.collect());
}

/// The reference is mpmath's, because glibc's is 8 ulp off here.
#[test]
fn the_double_nearest_to_a_multiple_of_a_right_angle() {
    let cl = tests::open();
    tests::require!(DOUBLE.is_on(&cl), "the device lacks the type");
    let angle = 6_381_956_970_095_103.0 * 2f64.powi(797);
    let cases = cases! { t x y z n; "cos(x)" [4.0; 3] -4.687_165_924_254_628e-19; };
    check_rows(&cl, DOUBLE, "", cases, vec![[angle.to_bits(); 4]]);
}

for_types!(landmarks: half_landmarks HALF, float_landmarks FLOAT, double_landmarks DOUBLE);
for_types!(large_angles: float_large_angles FLOAT, double_large_angles DOUBLE);
for_types!(arithmetic: half_arithmetic HALF, float_arithmetic FLOAT, double_arithmetic DOUBLE);
for_types!(exponential: half_exponential HALF, float_exponential FLOAT, double_exponential DOUBLE);
for_types!(trigonometric: half_trigonometric HALF, float_trigonometric FLOAT, double_trigonometric DOUBLE);

#[test]
fn doubles_near_underflow() {
    let cl = tests::open();
    tests::require!(DOUBLE.is_on(&cl) && !DOUBLE.flushes(&cl), "the device has no denormal doubles");
    check_rows(&cl, DOUBLE, "", &[ARITHMETIC, EXPONENTIAL, TRIGONOMETRIC].concat(), rows_near_underflow(4000));
}

#[test]
fn fast_forms() {
    check(&tests::open(), FLOAT, "", FAST);
}

#[test]
fn relaxed_math() {
    check(&tests::open(), FLOAT, "-cl-fast-relaxed-math", RELAXED);
}

#[test]
fn correctly_rounded_on_request() {
    let cl = tests::open();
    let config = cl.device_info::<cl_device_fp_config>(CL_DEVICE_SINGLE_FP_CONFIG);
    tests::require!(config & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0, "the device does not offer it");
    check(&cl, FLOAT, "-cl-fp32-correctly-rounded-divide-sqrt", CORRECTLY_ROUNDED);
}
