//! The subcommands of `clvk`, one a module.

pub mod cache;
pub mod check;
pub mod compile;
mod describe;
pub mod doctor;
mod loader;
pub mod profile;
pub mod register;
pub mod run;
pub mod selftest;
pub mod update_lavapipe;

/// A subcommand's exit code, or the message that it fails with.
pub type Outcome<T = std::process::ExitCode> = Result<T, Box<dyn std::error::Error>>;

fn in_file(path: &std::path::Path, error: &std::io::Error) -> String {
    format!("error: {}: {error}", path.display())
}
