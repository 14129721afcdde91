//! OpenCL's objects and how their commands run. Inputs here have been checked by `api`.
//!
//! The modules are layers, and each imports only from those below it in this list:
//!
//! | Layer | Has |
//! |---|---|
//! | `sharing` | semaphores, and memory that changes owner |
//! | `schedule` | queues, events, failures, command buffers; submitting and retiring |
//! | `command` | what a command does: its effects, transfers, launches and replays |
//! | `program` | builds, kernels, and a pipeline for each variant |
//! | `memory` | storage, buffers, images, maps and SVM |
//! | `context` | a set of devices, and the application's callback |
//! | `device` | the platform, its devices, and their extensions |
//! | `process` | threads, callbacks, forks and the exit |

pub mod command;
pub mod context;
pub mod device;
pub mod memory;
pub(crate) mod process;
pub mod program;
pub mod schedule;
pub mod sharing;
