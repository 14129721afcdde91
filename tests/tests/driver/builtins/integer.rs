//! The integer functions, at every width, against arithmetic on 128 bits.

use tests::Cl;

use super::scalar::{ALL, Kind, Scalar, UINT};
use super::{evaluate, for_types, judge_all};

/// Takes the type and three operands. Only the result's low bits count.
type Reference = fn(Scalar, i128, i128, i128) -> i128;

fn unsigned(t: Scalar, x: i128) -> u64 {
    x as u64 & t.mask()
}

fn high_half(t: Scalar, x: i128, y: i128) -> i128 {
    x.wrapping_mul(y) >> t.bits
}

const CASES: &[(&str, Reference)] = &[
    ("abs(x)", |_, x, _, _| x.abs()),
    ("abs_diff(x, y)", |_, x, y, _| (x - y).abs()),
    ("add_sat(x, y)", |t, x, y, _| t.saturate(x + y)),
    ("sub_sat(x, y)", |t, x, y, _| t.saturate(x - y)),
    ("hadd(x, y)", |_, x, y, _| (x + y) >> 1),
    ("rhadd(x, y)", |_, x, y, _| (x + y + 1) >> 1),
    ("min(x, y)", |_, x, y, _| x.min(y)),
    ("max(x, y)", |_, x, y, _| x.max(y)),
    ("clamp(x, min(y, z), max(y, z))", |_, x, y, z| x.clamp(y.min(z), y.max(z))),
    ("clz(x)", |t, x, _, _| (unsigned(t, x).leading_zeros() + t.bits - 64).into()),
    ("ctz(x)", |t, x, _, _| x.trailing_zeros().min(t.bits).into()),
    ("popcount(x)", |t, x, _, _| unsigned(t, x).count_ones().into()),
    ("mul_hi(x, y)", |t, x, y, _| high_half(t, x, y)),
    ("mad_hi(x, y, z)", |t, x, y, z| high_half(t, x, y) + z),
    ("mad_sat(x, y, z)", |t, x, y, z| t.saturate(x.saturating_mul(y).saturating_add(z))),
    ("bitselect(x, y, z)", |_, x, y, z| x & !z | y & z),
    ("select(x, y, z)", |_, x, y, z| if z != 0 { y } else { x }),
    ("rotate(x, y)", |t, x, y, _| {
        let shifted = i128::from(unsigned(t, x)) << y.rem_euclid(t.bits.into());
        shifted | shifted >> t.bits
    }),
];

const ONLY_32_BITS: &[(&str, Reference)] = &[
    ("mul24(x >> 8, y >> 8)", |_, x, y, _| (x >> 8) * (y >> 8)),
    ("mad24(x >> 8, y >> 8, z)", |_, x, y, z| (x >> 8) * (y >> 8) + z),
];

fn check(cl: &Cl, t: Scalar) {
    let only_32_bits = ONLY_32_BITS.iter().filter(|_| t.bits == 32);
    let (mut expressions, mut references): (Vec<_>, Vec<Reference>) =
        CASES.iter().chain(only_32_bits).map(|&(text, reference)| ((t, text.to_owned()), reference)).unzip();
    if let Some(&wider) = ALL.iter().find(|wider| wider.kind == t.kind && wider.bits == 2 * t.bits) {
        let prefix = if t.kind == Kind::Signed { "u" } else { "" };
        expressions.push((wider, format!("upsample(x, ({prefix}{})y)", t.name)));
        references.push(|t, x, y, _| x << t.bits | i128::from(unsigned(t, y)));
    }

    let rows = t.rows::<3>(3000);
    judge_all(&expressions, &evaluate(cl, t, "-cl-std=CL3.0", &expressions, &rows), |index, row, got| {
        let [x, y, z] = rows[row].map(|bits| t.integer(bits));
        let want = unsigned(expressions[index].0, references[index](t, x, y, z));
        (got != want).then(|| format!("x = {x}, y = {y}, z = {z} gave {got:#x}, not {want:#x}"))
    });
}

for_types!(check: char CHAR, uchar UCHAR, short SHORT, ushort USHORT, int INT, uint UINT, long LONG, ulong ULONG);

#[test]
fn a_loop_divides_exactly_by_what_it_does_not_change() {
    const ROUNDS: u32 = 3;
    let source = "kernel void k(global const uint2 *pairs, global uint4 *out, uint rounds) {
        uint2 pair = pairs[get_global_id(0)];
        for (uint k = 0; k < rounds; k++) {
            uint x = pair.x - k, y = pair.y;
            bool is_defined = y != 0 && (x != INT_MIN || y != -1);
            uint4 results = is_defined ? (uint4)(x / y, x % y, (int)x / (int)y, (int)x % (int)y) : 0;
            out[get_global_id(0) * rounds + k] = results;
        }
    }";
    let pairs: Vec<[u32; 2]> = UINT.rows::<2>(3000).iter().map(|row| row.map(|bits| bits as u32)).collect();
    let divide = |x: u32, y: u32| {
        let signed = (x as i32).checked_div(y as i32);
        signed.map_or([0; 4], |quotient| [x / y, x % y, quotient as u32, (x as i32 % y as i32) as u32])
    };
    let rounds = |&[x, y]: &[u32; 2]| (0..ROUNDS).map(move |k| divide(x.wrapping_sub(k), y));
    let expected: Vec<[u32; 4]> = pairs.iter().flat_map(rounds).collect();
    let cl = tests::open();
    let (inputs, out) = (cl.buffer(&pairs), cl.zeros::<[u32; 4]>(expected.len()));
    cl.run(cl.kernel(source, "k").set(&[&inputs, &out, &ROUNDS]), &[pairs.len()], &[]);
    assert_eq!(cl.read::<[u32; 4]>(&out), expected);
}
