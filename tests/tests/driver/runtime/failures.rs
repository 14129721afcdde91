//! How a failure reaches other commands and the application, in every kind of queue.

use super::*;

const FAILED: cl_int = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
const ORDERS: [cl_command_queue_properties; 2] = [0, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE];

fn barrier(queue: &Queue) {
    // SAFETY: the queue is live.
    unsafe { enqueue!(clEnqueueBarrierWithWaitList(queue.raw())) }.unwrap();
}

/// A marker that waits for `event`, and has no event of its own.
fn follow(queue: &Queue, event: &Event) {
    // SAFETY: the handles are live.
    unsafe { ok!(clEnqueueMarkerWithWaitList(queue.raw(), 1, &event.raw(), null_mut())) };
}

fn finish(queue: &Queue) -> cl_int {
    // SAFETY: the queue is live.
    unsafe { cl!(clFinish(queue.raw())) }
}

#[test]
fn what_is_enqueued_after_a_known_failure_runs() {
    let cl = open();
    let (kernel, buffer) = (cl.kernel(ADD, "add"), cl.zeros::<u32>(1));
    kernel.set(&[&buffer, &1u32]);
    for order in ORDERS {
        let queue = cl.new_queue(order);
        for _ in 0..200 {
            let cancelled = user_event(&cl);
            set_status(&cancelled, -1);
            follow(&queue, &cancelled);
            barrier(&queue);
            queue.enqueue(&kernel, &[1], &[]);
            queue.finish();
        }
    }
    assert_eq!(cl.read::<u32>(&buffer), [400]);
}

#[test]
fn a_dropped_command_is_reported_once() {
    let cl = open();
    let kernel = cl.kernel(ADD, "add");
    for order in ORDERS {
        let (queue, gate, buffer) = (cl.new_queue(order), user_event(&cl), cl.zeros::<u32>(1));
        follow(&queue, &gate);
        barrier(&queue);
        queue.enqueue(kernel.set(&[&buffer, &1u32]), &[1], &[]);
        set_status(&gate, -1);
        queue.enqueue(kernel.set(&[&buffer, &10u32]), &[1], &[]);
        assert_eq!([finish(&queue), finish(&queue)], [FAILED, CL_SUCCESS]);
        assert_eq!(queue.read::<u32>(&buffer), [10]);
    }
}

#[test]
fn a_failure_that_is_not_known_fails_all_that_follows_it() {
    let cl = open();
    let looping = cl.kernel("kernel void k(global int *p) { for (int i = 0; i < 100000; i++) atomic_inc(p); }", "k");
    let (count, add) = (cl.zeros::<u32>(1), cl.kernel(ADD, "add"));
    looping.set(&[&count]);
    require!(cl.launch(&looping, &[1], &[]).wait().is_err(), "the device does not cut long loops");
    let (other, spare) = (cl.new_queue(0), cl.zeros::<u32>(1));
    add.set(&[&spare, &1u32]);
    for (order, pause) in ORDERS.into_iter().flat_map(|order| [(order, 0), (order, 100)]) {
        let queue = cl.new_queue(order);
        queue.enqueue(&looping, &[1], &[]);
        // Whether the kernel has already failed makes no difference.
        std::thread::sleep(Duration::from_millis(pause));
        let beside = queue.launch(&add, &[1], &[]);
        barrier(&queue);
        let behind = [(); 2].map(|()| queue.launch(&add, &[1], &[]));
        follow(&other, &behind[0]);
        let mut value = 0u32;
        // SAFETY: the read blocks.
        let read =
            unsafe { enqueue!(clEnqueueReadBuffer(other.raw(), count.raw(), CL_TRUE, 0, 4, (&raw mut value).cast())) };
        assert_eq!(read.unwrap_err(), CL_OUT_OF_RESOURCES);
        assert_eq!(behind[1].wait().unwrap_err(), FAILED);
        assert_eq!(beside.wait().is_ok(), order != 0);

        queue.run(&add, &[1], &[]);
        assert_eq!([finish(&queue), finish(&other)], [CL_SUCCESS; 2]);
    }
}
