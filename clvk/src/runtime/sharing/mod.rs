//! Semaphores, and the ownership of memory that is shared with other programs.

pub mod gl;
pub mod ownership;
pub mod semaphore;
