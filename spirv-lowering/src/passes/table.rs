//! The table of passes, in the order in which they run. docs/compiler.md says how to add one.

use super::check;
use super::legalize::*;
use super::memory::*;
use super::optimize::*;
use super::pass::Step::{All, AllWhen, Repeat, Run, Specialized, When};
use super::pass::{Pass, Step};
use super::tiers::*;
use super::workarounds::*;
use crate::AddressForm;
use crate::ir::simplify;

/// Makes a function ready to be inlined. All kernels that call it share the result.
pub const FOR_EACH_FUNCTION: &[Step] = &[
    Run(Pass::on_function("make-reducible", make_reducible::run)),
    Run(Pass::on_function("promote-variables-once", promote_variables::once)),
    IF_CONVERSION,
    Run(Pass::on_function("thread-exits", thread_exits::run)),
];

/// Makes a kernel one function. All of its variants share the result.
pub const FOR_EACH_KERNEL: &[Step] = &[Run(Pass::on_program("share-bodies", share_bodies::run)), All(INLINE_ALL)];

/// Leaves no call in a function.
pub const INLINE_ALL: &[Step] = &[
    Run(Pass::on_program("inline", inline::run)),
    PROMOTE_VARIABLES,
    Run(Pass::on_program("inline-builtins", inline::builtins)),
    PROMOTE_VARIABLES,
    CLEAN_UP,
];

/// Makes a kernel ready to be written, for one launch.
pub const FOR_EACH_VARIANT: &[Step] = &[
    // Checks would make a loop too large to unroll.
    AllWhen(
        |target| target.checks.bounds && check::unrolls_loops(target),
        &[Repeat { pass: Pass::repeatable("unroll", unroll::run), then: &[PROMOTE_VARIABLES, CLEAN_UP], at_most: 4 }],
    ),
    When(
        |target| target.checks.bounds,
        Pass::on_variant("check", |func, env| check::run(func, &env.launch, &mut env.shader)),
    ),
    Run(Pass::on_variant("specialize", |func, env| specialize::run(&func, &env.launch, &mut env.shader))),
    All(PROPAGATE_CONSTANTS),
    Run(Pass::on_variant("promote-accumulators", |func, env| promote_accumulators::run(func, &env.launch))),
    UNROLL,
    UNROLL_BARRIER_LOOPS,
    Repeat { pass: Pass::repeatable("scalarize-arrays", scalarize_arrays::run), then: PROPAGATE_CONSTANTS, at_most: 2 },
    Run(Pass::on_variant("forward-arguments", |func, env| forward_arguments::run(func, &env.launch))),
    Run(Pass::on_variant("fuse-multiply-add", |func, env| fuse_multiply_add::run(func, env.launch.target))),
    Run(Pass::on_variant("multiply-by-reciprocals", |func, env| multiply_by_reciprocals::run(func, env.launch.target))),
    Run(Pass::on_function("hide-approximated", hide_approximated::run)),
    Run(Pass::on_function("hide-denormals", hide_denormals::run)),
    // The tiers are the same up to here, and from here on no pass may change how a float is rounded.
    Run(Pass::on_variant("list-quantities", |func, env| list_quantities::run(func, &env.launch, &mut env.shader))),
    Specialized(&[
        Run(Pass::on_variant("hide-floats", |func, env| hide_floats::run(&func, env.launch.variant))),
        Run(Pass::on_variant("bind-constants", |func, env| bind_constants::run(&func, env.launch.variant))),
        All(PROPAGATE_CONSTANTS),
        UNROLL,
        UNROLL_BARRIER_LOOPS,
    ]),
    Run(Pass::on_function("sequential-consistency", sequential_consistency::run)),
    Run(Pass::on_variant("resize-subgroups", |func, env| resize_subgroups::run(func, &env.launch, &env.shader))),
    When(
        |target| target.workarounds.switches_at_barriers,
        Pass::on_variant("forward-progress", |func, env| forward_progress::run(func, &env.launch, &env.shader)),
    ),
    // From here on no object has an address of its own, and the arrays are known.
    Run(Pass::on_variant("lay-out-memory", |func, env| lay_out_memory::run(&func, &env.launch, &mut env.shader))),
    CLEAN_UP,
    Run(Pass::on_function("widen-barriers", widen_barriers::run)),
    Run(Pass::on_variant("address-scratch", |func, env| address_scratch::run(func, &env.launch, &mut env.shader))),
    Run(Pass::on_function("narrow-flags", narrow_flags::run)),
    Run(Pass::on_function("hoist-invariants", hoist_invariants::run)),
    Run(Pass::on_function("hoist-arithmetic", hoist_arithmetic::run)),
    Run(Pass::on_function("divide-by-invariants", divide_by_invariants::run)),
    Run(Pass::on_variant("runtime-unroll", |func, env| runtime_unroll::run(func, &env.launch))),
    CLEAN_UP,
    When(|target| !target.features.is_software, Pass::on_function("hoist-loads", hoist_loads::run)),
    // It can cost more than it gains, which the race between the tiers then shows.
    Specialized(&[When(
        |target| !target.features.is_software,
        Pass::on_function("prefetch-loads", prefetch_loads::run),
    )]),
    Run(Pass::on_variant("align-accesses", |func, env| align_accesses::run(func, &env.launch))),
    Run(Pass::on_variant("vectorize-local-arrays", |func, env| vectorize_local_arrays::run(func, env.launch.target))),
    Run(Pass::on_variant("coalesce-accesses", |func, env| coalesce_accesses::run(func, env.launch.target))),
    When(
        |target| target.features.address_form != AddressForm::Wide,
        Pass::on_function("share-indices", share_indices::run),
    ),
    When(
        |target| target.features.address_form != AddressForm::Wide,
        Pass::on_variant("narrow-offsets", |func, env| narrow_offsets::run(&func, &env.launch)),
    ),
    Run(Pass::on_function("divide-by-constants", divide_by_constants::run)),
    When(
        |target| target.features.int64 && !target.features.is_software,
        Pass::on_function("funnel-rotates", funnel_rotates::run),
    ),
    When(|target| !target.features.is_software, Pass::on_function("select-majorities", select_majorities::run)),
    When(
        |target| target.emulates_double_denormals(),
        Pass::on_variant("emulate-denormals", |func, env| emulate_denormals::run(func, env.callees, env.launch.target)),
    ),
    Run(Pass::on_variant("widen-accesses", |func, env| widen_accesses::run(func, env.launch.target))),
    Run(Pass::on_variant("lockstep", |func, env| lockstep::run(func, env.launch.target))),
    When(
        |target| target.features.int64_atomics && !target.features.shared_int64_atomics,
        Pass::on_variant("lock-local-atomics", |func, env| lock_local_atomics::run(func, &mut env.shader)),
    ),
    Run(Pass::on_variant("look-up-addresses", |func, env| look_up_addresses::run(func, &env.launch, &env.shader))),
    All(WORKAROUNDS),
    Run(Pass::on_function("simplify", |func| simplify(&func))),
    // From here on no pass may ask for another parameter, such as the run-time zero.
    Run(Pass::on_variant("lay-out-parameters", |func, env| {
        lay_out_parameters::run(&func, &env.launch, &mut env.shader)
    })),
    Run(Pass::on_variant("widen-integers", |func, env| widen_integers::run(func, env.launch.target))),
    Run(Pass::on_variant("split-int64", |func, env| split_int64::run(func, env.launch.target))),
];

/// These come late, so that no optimisation undoes them.
const WORKAROUNDS: &[Step] = &[
    When(
        |target| target.workarounds.ignores_bit_factors,
        Pass::on_function("hide-single-bits", |func| hide_single_bits::run(&func)),
    ),
    When(
        |target| target.workarounds.negates_sign_bit_factors && target.features.int64,
        Pass::on_function("hide-sign-bit-factors", |func| hide_sign_bit_factors::run(&func)),
    ),
    When(
        |target| target.workarounds.confuses_long_remainders,
        Pass::on_function("hide-long-remainders", |func| hide_long_remainders::run(&func)),
    ),
    When(
        |target| target.workarounds.widens_negations,
        Pass::on_function("hide-negations", |func| hide_negations::run(&func)),
    ),
    When(
        |target| target.workarounds.loses_negative_zeros,
        Pass::on_function("hide-negative-zeros", hide_negative_zeros::run),
    ),
    When(
        |target| target.workarounds.negates_halved_terms,
        Pass::on_function("hide-halvings", |func| hide_halvings::run(&func)),
    ),
    When(
        |target| target.workarounds.speculates_uniform_loads,
        Pass::on_function("hide-uniform-addresses", |func| hide_uniform_addresses::run(&func)),
    ),
    When(
        |target| target.folds_special_values(),
        Pass::on_function("hide-float-zeros", |func| hide_float_zeros::run(&func)),
    ),
    When(
        |target| target.workarounds.drops_shift_masks,
        Pass::on_function("hide-shift-counts", |func| hide_shift_counts::run(&func)),
    ),
    When(
        |target| target.workarounds.misreads_private_indices,
        Pass::on_function("hide-private-indices", |func| hide_private_indices::run(&func)),
    ),
    When(
        |target| target.workarounds.rounds_uints_twice,
        Pass::on_function("split-unsigned-conversions", |func| split_unsigned_conversions::run(&func)),
    ),
    When(
        |target| target.workarounds.hangs_on_packed_shorts,
        Pass::on_function("hide-packed-shorts", |func| hide_packed_shorts::run(&func)),
    ),
    When(
        |target| target.workarounds.confuses_chosen_logic,
        Pass::on_function("hide-bit-logic", |func| hide_bit_logic::run(&func)),
    ),
    When(|target| target.workarounds.cuts_long_loops, Pass::on_function("detect-cut-loops", detect_cut_loops::run)),
    When(
        |target| target.workarounds.cuts_long_loops,
        Pass::on_variant("mask-padding-lanes", |func, env| mask_padding_lanes::run(func, &env.launch, &env.shader)),
    ),
];

const PROPAGATE_CONSTANTS: &[Step] = &[
    PROMOTE_VARIABLES,
    Run(Pass::on_variant("fold-constant-loads", |func, env| fold_constant_loads::run(&func, &env.launch))),
    CLEAN_UP,
];

/// Each round unrolls one level of a nest of loops.
const UNROLL: Step = Repeat { pass: Pass::repeatable("unroll", unroll::run), then: PROPAGATE_CONSTANTS, at_most: 4 };
const UNROLL_BARRIER_LOOPS: Step = AllWhen(
    |target| !target.features.is_software,
    &[Repeat { pass: Pass::repeatable("mark-barrier-loops", mark_barrier_loops::run), then: &[UNROLL], at_most: 1 }],
);
const CLEAN_UP: Step = All(&[Run(Pass::on_function("value-numbering", value_numbering::run)), IF_CONVERSION]);
const IF_CONVERSION: Step = Run(Pass::on_function("if-conversion", if_conversion::run));
const PROMOTE_VARIABLES: Step = Run(Pass::on_function("promote-variables", promote_variables::run));

/// Every pass once, in the order in which they first run.
pub fn all_passes() -> Vec<Pass> {
    let mut passes = Vec::new();
    for steps in [FOR_EACH_FUNCTION, FOR_EACH_KERNEL, FOR_EACH_VARIANT] {
        collect(steps, &mut passes);
    }
    passes
}

fn collect(steps: &[Step], passes: &mut Vec<Pass>) {
    for step in steps {
        let (pass, nested): (_, &[Step]) = match *step {
            Run(pass) | When(_, pass) => (Some(pass), &[]),
            All(steps) | AllWhen(_, steps) | Specialized(steps) => (None, steps),
            Repeat { pass, then, .. } => (Some(pass), then),
        };
        passes.extend(pass.filter(|pass| passes.iter().all(|known| known.name != pass.name)));
        collect(nested, passes);
    }
}
