//! `clvk update-lavapipe`: gets a lavapipe that runs loops to their end.

use std::path::Path;
use std::process::Command;

use super::Outcome;

/// Installs a newer lavapipe on Debian 12, whose own cuts long loops short. It adds Debian's backports to apt's sources
/// and upgrades the package mesa-vulkan-drivers, with sudo if need be.
#[derive(clap::Args)]
pub struct Arguments {}

pub fn run(_: &Arguments) -> Outcome {
    let error = os::child::become_program(Command::new("sh").args(["-c", include_str!("update_lavapipe.sh")]));
    Err(super::in_file(Path::new("sh"), &error).into())
}
