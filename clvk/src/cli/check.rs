//! `clvk check`: runs a program with checked kernels.

use std::path::PathBuf;
use std::process::ExitCode;

use super::{Outcome, in_file, run};

/// Runs a program, and reports bad accesses, races and other faults of its kernels and its use of OpenCL.
#[derive(clap::Args)]
pub struct Arguments {
    /// Only these checks, with commas between.
    #[arg(long, value_delimiter = ',', value_parser = clvk::settings::Checks::NAMES)]
    only: Vec<String>,
    /// Also writes the findings to this file, as a line of JSON each.
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    #[command(flatten)]
    program: run::Arguments,
}

pub fn run(arguments: &Arguments) -> Outcome {
    // The program may be a test runner that hides its children's statuses, so the file says what was found.
    let folder = tempfile::tempdir()?;
    let path = std::path::absolute(arguments.json.clone().unwrap_or_else(|| folder.path().join("findings")))?;
    std::fs::write(&path, "").map_err(|error| in_file(&path, &error))?;
    let checks = if arguments.only.is_empty() { "all".into() } else { arguments.only.join(",") };
    let status = arguments.program.run_with(&[("CLVK_CHECK", checks.as_ref()), ("CLVK_CHECK_JSON", path.as_ref())])?;
    Ok(if path.metadata()?.len() > 0 { ExitCode::FAILURE } else { status })
}
