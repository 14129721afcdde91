//! Linux, Android and macOS.

pub mod c_output;
pub mod child;
pub mod clock;
pub mod descriptor;
pub mod exit_handlers;
pub mod files;
pub mod fork;
#[cfg_attr(not(target_vendor = "apple"), path = "sysfs.rs")]
#[cfg_attr(target_vendor = "apple", path = "sysctl.rs")]
pub mod hardware;
pub mod icd;
pub mod libraries;
pub mod messages;
pub mod pages;
pub mod places;
pub mod signals;
pub mod threads;
