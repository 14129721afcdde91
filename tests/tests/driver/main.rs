//! The end-to-end tests, with a module for each subject. They are one program because linking is slow.

mod builtins;
mod check;
mod command;
mod diagnostics;
mod extensions;
mod harness;
mod identity;
mod interop;
// Only Linux has a loader that a test can point at one driver.
#[cfg(target_os = "linux")]
mod loading;
// Its programs are shell commands.
#[cfg(unix)]
mod profile;
mod programs;
mod runtime;
mod selftest;
#[cfg(windows)]
mod windows;
