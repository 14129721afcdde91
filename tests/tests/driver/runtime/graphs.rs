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

fn step(world: &World, kernel: &Kernel, random: &mut fastrand::Rng, kept: &mut Kept, gates: &mpsc::Sender<Arc<Event>>) {
    let low = random.usize(..BUFFERS - 1);
    let mut pair = [low, random.usize(low + 1..BUFFERS)].map(|index| world.buffers[index].lock().unwrap());
    random.shuffle(&mut pair);
    let [to, from] = &mut pair;
    let chosen = random.usize(..world.queues.len());
    let (queue, in_order) = (world.queues[chosen].0.raw(), world.queues[chosen].1);

    let earlier = to.writer.iter().chain(&to.readers).chain(&from.writer);
    let mut held: Vec<_> =
        earlier.filter(|(other, _)| !(in_order && *other == chosen)).map(|(_, event)| event.clone()).collect();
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
        match random.u8(..12) {
            0..=3 => {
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
    to.readers.clear();
    to.writer = Some(event);
}

fn run(seed: u64) {
    let (cl, in_order) = open_all(CL_QUEUE_PROFILING_ENABLE);
    let mut queues: Vec<_> = in_order.into_iter().chain([cl.new_queue(0)]).map(|queue| (queue, true)).collect();
    queues.extend([(); 2].map(|()| (cl.new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE), false)));
    let tracked = |_| {
        Mutex::new(Tracked {
            buffer: cl.buffer(&counting(WORDS)),
            model: counting(WORDS),
            writer: None,
            readers: Vec::new(),
        })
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
