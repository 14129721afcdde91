//! The order of commands within a queue and between queues, which rests on Vulkan's barriers and semaphores.

use std::thread;

use anyhow::Result;
use opencl_sys::*;
use test_kit::{Cl, Queue, Verdict, after, launch_after, set_status, user_event};

use super::{noise, scramble};
use crate::compare::equal;

/// Enough for a launch to be still running when the next could start.
const WORDS: usize = 1 << 16;

pub fn long_chain(cl: &Cl) -> Result<Verdict> {
    run_chain(cl, cl, 0, 500)?;
    Ok(Verdict::Passed)
}

/// Four threads each run a chain on a queue of their own.
pub fn threads(cl: &Cl) -> Result<Verdict> {
    thread::scope(|scope| {
        let chains = [1, 2, 3, 4].map(|seed| scope.spawn(move || run_chain(cl, &cl.new_queue(0), seed, 100)));
        chains.into_iter().try_for_each(|chain| chain.join().expect("a thread's OpenCL calls"))
    })?;
    Ok(Verdict::Passed)
}

/// Launches that each need the one before, with only the queue's order between them.
fn run_chain(cl: &Cl, queue: &Queue, seed: u64, rounds: u32) -> Result<()> {
    let mut model = noise::<u32>(seed, WORDS);
    let (buffer, kernel) = (cl.buffer(&model), scramble::kernel(cl));
    for round in 0..rounds {
        queue.enqueue(kernel.set(&[&buffer, &round]), &[WORDS], &[]);
        scramble::on_host(&mut model, round);
    }
    equal(&format!("the buffer after {rounds} launches"), &queue.read(&buffer), &model)
}

pub fn relay(cl: &Cl) -> Result<Verdict> {
    run_relay(cl, &[cl.new_queue(0), cl.new_queue(0), cl.new_queue(0)])
}

pub fn out_of_order(cl: &Cl) -> Result<Verdict> {
    run_relay(cl, &[cl.new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)])
}

/// Launches go to the queues in turn, with only events between them. A user event holds the first back until all are
/// enqueued, so one that does not wait runs too early.
fn run_relay(cl: &Cl, queues: &[Queue]) -> Result<Verdict> {
    let mut model = noise::<u32>(1, WORDS);
    let (buffer, kernel, start) = (cl.buffer(&model), scramble::kernel(cl), user_event(cl));
    let mut last = None;
    for (round, queue) in (0..60_u32).zip(queues.iter().cycle()) {
        last = Some(launch_after(queue, &[last.as_ref().unwrap_or(&start)], kernel.set(&[&buffer, &round]), WORDS));
        scramble::on_host(&mut model, round);
    }
    set_status(&start, CL_COMPLETE);
    queues.iter().for_each(Queue::finish);
    equal("the buffer after launches that wait for each other's events", &cl.read(&buffer), &model)?;
    Ok(Verdict::Passed)
}

/// One queue writes, a second computes and a third reads, so that a device with a copy engine overlaps them.
pub fn upload_compute_download(cl: &Cl) -> Result<Verdict> {
    const PIECE_WORDS: usize = 1 << 19;
    const PIECE_BYTES: usize = 4 * PIECE_WORDS;
    let ([upload, compute, download], kernel) = ([0; 3].map(|flags| cl.new_queue(flags)), scramble::kernel(cl));
    let (mut model, mut found) = (noise::<u32>(1, 6 * PIECE_WORDS), vec![0_u32; 6 * PIECE_WORDS]);
    for (input, output) in model.chunks(PIECE_WORDS).zip(found.chunks_mut(PIECE_WORDS)) {
        let (buffer, from, to) = (cl.zeros::<u32>(PIECE_WORDS), input.as_ptr().cast(), output.as_mut_ptr().cast());
        // SAFETY: both pieces have `PIECE_BYTES`, and are left alone until the queues have finished.
        unsafe {
            let written = after!([], clEnqueueWriteBuffer(upload.raw(), buffer.raw(), CL_FALSE, 0, PIECE_BYTES, from));
            let computed = launch_after(&compute, &[&written], kernel.set(&[&buffer, &1_u32]), PIECE_WORDS);
            after!([&computed], clEnqueueReadBuffer(download.raw(), buffer.raw(), CL_FALSE, 0, PIECE_BYTES, to));
        }
    }
    [upload, compute, download].iter().for_each(Queue::finish);
    model.chunks_mut(PIECE_WORDS).for_each(|piece| scramble::on_host(piece, 1));
    equal("what was read back", &found, &model)?;
    Ok(Verdict::Passed)
}
