//! What the driver says by itself, with no tool.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::ptr::null_mut;

use tests::sys::*;
use tests::{Child, Sandbox, cl, in_child, open, require};

fn count_devices(kind: cl_device_type) -> u32 {
    let (platform, mut count) = (tests::platform(), 0);
    // SAFETY: only the count is asked for.
    unsafe { cl!(clGetDeviceIDs(platform, kind, 0, null_mut(), &mut count)) };
    count
}

#[test]
fn a_program_that_finds_no_gpu_hears_of_the_setting_unless_it_takes_the_cpu() {
    let gives_up = Child::of(|| assert_eq!(count_devices(CL_DEVICE_TYPE_GPU), 0));
    let goes_on = Child::of(|| assert!(count_devices(CL_DEVICE_TYPE_GPU) < count_devices(CL_DEVICE_TYPE_CPU)));
    require!(count_devices(CL_DEVICE_TYPE_CPU) > 0, "the device is a GPU");
    assert_eq!(gives_up.run(&[]).stderr.matches("CLVK_AS_GPU=on").count(), 1);
    assert_eq!(goes_on.run(&[]).stderr, "");
}

#[cfg(target_os = "linux")]
#[test]
fn the_loaders_reason_for_a_broken_driver_is_passed_on() {
    let (sandbox, manifest) = (
        Sandbox::checked(),
        r#"{"file_format_version": "1.0.0", "ICD": {"library_path": "libabsent.so", "api_version": "1.3.0"}}"#,
    );
    std::fs::write(sandbox.path("broken.json"), manifest).unwrap();
    let output = crate::command::clvk(&sandbox, &["doctor"], &[("VK_DRIVER_FILES", "./broken.json")]);
    assert!(output.stderr.contains("libabsent.so"), "{}", output.stderr);
}

#[test]
fn an_unknown_query_is_logged_once() {
    let output = in_child(&[("CLVK_LOG", "info")], || {
        let cl = open();
        (0..3).for_each(|_| assert!(cl.try_device_info::<u8>(0x7777).is_err()));
    });
    assert_eq!(output.stderr.matches("0x7777").count(), 1, "{}", output.stderr);
}

#[test]
fn a_lost_device_names_its_kernels() {
    let output = in_child(&[("CLVK_LOSE_DEVICE", "1")], || {
        let cl = open();
        let (kernel, buffer) = (cl.kernel("kernel void fatal(global int *p) { *p = 1; }", "fatal"), cl.zeros::<i32>(1));
        let launched = cl.try_launch(kernel.set(&[&buffer]), &[], &[1], &[], None);
        // SAFETY: the queue is live.
        assert!(launched.is_err() || unsafe { cl!(clFinish(cl.queue())) } != CL_SUCCESS);
    });
    assert!(output.stderr.contains("in flight: `fatal`"), "{}", output.stderr);
}

#[test]
fn an_endless_kernel_is_named() {
    let child = Child::of(|| {
        let cl = open();
        let source = "kernel void endless(volatile global int *p) { while (!*p); }";
        cl.run(cl.kernel(source, "endless").set(&[&cl.zeros::<i32>(1)]), &[1], &[]);
    });
    let device = open().device_text(CL_DRIVER_VERSION);
    require!(
        device.contains("Mesa 26.2") && device.contains("llvmpipe"),
        "only the current lavapipe can loop for ever"
    );
    let sandbox = Sandbox::checked();
    let mut process = child.command(&sandbox).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let (lines, (sender, receiver)) =
        (BufReader::new(process.stderr.take().unwrap()).lines(), std::sync::mpsc::channel());
    std::thread::spawn(move || lines.map_while(Result::ok).try_for_each(|line| sender.send(line)));
    let first = receiver.recv_timeout(std::time::Duration::from_secs(120));
    process.kill().unwrap();
    process.wait().unwrap();
    assert_eq!(first.unwrap(), "clvk-rs: still running after 10 s: `endless`");
}
