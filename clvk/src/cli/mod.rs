//! The subcommands of `clvk`, one a module.

pub mod compile;

/// A subcommand's exit code, or the message that it fails with.
pub type Outcome<T = std::process::ExitCode> = Result<T, Box<dyn std::error::Error>>;
