//! `clvk register` and `clvk unregister`: tell the system's OpenCL loader of this driver, and take that back.

use std::process::ExitCode;

use super::{Outcome, run};

/// Offers this driver, where it now lies, to every program. It takes the rights of root or of an administrator.
#[derive(clap::Args)]
pub struct Register {}

/// Takes back what `register` did.
#[derive(clap::Args)]
pub struct Unregister {}

pub fn register(_: &Register) -> Outcome {
    let library = run::library()?;
    os::icd::register(&library).map_err(refusal)?;
    println!("{} is registered in {}", library.display(), os::icd::place());
    Ok(ExitCode::SUCCESS)
}

pub fn unregister(_: &Unregister) -> Outcome {
    let library = run::library()?;
    let state = if os::icd::unregister(&library).map_err(refusal)? { "is no longer" } else { "was not" };
    println!("{} {state} registered in {}", library.display(), os::icd::place());
    Ok(ExitCode::SUCCESS)
}

fn refusal(error: std::io::Error) -> String {
    let cure = "That takes the rights of root or of an administrator; `clvk run -- PROGRAM` does not";
    format!("error: cannot change {}: {error}. {cure}", os::icd::place())
}
