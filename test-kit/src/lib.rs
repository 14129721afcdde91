//! What the end-to-end tests and `clvk selftest` share: small safe wrappers over OpenCL, the reader and runner of
//! kernel files, and child processes with a time limit. It knows nothing of the driver's insides.
//!
//! A process first says with [`connect`] which entry points to call, and then starts from [`Cl::open`]. The wrappers
//! panic on an error; to see the code, call through [`cl!`], [`create!`] or [`info!`].

mod api;
mod events;
mod images;
pub mod kernel_file;
mod memory;
mod objects;
mod process;
mod session;
mod verdict;

pub use api::{Code, api, check, connect, query, text};
pub use events::{launch_after, set_status, user_event};
pub use images::{Picture, read_image};
pub use memory::{buffer_with, sub_buffer, with_map};
pub use objects::{Arg, Event, Kernel, Local, Mem, Program, Queue};
pub use process::{Output, try_run_with_limit};
pub use session::{Cl, first_platform};
pub use verdict::Verdict;
