//! The examples, which check their own results.

use std::time::Duration;

use tests::{Sandbox, built, require, run_with_limit};

fn run(example: &str, arguments: &str) -> String {
    let sandbox = Sandbox::checked();
    let mut command = sandbox.command(built("clvk"));
    command.args(["run", "--"]).arg(built(&format!("examples/{example}")));
    command.args(arguments.split(' ')).arg("--out").arg(sandbox.path("picture.png"));
    let output = run_with_limit(&mut command, Duration::from_secs(120)).expect_success();
    sandbox.check();
    assert!(std::fs::read(sandbox.path("picture.png")).unwrap().starts_with(b"\x89PNG"));
    output.stdout
}

#[test]
fn shared_texture_in_every_way_that_the_device_has() {
    let cl = tests::open();
    let methods =
        [("opaque-fd", "cl_khr_external_semaphore_opaque_fd"), ("sync-fd", "cl_khr_external_semaphore_sync_fd")];
    let methods: Vec<_> =
        methods.iter().filter(|(_, extension)| cl.has(extension)).map(|(method, _)| *method).chain(["host"]).collect();
    for (mode, extension) in [("image", "cl_khr_external_memory_opaque_fd"), ("buffer", "cl_arm_import_memory_host")] {
        require!(cl.has(extension), "no {extension}");
        let best = run("shared_texture", &format!("--frames 60 --size 100 --mode {mode}"));
        assert!(best.contains(methods[0]) && best.contains("60 frames of 100x100 are right"), "{best}");
        for method in &methods[1..] {
            let output = run("shared_texture", &format!("--frames 5 --mode {mode} --sync {method}"));
            assert!(output.contains("5 frames of 256x256 are right"), "{output}");
        }
    }
}

#[test]
fn wavefront() {
    let output = run("wavefront", "--tiles 6 --runs 2");
    assert!(output.contains("11 dependent kernels are right"), "{output}");
}

#[test]
fn gl_texture() {
    let output = run("gl_texture", "--frames 20 --size 100");
    assert!(output.contains("20 frames of 100x100 are right"), "{output}");
}

#[test]
fn motion() {
    let output = run("motion", "--width 160 --height 64");
    assert!(output.contains("40 vectors are right"), "{output}");
}
