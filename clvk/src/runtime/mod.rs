//! OpenCL's objects and how their commands run. Inputs here have been checked by `api`.
//!
//! A `queue` takes a `command`. Most are recorded at once by the device's `engine`, which later completes their
//! `event`. The rest are held until they can run, on one of the `workers`.

pub mod arguments;
pub(crate) mod callbacks;
pub mod command;
pub mod command_buffer;
pub mod context;
pub mod device;
pub mod engine;
pub mod event;
pub(crate) mod exit;
pub mod extensions;
pub mod external;
mod failure;
pub(crate) mod fork;
pub mod format;
pub mod image;
pub mod kernel;
pub mod launch;
mod lent;
pub mod loaded;
pub mod mapping;
pub mod memory;
pub mod platform;
pub mod printf;
pub mod program;
pub mod queue;
pub mod range;
mod residency;
pub mod sampler;
pub mod semaphore;
pub mod storage;
pub mod svm;
pub mod transfer;
mod workers;
