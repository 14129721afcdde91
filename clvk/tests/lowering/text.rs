//! The IR's text form holds everything that a pass can produce.

use std::collections::BTreeSet;

use spirv_lowering::{Checks, Options, Program, Quantity, Target, Variant, Workarounds, pass_names};

use crate::modules::{compile_file, variant};
use crate::mutants::kernel_files;
use crate::smallest_target;

/// Between them, these make every pass run.
fn targets() -> [Target; 3] {
    let (mut large, mut small) = (Target::with_everything(), smallest_target());
    (large.features.is_software, large.features.shared_int64_atomics) = (true, false);
    (large.workarounds.negates_sign_bit_factors, large.workarounds.confuses_long_remainders) = (true, true);
    (large.workarounds.widens_negations, large.workarounds.negates_halved_terms) = (true, true);
    large.workarounds.loses_negative_zeros = true;
    small.features.max_push_constant_bytes = 16;
    (small.features.buffer_descriptors, small.features.storage16) = (true, true);
    small.workarounds = Workarounds {
        speculates_uniform_loads: true,
        drops_shift_masks: true,
        ignores_bit_factors: true,
        misreads_private_indices: true,
        hangs_on_packed_shorts: true,
        confuses_chosen_logic: true,
        rounds_uints_twice: true,
        cuts_long_loops: true,
        switches_at_barriers: true,
        ..Workarounds::default()
    };
    let checks = Checks { bounds: true, ..Checks::default() };
    [Target { checks, ..Target::with_everything() }, large, small]
}

#[test]
fn the_ir_of_every_kernel_file_round_trips_after_every_pass() {
    let passes: Vec<String> = pass_names().into_iter().map(String::from).collect();
    let mut have_run = BTreeSet::new();
    for file in kernel_files(usize::MAX) {
        let is_valid = !std::fs::read_to_string(&file).expect("a kernel file").contains("\n//! rejected");
        let mut snapshots = 0;
        let module = compile_file(&file);
        for target in targets() {
            // The small target lacks what some files need.
            let link = |module: &Vec<u32>| Program::link(&[module], &Options::default(), &target).ok();
            let Some(program) = module.as_ref().and_then(link) else { continue };
            for (index, kernel) in program.kernels().iter().enumerate() {
                // The specialised tier runs all of the general tier's passes too.
                let specialized = Variant { constants: vec![(Quantity::GlobalSize(0), 16)], ..variant(kernel) };
                let trace = program.trace(index, &specialized, &passes);
                for snapshot in &trace.snapshots {
                    snapshot.check_round_trip().unwrap_or_else(|error| panic!("{}: {error}", file.display()));
                }
                snapshots += trace.snapshots.len();
                have_run.extend(trace.times.iter().map(|row| row.pass));
            }
        }
        assert!(snapshots > 0 || !is_valid, "{} did not reach the IR", file.display());
    }
    assert_eq!(have_run, pass_names().into_iter().chain(["write"]).collect());
}
