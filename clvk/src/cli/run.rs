//! `clvk run`: starts a program with this driver as its only OpenCL platform.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use super::Outcome;

/// Runs a program on this driver, with no installation and no root.
#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    program: OsString,
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

impl Arguments {
    fn command(&self) -> Outcome<Command> {
        let mut command = Command::new(&self.program);
        os::icd::choose_for(command.args(&self.arguments), &library()?).map_err(|error| format!("error: {error}"))?;
        Ok(command)
    }

    /// Runs the program to its end with these settings, and returns its status as a shell would.
    pub fn run_with(&self, settings: &[(&str, &OsStr)]) -> Outcome {
        let status = os::child::in_foreground(self.command()?.envs(settings.iter().copied()));
        Ok(status.map_err(|error| super::in_file(Path::new(&self.program), &error))?.into())
    }
}

pub fn run(arguments: &Arguments) -> Outcome {
    let error = os::child::become_program(&mut arguments.command()?);
    Err(super::in_file(Path::new(&arguments.program), &error).into())
}

/// The driver that was built or installed together with this command.
pub fn library() -> Outcome<PathBuf> {
    let command = std::env::current_exe()?;
    let places =
        ["", "../lib/clvk-rs"].map(|place| command.with_file_name(place).join(os::places::library_file("clvk")));
    let missing = || format!("error: the driver is neither at {} nor at {}", places[0].display(), places[1].display());
    Ok(places.iter().find_map(|place| os::files::canonical(place).ok()).ok_or_else(missing)?)
}
