//! Small random expressions of integers, one to a kernel, against the host's arithmetic.
//!
//! Their constants are the ones that optimisers have special rules for, and nothing hashes a result. So they find
//! faults in a driver's rewriting of idioms, which large random kernels rarely contain.

use std::rc::Rc;

use fastrand::Rng;
use tests::{Cl, Mem};

const ITEMS: u64 = 512;
/// The kernel's arguments: two ints and two ulongs.
const ARGUMENTS: (i32, i32, u64, u64) = (-5, 48, 1_000_003, (1 << 40) + 9);
const NAMES: [&str; 6] = ["id", "in[id]", "(ulong)a", "(ulong)b", "c", "d"];
const CONSTANTS: [u64; 16] =
    [1, 1, 1, 2, 2, 3, 4, 7, 255, 1 << 16, 1 << 31, (1 << 32) - 1, 1 << 32, 1 << 63, !0, !0 << 31];
const COUNTS: [u64; 8] = [1, 1, 2, 8, 31, 32, 33, 63];

/// An operation on ulongs as OpenCL C, with `X` and `Y` for its operands, and as Rust.
type Operation = (&'static str, fn(u64, u64) -> u64);

const OPERATIONS: &[Operation] = &[
    ("X + Y", u64::wrapping_add),
    ("X - Y", u64::wrapping_sub),
    ("X * Y", u64::wrapping_mul),
    ("X * Y", u64::wrapping_mul),
    ("(X & 1) * Y", |x, y| (x & 1) * y),
    ("((uint)X & 1) * (uint)Y", |x, y| (x & 1) * (y as u32 as u64)),
    ("((X & 2) >> 1) * Y", |x, y| (x >> 1 & 1) * y),
    ("((uchar)X >> 7) * Y", |x, y| (x >> 7 & 1) * y),
    ("(X << 63 >> 63) * Y", |x, y| (x & 1) * y),
    ("(X - X / 2 * 2) * Y", |x, y| (x & 1) * y),
    ("(long)X % 2 * Y", |x, y| ((x as i64 % 2) as u64).wrapping_mul(y)),
    ("((X & 1) != 0) * Y", |x, y| (x & 1) * y),
    ("X * Y * Y << 63", |x, y| (x & y) << 63),
    ("-(X & 1) & Y", |x, y| (x & 1) * y),
    ("X & 1 ? Y : 0", |x, y| (x & 1) * y),
    ("X & Y", |x, y| x & y),
    ("X | Y", |x, y| x | y),
    ("X ^ Y", |x, y| x ^ y),
    ("X / max(Y, 1ul)", |x, y| x / y.max(1)),
    ("X % max(Y, 1ul)", |x, y| x % y.max(1)),
    ("(long)X / ((long)Y & -4 | 2)", |x, y| (x as i64 / (y as i64 & -4 | 2)) as u64),
    ("(long)X % ((long)Y & -4 | 2)", |x, y| (x as i64 % (y as i64 & -4 | 2)) as u64),
    ("(uint)X / max((uint)Y, 1u)", |x, y| (x as u32 / (y as u32).max(1)).into()),
    ("(uint)X * (uint)Y", |x, y| (x as u32).wrapping_mul(y as u32).into()),
    ("(long)(int)X * (int)Y", |x, y| (i64::from(x as i32) * i64::from(y as i32)) as u64),
    ("mul_hi(X, Y)", |x, y| ((u128::from(x) * u128::from(y)) >> 64) as u64),
    ("X << Y", |x, y| x << (y % 64)),
    ("X >> Y", |x, y| x >> (y % 64)),
    ("(long)X >> Y", |x, y| (x as i64 >> (y % 64)) as u64),
    ("(int)X >> Y", |x, y| (x as i32 >> (y % 32)) as u64),
    ("(uint)X << Y", |x, y| ((x as u32) << (y % 32)).into()),
    ("rotate(X, Y)", |x, y| x.rotate_left(y as u32)),
    ("X ? Y : 0", |x, y| if x == 0 { 0 } else { y }),
    ("X < Y", |x, y| (x < y).into()),
    ("-(long)((int)X < (int)Y)", |x, y| u64::from((x as i32) < y as i32).wrapping_neg()),
    ("min((long)X, (long)Y)", |x, y| (x as i64).min(y as i64) as u64),
    ("(int)X", |x, _| x as i32 as u64),
    ("(short)X", |x, _| x as i16 as u64),
    ("(char)X", |x, _| x as i8 as u64),
    ("-X", |x, _| x.wrapping_neg()),
    ("~X", |x, _| !x),
    ("(uchar)X", |x, _| (x as u8).into()),
    ("popcount(X) + clz(Y)", |x, y| (x.count_ones() + y.leading_zeros()).into()),
];

/// Unrelated code. A driver may compile a whole shader another way for one instruction in it.
const BYSTANDERS: &[&str] = &[
    "in[id] / c",
    "as_uint(sqrt((float)in[id]) / b)",
    "(ulong)sin((float)in[id])",
    "atomic_add((global uint *)spare, 1)",
    "IF_DOUBLES(as_ulong((double)in[id] / c))",
    "IF_DOUBLES(as_ulong(sqrt((double)id) + rsqrt((double)in[id])))",
    "IF_DOUBLES((long)fmod((double)in[id], (double)c))",
];

#[derive(Clone)]
enum Tree {
    Name(usize),
    Constant(u64),
    Node(Operation, Rc<[Tree; 2]>),
}

impl Tree {
    /// `made` has the trees that may be used again.
    fn random(random: &mut Rng, depth: u32, made: &mut Vec<Self>) -> Self {
        if depth == 0 || random.u32(..10) == 0 {
            return made[random.usize(..made.len())].clone();
        }
        let (operation, left) = (OPERATIONS[random.usize(..OPERATIONS.len())], Self::random(random, depth - 1, made));
        let shifts = ["<< Y", ">> Y", "rotate"].iter().any(|sign| operation.0.contains(sign));
        let right = match random.u32(..5) {
            0..4 if shifts => Self::Constant(COUNTS[random.usize(..COUNTS.len())]),
            0..2 => Self::Constant(CONSTANTS[random.usize(..CONSTANTS.len())]),
            _ => Self::random(random, depth - 1, made),
        };
        made.push(Self::Node(operation, Rc::new([left, right])));
        made[made.len() - 1].clone()
    }

    fn text(&self) -> String {
        match self {
            Self::Name(index) => NAMES[*index].into(),
            Self::Constant(value) => format!("{value}ul"),
            Self::Node((text, _), sides) => {
                format!("(ulong)({})", text.replace('X', &sides[0].text()).replace('Y', &sides[1].text()))
            }
        }
    }

    fn value(&self, names: &[u64; 6]) -> u64 {
        match self {
            Self::Name(index) => names[*index],
            Self::Constant(value) => *value,
            Self::Node((_, function), sides) => function(sides[0].value(names), sides[1].value(names)),
        }
    }

    /// Every tree that has one node fewer, or a name in a node's place.
    fn smaller(&self) -> Vec<Self> {
        let Self::Node(operation, sides) = self else { return Vec::new() };
        let [left, right] = (**sides).clone();
        let lefts = left.smaller().into_iter().map(|left| [left, right.clone()]);
        let rights = right.smaller().into_iter().map(|right| [left.clone(), right]);
        let inner = lefts.chain(rights).map(|sides| Self::Node(*operation, Rc::new(sides)));
        [left.clone(), right.clone(), Self::Name(1)].into_iter().chain(inner).collect()
    }
}

/// Whether each expression, in a kernel with its bystander, gives the host's values.
fn are_right(cl: &Cl, (input, values): (&Mem, &[u64]), cases: &[(Tree, &str)]) -> Vec<bool> {
    let mut source = format!("#define IF_DOUBLES(x) {}\n", if cl.has("cl_khr_fp64") { "x" } else { "0" });
    for (index, (tree, bystander)) in cases.iter().enumerate() {
        source += &format!(
            "kernel void k{index}(global ulong *out, global ulong *spare, global ulong *in, int a, int b, ulong c, ulong d) {{
                ulong id = get_global_id(0);
                out[id] = {};
                spare[id + 1] = {bystander};
            }}\n",
            tree.text()
        );
    }
    let (program, (a, b, c, d)) = (cl.build(source, "-w"), ARGUMENTS);
    let (out, spare) = (cl.zeros::<u64>(values.len()), cl.zeros::<u64>(values.len() + 1));
    let is_right = |(index, (tree, _)): (usize, &(Tree, _))| {
        cl.run(program.kernel(&format!("k{index}")).set(&[&out, &spare, input, &a, &b, &c, &d]), &[values.len()], &[]);
        let expected = (0..).zip(values).map(|(id, &value)| tree.value(&[id, value, a as u64, b as u64, c, d]));
        cl.read::<u64>(&out).into_iter().eq(expected)
    };
    cases.iter().enumerate().map(is_right).collect()
}

/// Fails with each wrong expression, reduced.
fn check(cl: &Cl, cases: &[(Tree, &str)]) {
    let mut random = Rng::with_seed(1);
    let values: Vec<u64> = (0..ITEMS).map(|id| (random.u64(..) as i64 >> (id % 64)) as u64).collect();
    let input = (&cl.buffer(&values), &values[..]);
    let reduced = |(mut tree, bystander): (Tree, &str)| {
        let is_wrong = |tree: &Tree| !are_right(cl, input, &[(tree.clone(), bystander)])[0];
        while let Some(smaller) = tree.smaller().into_iter().find(is_wrong) {
            tree = smaller;
        }
        format!("{}, beside {bystander}", tree.text())
    };
    let judged = cases.chunks(50).flat_map(|chunk| chunk.iter().zip(are_right(cl, input, chunk)));
    let wrong: Vec<_> = judged.filter(|(_, is_right)| !is_right).map(|(case, _)| reduced(case.clone())).collect();
    assert!(wrong.is_empty(), "wrong results:\n{}", wrong.join("\n"));
}

fn node(text: &str, left: Tree, right: Tree) -> Tree {
    Tree::Node(*OPERATIONS.iter().find(|operation| operation.0 == text).unwrap(), Rc::new([left, right]))
}

#[test]
fn a_product_with_one_bit_is_right_beside_any_other_code() {
    let products = OPERATIONS.iter().filter(|(_, function)| [function(0, 5), function(0x83, 5)] == [0, 5]);
    let products: Vec<_> = products.map(|(text, _)| node(text, Tree::Name(1), Tree::Name(4))).collect();
    let bit = node("(X - X / 2 * 2) * Y", Tree::Name(1), Tree::Constant(1));
    let quotient = node("X / max(Y, 1ul)", Tree::Name(5), Tree::Name(0));
    let negated = node("(uint)X * (uint)Y", quotient, node("-(X & 1) & Y", bit.clone(), Tree::Constant(!0)));
    let shifted = node("((X & 1) != 0) * Y", Tree::Name(1), Tree::Constant(1 << 32));
    let others = [(negated, "0"), (node("X - Y", bit, shifted), BYSTANDERS[4])];
    let with_division = products.iter().map(|product| (product.clone(), BYSTANDERS[0]));
    let with_each = BYSTANDERS.iter().map(|&bystander| (products[0].clone(), bystander));
    check(&tests::open(), &with_division.chain(with_each).chain(others).collect::<Vec<_>>());
}

#[test]
fn an_int_times_two_to_the_31_keeps_its_sign() {
    let operations = [("X << Y", 31), ("X * Y", 1 << 31), ("X * Y", !0 << 31)];
    let minus_one = node("-(long)((int)X < (int)Y)", Tree::Name(1), Tree::Constant(2));
    let remainder = node("(long)X % 2 * Y", minus_one, Tree::Constant(1));
    let ints = [node("(int)X", Tree::Name(1), Tree::Name(1)), Tree::Name(2), Tree::Name(3), remainder];
    let cases = ints.map(|int| operations.map(|(text, right)| (node(text, int.clone(), Tree::Constant(right)), "0")));
    check(&tests::open(), cases.as_flattened());
}

#[test]
fn random_expressions_give_the_hosts_values() {
    let setting = |name, default| std::env::var(name).map_or(default, |text| text.parse().expect("a number"));
    let (first, count) = (setting("CLVK_TEST_FIRST_EXPRESSION", 0), setting("CLVK_TEST_EXPRESSIONS", 50));
    let case = |seed: u64| {
        let (mut random, mut made) = (Rng::with_seed(seed), [0, 0, 1, 1, 1, 2, 3, 4, 5].map(Tree::Name).to_vec());
        let tree = Tree::random(&mut random, 2 + seed as u32 % 3, &mut made);
        (tree, BYSTANDERS.get(random.usize(..2 * BYSTANDERS.len())).copied().unwrap_or("0"))
    };
    check(&tests::open(), &(first..first + count).map(case).collect::<Vec<_>>());
}
