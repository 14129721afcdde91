//! The verdicts on simulated drivers, each with one flaw that real ones have.

use super::experiments::{Operation, Source};
use super::*;
use crate::PerWidth;

/// The verdict on a driver that is ideal except where `flaw` gives a result.
fn verdict(flaw: impl Fn(&Experiment, Format, [f64; 3]) -> Option<f64>) -> FloatBehavior {
    let mut behavior = FloatBehavior::default();
    for probe in Probe::all(&Target::with_everything()).unwrap() {
        let (mut buffer, format) = (probe.input(), probe.format);
        for (experiment, columns) in probe.experiments.iter().zip(buffer.chunks_exact_mut(COLUMNS * ROWS)) {
            for index in 0..ROWS {
                let row = [0, 1, 2].map(|column| format.decode(columns[column * ROWS + index]));
                let result = flaw(experiment, format, row).unwrap_or_else(|| experiment.expected(format, row));
                columns[RESULTS * ROWS + index] = format.encode(result);
            }
        }
        assert!(probe.judge(&buffer, &mut behavior));
    }
    behavior
}

const IDEAL: FloatBehavior = FloatBehavior {
    fused_fma: PerWidth::ALL,
    keeps_denormals: PerWidth::ALL,
    exact_divide_sqrt: PerWidth { f16: false, ..PerWidth::ALL },
    precise_exp2: true,
};

#[test]
fn an_ideal_driver_has_every_virtue() {
    assert_eq!(verdict(|_, _, _| None), IDEAL);
}

#[test]
fn a_shader_that_did_not_run_gives_no_verdict() {
    for probe in Probe::all(&Target::with_everything()).unwrap() {
        let mut behavior = IDEAL;
        assert!(!probe.judge(&probe.input(), &mut behavior));
        assert_eq!(behavior, IDEAL);
    }
}

#[test]
fn an_fma_that_is_split_for_one_kind_of_operand_is_not_fused() {
    let is_fma = |experiment: &&Experiment| experiment.claim == Claim::FusedFma;
    for sources in experiments::all(Format(Ty::F32), false).iter().filter(is_fma).map(|experiment| experiment.sources) {
        let found = verdict(|experiment, format, [a, b, c]| {
            (experiment.operation == Operation::Fma && experiment.sources == sources).then(|| format.round(a * b) + c)
        });
        assert_eq!(found.fused_fma, PerWidth::NONE);
    }
}

#[test]
fn an_fma_through_the_next_wider_type_is_not_fused() {
    let found = verdict(|experiment, format, [a, b, c]| {
        let wider = Format(if format.0 == Ty::F16 { Ty::F32 } else { Ty::F64 });
        (experiment.operation == Operation::Fma).then(|| wider.round(libm::fma(a, b, c)))
    });
    assert_eq!(found.fused_fma, PerWidth { f64: true, ..PerWidth::NONE });
}

#[test]
fn flushing_costs_no_other_virtue() {
    let found = verdict(|experiment, format, row| {
        let flush = |value: f64| if value.abs() < format.smallest_normal() { 0f64.copysign(value) } else { value };
        Some(flush(experiment.expected(format, row.map(flush))))
    });
    assert_eq!(found, FloatBehavior { keeps_denormals: PerWidth::NONE, ..IDEAL });
}

#[test]
fn a_reciprocal_for_constant_divisors_is_not_exact() {
    let found = verdict(|experiment, format, [a, b, _]| {
        let is_by_constant = experiment.operation == Operation::Div && experiment.sources[1] == Source::Constant;
        is_by_constant.then(|| a * format.round(1.0 / b))
    });
    assert_eq!(found, FloatBehavior { exact_divide_sqrt: PerWidth::NONE, ..IDEAL });
}

#[test]
fn a_quotient_or_a_root_with_a_few_spare_digits_is_not_exact() {
    for operation in [Operation::Div, Operation::Sqrt] {
        let found = verdict(|experiment, _, [a, b, _]| {
            let exact = if operation == Operation::Div { a / b } else { a.sqrt() };
            (experiment.operation == operation).then_some(exact * (1.0 + 1e-12))
        });
        assert_eq!(found.exact_divide_sqrt, PerWidth::NONE);
    }
}

#[test]
fn an_exp2_whose_error_grows_with_its_operand_is_not_precise() {
    let found = verdict(|experiment, format, [a, _, _]| {
        (experiment.operation == Operation::Exp2).then(|| format.round(a * std::f64::consts::LN_2).exp())
    });
    assert_eq!(found, FloatBehavior { precise_exp2: false, ..IDEAL });
}
