//! `clvk cache`: shows or clears the disk cache.

use std::process::ExitCode;

use clvk::frontend::cache::Cache;

use super::Outcome;

/// Shows the cache of programs and shaders, or clears it.
#[derive(clap::Args)]
pub struct Arguments {
    #[arg(value_enum, default_value = "show")]
    action: Action,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Action {
    Show,
    Clear,
}

pub fn run(arguments: &Arguments) -> Outcome {
    if let Some(cache) = Cache::get().filter(|_| arguments.action == Action::Clear) {
        cache.clear().map_err(|error| super::in_file(&cache.dir, &error))?;
    }
    println!("{}", describe()?);
    Ok(ExitCode::SUCCESS)
}

pub fn describe() -> Outcome<String> {
    let Some(cache) = Cache::get() else {
        return Ok("The cache is off: CLVK_CACHE says so, or there is no home folder and no CLVK_CACHE_DIR".into());
    };
    let (entries, bytes) = cache.usage().map_err(|error| super::in_file(&cache.dir, &error))?;
    let (used, limit) = (bytes as f64 / f64::from(1 << 20), cache.limit_bytes >> 20);
    Ok(format!("{}: {entries} entries, {used:.1} of {limit} MiB", cache.dir.display()))
}
