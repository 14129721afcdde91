//! The `clvk` command.

mod cli;

use std::process::ExitCode;

use clap::Parser;

/// Tools for clvk-rs, an OpenCL driver that runs on Vulkan.
#[derive(Parser)]
#[command(name = "clvk", version)]
enum Command {
    Doctor(cli::doctor::Arguments),
    Selftest(cli::selftest::Arguments),
    #[command(hide = true)]
    SelftestChild(cli::selftest::ChildArguments),
    Run(cli::run::Arguments),
    Register(cli::register::Register),
    Unregister(cli::register::Unregister),
    Check(cli::check::Arguments),
    Profile(cli::profile::Arguments),
    Compile(cli::compile::Arguments),
    Cache(cli::cache::Arguments),
    UpdateLavapipe(cli::update_lavapipe::Arguments),
}

fn main() -> ExitCode {
    // Otherwise `clvk doctor | head` would panic.
    os::signals::end_on_broken_pipe();
    let outcome = match Command::parse() {
        Command::Compile(arguments) => cli::compile::run(&arguments),
        Command::Cache(arguments) => cli::cache::run(&arguments),
        Command::Doctor(arguments) => cli::doctor::run(&arguments),
        Command::Selftest(arguments) => cli::selftest::run(&arguments),
        Command::SelftestChild(arguments) => cli::selftest::run_child(&arguments),
        Command::Run(arguments) => cli::run::run(&arguments),
        Command::Register(arguments) => cli::register::register(&arguments),
        Command::Unregister(arguments) => cli::register::unregister(&arguments),
        Command::Check(arguments) => cli::check::run(&arguments),
        Command::Profile(arguments) => cli::profile::run(&arguments),
        Command::UpdateLavapipe(arguments) => cli::update_lavapipe::run(&arguments),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("{}", error.to_string().trim_end());
        ExitCode::FAILURE
    })
}
