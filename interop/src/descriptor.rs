//! Hands a file descriptor to Vulkan without risking the application's own.

use std::ffi::c_int;

use ash::prelude::VkResult;
use os::handles::{Descriptor, Target};

use crate::{Error, Result};

/// New descriptors take the lowest free number, so one this high is rarely taken again at once.
const HIGH_NUMBER: c_int = 200;

pub(crate) fn describe(fd: &Descriptor) -> Result<Target> {
    let target = fd.target().map_err(|error| Error::Handle(format!("descriptor {}: {error}", fd.raw())))?;
    // A driver that reads the descriptor to identify it would block on these.
    if target.is_stream_or_folder {
        return Err(Error::Handle(format!("descriptor {} is a pipe, socket, folder or terminal", fd.raw())));
    }
    Ok(target)
}

/// Calls `import` with a duplicate of `fd`, which is Vulkan's if it succeeds.
pub(crate) fn offer<T>(fd: &Descriptor, import: impl FnOnce(c_int) -> VkResult<T>) -> Result<VkResult<T>> {
    let original = describe(fd)?;
    let copy = fd.duplicate(HIGH_NUMBER).map_err(|_| vk_backend::Error::OutOfHostMemory)?;
    let outcome = import(copy.raw());
    // A failed import should leave the descriptor open, but lavapipe closes it.
    if outcome.is_ok() || copy.target().ok() != Some(original) {
        copy.into_raw();
    }
    Ok(outcome)
}
