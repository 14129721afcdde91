//! The process that holds one driver. It reads requests a line at a time, and answers each with `ok VALUE`,
//! `skip REASON` or the text of a panic.
//!
//! A workload is a function that sets up, calls [`Bench::time`] or [`Bench::time_kernels`], and then checks its results.

use std::cell::Cell;
use std::io::stdin;
use std::time::{Duration, Instant};

use clap::ValueEnum;
use tests::sys::*;
use tests::{Cl, Kernel, Queue};

use crate::glsl::{self, Dispatch};
use crate::{Clock, HOST, KERNELS, Role, Size, median_and_spread};

/// Marks a reply among whatever else a driver prints.
pub const REPLY: &str = "@bench ";

/// A sample is the median of as many runs as fit in this time.
const SAMPLE: Duration = Duration::from_millis(20);

/// A kernel with its global and local sizes.
pub type Launch<'a> = (&'a Kernel, &'a [usize], &'a [usize]);

pub struct Bench<'a> {
    pub cl: &'a Cl,
    pub name: &'a str,
    pub role: Role,
    profiled: &'a Queue,
    size: Size,
    clock: Clock,
    skipped: Cell<bool>,
}

fn next_request() -> String {
    stdin().lines().next().and_then(Result::ok).unwrap_or_else(|| std::process::exit(0))
}

pub fn seconds(run: impl FnOnce()) -> f64 {
    let start = Instant::now();
    run();
    start.elapsed().as_secs_f64()
}

impl Bench<'_> {
    pub fn size(&self, small: usize, large: usize) -> usize {
        if self.size == Size::Small { small } else { large }
    }

    pub fn skip(&self, reason: &str) {
        self.skipped.set(true);
        println!("{REPLY}skip {reason}");
    }

    /// Serves samples of `run`, which gives its own time in seconds, with no run to warm up.
    pub fn time_cold(&self, mut run: impl FnMut() -> f64) {
        println!("{REPLY}ok ready");
        while next_request() == "sample" {
            let start = Instant::now();
            let mut times = vec![run()];
            while start.elapsed() < SAMPLE {
                times.push(run());
            }
            println!("{REPLY}ok {}", median_and_spread(&mut times).0);
        }
    }

    pub fn time(&self, mut run: impl FnMut() -> f64) {
        run();
        self.time_cold(run);
    }

    /// Times a kernel, or on the GLSL side the shader that does the same.
    pub fn time_kernel_or_shader(&self, launch: Launch, dispatch: Dispatch) {
        match self.role {
            Role::Glsl => _ = glsl::time(self, &dispatch).unwrap_or_else(|error| panic!("{error:#}")),
            _ => self.time_kernels(&[launch]),
        }
    }

    /// Times a sequence of kernels that gives the same results however often it runs.
    pub fn time_kernels(&self, launches: &[Launch]) {
        self.time(|| match self.clock {
            Clock::Wall => seconds(|| {
                launches.iter().for_each(|(kernel, global, local)| self.cl.enqueue(kernel, global, local));
                self.cl.finish();
            }),
            Clock::Event => {
                let launch = |(kernel, global, local): &Launch| self.profiled.launch(kernel, global, local);
                let events: Vec<_> = launches.iter().map(launch).collect();
                events.iter().for_each(|event| event.wait().expect("a kernel's event"));
                let time = |event: &tests::Event| {
                    event.time(CL_PROFILING_COMMAND_END) - event.time(CL_PROFILING_COMMAND_START)
                };
                events.iter().map(time).sum::<u64>() as f64 * 1e-9
            }
        });
    }
}

fn describe(cl: &Cl, role: Role) -> String {
    let is_gpu = cl.device_info::<cl_device_type>(CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU != 0;
    let platform = if role == Role::Glsl {
        "GLSL".into()
    } else {
        format!("{} {}", cl.platform_text(CL_PLATFORM_NAME), cl.device_text(CL_DRIVER_VERSION))
    };
    format!("{} {}, {platform}", if is_gpu { "GPU" } else { "CPU" }, cl.device_text(CL_DEVICE_NAME))
}

pub fn serve(role: Role) -> ! {
    std::panic::set_hook(Box::new(|panic| {
        println!("{REPLY}{}", panic.to_string().replace('\n', " "));
        std::process::exit(1);
    }));
    let cl = tests::open();
    let profiled = cl.new_queue(CL_QUEUE_PROFILING_ENABLE);
    loop {
        let request = next_request();
        let [name, size, clock] = request.split(' ').collect::<Vec<_>>()[..] else {
            println!("{REPLY}ok {}", describe(&cl, role));
            continue;
        };
        let size = Size::from_str(size, true).expect("a size");
        let clock = Clock::from_str(clock, true).expect("a clock");
        let bench = Bench { cl: &cl, name, role, profiled: &profiled, size, clock, skipped: Cell::new(false) };
        let (_, workload) = KERNELS.iter().chain(HOST).find(|workload| workload.0 == name).expect("a workload's name");
        workload(&bench);
        if !bench.skipped.get() {
            println!("{REPLY}ok checked");
        }
    }
}
