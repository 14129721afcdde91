//! Shared virtual memory: pointers that the host stores and a kernel follows, and the commands that fill and copy.

use std::ffi::c_void;

use anyhow::{Result, ensure};
use opencl_sys::*;
use test_kit::{Cl, Verdict, cl, enqueue, ok};

use super::{noise, scramble};
use crate::compare::equal;

const RUNNING_SUM: &str = "
typedef struct Node { global struct Node *next; ulong value; } Node;
kernel void running_sum(global Node *node) {
    for (ulong sum = 0; node; node = node->next) node->value = sum += node->value;
}";

#[repr(C)]
#[derive(Clone, Copy)]
struct Node {
    next: *mut c_void,
    value: u64,
}

fn offers(cl: &Cl, kind: cl_device_svm_capabilities) -> bool {
    cl.device_info::<cl_device_svm_capabilities>(CL_DEVICE_SVM_CAPABILITIES) & kind != 0
}

/// The memory lasts until the check's process ends.
fn allocate(cl: &Cl, flags: cl_svm_mem_flags, bytes: usize) -> Result<*mut c_void> {
    // SAFETY: the context is live.
    let pointer = unsafe { cl!(clSVMAlloc(cl.context, flags, bytes, 0)) };
    ensure!(!pointer.is_null(), "clSVMAlloc of {bytes} bytes gives null");
    Ok(pointer)
}

pub fn coarse_grained_list(cl: &Cl) -> Result<Verdict> {
    if !offers(cl, CL_DEVICE_SVM_COARSE_GRAIN_BUFFER) {
        return Ok(Verdict::Skipped("the device has no SVM".into()));
    }
    sum_along_a_list(cl, CL_MEM_READ_WRITE)
}

pub fn fine_grained_list(cl: &Cl) -> Result<Verdict> {
    if !offers(cl, CL_DEVICE_SVM_FINE_GRAIN_BUFFER) {
        return Ok(Verdict::Skipped("the device has no fine-grained SVM".into()));
    }
    sum_along_a_list(cl, CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER)
}

/// Each node starts an allocation of its own, and the kernel is given only the first.
fn sum_along_a_list(cl: &Cl, flags: cl_svm_mem_flags) -> Result<Verdict> {
    let sizes = [16, 4096, 20 << 20, 100];
    let nodes = sizes.into_iter().map(|bytes| allocate(cl, flags, bytes)).collect::<Result<Vec<_>>>()?;
    let needs_maps = flags & CL_MEM_SVM_FINE_GRAIN_BUFFER == 0;
    let visit = |node: *mut c_void, work: &mut dyn FnMut(&mut Node)| -> Result<()> {
        // SAFETY: each allocation has room for a node, and no kernel is running.
        unsafe {
            if needs_maps {
                enqueue!(clEnqueueSVMMap(cl.queue(), CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, node, size_of::<Node>()))?;
            }
            work(&mut *node.cast());
            if needs_maps {
                enqueue!(clEnqueueSVMUnmap(cl.queue(), node))?;
            }
        }
        Ok(())
    };

    for (index, value) in [1, 20, 300, 4000].into_iter().enumerate() {
        let next = nodes.get(index + 1).copied().unwrap_or_default();
        visit(nodes[index], &mut |node| *node = Node { next, value })?;
    }
    let kernel = cl.kernel(RUNNING_SUM, "running_sum");
    // SAFETY: the pointers are live allocations, and the list has the size given.
    unsafe {
        ok!(clSetKernelArgSVMPointer(kernel.raw(), 0, nodes[0]));
        let (bytes, list) = (size_of_val(&nodes[..]), nodes.as_ptr().cast());
        ok!(clSetKernelExecInfo(kernel.raw(), CL_KERNEL_EXEC_INFO_SVM_PTRS, bytes, list));
    }
    cl.run(&kernel, &[1], &[]);

    let mut sums = Vec::new();
    nodes.iter().try_for_each(|&node| visit(node, &mut |node| sums.push(node.value)))?;
    equal("the sums along the list", &sums, &[1, 21, 321, 4321])?;
    Ok(Verdict::Passed)
}

/// A fill, a copy into its middle, and a kernel that is given a pointer past the allocation's start.
pub fn fills_and_copies(cl: &Cl) -> Result<Verdict> {
    const WORDS: usize = 10_000;
    if !offers(cl, CL_DEVICE_SVM_COARSE_GRAIN_BUFFER) {
        return Ok(Verdict::Skipped("the device has no SVM".into()));
    }
    let (memory, kernel) = (allocate(cl, CL_MEM_READ_WRITE, 4 * WORDS)?, scramble::kernel(cl));
    let (pattern, middle, mut found) = ([7_u32], noise::<u32>(1, 3000), vec![0_u32; WORDS]);
    kernel.try_set(1, &1_u32)?;
    // SAFETY: every range lies within the allocation and the vectors, and the copies block.
    unsafe {
        enqueue!(clEnqueueSVMMemFill(cl.queue(), memory, pattern.as_ptr().cast(), 4, 4 * WORDS))?;
        enqueue!(clEnqueueSVMMemcpy(cl.queue(), CL_TRUE, memory.byte_add(4 * 501), middle.as_ptr().cast(), 4 * 3000))?;
        ok!(clSetKernelArgSVMPointer(kernel.raw(), 0, memory.byte_add(4 * 2001)));
        cl.enqueue(&kernel, &[5000], &[]);
        enqueue!(clEnqueueSVMMemcpy(cl.queue(), CL_TRUE, found.as_mut_ptr().cast(), memory, 4 * WORDS))?;
    }
    let mut model = pattern.repeat(WORDS);
    model[501..][..3000].copy_from_slice(&middle);
    scramble::on_host(&mut model[2001..][..5000], 1);
    equal("the allocation", &found, &model)?;
    Ok(Verdict::Passed)
}
