//! The checks that are written in Rust. Each does the same to a device's memory and to a model on the host, and
//! compares the two.

mod images;
mod maps;
pub mod math;
mod queues;
mod scramble;
mod svm;
mod transfers;

use anyhow::Result;
use bytemuck::Pod;
use test_kit::{Cl, Verdict};

pub type RuntimeCheck = fn(&Cl) -> Result<Verdict>;

pub const RUNTIME: &[(&str, RuntimeCheck)] = &[
    ("transfers/writes_and_reads", transfers::writes_and_reads),
    ("transfers/copies", transfers::copies),
    ("transfers/fills", transfers::fills),
    ("transfers/rectangles", transfers::rectangles),
    ("transfers/sub_buffers", transfers::sub_buffers),
    ("maps/device_memory", maps::device_memory),
    ("maps/allocated_host_memory", maps::allocated_host_memory),
    ("maps/application_memory", maps::application_memory),
    ("queues/long_chain", queues::long_chain),
    ("queues/relay", queues::relay),
    ("queues/out_of_order", queues::out_of_order),
    ("queues/upload_compute_download", queues::upload_compute_download),
    ("queues/threads", queues::threads),
    ("images/shapes", images::shapes),
    ("images/formats", images::formats),
    ("images/samplers", images::samplers),
    ("svm/coarse_grained_list", svm::coarse_grained_list),
    ("svm/fine_grained_list", svm::fine_grained_list),
    ("svm/fills_and_copies", svm::fills_and_copies),
];

/// Values that look random, and are the same in every run.
fn noise<T: Pod>(seed: u64, count: usize) -> Vec<T> {
    let mut values = vec![T::zeroed(); count];
    fastrand::Rng::with_seed(seed).fill(bytemuck::cast_slice_mut(&mut values));
    values
}
