//! Random graphs of commands from several threads, over several queues, against a sequential model.
//!
//! A thread locks the buffers of its next command, applies it to their models, and enqueues it after the last commands
//! that conflict with it. The locks order only the enqueue calls: all else is up to the driver.

use std::sync::{Arc, Mutex, mpsc};

use super::*;

const THREADS: u64 = 8;
const STEPS: usize = 150;
const BUFFERS: usize = 12;
const WORDS: usize = 512;

const SOURCE: &str = "
kernel void mix(global uint *to, global const uint *from, uint k) {
    size_t i = get_global_id(0);
    to[i] = to[i] * 3 + from[511 - i] + k;
}";

struct Tracked {
    buffer: Mem,
    /// The host memory that the buffer was told to use, if any. It is never given back.
    host: Option<usize>,
    model: Vec<u32>,
    /// The last write and the reads since, each with the index of its queue.
    writer: Option<(usize, Arc<Event>)>,
    readers: Vec<(usize, Arc<Event>)>,
}

struct World {
    cl: Cl,
    program: Program,
    /// Each with whether it is in order.
    queues: Vec<(Queue, bool)>,
    buffers: Vec<Mutex<Tracked>>,
}

/// Host memory that commands still use, and what each read must have found.
#[derive(Default)]
struct Kept {
    sources: Vec<Vec<u32>>,
    reads: Vec<(Vec<u32>, Vec<u32>)>,
}

extern "C" fn reverse(arguments: *mut c_void) {
    // SAFETY: the argument block is one pointer, to a whole buffer.
    unsafe { std::slice::from_raw_parts_mut(*arguments.cast::<*mut u32>(), WORDS) }.reverse();
}

/// Commands that must fail, and so leave the buffer and all other commands as they are.
fn enqueue_doomed_fills(world: &World, shared: cl_command_queue, buffer: &Mem, random: &mut fastrand::Rng) {
    let (gate, junk) = (user_event(&world.cl), random.u32(..));
    // SAFETY: the handles are live, and the pattern is copied.
    let fill = |queue, waits: Option<&Event>| unsafe {
        after!(waits, clEnqueueFillBuffer(queue, buffer.raw(), (&raw const junk).cast(), 4, 0, WORDS * 4))
    };
    let last = if random.bool() {
        set_status(&gate, -3);
        fill(shared, Some(&fill(shared, Some(&gate))))
    } else {
        // An error that comes late also fails what is behind it, so this needs a queue of its own.
        let order = if random.bool() { CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE } else { 0 };
        let own = world.cl.new_queue(order);
        fill(own.raw(), Some(&gate));
        // SAFETY: the queue is live.
        unsafe { enqueue!(clEnqueueBarrierWithWaitList(own.raw())) }.unwrap();
        let behind = fill(own.raw(), None);
        set_status(&gate, -3);
        fill(shared, Some(&behind))
    };
    assert_eq!(last.wait().unwrap_err(), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
}

fn step(world: &World, kernel: &Kernel, random: &mut fastrand::Rng, kept: &mut Kept, gates: &mpsc::Sender<Arc<Event>>) {
    let low = random.usize(..BUFFERS - 1);
    let mut pair = [low, random.usize(low + 1..BUFFERS)].map(|index| world.buffers[index].lock().unwrap());
    random.shuffle(&mut pair);
    let [to, from] = &mut pair;
    let chosen = random.usize(..world.queues.len());
    let (queue, in_order) = (world.queues[chosen].0.raw(), world.queues[chosen].1);

    // Going through `from`'s host memory writes to that.
    let kind = random.u8(..16);
    let also_written = if kind == 12 { &from.readers[..] } else { &[] };
    let earlier = to.writer.iter().chain(&to.readers).chain(&from.writer).chain(also_written);
    // In an out-of-order queue, a barrier with no list can stand for that queue's events.
    let uses_barrier = !in_order && random.u8(..4) == 0;
    if uses_barrier {
        // SAFETY: the queue is live.
        unsafe { enqueue!(clEnqueueBarrierWithWaitList(queue)) }.unwrap();
    }
    let is_implied = |other: usize| (in_order || uses_barrier) && other == chosen;
    let mut held: Vec<_> = earlier.filter(|(other, _)| !is_implied(*other)).map(|(_, event)| event.clone()).collect();
    if random.u8(..10) == 0 {
        enqueue_doomed_fills(world, queue, &to.buffer, random);
    }
    if random.u8(..12) == 0 {
        held.push(Arc::new(user_event(&world.cl)));
        gates.send(held[held.len() - 1].clone()).unwrap();
    }
    let mut waits: Vec<&Event> = held.iter().map(|event| &**event).collect();
    let start = random.usize(..WORDS);
    let count = random.usize(1..=WORDS - start);
    let (range, at, bytes, value) = (start..start + count, start * 4, count * 4, random.u32(..));
    let (target, source) = (to.buffer.raw(), from.buffer.raw());

    // SAFETY: all handles are live, ranges lie within their buffers, and `kept` holds host memory until the end.
    let event = unsafe {
        // Sometimes the order comes from a barrier, and not from the command's own wait list.
        if !waits.is_empty() && random.u8(..6) == 0 {
            after!(waits.drain(..), clEnqueueBarrierWithWaitList(queue));
        }
        match kind {
            12 if from.host.is_some() => {
                to.model[range.clone()].copy_from_slice(&from.model[range]);
                let host = (from.host.unwrap() + at) as *mut c_void;
                let in_place = after!(waits, clEnqueueReadBuffer(queue, source, CL_FALSE, at, bytes, host));
                let waits = Some(&in_place).filter(|_| !in_order);
                after!(waits, clEnqueueWriteBuffer(queue, target, CL_FALSE, at, bytes, host))
            }
            13 | 14 if to.host.is_some() => {
                to.model[range.clone()].copy_from_slice(&from.model[range]);
                let host = (to.host.unwrap() + at) as *mut c_void;
                let read = after!(waits, clEnqueueReadBuffer(queue, source, CL_FALSE, at, bytes, host));
                let waits = Some(&read).filter(|_| !in_order);
                after!(waits, clEnqueueWriteBuffer(queue, target, CL_FALSE, at, bytes, host))
            }
            0..=3 | 12.. => {
                range.for_each(|i| {
                    to.model[i] = to.model[i].wrapping_mul(3).wrapping_add(from.model[511 - i]).wrapping_add(value)
                });
                kernel.set(&[&to.buffer, &from.buffer, &value]);

                after!(waits, clEnqueueNDRangeKernel(queue, kernel.raw(), 1, &start, &count, &1))
            }
            4 => {
                to.model[range].copy_from_slice(&from.model[..count]);
                after!(waits, clEnqueueCopyBuffer(queue, source, target, 0, at, bytes))
            }
            5 => {
                to.model[range].fill(value);
                after!(waits, clEnqueueFillBuffer(queue, target, (&raw const value).cast(), 4, at, bytes))
            }
            6 => {
                to.model[range.clone()].fill_with(|| random.u32(..));
                kept.sources.push(to.model[range].to_vec());
                let host = kept.sources[kept.sources.len() - 1].as_ptr().cast();
                after!(waits, clEnqueueWriteBuffer(queue, target, random.bool().into(), at, bytes, host))
            }
            7 | 8 => {
                // Through host memory, with nothing but the event between the read and the write.
                to.model[range.clone()].copy_from_slice(&from.model[range.clone()]);
                let mut through = vec![0; count];
                let host = through.as_mut_ptr().cast();
                kept.reads.push((through, from.model[range].to_vec()));
                let read = after!(waits, clEnqueueReadBuffer(queue, source, CL_FALSE, at, bytes, host));
                after!([&read], clEnqueueWriteBuffer(queue, target, CL_FALSE, at, bytes, host))
            }
            9 => {
                let ready = after!(waits, clEnqueueMarkerWithWaitList(queue));
                let flags = CL_MAP_READ | CL_MAP_WRITE;
                let pointer =
                    create!(clEnqueueMapBuffer(queue, target, CL_TRUE, flags, at, bytes, 1, &ready.raw(), null_mut()));
                let words = std::slice::from_raw_parts_mut(pointer.unwrap().cast::<u32>(), count);
                assert_eq!(words, &to.model[range.clone()]);
                words.iter_mut().for_each(|word| *word ^= value);
                to.model[range].copy_from_slice(words);
                after!([], clEnqueueUnmapMemObject(queue, target, words.as_mut_ptr().cast()))
            }
            10 => {
                to.model[..256].copy_from_slice(&from.model[256..]);
                let size = [16, 16, 1];
                let image = Picture::new(CL_MEM_OBJECT_IMAGE2D, CL_R, CL_UNSIGNED_INT32, size).create(&world.cl, &[]);
                let (origin, size) = ([0; 3].as_ptr(), size.as_ptr());
                let filled = after!(waits, clEnqueueCopyBufferToImage(queue, source, image.raw(), 1024, origin, size));
                after!([&filled], clEnqueueCopyImageToBuffer(queue, image.raw(), target, origin, size, 0))
            }
            _ => {
                to.model.reverse();
                let (mut block, size) = (target, size_of::<cl_mem>());
                let block = (&raw mut block).cast::<c_void>();
                let mut place = block.cast_const();
                after!(waits, clEnqueueNativeKernel(queue, Some(reverse), block, size, 1, &target, &raw mut place))
            }
        }
    };
    let event = (chosen, Arc::new(event));
    from.readers.push(event.clone());
    if kind == 12 {
        from.writer = Some(event.clone());
    }
    to.readers.clear();
    to.writer = Some(event);
}

fn run(seed: u64) {
    let (cl, in_order) = open_all(CL_QUEUE_PROFILING_ENABLE);
    let mut queues: Vec<_> = in_order.into_iter().chain([cl.new_queue(0)]).map(|queue| (queue, true)).collect();
    queues.extend([(); 2].map(|()| (cl.new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE), false)));
    let tracked = |index: usize| {
        let host = index.is_multiple_of(2).then(|| counting(WORDS).leak().as_mut_ptr() as usize);
        let buffer = match host {
            // SAFETY: the memory is leaked.
            Some(host) => unsafe { buffer_with(&cl, CL_MEM_USE_HOST_PTR, WORDS * 4, host as *mut c_void) }.unwrap(),
            None => cl.buffer(&counting(WORDS)),
        };
        Mutex::new(Tracked { buffer, host, model: counting(WORDS), writer: None, readers: Vec::new() })
    };
    let world = World { program: build_on_all(&cl, SOURCE), buffers: (0..BUFFERS).map(tracked).collect(), queues, cl };

    let (gates, opener) = mpsc::channel::<Arc<Event>>();
    let kept: Vec<Kept> = std::thread::scope(|scope| {
        scope.spawn(|| {
            for gate in opener {
                std::thread::sleep(Duration::from_micros(300));
                set_status(&gate, CL_COMPLETE);
            }
        });
        let start = |thread| {
            let (world, gates) = (&world, gates.clone());
            scope.spawn(move || {
                let (mut random, mut kept) = (fastrand::Rng::with_seed(seed * THREADS + thread), Kept::default());
                let kernel = world.program.kernel("mix");
                (0..STEPS).for_each(|_| step(world, &kernel, &mut random, &mut kept, &gates));
                kept
            })
        };
        let threads: Vec<_> = (0..THREADS).map(start).collect();
        drop(gates);
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });

    world.queues.iter().for_each(|(queue, _)| queue.finish());
    for (found, expected) in kept.iter().flat_map(|kept| &kept.reads) {
        assert_eq!(found, expected, "a read, with seed {seed}");
    }
    for tracked in &world.buffers {
        let tracked = tracked.lock().unwrap();
        assert_eq!(world.queues[0].0.read::<u32>(&tracked.buffer), tracked.model, "a buffer, with seed {seed}");
    }
}

#[test]
fn random_graphs_match_a_sequential_model() {
    let child = Child::of(|| (0..2).for_each(run));
    child.run(&[("CLVK_DEVICE", "0")]);
    child.run(&[("CLVK_DEVICE", "0"), STAGED[0]]);
}

#[test]
fn random_graphs_over_two_devices_match_a_sequential_model() {
    let child = Child::of(|| run(7));
    child.run(&[TWO_DEVICES]);
    child.run(&[TWO_DEVICES, STAGED[0]]);
}

#[test]
fn random_graphs_match_a_sequential_model_with_fences_and_with_memory_that_is_not_coherent() {
    let child = Child::of(|| run(9));
    child.run(&[("CLVK_TIMELINES", "off"), STAGED[0]]);
    child.run_on_non_coherent_memory(&[]);
    child.run_on_non_coherent_memory(STAGED);
}
