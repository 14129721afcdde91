//! Reads, writes and copies the objects of an application's OpenGL or OpenGL ES context.
//!
//! A [`Session`] has a context of its own in the application's share group, on a thread of its own. So its work can
//! run at any time, and changes none of the application's state. The libraries are loaded when the first one opens.

mod binding;
mod constants;
mod fence;
mod format;
mod functions;
mod host;
mod import;
mod object;
mod session;
mod shader_copy;

pub use binding::Source;
pub use fence::Fence;
pub use format::{Channels, Class, Format};
pub use functions::Gl;
pub use host::Pitches;
pub use import::{DeviceCopy, Semaphore, Twin};
pub use object::{Contents, Object, Span, Surface, Target};
pub use session::Session;

/// Each kind stands for one of OpenCL's error codes.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The display or the context is not one, or cannot be shared with.
    #[error("{0}")]
    Context(String),
    /// The name is not that of a usable object of this type.
    #[error("{0}")]
    Object(String),
    #[error("{0}")]
    Level(String),
    #[error("{0}")]
    Format(String),
    /// The object has a border, or several samples.
    #[error("{0}")]
    Unshareable(String),
    #[error("{0}")]
    Failed(String),
}

pub type Result<T> = std::result::Result<T, Error>;
