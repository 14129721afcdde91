//! Generates random kernels from seeds, and checks that the driver and the host's own processor agree on each.
//!
//! A program that fails is saved as a kernel file, ready for `tests/kernels/`.

mod oracle;
mod program;
mod scope;
mod types;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;
use std::{env, fs};

use anyhow::{Result, anyhow, ensure};
use clap::Parser;
use tests::{EndOfMapping, Sandbox, run_with_limit};

use crate::oracle::{Oracle, State};
use crate::program::{EDGE_WORDS, GROUP_SIZE, GROUPS, Program, generate};
use crate::types::Type;

/// Programs that share one process and one run of each compiler.
const BATCH: usize = 20;

#[derive(Parser)]
#[command(about = "Compares the driver with the host on random kernels")]
struct Options {
    /// The first seed
    #[arg(long, default_value_t = 0)]
    first: u64,
    #[arg(long, default_value_t = 100)]
    count: u64,
    /// Delete statements from each failing program for as long as it still fails
    #[arg(long)]
    reduce: bool,
    /// Print the programs, and run nothing
    #[arg(long)]
    print: bool,
    /// Where failing programs are saved
    #[arg(long, default_value = "target/random-kernels")]
    out: PathBuf,
    /// In the child process: the source of the programs
    #[arg(long, hide = true)]
    source: Option<PathBuf>,
}

fn source_of(programs: &[Program]) -> String {
    let lines = programs.iter().flat_map(|program| &program.lines).filter(|line| !line.is_empty());
    lines.fold(Type::aliases().to_owned(), |text, line| text + line + "\n")
}

/// The child's work.
fn compare(source: &Path, first: u64, count: u64) -> Result<()> {
    let source = fs::read_to_string(source)?;
    let (oracle, cl) = (Oracle::build(&source)?, tests::open());
    let program = cl.try_build(&source, "-w").map_err(|(code, log)| anyhow!("clBuildProgram: {code:?}\n{log}"))?;
    for seed in first..first + count {
        let (before, expected) = (State::initial(seed), oracle.run(seed)?);
        let (memory, total) = (cl.buffer(&before.memory), cl.buffer(&[before.total]));
        let kernel = program.kernel(&format!("k{seed}"));
        let edge = EndOfMapping::new(&cl, &before.edge);
        kernel.set(&[&memory, &total, &before.uniform, &edge.buffer, &(EDGE_WORDS as u32)]);
        cl.run(&kernel, &[GROUPS * GROUP_SIZE], &[GROUP_SIZE]);
        ensure!(State { memory: cl.read(&memory), total: cl.read(&total)[0], ..before } == expected, "wrong results");
    }
    Ok(())
}

/// Runs programs with consecutive seeds in a new process, and says what went wrong.
fn failure(first: u64, programs: &[Program]) -> Result<Option<String>> {
    let sandbox = Sandbox::checked();
    let path = sandbox.path("programs.cl");
    fs::write(&path, source_of(programs))?;
    let mut command = sandbox.command(env::current_exe()?);
    command.arg("--source").arg(path).args([format!("--first={first}"), format!("--count={}", programs.len())]);
    let output = run_with_limit(&mut command, Duration::from_secs(60 + 10 * programs.len() as u64));
    let text = sandbox.complaints() + &output.stderr;
    Ok((!output.succeeded() || !text.is_empty()).then(|| format!("{}: {text}", output.ending())))
}

/// Keeps each deletion after which the program fails in the same words, numbers apart.
fn reduce(seed: u64, mut program: Program, how: &str) -> Result<Program> {
    let words = |text: &str| text.chars().filter(|c| c.is_alphabetic()).take(50).collect::<String>();
    // Outer statements end last.
    for range in program.optional.clone().into_iter().rev() {
        if program.lines[range.clone()].iter().all(String::is_empty) {
            continue;
        }
        let mut smaller = [program.clone()];
        smaller[0].lines[range].fill(String::new());
        if failure(seed, &smaller)?.is_some_and(|now| words(&now) == words(how)) {
            [program] = smaller;
        }
    }
    Ok(program)
}

fn kernel_file(seed: u64, program: Program) -> Result<String> {
    let source = source_of(&[program]);
    let (before, after) = (State::initial(seed), Oracle::build(&source)?.run(seed)?);
    let list = |words: &[u32]| -> String {
        let row = |row: &[u32]| row.iter().fold(String::from("\n//!  "), |line, word| format!("{line} {word:#x}"));
        words.chunks(8).map(row).collect()
    };
    Ok(format!(
        "{source}\n//! run k{seed} global={} local={GROUP_SIZE}\n//! inout uint{}\n//!   -> uint{}\n\
         //! inout uint 0 -> uint {}\n//! value uint {}\n//! in uint{}\n//! value uint {EDGE_WORDS}\n",
        GROUPS * GROUP_SIZE,
        list(&before.memory),
        list(&after.memory),
        after.total,
        before.uniform,
        list(&before.edge),
    ))
}

fn run_all(options: &Options) -> Result<()> {
    let seeds: Vec<u64> = (options.first..options.first + options.count).collect();
    if options.print {
        print!("{}", source_of(&seeds.into_iter().map(generate).collect::<Vec<_>>()));
        return Ok(());
    }
    let mut failures = 0;
    for batch in seeds.chunks(BATCH) {
        eprintln!("at seed {}, with {failures} failures so far", batch[0]);
        let programs: Vec<_> = batch.iter().copied().map(generate).collect();
        let Some(together) = failure(batch[0], &programs)? else { continue };
        let before = failures;
        for (&seed, program) in batch.iter().zip(programs) {
            let Some(how) = failure(seed, std::slice::from_ref(&program))? else { continue };
            let path = options.out.join(format!("seed_{seed}.cl"));
            println!("{}: {}", path.display(), how.chars().take(400).collect::<String>().trim_end());
            let program = if options.reduce { reduce(seed, program, &how)? } else { program };
            fs::create_dir_all(&options.out)?;
            fs::write(path, kernel_file(seed, program)?)?;
            failures += 1;
        }
        if failures == before {
            println!("the batch from seed {} fails only as a whole: {together}", batch[0]);
            failures += 1;
        }
    }
    ensure!(failures == 0, "{failures} of {} programs failed", options.count);
    println!("{} programs agree with the host, from seed {}", options.count, options.first);
    Ok(())
}

fn main() -> ExitCode {
    let options = Options::parse();
    let result = match &options.source {
        Some(source) => compare(source, options.first, options.count),
        None => run_all(&options),
    };
    ExitCode::from(u8::from(result.inspect_err(|error| eprintln!("{error:#}")).is_err()))
}
