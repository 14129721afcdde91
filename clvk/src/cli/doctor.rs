//! `clvk doctor`: reports what the driver finds on this machine, tries it out, and says how to cure what is wrong.

use std::ffi::c_void;
use std::process::ExitCode;
use std::ptr::{null, null_mut};

use clvk::frontend::cache::Cache;
use clvk::runtime::device::DeviceRef;
use clvk::runtime::device::platform;
use opencl_sys::*;

use super::{Outcome, describe};

/// Checks the devices, the toolchain and the cache, and runs a test kernel.
#[derive(clap::Args)]
pub struct Arguments {}

#[derive(Default)]
struct Report {
    problems: usize,
}

impl Report {
    fn problem(&mut self, text: impl std::fmt::Display) {
        self.problems += 1;
        println!("  PROBLEM: {}", text.to_string().trim_start_matches("error: ").trim_end());
    }
}

pub fn run(_: &Arguments) -> Outcome {
    let mut report = Report::default();
    println!("{}", platform::VERSION);
    driver(&mut report);
    platforms();
    let can_compile = toolchain(&mut report);
    devices(&mut report, can_compile);
    cache(&mut report);
    describe::print_settings();
    if report.problems > 0 {
        return Err(format!("\nProblems found: {}", report.problems).into());
    }
    println!("\nNo problems found");
    Ok(ExitCode::SUCCESS)
}

fn driver(report: &mut Report) {
    println!("\nDriver");
    match super::run::library() {
        Ok(library) => {
            println!("  {}", library.display());
            match os::icd::registration(&library) {
                Some(place) => println!("  Registered by {place}"),
                None => println!("  Not registered: start programs with `clvk run -- PROGRAM`, or use `clvk register`"),
            }
        }
        Err(error) => report.problem(error),
    }
}

/// Most programs take the first platform that the loader lists.
fn platforms() {
    println!("\nPlatforms, in the loader's order");
    match super::loader::platform_names() {
        Err(error) => println!("  None: {error}. {}", os::places::NAMES.getting_opencl),
        Ok(names) if names.is_empty() => println!("  None is registered"),
        Ok(names) => {
            println!("  0: {} (comes first, so most programs use it)", names[0]);
            names.iter().enumerate().skip(1).for_each(|(index, name)| println!("  {index}: {name}"));
            if names[0] != platform::NAME {
                println!("  `clvk run -- PROGRAM` gives a program this driver instead");
            }
        }
    }
}

fn toolchain(report: &mut Report) -> bool {
    describe::print_toolchain().map_err(|error| report.problem(error)).is_ok()
}

fn devices(report: &mut Report, can_compile: bool) {
    println!("\nDevices");
    let platform = platform::get();
    for device in platform.devices() {
        println!("  {}: {} ({})", device.index, device.name(), device.adapter.identity.driver);
        describe::print_quirks(device);
        describe::print_arithmetic(device);
        if device.adapter.quirks.workarounds.cuts_long_loops {
            println!("     Kernels with long loops fail on this lavapipe. `clvk update-lavapipe` gets a newer one");
        }
        match can_compile.then(|| test_kernel(device)) {
            Some(Ok(())) => println!("     The test kernel gives the right result"),
            Some(Err(error)) => report.problem(format!("the test kernel fails: {error}. CLVK_LOG=info tells more")),
            None => println!("     The test kernel needs the toolchain"),
        }
    }
    for reason in platform.left_out() {
        println!("  {reason}");
    }
    if platform.devices().next().is_none() {
        report.problem(describe::no_device());
    }
}

fn cache(report: &mut Report) {
    println!("\nCache");
    match super::cache::describe() {
        Ok(text) => println!("  {text}"),
        Err(error) => return report.problem(format!("{error}. Set CLVK_CACHE_DIR to a writable folder")),
    }
    if let Some(Cache { dir, .. }) = Cache::get()
        && let Err(error) = std::fs::create_dir_all(dir).and_then(|()| tempfile::tempfile_in(dir))
    {
        report.problem(format!(
            "it cannot be written, so every build is slow: {error}. Set CLVK_CACHE_DIR to a writable folder"
        ));
    }
}

/// Goes through the C entry points, as an application would. What it makes lasts until the command exits.
fn test_kernel(device: DeviceRef) -> Outcome<()> {
    const SOURCE: &std::ffi::CStr =
        c"kernel void squares(global uint *out) { uint i = get_global_id(0); out[i] = i * i; }";
    let api = clvk::dispatch_table();
    let check =
        |name: &str, code: cl_int| if code == CL_SUCCESS { Ok(()) } else { Err(format!("{name} gives error {code}")) };
    macro_rules! call {
        ($name:ident($($arg:expr),*)) => { check(stringify!($name), api.$name.ok_or(stringify!($name))?($($arg),*))? };
    }
    macro_rules! create {
        ($name:ident($($arg:expr),*)) => {{
            let mut code = 0;
            let object = api.$name.ok_or(stringify!($name))?($($arg,)* &mut code);
            check(stringify!($name), code).map(|()| object)?
        }};
    }
    let device = std::ptr::from_ref(device).cast_mut().cast::<c_void>();
    let mut squares = [0_u32; 256];
    let (count, bytes) = (squares.len(), size_of_val(&squares));
    // SAFETY: each handle comes from a call before, and the blocking read has room for the buffer.
    unsafe {
        let context = create!(clCreateContext(null(), 1, &device, None, null_mut()));
        let queue = create!(clCreateCommandQueue(context, device, 0));
        let buffer = create!(clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, null_mut()));
        let program = create!(clCreateProgramWithSource(context, 1, [SOURCE.as_ptr()].as_mut_ptr(), null()));
        call!(clBuildProgram(program, 0, null(), null(), None, null_mut()));
        let kernel = create!(clCreateKernel(program, c"squares".as_ptr()));
        call!(clSetKernelArg(kernel, 0, size_of_val(&buffer), (&raw const buffer).cast()));
        call!(clEnqueueNDRangeKernel(queue, kernel, 1, null(), &count, null(), 0, null(), null_mut()));
        call!(clEnqueueReadBuffer(
            queue,
            buffer,
            CL_TRUE,
            0,
            bytes,
            squares.as_mut_ptr().cast(),
            0,
            null(),
            null_mut()
        ));
    }
    match (0..).zip(squares).find(|&(index, square)| square != index * index) {
        Some((index, square)) => Err(format!("it says that the square of {index} is {square}").into()),
        None => Ok(()),
    }
}
