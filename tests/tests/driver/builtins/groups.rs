//! Work-group and sub-group functions, with all work-items taking part and with only some.

use fastrand::Rng;
use tests::Cl;

use super::scalar::{Kind, Scalar, UINT};
use super::{Expression, evaluate_in_groups, for_types, judge_all};

const OPTIONS: &str = "-cl-std=CL3.0";
/// It fits the smallest device, leaves the last sub-group partial, and has more items than a group exchanges at once.
const GROUP: usize = 122;

/// What one work-item sees of its sub-group or work-group.
struct View<'a> {
    t: Scalar,
    /// The operand of each lane, as an integer. Floats hold small ones, so that no order of operations rounds.
    values: &'a [i128],
    /// Whether each lane takes part in the expressions that diverge.
    active: &'a [bool],
    own: usize,
    max_size: usize,
}

impl View<'_> {
    fn bits(&self, value: i128) -> u64 {
        if self.t.is_float() { self.t.encode(value as f64) } else { value as u64 & self.t.mask() }
    }

    fn lane(&self, lane: usize) -> Option<u64> {
        self.values.get(lane).map(|&value| self.bits(value))
    }

    fn voters(&self) -> impl Iterator<Item = usize> {
        (0..self.values.len()).filter(|&lane| self.active[lane])
    }

    /// The active lanes with a positive operand.
    fn ayes(&self) -> Vec<usize> {
        self.voters().filter(|&lane| self.values[lane] > 0).collect()
    }

    fn combine(&self, op: &str, lanes: impl Iterator<Item = usize>) -> u64 {
        let values = lanes.map(|lane| self.values[lane]);
        let limit = |integer, float| if self.t.is_float() { self.t.encode(float) } else { self.bits(integer) };
        match op {
            "add" => self.bits(values.sum()),
            "mul" => self.bits(values.fold(1, i128::wrapping_mul)),
            "min" => values.min().map_or(limit(self.t.max(), f64::INFINITY), |value| self.bits(value)),
            "max" => values.max().map_or(limit(self.t.min(), f64::NEG_INFINITY), |value| self.bits(value)),
            "and" => self.bits(values.fold(-1, |a, b| a & b)),
            "or" => self.bits(values.fold(0, |a, b| a | b)),
            "xor" => self.bits(values.fold(0, |a, b| a ^ b)),
            _ => (values.filter(|&value| value != 0).count() % 2) as u64,
        }
    }
}

/// `None` where the result is undefined.
type Reference = Box<dyn Fn(&View) -> Option<u64>>;

#[derive(Default)]
struct Cases {
    expressions: Vec<Expression>,
    references: Vec<Reference>,
}

impl Cases {
    fn uniform(&mut self, result: Scalar, text: &str, reference: impl Fn(&View) -> Option<u64> + 'static) {
        self.expressions.push((result, text.to_owned()));
        self.references.push(Box::new(reference));
    }

    fn divergent(&mut self, result: Scalar, text: &str, reference: impl Fn(&View) -> Option<u64> + 'static) {
        let reference = move |view: &View| if view.active[view.own] { reference(view) } else { Some(0) };
        self.uniform(result, &format!("n ? {text} : ({})0", result.name), reference);
    }

    /// The reduction and both scans with `op`.
    fn arithmetic(&mut self, t: Scalar, prefix: &str, op: &'static str) {
        for (mode, past_own) in [("reduce", usize::MAX), ("scan_inclusive", 1), ("scan_exclusive", 0)] {
            let (text, diverges) = (format!("{prefix}_{mode}_{op}(x)"), prefix.contains("non_uniform"));
            let reference = move |v: &View| {
                let lanes =
                    (0..v.values.len().min(v.own.saturating_add(past_own))).filter(|&l| !diverges || v.active[l]);
                Some(v.combine(op, lanes))
            };
            if diverges { self.divergent(t, &text, reference) } else { self.uniform(t, &text, reference) }
        }
    }

    /// Runs the cases on two work-groups. `size` is the expression for the most work-items that a function spans.
    fn check(mut self, cl: &Cl, t: Scalar, size: &str) {
        let mut rng = Rng::with_seed(3);
        let mut value = || if t.is_float() { [-2, -1, 1, 2][rng.usize(..4)] } else { t.integer(t.random(&mut rng)) };
        let values: Vec<i128> = (0..2 * GROUP).map(|_| value()).collect();
        let active: Vec<bool> = values.iter().map(|_| rng.u8(..3) != 0).collect();
        let all = View { t, values: &values, active: &active, own: 0, max_size: 0 };
        let rows: Vec<_> = (0..values.len()).map(|row| [all.bits(values[row]), active[row].into()]).collect();

        self.uniform(UINT, size, |_| None);
        let results = evaluate_in_groups(cl, t, OPTIONS, &self.expressions, &rows, &[GROUP]);
        let max_size = results[results.len() - 1][0] as usize;
        judge_all(&self.expressions, &results, |index, row, got| {
            let own = row % GROUP % max_size;
            let span = row - own..(row - own + max_size).min((row / GROUP + 1) * GROUP);
            let view = View { t, values: &values[span.clone()], active: &active[span], own, max_size };
            let want = self.references[index](&view)?;
            (got != want).then(|| format!("lane {own} of {:?} gave {got:#x}, not {want:#x}", view.values))
        });
    }
}

fn work_group(cl: &Cl, t: Scalar) {
    tests::require!(cl.has("__opencl_c_work_group_collective_functions"), "the device lacks them");
    let mut cases = Cases::default();
    for op in ["add", "min", "max"] {
        cases.arithmetic(t, "work_group", op);
    }
    if cl.has("cl_khr_work_group_uniform_arithmetic") && !t.is_float() {
        ["mul", "and", "or", "xor"].into_iter().for_each(|op| cases.arithmetic(t, "work_group", op));
        let others = |v: &View| v.active[..v.own].to_vec();
        cases.uniform(UINT, "work_group_scan_exclusive_logical_and(n * 2)", move |v| {
            Some((!others(v).contains(&false)).into())
        });
        cases.uniform(UINT, "work_group_scan_exclusive_logical_or(n * 2)", move |v| {
            Some(others(v).contains(&true).into())
        });
        cases.uniform(UINT, "work_group_reduce_logical_xor(n * 2)", |v| Some(v.voters().count() as u64 % 2));
    } else if cl.has("cl_khr_work_group_uniform_arithmetic") {
        // A product of more would overflow a half.
        cases.uniform(t, "work_group_reduce_mul(get_local_id(0) % 16 ? (T)1 : x)", |v| {
            Some(v.combine("mul", (0..GROUP).step_by(16)))
        });
    }
    cases.uniform(t, "work_group_broadcast(x, 77)", |v| v.lane(77));
    cases.uniform(t, "work_group_broadcast(x, 121, 0, 0)", |v| v.lane(121));
    cases.uniform(UINT, "work_group_all(n) != 0", |_| Some(0));
    cases.uniform(UINT, "work_group_all(n < 2) != 0", |_| Some(1));
    cases.uniform(UINT, "work_group_any(get_global_id(0) == 160) == (get_group_id(0) == 1)", |_| Some(1));
    cases.check(cl, t, "get_local_size(0)");
}

for_types!(work_group: work_group_int INT, work_group_uint UINT, work_group_long LONG, work_group_ulong ULONG);
for_types!(work_group: work_group_half HALF, work_group_float FLOAT, work_group_double DOUBLE);

fn sub_group(cl: &Cl, t: Scalar) {
    tests::require!(cl.has("cl_khr_subgroup_clustered_reduce"), "the device lacks sub-groups");
    let mut cases = Cases::default();
    for op in ["add", "min", "max"] {
        cases.arithmetic(t, "sub_group", op);
    }
    let ops = ["add", "mul", "min", "max", "and", "or", "xor"];
    for op in ops.into_iter().take(if t.kind == Kind::Float { 4 } else { 7 }) {
        cases.arithmetic(t, "sub_group_non_uniform", op);
        let cluster = move |v: &View| Some(v.combine(op, v.voters().filter(|lane| lane / 4 == v.own / 4)));
        cases.divergent(t, &format!("sub_group_clustered_reduce_{op}(x, 4)"), cluster);
    }
    cases.uniform(t, "sub_group_broadcast(x, 1)", |v| v.lane(1));
    cases.uniform(t, "sub_group_non_uniform_broadcast(x, 1)", |v| v.lane(1));
    cases.divergent(t, "sub_group_broadcast_first(x)", |v| v.lane(v.voters().next()?));
    cases.uniform(t, "sub_group_shuffle(x, get_sub_group_local_id() / 2)", |v| v.lane(v.own / 2));
    cases.uniform(t, "sub_group_shuffle_xor(x, 3)", |v| v.lane(v.own ^ 3));
    cases.uniform(t, "sub_group_shuffle_up(x, 2)", |v| v.lane(v.own.checked_sub(2)?));
    cases.uniform(t, "sub_group_shuffle_down(x, 1)", |v| v.lane(v.own + 1));
    cases.uniform(t, "sub_group_rotate(x, -1)", |v| v.lane((v.own + v.max_size - 1) % v.max_size));
    cases.uniform(t, "sub_group_clustered_rotate(x, 3, 4)", |v| v.lane(v.own / 4 * 4 + (v.own + 3) % 4));
    cases.divergent(UINT, "sub_group_non_uniform_all_equal(n ? (T)1 : x) != 0", |_| Some(1));
    cases.divergent(UINT, "sub_group_non_uniform_all_equal(x) != 0", |v| {
        Some(v.voters().all(|lane| v.values[lane] == v.values[v.own]).into())
    });
    cases.uniform(t, "intel_sub_group_shuffle(x, get_sub_group_local_id() / 2)", |v| v.lane(v.own / 2));
    cases.uniform(t, "intel_sub_group_shuffle_xor(x, 1)", |v| v.lane(v.own ^ 1));
    cases.uniform(t, "intel_sub_group_shuffle_down(x, (T)1, 2)", |v| {
        if v.own + 2 < v.max_size { v.lane(v.own + 2) } else { Some(v.bits(1)) }
    });
    cases.uniform(t, "intel_sub_group_shuffle_up((T)1, x, 2)", |v| match v.own.checked_sub(2) {
        Some(lane) => v.lane(lane),
        None => (v.values.len() == v.max_size).then(|| v.bits(1)),
    });
    if t == super::scalar::HALF {
        cases.uniform(t, "intel_sub_group_shuffle_xor((half4)(0, 1, x, 2), 1).z", |v| v.lane(v.own ^ 1));
    }
    if t.bits < 32 && !t.is_float() {
        cases.arithmetic(t, "intel_sub_group", "max");
        cases.uniform(t, "intel_sub_group_broadcast(x, 1)", |v| v.lane(1));
    }
    cases.check(cl, t, "get_max_sub_group_size()");
}

for_types!(sub_group: sub_group_char CHAR, sub_group_ushort USHORT, sub_group_int INT, sub_group_uint UINT);
for_types!(sub_group: sub_group_long LONG, sub_group_half HALF, sub_group_float FLOAT, sub_group_double DOUBLE);

#[test]
fn votes_ballots_and_queries() {
    let cl = tests::open();
    tests::require!(cl.has("cl_khr_subgroup_ballot"), "the device lacks sub-groups");
    let word = |lanes: &mut dyn Iterator<Item = usize>| Some(lanes.filter(|&l| l < 32).map(|lane| 1 << lane).sum());
    let count = |v: &View, end: usize| Some(v.ayes().iter().filter(|&&lane| lane < end).count() as u64);
    let mut cases = Cases::default();
    cases.uniform(UINT, "get_sub_group_local_id()", |v| Some(v.own as u64));
    cases.uniform(UINT, "get_sub_group_size()", |v| Some(v.values.len() as u64));
    cases.uniform(UINT, "get_num_sub_groups()", |v| Some(GROUP.div_ceil(v.max_size) as u64));
    cases.uniform(UINT, "get_enqueued_num_sub_groups()", |v| Some(GROUP.div_ceil(v.max_size) as u64));
    cases.uniform(UINT, "get_local_id(0) - get_sub_group_id() * get_max_sub_group_size()", |v| Some(v.own as u64));
    cases.uniform(UINT, "sub_group_all(n) != 0", |v| Some(v.active.iter().all(|&active| active).into()));
    cases.uniform(UINT, "sub_group_any(!n) != 0", |v| Some(v.active.contains(&false).into()));
    cases.uniform(UINT, "get_sub_group_eq_mask().x", move |v| word(&mut (v.own..=v.own)));
    cases.uniform(UINT, "get_sub_group_lt_mask().x", move |v| word(&mut (0..v.own)));
    cases.uniform(UINT, "get_sub_group_le_mask().x", move |v| word(&mut (0..=v.own)));
    cases.uniform(UINT, "get_sub_group_gt_mask().x", move |v| word(&mut (v.own + 1..v.values.len())));
    cases.uniform(UINT, "get_sub_group_ge_mask().x", move |v| word(&mut (v.own..v.values.len())));
    cases.uniform(UINT, "sub_group_ballot_bit_count((uint4)~0u)", |v| Some(v.max_size as u64));
    cases.uniform(UINT, "sub_group_ballot_find_msb((uint4)~0u)", |v| Some(v.max_size as u64 - 1));
    cases.uniform(UINT, "sub_group_inverse_ballot((uint4)0x22222222) != 0", |v| Some((v.own % 4 == 1).into()));
    cases.uniform(UINT, "sub_group_ballot_bit_extract(sub_group_ballot(n), 1) != 0", |v| Some(v.active[1].into()));
    cases.divergent(UINT, "sub_group_elect() != 0", |v| Some((v.voters().next() == Some(v.own)).into()));
    cases.divergent(UINT, "sub_group_non_uniform_any(x > 0) != 0", |v| Some((!v.ayes().is_empty()).into()));
    cases.divergent(UINT, "sub_group_non_uniform_all(x > 0) != 0", |v| Some(v.voters().eq(v.ayes()).into()));
    cases.divergent(UINT, "sub_group_ballot(x > 0).x", move |v| word(&mut v.ayes().into_iter()));
    cases.divergent(UINT, "sub_group_ballot_bit_count(sub_group_ballot(x > 0))", move |v| count(v, usize::MAX));
    cases.divergent(UINT, "sub_group_ballot_inclusive_scan(sub_group_ballot(x > 0))", move |v| count(v, v.own + 1));
    cases.divergent(UINT, "sub_group_ballot_exclusive_scan(sub_group_ballot(x > 0))", move |v| count(v, v.own));
    cases.divergent(UINT, "sub_group_ballot_find_lsb(sub_group_ballot(x > 0))", |v| Some(*v.ayes().first()? as u64));
    cases.divergent(UINT, "sub_group_ballot_find_msb(sub_group_ballot(x > 0))", |v| Some(*v.ayes().last()? as u64));
    cases
        .divergent(UINT, "sub_group_non_uniform_reduce_logical_xor(x) != 0", |v| Some(v.combine("parity", v.voters())));
    cases.check(&cl, super::scalar::INT, "get_max_sub_group_size()");
}

/// Sub-groups must cover a work-group of any shape, and pass data through local memory with their own barrier.
#[test]
fn groups_of_three_dimensions() {
    let cl = tests::open();
    tests::require!(cl.has("__opencl_c_subgroups"), "the device lacks sub-groups");
    let source = "kernel void k(global uint4 *out) {
        local uint slots[128];
        uint id = get_local_linear_id(), first = get_sub_group_id() * get_max_sub_group_size();
        slots[first + get_sub_group_local_id()] = id;
        sub_group_barrier(CLK_LOCAL_MEM_FENCE);
        out[id] = (uint4)(work_group_scan_exclusive_add(id), work_group_broadcast(id, 4, 1, 2),
                          sub_group_reduce_add(1u) == get_sub_group_size(), slots[first] == sub_group_broadcast(id, 0));
    }";
    let out = cl.zeros::<[u32; 4]>(45);
    cl.run(cl.build(source, OPTIONS).kernel("k").set(&[&out]), &[5, 3, 3], &[5, 3, 3]);
    let want: Vec<_> = (0..45).map(|id| [(0..id).sum(), 39, 1, 1]).collect();
    assert_eq!(cl.read::<[u32; 4]>(&out), want);
}

/// The device's own size is covered by the tests above.
#[test]
fn every_function_works_at_a_forced_size() {
    let child = tests::Child::of(|| {
        let cl = tests::open();
        tests::require!(cl.is_clvk(), "the setting is this driver's");
        sub_group(&cl, super::scalar::INT);
        votes_ballots_and_queries();
    });
    child.run(&[("CLVK_SUB_GROUP_SIZE", "16")]);
    child.run(&[("CLVK_SUB_GROUP_SIZE", "64")]);
}
