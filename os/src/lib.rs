//! All that differs between Linux, Android, macOS and Windows. No other crate asks which system it is on.
//!
//! Each module here states what its functions do on every system. The folders `unix` and `windows` have a module of
//! the same name, with the system calls that do it.

pub mod c_output;
pub mod child;
pub mod clock;
pub mod exit_handlers;
pub mod files;
pub mod float_mode;
pub mod handles;
pub mod hardware;
pub mod icd;
pub mod libraries;
pub mod messages;
pub mod moment;
pub mod pages;
pub mod places;

#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod system;

pub use system::{fork, signals, threads};
