//! Runs the same checked workloads through two OpenCL drivers, in turns, and prints the ratios of their times.
//!
//! Each driver lives in a worker process, so that neither's libraries, threads or crashes reach the other.

mod data;
mod everyday;
mod glsl;
mod host;
mod linear;
mod peer;
mod pictures;
mod primitives;
mod queues;
mod science;
mod worker;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, ValueEnum};

use crate::peer::{Peer, Stop};
use crate::worker::Bench;

#[derive(Parser)]
#[command(about = "Times the same checked workloads on two OpenCL drivers")]
struct Options {
    /// Run only the workloads whose names contain one of these; `kernels` and `host` name the two groups
    filters: Vec<String>,
    /// The library of the driver to measure [default: the libclvk.so beside this program]
    #[arg(long)]
    ours: Option<PathBuf>,
    /// The library of the driver to compare with [default: NVIDIA's where it has a device, else PoCL's]
    #[arg(long)]
    peer: Option<PathBuf>,
    /// Compare with hand-written GLSL on our own Vulkan device, by the wall clock
    #[arg(long, conflicts_with_all = ["peer", "clock"])]
    glsl: bool,
    /// NAME=VALUE, for our side alone
    #[arg(long)]
    ours_env: Vec<String>,
    /// NAME=VALUE, for the peer alone
    #[arg(long)]
    peer_env: Vec<String>,
    /// [default: large if both devices are GPUs]
    #[arg(long)]
    size: Option<Size>,
    /// How kernels are timed [default: event if both devices are GPUs]
    #[arg(long)]
    clock: Option<Clock>,
    /// Samples for each side
    #[arg(long, default_value_t = 7, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,
    /// Seconds that a side may take over one step
    #[arg(long, default_value_t = 120)]
    limit: u64,
    #[arg(long, hide = true)]
    role: Option<Role>,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Size {
    /// For CPUs
    Small,
    /// Fills a data-centre GPU
    Large,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Clock {
    Event,
    Wall,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Role {
    Ours,
    Peer,
    Glsl,
    FirstResult,
}

type Workload = (&'static str, fn(&Bench));

const KERNELS: &[Workload] = &[
    ("triad", primitives::triad),
    ("polynomial", primitives::polynomial),
    ("sgemm_tiled", linear::sgemm_tiled),
    ("sgemm_blocked", linear::sgemm_blocked),
    ("dgemm", linear::dgemm),
    ("reduce", primitives::reduce),
    ("scan", primitives::scan),
    ("histogram", primitives::histogram),
    ("transpose", linear::transpose),
    ("stencil", science::stencil),
    ("nbody", science::nbody),
    ("spmv", linear::spmv),
    ("fft", science::fft),
    ("black_scholes", science::black_scholes),
    ("sha256", primitives::sha256),
    ("sobel", pictures::sobel),
    ("convolution", pictures::convolution),
    ("ray_march", pictures::ray_march),
    ("matrix_vector", everyday::matrix_vector),
    ("moving_average", everyday::moving_average),
    ("digit_sums", everyday::digit_sums),
    ("longest_match", everyday::longest_match),
    ("activations", everyday::activations),
    ("wide_products", everyday::wide_products),
];

const HOST: &[Workload] = &[
    ("launch_in_chain", host::launch_in_chain),
    ("launch_and_wait", host::launch_and_wait),
    ("replay_vs_100_launches", host::replay),
    ("write", host::write),
    ("read", host::read),
    ("temporary_4_kib", queues::temporary::<4>),
    ("temporary_1_mib", queues::temporary::<{ 1 << 10 }>),
    ("temporary_32_mib", queues::temporary::<{ 32 << 10 }>),
    ("temporary_1_gib", queues::temporary::<{ 1 << 20 }>),
    ("eight_queues", queues::eight_queues),
    ("upload_beside_kernel", queues::upload_beside_kernel),
    ("build_warm_vs_cold", host::build_warm),
    ("first_result_cold", host::first_result_cold),
    ("first_result_warm_vs_cold", host::first_result_warm),
];

/// The median, and half the range between the quartiles as a share of it.
fn median_and_spread(samples: &mut [f64]) -> (f64, f64) {
    samples.sort_by(f64::total_cmp);
    let n = samples.len();
    let median = (samples[(n - 1) / 2] + samples[n / 2]) / 2.0;
    (median, (samples[n - 1 - n / 4] - samples[n / 4]) / 2.0 / median)
}

fn describe(outcome: &Result<(f64, f64), Stop>) -> String {
    match *outcome {
        Ok((seconds, spread)) if seconds < 1e-3 => format!("{:.1} µs ±{:.0}%", seconds * 1e6, spread * 100.0),
        Ok((seconds, spread)) => format!("{:.2} ms ±{:.0}%", seconds * 1e3, spread * 100.0),
        Err(Stop::Skipped(_)) => "skipped".into(),
        Err(Stop::Failed(_)) => "FAILED".into(),
    }
}

/// Runs one workload on both sides. They prepare and check side by side, and are timed in turns.
fn measure(sides: &mut [Peer; 2], request: &str, rounds: u16) -> [Result<(f64, f64), Stop>; 2] {
    sides.iter_mut().for_each(|side| side.send(request));
    let mut samples = sides.each_mut().map(|side| side.reply().map(|_| Vec::new()));
    for round in 0..usize::from(rounds) {
        for turn in [round % 2, 1 - round % 2] {
            if let Ok(times) = &mut samples[turn] {
                sides[turn].send("sample");
                match sides[turn].reply() {
                    Ok(seconds) => times.push(seconds.parse().expect("a worker answers with a number")),
                    Err(stop) => samples[turn] = Err(stop),
                }
            }
        }
    }
    sides.iter_mut().zip(&samples).filter(|(_, times)| times.is_ok()).for_each(|(side, _)| side.send("check"));
    [0, 1].map(|side| {
        let mut times = samples[side].clone()?;
        sides[side].reply().map(|_| median_and_spread(&mut times))
    })
}

fn compare(options: &Options) -> Result<bool, Stop> {
    let start = |role, library, settings| Peer::start(role, library, settings, options.limit);
    let library = options.ours.clone().unwrap_or_else(tests::icd);
    let ours = start("ours", library.clone(), &options.ours_env)?;
    let peer = match options.peer.clone() {
        Some(library) => start("peer", library, &options.peer_env)?,
        None if options.glsl => start("glsl", library, &options.peer_env)?,
        None => start("peer", "libnvidia-opencl.so.1".into(), &options.peer_env)
            .or_else(|_| start("peer", "libpocl.so.2".into(), &options.peer_env))?,
    };
    let gpus = ours.is_gpu && peer.is_gpu;
    let size = options.size.unwrap_or(if gpus { Size::Large } else { Size::Small });
    let clock = options.clock.unwrap_or(if gpus && !options.glsl { Clock::Event } else { Clock::Wall });
    println!("ours: {}\npeer: {}\nsize: {size:?}; clock: {clock:?}\n", ours.description, peer.description);
    println!("| {:25} | {:>17} | {:>17} | {:>11} |", "Workload", "Ours", "Peer", "Ours / peer");
    println!("|{:-<27}|{:->19}|{:->19}|{:->13}|", "", ":", ":", ":");

    let mut sides = [ours, peer];
    let (mut kernel_ratios, mut notes, mut all_right) = (Vec::new(), Vec::new(), true);
    for (group, workloads) in [("kernels", KERNELS), ("host", HOST)] {
        for &(name, _) in workloads {
            let chosen = options.filters.is_empty() || options.filters.iter().any(|f| f == group || name.contains(f));
            if !chosen || options.glsl && glsl::SHADERS.iter().all(|shader| shader.0 != name) {
                continue;
            }
            // A new process for each sample takes up to a second.
            let rounds = if name.starts_with("first_result") { options.rounds.div_ceil(3) } else { options.rounds };
            let [ours, peer] = measure(&mut sides, &format!("{name} {size:?} {clock:?}"), rounds);
            let ratio = ours.as_ref().ok().zip(peer.as_ref().ok()).map(|(ours, peer)| ours.0 / peer.0);
            let shown = ratio.map_or(String::new(), |ratio| format!("{ratio:.2}"));
            println!("| {name:25} | {:>17} | {:>17} | {shown:>11} |", describe(&ours), describe(&peer));
            kernel_ratios.extend(ratio.filter(|_| group == "kernels").map(|ratio| (ratio, name)));
            for (side, stop) in [("ours", ours.err()), ("peer", peer.err())] {
                all_right &= !matches!(stop, Some(Stop::Failed(_)));
                notes.extend(stop.map(|stop| format!("{name}, {side}: {stop}")));
            }
        }
    }
    println!("\nTimes are medians, with half the range between the quartiles. A ratio below 1 favours ours.");
    if let Some((worst, name)) = kernel_ratios.iter().max_by(|a, b| a.0.total_cmp(&b.0)) {
        let count = kernel_ratios.len();
        let mean = (kernel_ratios.iter().map(|(ratio, _)| ratio.ln()).sum::<f64>() / count as f64).exp();
        println!("{count} kernels: geometric mean {mean:.2}, worst {worst:.2} ({name})");
    }
    notes.iter().for_each(|note| println!("{note}"));
    Ok(all_right)
}

fn main() -> ExitCode {
    let options = Options::parse();
    match options.role {
        Some(Role::FirstResult) => host::time_first_result(&options.filters[0]),
        Some(role) => worker::serve(role),
        None => {
            let all_right = compare(&options).inspect_err(|stop| eprintln!("{stop}")).unwrap_or(false);
            return ExitCode::from(u8::from(!all_right));
        }
    }
    ExitCode::SUCCESS
}
