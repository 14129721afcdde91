//! When commands run. A `queue` has its device's `engine` record most commands at once, and the engine later retires
//! them, which completes their `event`. The rest are `held` until their turn comes.

pub mod command_buffer;
pub mod engine;
pub mod event;
pub(super) mod failure;
mod held;
pub mod pointer_uses;
pub mod queue;
mod unordered;
pub mod user_events;
mod watcher;
