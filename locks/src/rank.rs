//! The lock order. A thread takes a lock only if its rank is higher than that of every lock that the thread holds.

pub type Rank = u8;

/// Makes threads that need one result wait for the thread that produces it: a program's constructors, or a copy
/// between devices. It guards no shared state, and is the only rank that may be held across a wait for a device.
pub const JOB: Rank = 0;
/// A command buffer's list of commands.
pub const COMMAND_BUFFER: Rank = 1;
/// One mutable launch of a command buffer.
pub const MUTABLE_DISPATCH: Rank = 2;
/// A kernel object's arguments.
pub const KERNEL_ARGUMENTS: Rank = 3;
/// A kernel object's latest variants.
pub const RECENT_PIPELINES: Rank = 4;
/// Held while one variant, or one SPIR-V module, compiles.
pub const COMPILATION: Rank = 5;
/// A program's builds, and its table of variants.
pub const PROGRAM: Rank = 6;
/// A semaphore's signals and waits.
pub const SEMAPHORE: Rank = 7;
/// Held while one stream's finished commands are retired, so that they retire in order.
pub const RETIREMENT: Rank = 8;
/// A command queue's order, and its held commands.
pub const QUEUE: Rank = 9;
/// A stream's open batch.
pub const STREAM: Rank = 10;
/// The failures that have reached a queue.
pub const FAILURES: Rank = 11;
/// An event's status and callbacks.
pub const EVENT: Rank = 12;
/// A queue of jobs for the worker threads.
pub const JOB_QUEUE: Rank = 13;
/// Every other lock. No lock is taken while one of these is held.
pub const LEAF: Rank = 14;
