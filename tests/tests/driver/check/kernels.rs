//! What checked kernels find.

use std::collections::BTreeSet;
use std::ptr::null_mut;

use serde_json::json;
use tests::sys::*;
use tests::{Cl, Mem, Picture, buffer_with, cl, ok, open, require, sub_buffer};

use super::{checked, findings, texts};

const FAULTS: &str = include_str!("faults.cl");
const KERNEL_CHECKS: &str = "unwritten,races";

fn unwritten(cl: &Cl, flags: cl_mem_flags, bytes: usize) -> Mem {
    // SAFETY: no host memory is given.
    unsafe { buffer_with(cl, flags, bytes, null_mut()) }.unwrap()
}

#[test]
fn each_fault_is_found_at_its_line_and_nothing_else_is() {
    let child = checked(|| {
        let cl = open();
        let program = cl.build(FAULTS, "");
        for name in FAULTS.lines().filter_map(|line| line.strip_prefix("KERNEL(")?.split(')').next()) {
            let (data, fresh, input) =
                (cl.zeros::<i32>(64), unwritten(&cl, 0, 256), unwritten(&cl, CL_MEM_READ_ONLY, 256));
            cl.write(&input, 0, &[1; 64]);
            let kernel = program.kernel(name);
            cl.run(kernel.set(&[&data, &fresh, &input, &0usize, &tests::Local(128), &64]), &[64], &[32]);
        }
    });
    let marked = FAULTS.lines().zip(1..).filter_map(|(text, line)| Some((line, text.split_once("; // ! ")?.1)));
    let marked: BTreeSet<(u64, &str)> = marked.collect();
    for checks in [KERNEL_CHECKS, "bounds"] {
        let (found, output) = findings(&child, checks);
        let lines = found.iter().map(|finding| finding["stack"][0]["line"].as_u64().unwrap());
        let is_checked = |&(_, kind): &(u64, &str)| {
            checks != "bounds" || !["unwritten", "race", "divergent-barrier"].contains(&kind)
        };
        let expected: BTreeSet<_> = marked.iter().copied().filter(is_checked).collect();
        assert_eq!(lines.zip(texts(&found, "kind")).collect::<BTreeSet<_>>(), expected, "{}", output.stderr);
    }
}

#[test]
fn a_finding_has_its_details_and_the_bad_access_is_skipped() {
    let child = checked(|| {
        let cl = open();
        let source = "void put(global int *to, size_t at) {\n  to[at] = 7;\n}\n\
                      kernel void fill(global int *values) {\n  put(values, get_global_id(0));\n}";
        let (whole, kernel) = (cl.zeros::<i32>(1024), cl.kernel(source, "fill"));
        let part = sub_buffer(&whole, 0, 40);
        (0..3).for_each(|_| cl.run(kernel.set(&[&part]), &[11], &[]));
        assert_eq!(cl.read::<i32>(&whole)[9..11], [7, 0]);
    });
    let (found, output) = findings(&child, "bounds");
    let frame = |function, line, column, text| json!({ "function": function, "file": "<source>", "line": line, "column": column, "text": text });
    let expected = json!({
        "kind": "out-of-bounds",
        "message": "out-of-bounds write of 4 bytes at byte 40 of `values`, which has 40",
        "kernel": "fill",
        "work_item": [10, 0, 0],
        "object": "values",
        "offset": 40,
        "size": 40,
        "stack": [frame("put", 2, 10, "to[at] = 7;"), frame("fill", 5, 3, "put(values, get_global_id(0));")],
    });
    assert_eq!(found, [expected]);
    assert_eq!(output.stderr.matches("out-of-bounds").count(), 1, "{}", output.stderr);
    assert!(output.stderr.contains("in all, #1 x 3"), "{}", output.stderr);
}

#[test]
fn what_commands_and_earlier_kernels_have_written_is_remembered() {
    let child = checked(|| {
        let cl = open();
        let source = "kernel void mark(global int *a) { a[get_global_id(0)] = 1; }\n\
                      kernel void sum(global int *a, int n) { for (int i = 1; i < n; i++) a[0] += a[i]; }";
        let (program, buffer) = (cl.build(source, ""), unwritten(&cl, 0, 400));
        cl.run(program.kernel("mark").set(&[&buffer]), &[30], &[]);
        cl.write(&buffer, 120, &[1; 20]);
        tests::with_map(&cl, &buffer, CL_MAP_WRITE, 200, 40, |bytes| bytes.fill(0));
        [60, 61].iter().for_each(|count| cl.run(program.kernel("sum").set(&[&buffer, count]), &[1], &[]));
    });
    let (found, output) = findings(&child, KERNEL_CHECKS);
    assert_eq!(texts(&found, "message"), ["read at byte 240 of `a`, which nothing has written"]);
    assert!(output.stderr.contains("#1 x 1\n"), "{}", output.stderr);
}

#[test]
fn coordinates_outside_an_image_are_found_unless_a_sampler_defines_them() {
    let child = checked(|| {
        let cl = open();
        let source = "kernel void k(read_only image2d_t from, write_only image2d_t to) {\n\
                      int2 at = (int2)(get_global_id(0), 0);\n\
                      uint4 clamped = read_imageui(from, CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST, at);\n\
                      uint4 plain = read_imageui(from, at);\n\
                      write_imageui(to, at, clamped + plain); }";
        let picture = Picture::new(CL_MEM_OBJECT_IMAGE2D, CL_RGBA, CL_UNSIGNED_INT8, [2, 1, 1]);
        let [from, to] = [(); 2].map(|()| picture.create(&cl, &[0; 8]));
        cl.run(cl.kernel(source, "k").set(&[&from, &to]), &[3], &[]);
    });
    let (found, _) = findings(&child, "bounds");
    assert_eq!(found.iter().map(|finding| &finding["stack"][0]["line"]).collect::<Vec<_>>(), [4, 5]);
}

#[test]
fn shared_virtual_memory_is_checked_through_stored_pointers_and_after_its_release() {
    let child = checked(|| {
        let cl = open();
        let source = "kernel void k(global int *near, global ulong *far) {\n\
                      near[0] = near[-1] + near[1];\n\
                      global int *freed = (global int *)far[0], *live = (global int *)far[1];\n\
                      live[1] = *freed;\n\
                      live[2] = 1; }";
        let kernel = cl.kernel(source, "k");
        // SAFETY: the host touches neither allocation.
        unsafe {
            let [freed, live] = [(); 2].map(|()| cl!(clSVMAlloc(cl.context, 0, 8, 0)));
            cl!(clSVMFree(cl.context, freed));
            let pointers = cl.buffer(&[freed as u64, live as u64]);
            kernel.try_set(1, &pointers).unwrap();
            ok!(clSetKernelArgSVMPointer(kernel.raw(), 0, live.byte_add(4)));
            cl.run(&kernel, &[1], &[]);
        }
    });
    require!(open().device_info::<u64>(CL_DEVICE_SVM_CAPABILITIES) != 0, "the device has no SVM");
    let (found, _) = findings(&child, "bounds");
    let expected = [
        "out-of-bounds read of 4 bytes at byte 8 of `near`, which has 8",
        "read of 4 bytes at byte 0 of an allocation, which has been freed",
        "out-of-bounds write of 4 bytes at byte 8 of `near`, which has 8",
    ];
    assert_eq!(texts(&found, "message"), expected);
}
