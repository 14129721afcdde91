//! OpenCL's objects and how their commands run. Inputs here have been checked by `api`.

pub mod context;
pub mod device;
pub mod extensions;
pub mod loaded;
pub mod platform;
pub mod printf;
pub mod program;
