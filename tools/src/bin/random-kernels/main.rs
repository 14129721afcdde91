//! Generates random kernels from seeds, and checks that the driver and the host's own processor agree on each.
//!
//! A program that fails is saved as a kernel file, ready for `tests/kernels/`. With `--floats`, the kernels
//! compute with floats, and the driver's two tiers must agree with each other. With `--plant`, each has a fault, which
//! `clvk check` must find.

mod floats;
mod oracle;
mod planted;
mod program;
mod scope;
mod types;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;
use std::{env, fs, thread};

use anyhow::{Result, anyhow, ensure};
use clap::Parser;
use tests::{EndOfMapping, Output, Sandbox, run_with_limit};

use crate::oracle::{Oracle, State};
use crate::program::{EDGE_WORDS, GROUP_SIZE, GROUPS, Program, generate};
use crate::types::Type;

const TIER: &str = "CLVK_TIER";

#[derive(Parser)]
#[command(about = "Compares the driver with the host on random kernels")]
struct Options {
    /// The first seed
    #[arg(long, default_value_t = 0)]
    first: u64,
    #[arg(long, default_value_t = 100)]
    count: u64,
    /// How many programs share one process and one run of each compiler
    #[arg(long, default_value_t = 20, value_parser = clap::value_parser!(u16).range(1..))]
    batch: u16,
    /// How many batches run at once
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..))]
    jobs: u16,
    /// Compare the bits of the two tiers on kernels with floats, in place of the driver with the host
    #[arg(long)]
    floats: bool,
    /// Plant a fault in each program, which the checker must report at its line
    #[arg(long, conflicts_with_all = ["floats", "reduce", "print"])]
    plant: bool,
    /// Delete statements from each failing program for as long as it still fails
    #[arg(long)]
    reduce: bool,
    /// Compile as if the kernels were large: with every private array in the scratch buffer, or every function shared
    #[arg(long, value_enum, value_delimiter = ',')]
    force: Vec<Method>,
    /// Print the programs, and run nothing
    #[arg(long)]
    print: bool,
    /// Where failing programs are saved
    #[arg(long, default_value = "target/random-kernels")]
    out: PathBuf,
    /// In the child process: the source of the programs
    #[arg(long, hide = true)]
    source: Option<PathBuf>,
    /// In the child process: build with -cl-fast-relaxed-math
    #[arg(long, hide = true)]
    relaxed: bool,
}

/// How a batch is judged. Batches take the two forms of their kind in turn.
#[derive(Clone, Copy, Debug)]
enum Check {
    /// Against the host. If it is not specialised, the environment chooses the tier.
    Host {
        specialised: bool,
    },
    Tiers {
        relaxed: bool,
    },
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Method {
    Scratch,
    SharedBodies,
}

impl Method {
    /// The driver's setting that forces it, when that is 0.
    fn setting(self) -> &'static str {
        match self {
            Method::Scratch => "CLVK_PRIVATE_BYTES",
            Method::SharedBodies => "CLVK_INLINE_LIMIT",
        }
    }
}

fn source_of(programs: &[Program]) -> String {
    let lines = programs.iter().flat_map(|program| &program.lines).filter(|line| !line.is_empty());
    lines.fold(Type::aliases().to_owned(), |text, line| text + line + "\n")
}

/// The child's work for [`Check::Host`].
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

/// The child's work for [`Check::Tiers`]: prints the bits of each program's results, a line each.
fn print_results(source: &Path, options: &Options) -> Result<()> {
    let (cl, flags) = (tests::open(), if options.relaxed { "-w -cl-fast-relaxed-math" } else { "-w" });
    let program = cl.try_build(fs::read(source)?, flags);
    let program = program.map_err(|(code, log)| anyhow!("clBuildProgram: {code:?}\n{log}"))?;
    for seed in options.first..options.first + options.count {
        let floats::Inputs { floats, integers: [few, many, any] } = floats::Inputs::of(seed);
        let (memory, local) = (cl.buffer(&floats), floats::ITEMS >> (seed & 1));
        cl.run(program.kernel(&format!("k{seed}")).set(&[&memory, &few, &many, &any]), &[floats::ITEMS], &[local]);
        let bits = |result: f32| if result.is_nan() { "NaN ".into() } else { format!("{:08x} ", result.to_bits()) };
        println!("{}", cl.read(&memory).into_iter().map(bits).collect::<String>());
    }
    Ok(())
}

/// Runs programs with consecutive seeds in a new process.
fn start_child(
    sandbox: &Sandbox,
    first: u64,
    programs: &[Program],
    prepare: impl FnOnce(&mut Command) -> &mut Command,
) -> Result<Output> {
    let path = sandbox.path("programs.cl");
    fs::write(&path, source_of(programs))?;
    let mut command = sandbox.command(env::current_exe()?);
    command.arg("--source").arg(path).args([format!("--first={first}"), format!("--count={}", programs.len())]);
    Ok(run_with_limit(prepare(&mut command), Duration::from_secs(60 + 10 * programs.len() as u64)))
}

/// The same, giving its output or what went wrong.
fn run_child(first: u64, programs: &[Program], flags: &[&str], tier: Option<&str>) -> Result<Result<String, String>> {
    let (sandbox, tier) = (Sandbox::checked(), tier.map(|tier| (TIER, tier)));
    let output = start_child(&sandbox, first, programs, |command| command.args(flags).envs(tier))?;
    // On a busy machine, the driver remarks on slow kernels.
    let is_remark = |line: &str| line.contains("is still compiling") || line.contains("still running after");
    let said: String = output.stderr.split_inclusive('\n').filter(|line| !is_remark(line)).collect();
    let text = sandbox.complaints() + &said;
    Ok(if output.succeeded() && text.is_empty() {
        Ok(output.stdout)
    } else {
        Err(format!("{}: {text}", output.ending()))
    })
}

/// What went wrong with programs that have consecutive seeds.
fn failure(check: Check, first: u64, programs: &[Program]) -> Result<Option<String>> {
    let flags: &[&str] = match check {
        Check::Host { specialised } => {
            return Ok(run_child(first, programs, &[], specialised.then_some("specialised"))?.err());
        }
        Check::Tiers { relaxed: false } => &["--floats"],
        Check::Tiers { relaxed: true } => &["--floats", "--relaxed"],
    };
    let run = |tier| run_child(first, programs, flags, Some(tier));
    Ok(match (run("general")?, run("specialised")?) {
        (Err(how), _) | (_, Err(how)) => Some(how),
        (Ok(general), Ok(specialised)) => {
            ensure!(
                [&general, &specialised].map(|text| text.lines().count()) == [programs.len(); 2],
                "results are missing"
            );
            let mut pairs = general.split_whitespace().zip(specialised.split_whitespace()).enumerate();
            pairs.find(|(_, (a, b))| a != b).map(|(index, (a, b))| {
                format!(
                    "the general and the specialised tier differ in their bits, first at result {index}: {a} and {b}"
                )
            })
        }
    })
}

/// Keeps each deletion after which the program fails in the same words, numbers apart.
fn reduce(check: Check, seed: u64, mut program: Program, how: &str) -> Result<Program> {
    let words = |text: &str| text.chars().filter(|c| c.is_alphabetic()).take(50).collect::<String>();
    // Outer statements end last.
    for range in program.optional.clone().into_iter().rev() {
        if program.lines[range.clone()].iter().all(String::is_empty) {
            continue;
        }
        let mut smaller = [program.clone()];
        smaller[0].lines[range].fill(String::new());
        if failure(check, seed, &smaller)?.is_some_and(|now| words(&now) == words(how)) {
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

impl Options {
    fn generate(&self, seeds: &[u64]) -> Vec<Program> {
        seeds.iter().copied().map(if self.floats { floats::generate } else { generate }).collect()
    }

    fn path_for(&self, seed: u64) -> PathBuf {
        self.out.join(format!("seed_{seed}.cl"))
    }

    fn save(&self, seed: u64, text: String) -> Result<PathBuf> {
        fs::create_dir_all(&self.out)?;
        fs::write(self.path_for(seed), text)?;
        Ok(self.path_for(seed))
    }
}

/// Returns how many of the faults that it plants in these programs are not reported.
fn count_misses(options: &Options, seeds: &[u64]) -> Result<usize> {
    let (mut programs, sandbox) = (options.generate(seeds), Sandbox::checked());
    let (faults, json) = (planted::plant(seeds[0], &mut programs)?, sandbox.path("findings"));
    let output = start_child(&sandbox, seeds[0], &programs, |command| {
        command.arg("--plant").env("CLVK_CHECK", "unwritten,races").env("CLVK_CHECK_JSON", &json)
    })?;
    ensure!(output.stderr.contains("clvk check: in all"), "{}: {}", output.ending(), output.stderr);
    let (findings, source, mut misses) = (fs::read_to_string(json)?, source_of(&programs), 0);
    for ((&seed, fault), program) in seeds.iter().zip(faults).zip(programs) {
        if !planted::is_reported(&findings, &source, seed, &fault) {
            let path = options.save(seed, source_of(&[program]))?;
            println!("{}: no {} is reported at `{}`", path.display(), fault.kind, fault.statement);
            misses += 1;
        }
    }
    Ok(misses)
}

/// Runs the batch with this number, and returns how many of its programs fail.
fn run_batch(options: &Options, number: usize, seeds: &[u64]) -> Result<usize> {
    if options.plant {
        return count_misses(options, seeds);
    }
    let check = match options.floats {
        true => Check::Tiers { relaxed: number % 2 == 1 },
        false => Check::Host { specialised: number % 2 == 1 && env::var_os(TIER).is_none() },
    };
    let programs = options.generate(seeds);
    let Some(together) = failure(check, seeds[0], &programs)? else { return Ok(0) };
    let mut failures = 0;
    for (&seed, program) in seeds.iter().zip(programs) {
        let Some(how) = failure(check, seed, std::slice::from_ref(&program))? else { continue };
        let path = options.path_for(seed);
        println!("{}, {check:?}: {}", path.display(), how.chars().take(400).collect::<String>().trim_end());
        let program = if options.reduce { reduce(check, seed, program, &how)? } else { program };
        let text = match check {
            Check::Host { .. } => kernel_file(seed, program)?,
            Check::Tiers { .. } => format!("{}// {:?}\n", source_of(&[program]), floats::Inputs::of(seed).integers),
        };
        options.save(seed, text)?;
        failures += 1;
    }
    if failures == 0 {
        println!("the batch from seed {} fails only as a whole, {check:?}: {together}", seeds[0]);
    }
    Ok(failures.max(1))
}

fn run_all(options: &Options) -> Result<()> {
    let seeds: Vec<u64> = (options.first..options.first + options.count).collect();
    if options.print {
        print!("{}", source_of(&options.generate(&seeds)));
        return Ok(());
    }
    let (batches, next, failures) = (seeds.chunks(options.batch.into()), AtomicUsize::new(0), AtomicUsize::new(0));
    let work = || -> Result<()> {
        loop {
            let number = next.fetch_add(1, Relaxed);
            let Some(batch) = batches.clone().nth(number) else { return Ok(()) };
            eprintln!("at seed {}, with {} failures so far", batch[0], failures.load(Relaxed));
            failures.fetch_add(run_batch(options, number, batch)?, Relaxed);
        }
    };
    thread::scope(|scope| {
        let jobs: Vec<_> = (0..options.jobs).map(|_| scope.spawn(work)).collect();
        jobs.into_iter().try_for_each(|job| job.join().map_err(|_| anyhow!("a job panicked"))?)
    })?;
    let failures = failures.into_inner();
    ensure!(failures == 0, "{failures} of {} programs failed", options.count);
    let verdict = match options {
        Options { floats: true, .. } => "have the same bits in both tiers",
        Options { plant: true, .. } => "have their fault reported at its line",
        _ => "agree with the host",
    };
    println!("{} programs {verdict}, from seed {}", options.count, options.first);
    Ok(())
}

fn main() -> ExitCode {
    let options = Options::parse();
    // SAFETY: there is no other thread yet. The children inherit the settings.
    options.force.iter().for_each(|method| unsafe { env::set_var(method.setting(), "0") });
    let result = match &options.source {
        Some(source) if options.floats => print_results(source, &options),
        Some(source) if options.plant => planted::launch(source, options.first, options.count),
        Some(source) => compare(source, options.first, options.count),
        None => run_all(&options),
    };
    ExitCode::from(u8::from(result.inspect_err(|error| eprintln!("{error:#}")).is_err()))
}
