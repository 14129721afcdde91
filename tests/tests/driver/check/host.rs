//! What is found of the program's own use of OpenCL.

use tests::sys::*;
use tests::{launch_after, open, with_map};

use super::{checked, findings, texts};

const SOURCE: &str = "kernel void add(global int *values) { values[get_global_id(0)]++; }
                      kernel void copy(global int *to, global int *from) { *to = *from; }";

#[test]
fn objects_that_are_held_at_the_exit_are_leaks() {
    let child = checked(|| {
        let cl = open();
        std::mem::forget([cl.zeros::<i32>(1), cl.zeros::<i32>(1)]);
        cl.run(cl.kernel(SOURCE, "add").set(&[&cl.zeros::<i32>(1)]), &[1], &[]);
    });
    assert_eq!(texts(&findings(&child, "all").0, "message"), ["leak: 2 of type memory object not released at exit"]);
    assert!(findings(&child, "host,races").0.is_empty());
}

#[test]
fn a_released_argument_is_found() {
    let child = checked(|| {
        let cl = open();
        let kernel = cl.kernel(SOURCE, "add");
        kernel.set(&[&cl.zeros::<i32>(1)]);
        assert_eq!(cl.try_launch(&kernel, &[], &[1], &[], None).unwrap_err(), CL_INVALID_KERNEL_ARGS);
    });
    let (found, _) = findings(&child, "all");
    assert_eq!(texts(&found, "message"), ["kernel `add` is launched with `values`, which has been released"]);
}

#[test]
fn a_kernel_may_use_mapped_memory_only_if_both_sides_read() {
    let child = checked(|| {
        let cl = open();
        let (program, to, from) = (cl.build(SOURCE, ""), cl.zeros::<i32>(4), cl.zeros::<i32>(4));
        with_map(&cl, &from, CL_MAP_READ, 8, 8, |_| {
            cl.run(program.kernel("copy").set(&[&to, &from]), &[1], &[]);
            cl.run(program.kernel("add").set(&[&from]), &[1], &[]);
        });
        cl.run(program.kernel("copy").set(&[&from, &to]), &[1], &[]);
    });
    let (found, _) = findings(&child, "host");
    assert_eq!(
        texts(&found, "message"),
        ["kernel `add` is launched with `values`, which is still mapped, from byte 8"]
    );
}

#[test]
fn two_queues_need_an_event_or_the_host_between_them() {
    let child = checked(|| {
        let cl = open();
        let (program, other, [shared, spare]) =
            (cl.build(SOURCE, ""), cl.new_queue(0), [(); 2].map(|()| cl.zeros::<i32>(1)));
        let (add, copy) = (program.kernel("add"), program.kernel("copy"));
        let first = cl.launch(add.set(&[&shared]), &[1], &[]);
        launch_after(&other, &[&first], &add, 1).wait().unwrap();
        cl.run(&add, &[1], &[]);
        other.enqueue(&add, &[1], &[]);
        assert_eq!(other.read::<i32>(&shared), [4]);

        cl.enqueue(copy.set(&[&spare, &shared]), &[1], &[]);
        other.read::<i32>(&shared);
        other.run(&add, &[1], &[]);
        cl.finish();
    });
    let expected = "nothing orders two uses of a memory object, from byte 0: kernel `copy` in queue 1 reads it, and \
                    kernel `add` in queue 2 writes it";
    assert_eq!(texts(&findings(&child, "host").0, "message"), [expected]);
}
