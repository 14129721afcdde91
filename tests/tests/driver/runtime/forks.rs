//! Signals and forks.

use super::process::compile_and_run;
use super::*;

#[test]
fn every_thread_of_the_driver_blocks_signals() {
    in_child(UNCHECKED, || {
        let threads = || std::fs::read_dir("/proc/self/task").unwrap().map(|task| task.unwrap().path());
        require!(Usage::now().is_some(), "an emulator has threads and signals of its own");
        let own: Vec<_> = threads().collect();
        let cl = open();
        let (gate, buffer) = (user_event(&cl), cl.zeros::<u32>(1));
        let held = launch_after(&cl, &[&gate], cl.kernel(ADD, "add").set(&[&buffer, &1u32]), 1);
        set_status(&gate, CL_COMPLETE);
        held.wait().unwrap();
        let blocks = |task: &std::path::Path| {
            let status = std::fs::read_to_string(task.join("status")).ok()?;
            let mask =
                status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigBlk:")?.trim(), 16).ok());
            mask.map(|mask| [libc::SIGTERM, libc::SIGINT, libc::SIGALRM].map(|signal| mask >> (signal - 1) & 1))
        };
        let new: Vec<_> = threads().filter(|task| !own.contains(task)).filter_map(|task| blocks(&task)).collect();
        require!(blocks(&own[0]).is_some(), "the kernel does not show signal masks");
        assert!(new.len() >= 2 && new.iter().all(|&blocked| blocked == [1; 3]), "{new:?}");
        assert!(own.iter().all(|task| blocks(task) == Some([0; 3])));
    });
}

/// Runs `body` in a forked child, which must then get through its exit handlers.
pub(super) fn in_fork(body: impl FnOnce()) {
    // SAFETY: no other thread is in the middle of anything, and the child never returns from here.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::alarm(100);
            libc::exit(std::panic::catch_unwind(std::panic::AssertUnwindSafe(body)).is_err().into());
        }
        let mut status = -1;
        libc::waitpid(child, &mut status, 0);
        assert_eq!(status, 0);
    }
}

#[test]
fn a_forked_child_is_refused_its_parents_device() {
    let output = in_child(UNCHECKED, || {
        let cl = open();
        let (kernel, buffer) = (cl.kernel(ADD, "add"), cl.zeros::<u32>(1));
        cl.run(kernel.set(&[&buffer, &1u32]), &[1], &[]);
        in_fork(|| {
            assert_eq!(cl.try_launch(&kernel, &[], &[1], &[], None).unwrap_err(), CL_OUT_OF_RESOURCES);
            match std::env::var_os("CLVK_TEST_EMULATE") {
                None => assert!(cl.try_build(ADD, "-DIN_CHILD").is_ok()),
                Some(_) => skipped("qemu 7 aborts when a forked child starts a thread, as a build does"),
            }
            // SAFETY: the handles are live, and the child does not use the buffer again.
            unsafe {
                assert_eq!(cl!(clFinish(cl.queue())), CL_OUT_OF_RESOURCES);
                ok!(clReleaseMemObject(buffer.raw()));
            }
        });
        cl.run(&kernel, &[1], &[]);
        assert_eq!(cl.read::<u32>(&buffer), [2]);
    });
    assert!(output.stderr.contains("was forked"), "{}", output.stderr);
}

#[test]
fn a_forked_child_exits_with_its_status_and_its_output() {
    let output = in_child(UNCHECKED, || {
        let cl = open();
        compile_and_run(&cl, 1);
        // SAFETY: no other thread is in the middle of anything, and the child never returns from here.
        unsafe {
            let (child, mut status) = (libc::fork(), 0);
            if child == 0 {
                libc::alarm(100);
                libc::printf(c"left in the buffer".as_ptr());
                libc::exit(7);
            }
            libc::waitpid(child, &mut status, 0);
            assert_eq!(status, 7 << 8);
        }
        compile_and_run(&cl, 2);
    });
    assert!(output.stdout.contains("left in the buffer"), "{}", output.stdout);
}

#[test]
fn a_child_may_open_a_device_that_its_parent_only_listed() {
    in_child(UNCHECKED, || {
        let platform = platform();
        // SAFETY: only a count is asked for.
        let has_gpu = unsafe { cl!(clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 0, null_mut(), &mut 0)) } == CL_SUCCESS;
        tests::require!(!has_gpu, "a GPU's Vulkan driver may refuse a forked child, as NVIDIA's does");
        in_fork(|| compile_and_run(&open(), 7));
        compile_and_run(&open(), 8);
    });
}
