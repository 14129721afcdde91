//! Kernel files: OpenCL C whose `//!` lines give launches and their expected values. `docs/testing.md` describes them.

mod find;
mod run;
mod script;

pub use find::files_under;
pub use run::{Results, check_printed, run};
pub use script::Script;
